"""Per-post work on a user's Dask cluster. Dask is imported only where one is named."""

import logging
from typing import TYPE_CHECKING

from earlyrisk._utils import imports
from earlyrisk._utils.errors import InputError

if TYPE_CHECKING:
    from distributed import Client


#: How long a scheduler may take to answer, and its first worker to turn up.
PATIENCE_SECONDS = 5


def connect(address: str | None) -> "Client | None":
    """Return a command's client, of a cluster that is fit for work, or None for no address."""
    if address is None:
        return None
    imports.require("dask", "--scheduler", "distributed")
    from distributed import Client
    from distributed.comm import get_address_host_port

    logging.getLogger("distributed").setLevel(logging.WARNING)
    try:
        get_address_host_port(address)  # a client would not close cleanly after a malformed one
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

    def installed() -> str:  # Nested, and so sent whole: it must run where earlyrisk is not.
        from importlib.metadata import distributions

        return next((one.version for one in distributions(name="earlyrisk")), "none")

    ours, theirs = installed(), client.run(installed, on_error="ignore")
    for address, found in theirs.items():
        if found != ours:
            raise other_version(address, found, ours)
    return max(len(theirs), 1)


def other_version(worker: str, found: str, wanted: str) -> InputError:
    return InputError(
        f"The worker {worker} needs earlyrisk {wanted}, as here, and has {found}. Install that "
        "on every worker, and restart them."
    )
