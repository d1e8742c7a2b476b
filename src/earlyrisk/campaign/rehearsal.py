"""A campaign's server on this machine, to try any client against."""

import json
import logging
import random
import secrets
import threading
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Self
from urllib.parse import unquote

import polars as pl
from safetensors import SafetensorError

from earlyrisk._utils.errors import InputError
from earlyrisk._utils.files import PathLike
from earlyrisk.campaign.detectors import training_subjects, unpack_fingerprints
from earlyrisk.campaign.http_client import REHEARSAL_HEADER
from earlyrisk.campaign.http_server import MAX_BODY_BYTES, Request, Response, listen
from earlyrisk.campaign.rehearsal_rules import RuleError, Rules
from earlyrisk.campaign.slots import Slot, find_tasks, slots_of
from earlyrisk.campaign.token import TOKEN_VARIABLE, Token
from earlyrisk.data.cohort import Cohort
from earlyrisk.data.run import Run
from earlyrisk.data.targets import Labels
from earlyrisk.metrics.matching import marked, trained_on
from earlyrisk.metrics.readings import Readings
from earlyrisk.metrics.tasks.task import Task

log = logging.getLogger(__name__)

FAULT_KINDS = ("errors", "lost", "cut", "repeats", "slow")
_ERROR_PAGE = b"<html><body><h1>The service is not available</h1></body></html>"
_ROUND_HEADERS = {"Content-Type": "application/json", REHEARSAL_HEADER: "1"}
#: How long the HTTP server is given to write its last reply before it is shut down.
_SECONDS_TO_SEND = 0.5


class Faults:
    """The network faults that a rehearsal injects, to show that a client survives them.

    Parameters
    ----------
    share : float, default 0
        The chance that a request meets a fault, from 0 to under 1. A fault is also added whenever
        the count falls behind this share.
    kinds : sequence of str, default all
        Any of "errors" (429 and 5xx pages), "lost" and "cut" replies, "repeats" (the next round
        is held back) and "slow".
    seed : int, default 0
        Seeds the choice of faults.
    delay : float, default 2
        How late a slow reply is, in seconds.

    Attributes
    ----------
    injected : collections.Counter
        How many faults of each kind there have been.

    Examples
    --------
    >>> import os
    >>> import earlyrisk as er
    >>> from earlyrisk.campaign import Faults, Rehearsal, run_campaign
    >>> os.environ["EARLYRISK_CAMPAIGN_TOKEN"] = "rehearsal"
    >>> def never_alerts(round):
    ...     return dict.fromkeys(round.subjects, 0)
    >>> faults = Faults(0.1, ["cut"])
    >>> with Rehearsal(er.read("new-study/"), faults=faults) as server:
    ...     sent = run_campaign({"erisk": [never_alerts]}, url=server.url, journal="cut.sqlite")
    >>> list(faults.injected)
    ['cut']
    """

    def __init__(
        self,
        share: float = 0,
        kinds: Sequence[str] = FAULT_KINDS,
        *,
        seed: int = 0,
        delay: float = 2,
    ) -> None:
        if not 0 <= share < 1:
            raise InputError(f"The share of faults is {share}. Give one from 0 to under 1.")
        if not kinds or set(kinds) - set(FAULT_KINDS):
            raise InputError(f"The kinds of fault are {', '.join(FAULT_KINDS)}. Choose among them.")
        self.share, self.kinds, self.delay = share, tuple(kinds), delay
        self.random = random.Random(seed)
        self.injected: Counter[str] = Counter()
        self._requests = 0

    def draw(self, method: str) -> str | None:
        """Return the kind of fault that the next request meets, if any."""
        kinds = [kind for kind in self.kinds if method == "GET" or kind != "repeats"]
        if not kinds:
            return None
        self._requests += 1
        # By chance alone, a short rehearsal might meet no fault at all.
        is_overdue = self.injected.total() + 1 <= self.share * self._requests
        if self.random.random() >= self.share and not is_overdue:
            return None
        kind = self.random.choice(kinds)
        self.injected[kind] += 1
        return kind


