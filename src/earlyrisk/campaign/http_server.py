"""A small HTTP server on 127.0.0.1, which passes each request to a function."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from earlyrisk._utils.errors import InputError

MAX_BODY_BYTES = 20_000_000


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    content_type: str
    #: None if it is over the limit, or of no stated length.
    body: bytes | None


@dataclass(frozen=True)
class Response:
    #: None closes the connection without a reply.
    status: int | None
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=lambda: {"Content-Type": "application/json"})
    #: How many seconds to wait before sending it.
    delay: float = 0


def listen(port: int, respond: Callable[[Request], Response]) -> ThreadingHTTPServer:
    """Open the port, and return a server that the caller still has to start."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True
        timeout = 600

        def handle(self) -> None:
            with suppress(OSError):  # The client went away.
                super().handle()

        def do_GET(self) -> None:
            stated = self.headers.get("Content-Length", "0" if self.command == "GET" else "")
            length = int(stated) if stated.isdecimal() and len(stated) < 20 else None
            body = None if length is None or length > MAX_BODY_BYTES else self.rfile.read(length)
            if body is not None and len(body) != length:
                raise ConnectionError
            kind = self.headers.get_content_type()
            response = respond(Request(self.command, self.path, kind, body))
            time.sleep(response.delay)
            if response.status is None:
                raise ConnectionError
            self.send_response(response.status)
            headers = response.headers | {"Content-Length": str(len(response.body))}
            if body is None:  # The unread body would be taken for the next request.
                headers["Connection"] = "close"
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(response.body)

        do_POST = do_PUT = do_GET

        def log_message(self, *_: Any) -> None:
            """Log nothing, because each request's path holds the token."""

    try:
        return ThreadingHTTPServer(("127.0.0.1", port), Handler)
    except (OSError, OverflowError) as error:
        raise InputError(f"The port {port} cannot be opened ({error}). Name another.") from error
