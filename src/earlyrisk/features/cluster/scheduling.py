"""Hand blocks to Dask a few at a time, and gather their results in order."""

import logging
import pickle
import time
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Any, TypeVar
from uuid import uuid4

import cloudpickle
from distributed import Client, Future, KilledWorker, get_worker, wait
from distributed.comm import CommClosedError

from earlyrisk._utils.errors import InputError
from earlyrisk.features.cluster.worker import JobPlugin, Outcome

log = logging.getLogger(__name__)

Block = TypeVar("Block")
Result = TypeVar("Result")

#: How many blocks are handed out at a time, for each worker.
_IN_FLIGHT = 3
#: How long a job waits without any worker, as a batch system may take a while to start another.
NO_WORKERS_SECONDS = 300
#: The job fails once one block's result has been lost so many times.
_MOST_LOSSES = 10
_PREFIX = "earlyrisk-"


def map_blocks(
    client: Client, work: Callable[[Block], Result], blocks: Iterable[Block]
) -> Iterator[Result]:
    """Yield `work(block)` for each block, in order. A lost worker's blocks are run again."""
    waiting, running = enumerate(blocks), dict[Future, tuple[int, bytes]]()
    ready, next_number, logged = dict[int, Result](), 0, set[str]()
    losses = Counter[int]()
    with _installed_job(client, work) as name, _as_input_errors():
        try:
            while True:
                room = _IN_FLIGHT * max(len(client.nthreads()), 1) - len(running)
                for number, block in islice(waiting, max(room, 0)):
                    packed = pickle.dumps(block)
                    running[_submit(client, name, packed)] = number, packed
                if not running:
                    return
                for future in _finished(client, list(running)):
                    outcome, (number, packed) = _fetch(client, name, future), running.pop(future)
                    future.release()
                    if outcome is None:
                        _count_loss(losses, number)
                        running[_submit(client, name, packed)] = number, packed
                    else:
                        ready[number] = _unpack(outcome, logged)
                while next_number in ready:
                    yield ready.pop(next_number)
                    next_number += 1
        finally:
            for future in running:
                future.release()


def _count_loss(losses: Counter[int], number: int) -> None:
    losses[number] += 1
    if losses[number] == _MOST_LOSSES:
        raise InputError(
            f"The result of one block of posts was lost {_MOST_LOSSES} times on its way from the "
            "workers. See their logs and the scheduler's, and run this again."
        )


@contextmanager
def _installed_job(client: Client, work: Callable[[Block], Result]) -> Iterator[str]:
    """Install the work on every worker as a plugin, and remove those of killed clients."""

    # A nested function is pickled with its code, so the scheduler needs no earlyrisk.
    def orphans(dask_scheduler: Any) -> list[str]:
        ours = [name for name in dask_scheduler.worker_plugins if name.startswith(_PREFIX)]
        return [name for name in ours if name.partition("/")[2] not in dask_scheduler.clients]

    # A scheduler may be set to run no functions, and another client may remove an orphan first.
    with suppress(ValueError):
        for orphan in client.run_on_scheduler(orphans):
            client.unregister_worker_plugin(orphan)
    name = f"{_PREFIX}{uuid4().hex}/{client.id}"
    try:
        client.register_plugin(JobPlugin(cloudpickle.dumps(work)), name)
        yield name
    finally:
        if client.status == "running":
            with suppress(OSError, ValueError):
                client.unregister_worker_plugin(name)


def _submit(client: Client, name: str, block: bytes) -> Future:
    key = _PREFIX + uuid4().hex

    def read_block() -> Any:  # It takes no arguments, as Dask might log them.
        return get_worker().plugins[name].run(key, block)

    # Dask warns of a large graph and advises scattering, but scattered posts could spill to disk.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        return client.submit(read_block, key=key, pure=False)


def _finished(client: Client, futures: list[Future]) -> list[Future]:
    """Wait until some of the futures are done, and return those."""
    last_had_workers = time.monotonic()
    while not (done := [future for future in futures if future.done()]):
        with suppress(TimeoutError), client.as_current():
            wait(futures, timeout=1, return_when="FIRST_COMPLETED")
        if client.status != "running":
            raise CancelledError
        if client.nthreads():
            last_had_workers = time.monotonic()
        elif time.monotonic() - last_had_workers > NO_WORKERS_SECONDS:
            raise InputError(
                f"The Dask cluster has had no workers for {NO_WORKERS_SECONDS} seconds. See their "
                "logs, start them afresh, and run this again."
            )
    return done


def _fetch(client: Client, name: str, future: Future) -> Outcome | None:
    """Take a task's outcome from its worker, or return None if the worker has gone."""
    key = future.key

    def take(dask_worker: Any) -> Any:
        return dask_worker.plugins[name].outbox.pop(key, None)

    try:
        address = future.result(timeout=5)
    except TimeoutError:
        return None
    packed = client.run(take, workers=[address], on_error="ignore").get(address)
    return pickle.loads(packed) if packed else None


def _unpack(outcome: Outcome, logged: set[str]) -> Any:
    """Return an outcome's value or raise its error, and log the warnings that are new."""
    if outcome.error:
        raise outcome.error
    for message in outcome.warnings:
        if message not in logged:
            log.warning(message)
            logged.add(message)
    return outcome.value


@contextmanager
def _as_input_errors() -> Iterator[None]:
    """Turn Dask's errors into messages that say what to do."""
    try:
        yield
    except KilledWorker:
        raise InputError(
            "Several workers died on one block of posts, most likely for want of memory. Give "
            "each 2 GB at least, and more for very long timelines."
        ) from None
    except (CancelledError, CommClosedError):
        raise InputError(
            "The Dask scheduler went away, or cancelled the work. See its log, and run this again."
        ) from None
