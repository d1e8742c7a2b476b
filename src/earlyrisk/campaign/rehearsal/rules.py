"""The organisers' side of a campaign: which round is out, and which submissions are in order."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

import polars as pl

from earlyrisk._utils.energy import HARDWARE, TOTALS
from earlyrisk._utils.errors import examples
from earlyrisk.campaign import answers as submissions
from earlyrisk.campaign.answers import Answers, checked
from earlyrisk.campaign.protocols import Slot
from earlyrisk.campaign.transcript import Transcript
from earlyrisk.data.cohort import Cohort
from earlyrisk.metrics.tasks.task import Server

# SECTION: A cohort's posts as a campaign's server would send them.


#: Posts without a time are sent a minute apart from here on, as clients expect a date.
_MADE_UP_START = datetime(2000, 1, 1, tzinfo=UTC)


def items_of(cohort: Cohort, server: Server, k: int) -> list[dict[str, Any]]:
    """Return the k-th post of each subject who has one."""
    (writers,) = (cohort.timelines.lengths >= k).nonzero()
    rows = cohort.timelines.first[writers] + k - 1
    posts = cohort.posts[rows].select(pl.selectors.matches("^(subject|text|time|kind)$"))
    return [
        _item(server, k, post, row + 1, writer + 1)
        for post, row, writer in zip(posts.to_dicts(), rows.tolist(), writers.tolist(), strict=True)
    ]


def _item(server: Server, k: int, post: dict[str, Any], row: int, writer: int) -> dict[str, Any]:
    subject, text = post["subject"], post["text"]
    time = post.get("time") or _MADE_UP_START + timedelta(minutes=k)
    if server.protocol == "mentalriskes":
        date = f"{time:%Y-%m-%d %H:%M:%S}"
        return {"id_message": row, "round": k, "nick": subject, "message": text, "date": date}
    is_post = post.get("kind") == "post"
    title, _, body = text.partition("\n") if is_post else ("", "", text)
    shared = {"number": k - 1, "date": time.isoformat(timespec="milliseconds"), "title": title}
    if server.fetch != "getdiscussions":
        return {"id": row, "nick": subject, "redditor": writer, "content": body} | shared
    thread = {"submissionId": f"s{row}", "targetSubject": subject} | shared
    if is_post:
        return thread | {"author": subject, "body": body, "comments": []}
    comment = {"commentId": f"c{row}", "author": subject, "body": body, "parent": f"s{row}"}
    comments = [comment | {"date": shared["date"]}]
    return thread | {"author": f"other-than-{subject}", "body": "", "comments": comments}


# SECTION: The organisers' side of a campaign: which round is out, and which submissions are in
# order.


class RuleError(Exception):
    """A request that breaks a rule. Nothing of it is kept."""

    def __init__(self, reason: str, status: int = 400) -> None:
        super().__init__(reason)
        self.status = status


class Rules:
    def __init__(self, cohort: Cohort, slots: Sequence[Slot]) -> None:
        self._cohort, self._server = cohort, slots[0].server
        self.rounds = int(cohort.timelines.lengths.max())
        #: The round that is out. It is 0 before the first GET.
        self.k = 0
        self.items: list[dict[str, Any]] = []
        self.transcripts = {slot: Transcript(slot.task) for slot in slots}
        #: The runs that have yet to answer it.
        self.awaited: set[Slot] = set()
        #: How many submissions were taken in spite of each fault.
        self.remarks: Counter[str] = Counter()
        #: Each run's readings of energy.
        self.emissions: dict[Slot, list[Mapping[str, Any]]] = {slot: [] for slot in slots}

    @property
    def is_complete(self) -> bool:
        return self.k >= self.rounds and not self.awaited

    def release(self) -> None:
        """Move on to the next round, if every run has answered."""
        if not self.awaited and self.k <= self.rounds:
            self.k += 1
            self.items = items_of(self._cohort, self._server, self.k)
            self.awaited = set(self.transcripts) if self.items else set()

    def submit(self, slot: Slot, body: bytes) -> Answers:
        if not self.items:
            raise RuleError("The campaign is over." if self.k else "No round has been fetched.")
        if slot not in self.awaited:
            raise RuleError(f"Run {slot.run} has answered this round already.")
        try:
            values, emissions = submissions.read(slot.server, body)
        except ValueError as wanted:
            raise RuleError(f"The body must be {wanted}.") from None
        lengths = zip(self._cohort.subjects, self._cohort.timelines.lengths.tolist(), strict=True)
        writers = {subject for subject, length in lengths if length >= self.k}
        is_erisk = self._server.protocol == "erisk"
        answers = _answers(slot, values, set(self._cohort.subjects) if is_erisk else writers)

        transcript = self.transcripts[slot]
        if slot.server.answer not in ("share", "shares"):
            alerted = (subject for subject, one in transcript.standing.items() if one.alert)
            if any(subject in answers and not answers[subject].alert for subject in alerted):
                self.remarks["withdrew an alert, though the first one is final"] += 1
        if values.keys() - self._cohort.subjects:
            self.remarks["named an unknown subject"] += 1
        if not is_erisk:
            self._check_emissions(slot, emissions)
        transcript.add(self.k, writers, answers)
        self.awaited.remove(slot)
        return answers

    def _check_emissions(self, slot: Slot, emissions: Mapping[str, Any]) -> None:
        readings, totals = self.emissions[slot], [emissions.get(key) for key in TOTALS]
        are_numbers = all(isinstance(one, int | float) and 0 <= one < 1e30 for one in totals)
        if not (are_numbers and emissions.keys() >= set(HARDWARE)):
            self.remarks["lacked some of the emissions' values"] += 1
            return
        if readings and any(emissions[key] < readings[-1][key] for key in TOTALS):
            self.remarks["had emissions that fell, though they must be cumulative"] += 1
        readings.append(emissions)


def _answers(slot: Slot, values: Mapping[str, Any], due: set[str]) -> Answers:
    if missing := due - values.keys():
        raise RuleError(f"{len(missing)} subject(s) have no answer: {examples(sorted(missing))}.")
    answers = {}
    for subject in sorted(due):
        try:
            answers[subject] = checked(slot.task, values[subject])
        except ValueError as wanted:
            raise RuleError(f"The answer for {examples([subject])} must be {wanted}.") from None
    return answers
