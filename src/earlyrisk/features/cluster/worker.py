"""What runs on a worker.

Posts must not reach a worker's disk or logs. Dask may spill scattered data and a task's result to
disk, and it logs a task's exception. But it keeps graphs and plugins only in memory. So posts
arrive inside the task, and their result waits in the plugin until the client fetches it. The task
itself returns only the worker's address.

Polars sizes its pool of threads at import, so nothing here imports it before the limit is set.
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

#: A process works on one block at a time, and gives it all the cores that the worker has.
_block_lock = threading.Lock()


@dataclass
class Outcome:
    """What came of one block: its result or its error, and the warnings that were logged."""

    value: Any = None
    error: Exception | None = None
    warnings: list[str] = field(default_factory=list)


class JobPlugin(WorkerPlugin):  # type: ignore[misc]
    """One job on one worker. Dask hands it to workers that join later, too."""

    def __init__(self, work: bytes) -> None:
        self._packed, self._wanted = work, version("earlyrisk")
        #: By the task's key, a pickled `Outcome`.
        self.outbox: dict[str, bytes] = {}

    def setup(self, worker: Worker) -> None:
        self._worker = worker
        _keep_freed_memory()

    def transition(self, key: Any, start: str, finish: str, **kwargs: Any) -> None:
        if finish in ("released", "forgotten"):  # This happens when the client has gone.
            self.outbox.pop(key, None)

    def run(self, key: str, block: bytes) -> str:
        """Work on a block, leave the outcome in the outbox, and return the worker's address."""
        address, outcome = str(self._worker.address), Outcome()
        with (
            _block_lock,
            _share_of_cores(self._worker.state.nthreads),
            _warnings_in(outcome.warnings),
        ):
            try:
                outcome.value = self._work(pickle.loads(block))
                packed = cloudpickle.dumps(outcome)
            except BaseException as error:  # A panic in polars is not an Exception.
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
    """Return an error that is safe to pass on. Only an InputError is sure to quote no post."""
    if isinstance(error, InputError):
        return InputError(f"On the worker {worker}: {error}")
    return RuntimeError(
        f"The worker {worker} raised {type(error).__name__}. Its message may quote a post, so it "
        f"is shown only without a cluster.\n{''.join(traceback.format_tb(error.__traceback__))}"
    )


def _keep_freed_memory() -> None:
    """Undo Dask's setting that glibc frees memory at once, which slows the encoder."""
    if "MALLOC_TRIM_THRESHOLD_" in os.environ and platform.libc_ver()[0] == "glibc":
        # The two numbers are those of malloc.h, and the sizes the most that glibc itself chooses.
        trim_threshold, mmap_threshold, libc = -1, -3, ctypes.CDLL(None)
        libc.mallopt(trim_threshold, 64 * 2**20)
        libc.mallopt(mmap_threshold, 32 * 2**20)


@contextmanager
def _share_of_cores(threads: int) -> Iterator[None]:
    """Limit each library to the worker's threads. LOKY_MAX_CPU_COUNT limits the encoders."""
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
    """Collect warnings for the client's log, not the worker's, as they may name a user's file."""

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
