"""Middleware that checks each request's host, origin, token and size before any route sees it."""

import asyncio
import base64
import hashlib
import hmac
import logging
import re
import sqlite3
import traceback
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from earlyrisk.service.schemas import Refusal

log = logging.getLogger(__name__)

LOOPBACK = ("127.0.0.1", "localhost", "::1")
#: The bodies in memory at one time may add up to this many of the largest size.
_LARGEST_BODIES = 8
#: How long a body may pause, and how long the rest of a refused one is waited for.
_STALL_SECONDS, _LINGER_SECONDS = 60, 5
_SECURITY_HEADERS = [
    (b"cache-control", b"no-store"),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),
    (
        b"content-security-policy",
        b"default-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'; "
        b"img-src data:; style-src 'unsafe-inline'",
    ),
]


@dataclass(frozen=True)
class Limits:
    """The limits on requests that `serve` has options for."""

    body_bytes: int = 16 * 2**20
    #: How many requests may be arriving or waiting for their reply at one time.
    requests: int = 256


class Guard:
    """ASGI middleware that refuses bad requests, and turns any error into a safe reply.

    Programs send the token as a bearer token. Browsers send it as the password of HTTP Basic
    authentication, so that there need be no public login page.
    """

    def __init__(self, app: ASGIApp, token: str, hosts: Collection[str], limits: Limits) -> None:
        self._app, self._limits = app, limits
        self._token = hashlib.sha256(token.encode()).digest()
        self._hosts = {_host_name(host) for host in (*LOOPBACK, *hosts)}
        self._requests = self._bytes = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        has_more_body = True

        async def tracking_receive() -> Message:
            nonlocal has_more_body
            message = await receive()
            has_more_body = message.get("more_body", False)
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_SECURITY_HEADERS]
            await send(message)

        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        try:
            headers = Headers(scope=scope)
            self._check_source(headers)
            if (scope["method"], scope["path"]) == ("GET", "/health"):
                return await self._app(scope, receive, send_with_headers)
            self._check_token(scope["method"], headers)
            return await self._within_limits(scope, headers, tracking_receive, send_with_headers)
        except Exception as error:
            refusal = _response(error)
        status, raw_headers = refusal.status_code, refusal.raw_headers
        await send_with_headers(
            {"type": "http.response.start", "status": status, "headers": raw_headers}
        )
        await send_with_headers(
            {"type": "http.response.body", "body": refusal.body, "more_body": True}
        )
        # Many clients read the reply only once they have sent their whole body, and would miss it
        # if we closed the connection first. So the rest of the body is read and discarded.
        with suppress(TimeoutError):
            async with asyncio.timeout(_LINGER_SECONDS):
                while has_more_body:
                    await tracking_receive()
        return await send_with_headers({"type": "http.response.body"})

    def _check_source(self, headers: Headers) -> None:
        """Refuse what another site could make a browser send, by DNS rebinding or by a form."""
        host = headers.get("host", "")
        if _host_name(host) not in self._hosts:
            raise Refusal(400, "The Host is not this service's. To allow it, give --allow-host.")
        is_foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site")
        if (is_foreign and headers.get("sec-fetch-dest") != "document") or (
            headers.get("origin") not in (None, f"http://{host}", f"https://{host}")
        ):
            raise Refusal(403, "Requests from the pages of other sites are refused.")

    def _check_token(self, method: str, headers: Headers) -> None:
        scheme, _, rest = headers.get("authorization", "").partition(" ")
        scheme, given = scheme.lower(), rest.strip().encode()
        if scheme == "basic":
            try:
                given = base64.b64decode(given).partition(b":")[2]
            except ValueError:
                given = b""
        is_right = hmac.compare_digest(hashlib.sha256(given).digest(), self._token)
        if not (is_right and scheme in ("bearer", "basic")):
            raise Refusal(
                401,
                "Send the header 'Authorization: Bearer TOKEN'. In a browser, give any user name, "
                "and the token as the password.",
            )
        # A browser adds the password by itself, whichever page makes the request. So a change
        # needs the Origin header, which `_check_source` has checked.
        if scheme == "basic" and method != "GET" and "origin" not in headers:
            raise Refusal(403, "Outside the review page, send the token as a bearer token.")

    async def _within_limits(
        self, scope: Scope, headers: Headers, receive: Receive, send: Send
    ) -> None:
        """Read the body and run the route. Bytes are counted, as chunked bodies state no length."""
        self._check_size(int(headers.get("content-length", 0)))
        if self._requests >= self._limits.requests:
            raise _busy()
        body, more = bytearray(), True
        self._requests += 1
        try:
            while more:
                if (message := await _receive_in_time(receive))["type"] != "http.request":
                    return
                part, more = message.get("body", b""), message.get("more_body", False)
                body += part
                self._bytes += len(part)
                self._check_size(len(body))
                if self._bytes > _LARGEST_BODIES * self._limits.body_bytes:
                    raise _busy()
            unread: list[Message] = [{"type": "http.request", "body": body}]

            async def replay_body() -> Message:
                return unread.pop() if unread else await receive()

            await self._app(scope, replay_body, send)
        finally:
            self._requests -= 1
            self._bytes -= len(body)

    def _check_size(self, size: int) -> None:
        if size > (most := self._limits.body_bytes):
            raise Refusal(413, f"The body is over {most:,} bytes. Send less, or raise --max-body.")


async def _receive_in_time(receive: Receive) -> Message:
    """Receive with a timeout, so that a vanished client gives up its place in the queue."""
    try:
        async with asyncio.timeout(_STALL_SECONDS):
            return await receive()
    except TimeoutError:
        raise Refusal(408, "The rest of the body did not come. Send this again.") from None


def _host_name(host: str) -> str:
    """Return a host without its port or brackets."""
    return re.sub(r"^\[(.*)\](?::\d+)?$|^([^:]*):\d+$", r"\1\2", host).lower()


def _busy() -> Refusal:
    return Refusal(429, "Too many requests are waiting. Send this again shortly.")


def _response(error: Exception) -> JSONResponse:
    """Turn an error into a reply, and log it if it was unexpected."""
    if not isinstance(error, Refusal):
        # Only its type and place are logged, because its message may quote a post.
        cause = getattr(error, "sqlite_errorname", type(error).__name__)
        places = "".join(traceback.format_tb(error.__traceback__)[-4:])
        log.error("A request failed with %s:\n%s", cause, places.rstrip())
        error = (
            Refusal(503, f"The database is busy, full or failing ({cause}). Send this again.")
            if isinstance(error, sqlite3.OperationalError | OSError)
            else Refusal(500, f"The request failed with {cause}. The service's log says where.")
        )
    response = JSONResponse({"detail": str(error)} | error.fields, error.status)
    if error.status in (429, 503):
        response.headers["retry-after"] = "1"
    if error.status == 401:
        for challenge in ("Bearer", "Basic"):
            response.headers.append("www-authenticate", f'{challenge} realm="earlyrisk"')
    return response