class Rehearsal:
    """A server on 127.0.0.1 that releases a cohort as a campaign's organisers would.

    It serves for as long as its `with` block lasts, and accepts only the token in the variable
    EARLYRISK_CAMPAIGN_TOKEN.

    Parameters
    ----------
    cohort : Cohort
        The posts to release. Round k holds the k-th post of each subject.
    tasks : task or sequence of tasks, default "erisk"
        The task to serve, or several that share their rounds.
    runs : int, optional
        How many runs it waits for in each task. By default one, unless the task fixes the number.
    trial : bool, default False
        Serve the practice stage's paths, and not the test's.
    faults : Faults, optional
        The faults to inject. By default there are none.
    port : int, default 0
        The port to listen on. 0 takes a free one.

    Attributes
    ----------
    url : str
        The base address to give to a client. It is set when the `with` block starts.
    complete : threading.Event
        Set once every run has answered the last round.

    Examples
    --------
    >>> import os
    >>> import earlyrisk as er
    >>> from earlyrisk.campaign import Rehearsal, run_campaign
    >>> os.environ["EARLYRISK_CAMPAIGN_TOKEN"] = "rehearsal"
    >>> def always_alerts(round):
    ...     return dict.fromkeys(round.subjects, 1)
    >>> cohort = er.read("new-study/")
    >>> with Rehearsal(cohort, "erisk") as server:
    ...     sent = run_campaign({"erisk": [always_alerts]}, url=server.url, journal="all.sqlite")
    >>> for name, run in server.received().items():
    ...     print(name, run.alert.all())
    erisk run 0 True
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
        self.slots = slots_of(
            find_tasks([tasks] if isinstance(tasks, Task | str) else tasks), runs, 1
        )
        self.rules, self.faults = Rules(cohort, self.slots), faults or Faults()
        self.complete = threading.Event()
        #: The subjects that a run's detectors were trained on, where its client has told us.
        self.trained_on: dict[Slot, set[str]] = {}
        self._cohort, self._protocol = cohort, self.slots[0].protocol
        self._token, self._trial, self._port = Token(), trial, port
        self._lock = threading.Lock()
        self._last_request = time.monotonic()
        self._has_announced_end = threading.Event()

    def __enter__(self) -> Self:
        self._http = listen(self._port, self.respond)
        self.url = f"http://127.0.0.1:{self._http.server_port}"
        threading.Thread(target=self._http.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._http.shutdown()
        self._http.server_close()

    def received(self) -> dict[Slot, Run]:
        """Return the answers that have come in so far.

        Returns
        -------
        dict
            A `Run` for each run that has answered at all. Its key has the attributes `task` and
            `run`, and prints as "erisk run 0". The class's example shows it in use.
        """
        with self._lock:
            return {
                slot: marked(transcript.run(), self.trained_on.get(slot, ()))
                for slot, transcript in self.rules.transcripts.items()
                if transcript.latest_answers
            }

    def linger(self, seconds: float) -> None:
        """Wait until the client has been told of the end, or has been silent for `seconds`."""
        while (left := self._last_request + seconds - time.monotonic()) > 0:
            if self._has_announced_end.wait(min(left, 0.5)):
                time.sleep(min(left, _SECONDS_TO_SEND))
                return

    def respond(self, request: Request) -> Response:
        """Answer one HTTP request, perhaps with a fault."""
        with self._lock:
            self._last_request = time.monotonic()
            fault, status = self.faults.draw(request.method), None
            if fault == "errors":
                status = self.faults.random.choice([429, 500, 502, 503, 504])
            # A gateway's error, 502 or 504, hides a request that the server did carry out.
            response = Response(None) if status in (429, 500, 503) else self._serve(request, fault)
            if self.rules.is_complete:
                self.complete.set()
                if request.method == "GET" and response.body == b"[]" and not fault:
                    self._has_announced_end.set()
        if status:
            return Response(status, _ERROR_PAGE, {"Content-Type": "text/html"})
        if fault == "cut":
            return replace(response, body=response.body[: len(response.body) // 2])
        if fault == "lost":
            return Response(None)
        return replace(response, delay=self.faults.delay if fault == "slow" else 0)

    def _serve(self, request: Request, fault: str | None) -> Response:
        try:
            if request.method == "GET":
                self._check_path(request.path, self._protocol.fetch_path(self._trial), "")
                items = self._round(hold_back=fault == "repeats")
                return Response(200, json.dumps(items).encode(), _ROUND_HEADERS)
            slot = self._slot(request.path)
            if request.body is None:
                raise RuleError(f"Give a Content-Length of {MAX_BODY_BYTES:,} at most.", 413)
            if request.method == "PUT":
                self.trained_on[slot] = self._training_subjects(request.body)
                return Response(204)
            if request.content_type != "application/json":
                raise RuleError("The Content-Type must be application/json.", 415)
            return Response(200, slot.protocol.receipt(self.rules.submit(slot, request.body)))
        except RuleError as error:
            body = json.dumps({self._protocol.error_key: str(error)})
            return Response(error.status, body.encode())

    def _training_subjects(self, body: bytes) -> set[str]:
        try:
            return training_subjects(self._cohort, unpack_fingerprints(body))
        except (SafetensorError, pl.exceptions.PolarsError, LookupError, TypeError, ValueError):
            raise RuleError("Answers go by POST. PUT is for earlyrisk's own client.") from None

    def _round(self, hold_back: bool) -> object:
        """Return the items for a GET. `hold_back` imitates a server that is slow to move on."""
        rules = self.rules
        may_refuse = self._protocol.may_refuse_early_fetch and rules.awaited < set(self.slots)
        if not (hold_back and rules.k):
            rules.release()
        elif may_refuse and self.faults.random.random() < 0.5:
            raise RuleError("The next round is not ready.")
        return rules.items

    def _slot(self, path: str) -> Slot:
        """Return the run that a submission's path names."""
        for slot in self.slots:
            start, end = slot.protocol.submit_path(self._trial), f"/{slot.run}"
            if f"/{start}/" in path and path.endswith(end):
                self._check_path(path, start, end)
                return slot
        runs = f"runs 0 to {self.slots[-1].run}"
        paths = dict.fromkeys(slot.protocol.submit_path(self._trial) for slot in self.slots)
        raise RuleError(f"This rehearsal awaits {runs}, at {', '.join(paths)}.", 404)

    def _check_path(self, path: str, start: str, end: str) -> None:
        """Check that a path is `start`, the token and `end`, after any base such as eRisk's."""
        before, _, token = path.removesuffix(end).rpartition("/")
        if not before.endswith(f"/{start}"):
            raise RuleError(f"This rehearsal serves {start}/TOKEN{end}.", 404)
        expected = unquote(self._token.in_url)
        if not secrets.compare_digest(unquote(token).encode(), expected.encode()):
            raise RuleError(f"The token is not the one in this rehearsal's {TOKEN_VARIABLE}.", 404)


def match_labels(
    rehearsal: Rehearsal, labels: Mapping[Task, Labels], contexts: Mapping[Task, Labels | None]
) -> dict[Slot, Readings]:
    """Match the runs that a rehearsal received with the labels, ready to be scored.

    So that a task's runs can be compared, each leaves out every subject that any of them was
    trained on. A run that would leave nobody to score is dropped, with a warning.
    """
    received, results = rehearsal.received(), {}
    if labels and (unknown := [str(slot) for slot in received if slot not in rehearsal.trained_on]):
        log.info(
            "The rehearsal cannot tell whom these were trained on: %s. Their scores are a result "
            "only if it was no one in DATA.",
            ", ".join(unknown),
        )
    for task, truth in labels.items():
        runs: dict[Slot, Run] = {}
        for slot in (slot for slot in received if slot.task == task):
            if set(truth) - trained_on(received[slot], *runs.values()):
                runs[slot] = received[slot]
            else:
                log.warning("%s is not scored: it was trained on the subjects in DATA.", slot)
        left_out = trained_on(*runs.values())
        for slot, run in runs.items():
            results[slot] = Readings.of(
                marked(run, left_out), truth, task, contexts=contexts.get(task)
            )
    return results
