"""Connect to a user's Dask cluster, and check that it can do the work."""

import logging
from typing import TYPE_CHECKING

from earlyrisk._utils import imports
from earlyrisk._utils.errors import InputError

if TYPE_CHECKING:
    from distributed import Client


#: How long a scheduler may take to answer, and its first worker to turn up.
PATIENCE_SECONDS = 5


def connect(address: str | None) -> "Client | None":
    """Return a client of the checked cluster at this address, or None if there is no address."""
    if address is None:
        return None
    imports.require("dask", "--scheduler", "distributed")
    from distributed import Client
    from distributed.comm import get_address_host_port

    logging.getLogger("distributed").setLevel(logging.WARNING)
    try:
        # Check the address first, as a client does not close cleanly after a malformed one.
        get_address_host_port(address)
        client = Client(address, timeout=PATIENCE_SECONDS, set_as_default=False)
    except (OSError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address!r} ({type(error).__name__}). Give the address "
            "that it printed, such as tcp://HOST:8786. For tls://, Dask's configuration must "
            "name the certificates."
        ) from error
    try:
        check(client)
    except InputError:
        client.close()
        raise
    return client


def check(client: "Client") -> int:
    """Refuse a cluster that cannot do the work. Return the number of its workers."""
    imports.require("dask", "A client", "distributed")
    from distributed import Client

    if not isinstance(client, Client) or client.asynchronous or client.status != "running":
        raise InputError(
            "`client` takes a distributed.Client that is open and not asynchronous. Pass "
            "Client('tcp://HOST:8786')."
        )
    try:
        client.wait_for_workers(1, timeout=PATIENCE_SECONDS)
    except TimeoutError:
        raise InputError(
            f"The Dask cluster at {client.scheduler.address} has no workers. Start one with "
            f"`dask worker {client.scheduler.address}`."
        ) from None

    # A nested function is pickled with its code, so it also runs on a worker without earlyrisk.
    def installed() -> str:
        from importlib.metadata import distributions

        return next((package.version for package in distributions(name="earlyrisk")), "none")

    ours, theirs = installed(), client.run(installed, on_error="ignore")
    for address, found in theirs.items():
        if found != ours:
            raise other_version(address, found, ours)
    return max(len(theirs), 1)


def other_version(worker: str, found: str, wanted: str) -> InputError:
    """Return the error for a worker that has another version of earlyrisk."""
    return InputError(
        f"The worker {worker} needs earlyrisk {wanted}, as here, and has {found}. Install that "
        "on every worker, and restart them."
    )
