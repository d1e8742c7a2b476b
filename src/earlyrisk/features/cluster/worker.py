"""What runs on a worker.

Dask may spill a task's result, and scattered data, to disk. It logs a task's exception, and shows
its key. It keeps graphs and plugins in memory alone. So posts come inside the task, and what is
made of them waits in the plugin, whence the client fetches it: the task returns only an address.

Polars sizes its pool of threads once, so nothing here imports it before the share is set.
"""

import ctypes
import logging
import os
import pickle
import platform
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from importlib.metadata import version
from typing import Any

import cloudpickle
from distributed import Worker, WorkerPlugin
from threadpoolctl import threadpool_limits

from earlyrisk._utils.errors import InputError
from earlyrisk.features.cluster.connecting import other_version

#: A process works on one block at a time, with all its share of cores, as one machine does.
_turn = threading.Lock()


@dataclass
class Outcome:
    value: Any = None
    error: Exception | None = None
    warnings: list[str] = field(default_factory=list)


class Station(WorkerPlugin):  # type: ignore[misc]
    """One job on one worker. Dask hands it to workers that join later, too."""

    def __init__(self, work: bytes) -> None:
        self._packed, self._wanted = work, version("earlyrisk")
        #: By the task's key, a pickled `Outcome`.
        self.outbox: dict[str, bytes] = {}

    def setup(self, worker: Worker) -> None:
        self._worker = worker
        _keep_freed_memory()

    def transition(self, key: Any, start: str, finish: str, **kwargs: Any) -> None:
        if finish in ("released", "forgotten"):  # as when the client is gone
            self.outbox.pop(key, None)

    def run(self, key: str, block: bytes) -> str:
        """Leave the outcome in the outbox, and return where that is."""
        address, outcome = str(self._worker.address), Outcome()
        with _turn, _share_of_cores(self._worker.state.nthreads), _warnings_in(outcome.warnings):
            try:
                outcome.value = self._work(pickle.loads(block))
                packed = cloudpickle.dumps(outcome)
            except BaseException as error:  # polars' panics are no Exception
                packed = pickle.dumps(Outcome(error=_without_posts(error, address)))
        self.outbox[key] = packed
        return address

    @cached_property
    def _work(self) -> Any:
        if (found := version("earlyrisk")) != self._wanted:
            raise other_version(self._worker.address, found, self._wanted)
        try:
            return pickle.loads(self._packed)
        except ImportError as error:
            raise InputError(
                f"the module {error.name!r}, which the model needs, cannot be imported. Install "
                "it on every worker."
            ) from None


def _without_posts(error: BaseException, worker: str) -> Exception:
    """Only our own messages are sure to quote no post."""
    if isinstance(error, InputError):
        return InputError(f"On the worker {worker}: {error}")
    return RuntimeError(
        f"The worker {worker} raised {type(error).__name__}. Its message may quote a post, so it "
        f"is shown only without a cluster.\n{''.join(traceback.format_tb(error.__traceback__))}"
    )


def _keep_freed_memory() -> None:
    """Dask has glibc give memory back at once, which nearly halves the encoder's speed."""
    if "MALLOC_TRIM_THRESHOLD_" in os.environ and platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold, libc = -1, -3, ctypes.CDLL(None)  # as in malloc.h
        libc.mallopt(trim_threshold, 64 * 2**20)  # the most that glibc would choose by itself
        libc.mallopt(mmap_threshold, 32 * 2**20)


@contextmanager
def _share_of_cores(threads: int) -> Iterator[None]:
    """The encoders ask joblib how many cores there are, and it heeds the first of these."""
    limits = dict.fromkeys(["LOKY_MAX_CPU_COUNT", "POLARS_MAX_THREADS"], str(threads))
    limits["TOKENIZERS_PARALLELISM"] = "false"
    before = {name: os.environ[name] for name in limits if name in os.environ}
    os.environ.update(limits)
    try:
        with threadpool_limits(threads):
            yield
    finally:
        for name in limits:
            del os.environ[name]
        os.environ.update(before)


@contextmanager
def _warnings_in(messages: list[str]) -> Iterator[None]:
    """They may name a picture's file, and belong in the client's log."""

    class Collector(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            if record.thread == thread:
                messages.append(record.getMessage())

    log, thread = logging.getLogger("earlyrisk"), threading.get_ident()
    collector, propagates = Collector(logging.WARNING), log.propagate
    log.addHandler(collector)
    log.propagate = False
    try:
        yield
    finally:
        log.propagate = propagates
        log.removeHandler(collector)
