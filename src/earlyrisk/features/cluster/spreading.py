"""Hand blocks to Dask a few at a time, and gather what comes of them in order."""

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
from earlyrisk.features.cluster.worker import Outcome, Station

log = logging.getLogger(__name__)

Block = TypeVar("Block")
Result = TypeVar("Result")

_IN_FLIGHT = 3  # blocks a worker
#: How long a job outlasts its last worker, as a batch system may take a while to send another.
DESERTED_SECONDS = 300
_MOST_LOSSES = 10  # of one block
_PREFIX = "earlyrisk-"


def spread(
    client: Client, work: Callable[[Block], Result], blocks: Iterable[Block]
) -> Iterator[Result]:
    """Yield `work` of each block. Dask places the tasks, and runs a lost worker's again."""
    waiting, flying = enumerate(blocks), dict[Future, tuple[int, bytes]]()
    ready, due, said = dict[int, Result](), 0, set[str]()
    losses = Counter[int]()
    with _station(client, work) as name, _explained():
        try:
            while True:
                room = _IN_FLIGHT * max(len(client.nthreads()), 1) - len(flying)
                for number, block in islice(waiting, max(room, 0)):
                    packed = pickle.dumps(block)
                    flying[_submit(client, name, packed)] = number, packed
                if not flying:
                    return
                for future in _finished(client, list(flying)):
                    outcome, (number, packed) = _fetch(client, name, future), flying.pop(future)
                    future.release()
                    if outcome is None:
                        _count_loss(losses, number)
                        flying[_submit(client, name, packed)] = number, packed
                    else:
                        ready[number] = _opened(outcome, said)
                while due in ready:
                    yield ready.pop(due)
                    due += 1
        finally:
            for future in flying:
                future.release()


def _count_loss(losses: Counter[int], number: int) -> None:
    losses[number] += 1
    if losses[number] == _MOST_LOSSES:
        raise InputError(
            f"The result of one block of posts was lost {_MOST_LOSSES} times on its way from the "
            "workers. See their logs and the scheduler's, and run this again."
        )


@contextmanager
def _station(client: Client, work: Callable[[Block], Result]) -> Iterator[str]:
    """Give every worker the work, once, and clear away what killed clients have left."""

    # Functions for the scheduler are nested, and so sent whole: it needs no earlyrisk.
    def orphans(dask_scheduler: Any) -> list[str]:
        ours = [one for one in dask_scheduler.worker_plugins if one.startswith(_PREFIX)]
        return [one for one in ours if one.partition("/")[2] not in dask_scheduler.clients]

    # A scheduler may be set to run no function, and another client may have been quicker.
    with suppress(ValueError):
        for orphan in client.run_on_scheduler(orphans):
            client.unregister_worker_plugin(orphan)
    name = f"{_PREFIX}{uuid4().hex}/{client.id}"
    try:
        client.register_plugin(Station(cloudpickle.dumps(work)), name)
        yield name
    finally:
        if client.status == "running":
            with suppress(OSError, ValueError):
                client.unregister_worker_plugin(name)


def _submit(client: Client, name: str, block: bytes) -> Future:
    key = _PREFIX + uuid4().hex

    def read_block() -> Any:  # It has no arguments, which Dask might print.
        return get_worker().plugins[name].run(key, block)

    with warnings.catch_warnings():  # its advice, to scatter, would let posts spill
        warnings.filterwarnings("ignore", "Sending large graph")
        return client.submit(read_block, key=key, pure=False)


def _finished(client: Client, futures: list[Future]) -> list[Future]:
    manned = time.monotonic()
    while not (done := [future for future in futures if future.done()]):
        with suppress(TimeoutError), client.as_current():
            wait(futures, timeout=1, return_when="FIRST_COMPLETED")
        if client.status != "running":
            raise CancelledError
        if client.nthreads():
            manned = time.monotonic()
        elif time.monotonic() - manned > DESERTED_SECONDS:
            raise InputError(
                f"The Dask cluster has had no workers for {DESERTED_SECONDS} seconds. See their "
                "logs, start them afresh, and run this again."
            )
    return done


def _fetch(client: Client, name: str, future: Future) -> Outcome | None:
    """Return None if the worker has gone since, and the outcome with it."""
    key = future.key

    def take(dask_worker: Any) -> Any:
        return dask_worker.plugins[name].outbox.pop(key, None)

    try:
        address = future.result(timeout=5)
    except TimeoutError:
        return None
    packed = client.run(take, workers=[address], on_error="ignore").get(address)
    return pickle.loads(packed) if packed else None


def _opened(outcome: Outcome, said: set[str]) -> Any:
    if outcome.error:
        raise outcome.error
    for message in outcome.warnings:
        if message not in said:
            log.warning(message)
            said.add(message)
    return outcome.value


@contextmanager
def _explained() -> Iterator[None]:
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
