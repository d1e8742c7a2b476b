"""A campaign's server on this machine, to try any client against."""

import json
import random
import secrets
import threading
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Self
from urllib.parse import unquote

import polars as pl
from safetensors import SafetensorError

from earlyrisk._utils.errors import InputError
from earlyrisk._utils.files import PathLike
from earlyrisk.campaign import answers as submissions
from earlyrisk.campaign.protocols import Slot, fetch_path, slots_of, submit_path, tasks_in_step
from earlyrisk.campaign.rehearsal.rules import RuleError, Rules
from earlyrisk.campaign.rehearsal.serving import MOST_BODY_BYTES, Request, Response, listen
from earlyrisk.campaign.token import VARIABLE, Token
from earlyrisk.campaign.trained_on import REHEARSAL_HEADER, known_among, unpacked
from earlyrisk.data.cohort import Cohort
from earlyrisk.data.run import Run
from earlyrisk.metrics.matching import marked
from earlyrisk.metrics.tasks.task import Task

# SECTION: What a rehearsal lets go wrong.


KINDS = ("errors", "lost", "cut", "repeats", "slow")


class Faults:
    """A `share` of the requests meets one of the `kinds` of fault. `delay` is a slow one's."""

    def __init__(
        self, share: float = 0, kinds: Sequence[str] = KINDS, *, seed: int = 0, delay: float = 2
    ) -> None:
        if not 0 <= share < 1:
            raise InputError(f"The share of faults is {share}. Give one from 0 to under 1.")
        if not kinds or set(kinds) - set(KINDS):
            raise InputError(f"The kinds of fault are {', '.join(KINDS)}. Choose among them.")
        self.share, self.kinds, self.delay = share, tuple(kinds), delay
        self.chance = random.Random(seed)
        self.injected: Counter[str] = Counter()
        self._requests = 0

    def draw(self, method: str) -> str | None:
        kinds = [kind for kind in self.kinds if method == "GET" or kind != "repeats"]
        if not kinds:
            return None
        self._requests += 1
        # By chance alone, a short rehearsal may meet no fault at all.
        is_overdue = self.injected.total() + 1 <= self.share * self._requests
        if self.chance.random() >= self.share and not is_overdue:
            return None
        kind = self.chance.choice(kinds)
        self.injected[kind] += 1
        return kind


# SECTION: A campaign's server on this machine, to try any client against.


_ERROR_PAGE = b"<html><body><h1>The service is not available</h1></body></html>"
_HEADERS = {"Content-Type": "application/json", REHEARSAL_HEADER: "1"}
#: The last reply is written after it is made.
_SECONDS_TO_SEND = 0.5


