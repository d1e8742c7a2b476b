"""HTTP on loopback, for a function from a request to a response."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from earlyrisk._utils.errors import InputError

MOST_BODY_BYTES = 20_000_000


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    content_type: str
    #: None if it is over the limit, or of no stated length.
    body: bytes | None


@dataclass(frozen=True)
class Response:
    #: None closes the connection without a word.
    status: int | None
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=lambda: {"Content-Type": "application/json"})
    delay: float = 0


def listen(port: int, respond: Callable[[Request], Response]) -> ThreadingHTTPServer:
    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True
        timeout = 600

        def handle(self) -> None:
            with suppress(OSError):  # the client went away
                super().handle()

        def do_GET(self) -> None:
            stated = self.headers.get("Content-Length", "0" if self.command == "GET" else "")
            length = int(stated) if stated.isdecimal() and len(stated) < 20 else None
            body = None if length is None or length > MOST_BODY_BYTES else self.rfile.read(length)
            if body is not None and len(body) != length:
                raise ConnectionError
            kind = self.headers.get_content_type()
            response = respond(Request(self.command, self.path, kind, body))
            time.sleep(response.delay)
            if response.status is None:
                raise ConnectionError
            self.send_response(response.status)
            headers = response.headers | {"Content-Length": str(len(response.body))}
            for name, value in (
                headers | ({"Connection": "close"} if body is None else {})
            ).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(response.body)

        def do_POST(self) -> None:
            self.do_GET()

        def do_PUT(self) -> None:
            self.do_GET()

        def log_message(self, *_: Any) -> None:
            """A request's line holds the token."""

    try:
        return ThreadingHTTPServer(("127.0.0.1", port), Handler)
    except (OSError, OverflowError) as error:
        raise InputError(f"The port {port} cannot be opened ({error}). Name another.") from error
