"""Requests to the server, with timeouts and back-off. The token stays in this module."""

import json
import logging
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal, Self
from urllib.parse import urlsplit

from earlyrisk._utils.errors import InputError
from earlyrisk._utils.imports import require
from earlyrisk.campaign.token import Token

log = logging.getLogger(__name__)

#: A rehearsal's rounds have this header. No other server is told whom a detector was trained on.
REHEARSAL_HEADER = "Earlyrisk-Rehearsal"
_MAX_REPLY_BYTES = 500_000_000
#: The waits between attempts double from the first to the longest, in seconds.
_FIRST_WAIT, _LONGEST_WAIT = 0.05, 60.0
#: If a server has never answered, a mistake in its URL is more likely than an outage.
_PATIENCE_AT_FIRST = 30.0
_URL = re.compile(
    r"(?i)https?://(?:(?:[\w-]{1,63}\.)*[\w-]{1,63}|\[[\da-f:]+\])"
    r"(?::(?P<port>\d{1,5}))?(?P<path>(?:/[^\s?#]*)?)"
)
#: Every round has the same URL, so a proxy's copy would be an old round.
_NOT_FROM_A_CACHE = {"Cache-Control": "no-cache, no-store", "Pragma": "no-cache"}
_HTTP_LOGGERS = ["httpx", *(f"httpcore.{part}" for part in ("connection", "http11", "proxy"))]


@dataclass(frozen=True, repr=False)
class Reply:
    """What came of a request.

    Its outcome is "ok" for a 2xx status, and "refused" if the server rejected its content or its
    timing. "failed" is a temporary fault, after which the request may or may not have been carried
    out. "unusable" is a fault that no retry mends, such as a wrong path.
    """

    outcome: Literal["ok", "refused", "unusable", "failed"]
    text: str = ""

    def json(self) -> Any:
        """Parse the body, or return None if it is not valid JSON."""
        with suppress(RecursionError, ValueError):
            return json.loads(self.text)
        return None


class HttpClient:
    """Sends requests to one server, inside a `with` block.

    `timeout` is the longest wait for the server's next byte, and `patience` is how long retries go
    on. Both are in seconds.
    """

    def __init__(self, url: str, token: Token, timeout: float, patience: float) -> None:
        require("campaign", "The campaign client", "httpx")
        self.url, self._token = _base_url(url, token), token
        self._timeout, self._patience = timeout, patience
        #: Whether this server has ever given a round. Until then, retries give up sooner.
        self.has_worked = False
        self.is_rehearsal = False
        #: What went wrong last, in words that are safe to show.
        self.last_error = ""
        self._retry_after = 0.0
        self._working_paths: set[str] = set()

    def __enter__(self) -> Self:
        import httpx

        for name in _HTTP_LOGGERS:
            logging.getLogger(name).addFilter(self._token)
        timeout = httpx.Timeout(self._timeout, connect=min(self._timeout, 30))
        self._client = httpx.Client(
            headers=_NOT_FROM_A_CACHE,
            timeout=timeout,
            follow_redirects=False,
            trust_env=not is_local(self.url),
        )
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()
        for name in _HTTP_LOGGERS:
            logging.getLogger(name).removeFilter(self._token)

    def attempts(self) -> Iterator[int]:
        """Yield 0, 1, 2 and so on with growing waits, and raise InputError once patience ends."""
        attempt, wait, since = 0, _FIRST_WAIT, None
        while True:
            yield attempt
            since = since or time.monotonic()
            patience = self._patience
            if not self.has_worked:
                patience = min(patience, _PATIENCE_AT_FIRST)
            if (left := since + patience - time.monotonic()) <= 0:
                raise InputError(
                    f"{self.url}: {self.last_error}. Gave up after {patience:g} s. The campaign is "
                    "not over: once that is mended, the same command goes on from the journal."
                )
            pause, self._retry_after = min(max(wait, self._retry_after), left), 0
            if pause >= 1:
                log.warning("Trying again in %.0f s: %s.", pause, self.last_error)
            time.sleep(pause)
            attempt, wait = attempt + 1, min(2 * wait, _LONGEST_WAIT)

    def get(self, path: str) -> Reply:
        return self._request("GET", f"{path}/{self._token.in_url}")

    def post(self, path: str, run: int, body: bytes) -> Reply:
        return self._request("POST", f"{path}/{self._token.in_url}/{run}", body)

    def put(self, path: str, run: int, body: bytes) -> Reply:
        return self._request("PUT", f"{path}/{self._token.in_url}/{run}", body)

    def _request(self, method: str, path: str, body: bytes | None = None) -> Reply:
        import httpx

        request = f"{method} {self._token.masked(path)}"
        headers = {"Content-Type": "application/json"} if method == "POST" else {}
        content = bytearray()
        try:
            with self._client.stream(
                method, f"{self.url}/{path}", content=body, headers=headers
            ) as response:
                for chunk in response.iter_bytes():
                    content += chunk
                    if len(content) > _MAX_REPLY_BYTES:
                        self.last_error = f"{request} got over {_MAX_REPLY_BYTES:,} bytes"
                        return Reply("unusable")
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            cause = self._quoted(error) if isinstance(error, httpx.NetworkError) else ""
            self.last_error = f"{request} failed with {type(error).__name__}{cause}"
            return Reply("failed")

        status = response.status_code
        reply = Reply("ok", self._token.scrubbed(content.decode("utf-8-sig", "replace")))
        if response.is_success:
            self._working_paths.add(path)
            self.is_rehearsal |= REHEARSAL_HEADER in response.headers and is_local(self.url)
            return reply
        parsed = reply.json()
        reason = parsed.get("detail") or parsed.get("error") if isinstance(parsed, dict) else None
        if response.is_redirect:
            reason = "redirects are not followed"
        self.last_error = f"{request} got {status}{self._quoted(reason) if reason else ''}"
        with suppress(ValueError):
            self._retry_after = float(response.headers.get("Retry-After", 0))
        if status in (400, 409, 422):
            return Reply("refused")
        is_temporary = status >= 500 or status in (408, 425, 429) or path in self._working_paths
        return Reply("failed" if is_temporary else "unusable")

    def _quoted(self, reason: object) -> str:
        """Return a server's or library's reason in brackets, shortened and without the token."""
        words = self._token.masked(str(reason))[:300]
        return f" ({''.join(filter(str.isprintable, words))})"


def is_local(url: str) -> bool:
    """Return whether a URL names this machine."""
    return urlsplit(url).hostname in ("127.0.0.1", "localhost", "::1")


def _base_url(url: str, token: Token) -> str:
    """Check and tidy the server's base URL.

    No message quotes the URL, because it may hold a token that we do not know and cannot mask.
    """
    token.keep_out_of(url)
    parts = _URL.fullmatch(url := url.strip().rstrip("/"))
    if "://" not in url:
        raise InputError("The URL must start with https:// or, for a rehearsal, http://. Add that.")
    if not parts or int(parts["port"] or 0) > 65535 or token.masked(parts["path"]) != parts["path"]:
        raise InputError(
            "The URL is not of the form https://HOST/PATH, without the token, a user, a query or "
            "spaces. Give the base URL that the organisers sent."
        )
    if re.search(r"/(?:get(?:writings|discussions|messages)|submit)(?:_trial)?(?:/|$)", url):
        raise InputError(
            "The URL is that of one request. Give only its base: what comes before getwritings, "
            "getdiscussions or the name of the task."
        )
    return url