class Rehearsal:
    """Serves the cohort at `url` while it is entered as a context. Port 0 is any free one.

    It takes only the token in EARLYRISK_CAMPAIGN_TOKEN, and awaits `runs` runs of each task.
    """

    def __init__(
        self,
        cohort: Cohort,
        tasks: Task | str | Sequence[Task | PathLike] = "erisk",
        *,
        runs: int | None = None,
        trial: bool = False,
        faults: Faults | None = None,
        port: int = 0,
    ) -> None:
        found = tasks_in_step([tasks] if isinstance(tasks, Task | str) else tasks)
        self.slots = slots_of(found, runs, 1)
        self.rules, self.faults = Rules(cohort, self.slots), faults or Faults()
        #: Set once every run has answered the last round.
        self.complete = threading.Event()
        #: Whom a run's detectors were trained on, for the runs whose client has told.
        self.trained_on: dict[Slot, set[str]] = {}
        self._cohort = cohort
        self._token, self._trial, self._port = Token(), trial, port
        self._server, self._lock = self.slots[0].server, threading.Lock()
        self._last_request, self._has_told_end = time.monotonic(), threading.Event()

    def __enter__(self) -> Self:
        self._http = listen(self._port, self.respond)
        self.url = f"http://127.0.0.1:{self._http.server_port}"
        threading.Thread(target=self._http.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._http.shutdown()
        self._http.server_close()

    def received(self) -> dict[Slot, Run]:
        """Return what has come in so far, for each run that has answered at all."""
        with self._lock:
            return {
                slot: marked(one.run(), self.trained_on.get(slot, ()))
                for slot, one in self.rules.transcripts.items()
                if one.standing
            }

    def linger(self, seconds: float) -> None:
        """Return once the client has been told of the end, or has asked nothing for so long."""
        while (left := self._last_request + seconds - time.monotonic()) > 0:
            if self._has_told_end.wait(min(left, 0.5)):
                time.sleep(min(left, _SECONDS_TO_SEND))
                return

    def respond(self, request: Request) -> Response:
        with self._lock:
            self._last_request = time.monotonic()
            fault, chance = self.faults.draw(request.method), self.faults.chance
            status = chance.choice([429, 500, 502, 503, 504]) if fault == "errors" else None
            # A gateway's error may hide a request that was carried out.
            response = Response(None) if status in (429, 500, 503) else self._serve(request, fault)
            if self.rules.is_complete:
                self.complete.set()
                if request.method == "GET" and response.body == b"[]" and not fault:
                    self._has_told_end.set()
        if status:
            return Response(status, _ERROR_PAGE, {"Content-Type": "text/html"})
        if fault == "cut":
            return replace(response, body=response.body[: len(response.body) // 2])
        if fault == "lost":
            return Response(None)
        return replace(response, delay=self.faults.delay if fault == "slow" else 0)

    def _serve(self, request: Request, fault: str | None) -> Response:
        is_erisk = self._server.protocol == "erisk"
        try:
            if request.method == "GET":
                self._check_path(request.path, fetch_path(self._server, self._trial), "")
                return Response(200, json.dumps(self._round(fault == "repeats")).encode(), _HEADERS)
            slot = self._slot(request.path)
            if request.body is None:
                raise RuleError(f"Give a Content-Length of {MOST_BODY_BYTES:,} at most.", 413)
            if request.method == "PUT":
                self.trained_on[slot] = self._known(request.body)
                return Response(204)
            if request.content_type != "application/json":
                raise RuleError("The Content-Type must be application/json.", 415)
            answers = self.rules.submit(slot, request.body)
            receipt = submissions.write(slot.server, answers, {}) if is_erisk else b'"Received."'
            return Response(200, receipt)
        except RuleError as error:
            said = {"detail" if is_erisk else "error": str(error)}
            return Response(error.status, json.dumps(said).encode())

    def _known(self, body: bytes) -> set[str]:
        try:
            return known_among(self._cohort, unpacked(body))
        except (SafetensorError, pl.exceptions.PolarsError, LookupError, TypeError, ValueError):
            raise RuleError("Answers go by POST. PUT is for earlyrisk's own client.") from None

    def _round(self, repeat: bool) -> object:
        """`repeat` holds the next round back, as a server does that is slow to prepare it."""
        rules = self.rules
        may_refuse = self._server.protocol == "mentalriskes" and rules.awaited < set(self.slots)
        if not (repeat and rules.k):
            rules.release()
        elif may_refuse and self.faults.chance.random() < 0.5:
            raise RuleError("The next round is not ready.")
        return rules.items

    def _slot(self, path: str) -> Slot:
        for slot in self.slots:
            start, end = submit_path(slot.server, self._trial), f"/{slot.run}"
            if f"/{start}/" in path and path.endswith(end):
                self._check_path(path, start, end)
                return slot
        runs = f"runs 0 to {self.slots[-1].run}"
        paths = dict.fromkeys(submit_path(slot.server, self._trial) for slot in self.slots)
        raise RuleError(f"This rehearsal awaits {runs}, at {', '.join(paths)}.", 404)

    def _check_path(self, path: str, start: str, end: str) -> None:
        """Any base may come before `start`, as the name of a service does in eRisk."""
        before, _, token = path.removesuffix(end).rpartition("/")
        if not before.endswith(f"/{start}"):
            raise RuleError(f"This rehearsal serves {start}/TOKEN{end}.", 404)
        if not secrets.compare_digest(
            unquote(token).encode(), unquote(self._token.in_url).encode()
        ):
            raise RuleError(f"The token is not the one in this rehearsal's {VARIABLE}.", 404)
