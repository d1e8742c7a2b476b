"""Start the service, and stop it cleanly."""

import logging
import os
import re
import secrets
import socket
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import uvicorn
from threadpoolctl import threadpool_limits

from earlyrisk._utils.errors import InputError
from earlyrisk.detector.detector import Detector
from earlyrisk.service.api import application
from earlyrisk.service.guard import LOOPBACK, Limits
from earlyrisk.service.monitor import Monitor
from earlyrisk.service.worker import Worker

log = logging.getLogger(__name__)

TOKEN_VARIABLE = "EARLYRISK_TOKEN"


def find_token() -> tuple[str, bool]:
    """Return the token from the environment, or else a new one, and whether it is new."""
    given = os.environ.get(TOKEN_VARIABLE, "").strip()
    if not re.fullmatch("[!-~]*", given):
        raise InputError(
            f"{TOKEN_VARIABLE} holds a space or a character outside ASCII. Choose another."
        )
    return given or secrets.token_urlsafe(24), not given


@dataclass(frozen=True)
class Service:
    """A service whose port is open. Requests to `url` wait until `run` is called."""

    url: str
    server: uvicorn.Server
    listener: socket.socket

    def run(self) -> None:
        """Answer requests until the server is told to stop."""
        # After each small matrix product, BLAS's idle threads would keep busy the cores that the
        # encoder needs.
        with threadpool_limits(1, "blas"):
            self.server.run([self.listener])


@contextmanager
def service(
    detector: Detector,
    path: Path,
    token: str,
    *,
    host: str = "127.0.0.1",
    port: int = 0,
    allowed_hosts: Sequence[str] = (),
    timezone: str | None = None,
    limits: Limits | None = None,
) -> Iterator[Service]:
    """Open the database and the port, and close them again after the `with` block."""
    with (
        Monitor.opened(detector, path, timezone) as monitor,
        _listener(host, port) as listener,
        closing(Worker(monitor)) as worker,
    ):
        if host not in LOOPBACK:
            log.warning("Posts and the token cross the network unencrypted. Put a TLS proxy first.")
        config = uvicorn.Config(
            application(worker, token, [host, *allowed_hosts], limits or Limits()),
            access_log=False,  # Paths hold subjects' ids.
            log_config=None,
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=30,
        )
        name = f"[{host}]" if ":" in host else host
        yield Service(
            f"http://{name}:{listener.getsockname()[1]}", uvicorn.Server(config), listener
        )


def _listener(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise InputError(
            f"Port {port} of {host} cannot be opened ({error.strerror}). Give another --port or "
            "--host."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listener
