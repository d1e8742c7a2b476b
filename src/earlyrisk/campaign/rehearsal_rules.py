"""The organisers' side of a rehearsal: which round is out, and which submissions are accepted."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

import polars as pl

from earlyrisk._utils.energy import HARDWARE, TOTALS
from earlyrisk._utils.errors import counted, examples
from earlyrisk.campaign.answers import alerts_are_final, parse_answer
from earlyrisk.campaign.protocols import Answers
from earlyrisk.campaign.slots import Slot
from earlyrisk.campaign.transcript import Transcript
from earlyrisk.data.cohort import Cohort

#: Clients expect a date, so posts without a time are sent a minute apart, starting here.
_MADE_UP_START = datetime(2000, 1, 1, tzinfo=UTC)


class RuleError(Exception):
    """A request that breaks a rule, with the HTTP status of its refusal. Nothing of it is kept."""

    def __init__(self, reason: str, status: int = 400) -> None:
        super().__init__(reason)
        self.status = status


class Rules:
    """Releases a cohort round by round, and records the answers of each run."""

    def __init__(self, cohort: Cohort, slots: Sequence[Slot]) -> None:
        self._cohort, self._protocol = cohort, slots[0].protocol
        self.rounds = int(cohort.timelines.lengths.max())
        #: The round that is out, and its items. It is 0 before the first GET.
        self.k = 0
        self.items: list[dict[str, Any]] = []
        #: The runs that have yet to answer that round.
        self.awaited: set[Slot] = set()
        self.transcripts = {slot: Transcript(slot.task) for slot in slots}
        #: For each kind of flaw, how many submissions were accepted in spite of it.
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
            self.items = self._items(self.k)
            self.awaited = set(self.transcripts) if self.items else set()

    def submit(self, slot: Slot, body: bytes) -> Answers:
        """Record one run's submission and return its answers, or raise RuleError."""
        if not self.items:
            raise RuleError("The campaign is over." if self.k else "No round has been fetched.")
        if slot not in self.awaited:
            raise RuleError(f"Run {slot.run} has answered this round already.")
        try:
            values, emissions = slot.protocol.decode_submission(body)
        except ValueError as shape:
            raise RuleError(f"The body must be {shape}.") from None
        lengths = zip(self._cohort.subjects, self._cohort.timelines.lengths.tolist(), strict=True)
        writers = {subject for subject, length in lengths if length >= self.k}
        due = set(self._cohort.subjects) if self._protocol.answers_every_subject else writers
        answers = _parse_answers(slot, values, due)

        transcript = self.transcripts[slot]
        if alerts_are_final(slot.task) and any(
            earlier.alert and subject in answers and not answers[subject].alert
            for subject, earlier in transcript.latest_answers.items()
        ):
            self.remarks["withdrew an alert, though the first one is final"] += 1
        if values.keys() - self._cohort.subjects:
            self.remarks["named an unknown subject"] += 1
        if self._protocol.reports_emissions:
            self._record_emissions(slot, emissions)
        transcript.add(self.k, writers, answers)
        self.awaited.remove(slot)
        return answers

    def _items(self, k: int) -> list[dict[str, Any]]:
        """Return the k-th post of each subject who has one, as the server sends it."""
        timelines = self._cohort.timelines
        (writers,) = (timelines.lengths >= k).nonzero()
        rows = timelines.first[writers] + k - 1
        posts = self._cohort.posts[rows].select(pl.selectors.matches("^(subject|text|time|kind)$"))
        items = []
        for post, row, writer in zip(
            posts.to_dicts(), rows.tolist(), writers.tolist(), strict=True
        ):
            post["time"] = post.get("time") or _MADE_UP_START + timedelta(minutes=k)
            items.append(self._protocol.item(post, k, post_id=row + 1, user_id=writer + 1))
        return items

    def _record_emissions(self, slot: Slot, emissions: Mapping[str, Any]) -> None:
        readings, totals = self.emissions[slot], [emissions.get(key) for key in TOTALS]
        are_numbers = all(isinstance(total, int | float) and 0 <= total < 1e30 for total in totals)
        if not (are_numbers and emissions.keys() >= set(HARDWARE)):
            self.remarks["lacked some of the emissions' values"] += 1
            return
        if readings and any(emissions[key] < readings[-1][key] for key in TOTALS):
            self.remarks["had emissions that fell, though they must be cumulative"] += 1
        readings.append(emissions)


def _parse_answers(slot: Slot, values: Mapping[str, Any], due: set[str]) -> Answers:
    if missing := sorted(due - values.keys()):
        raise RuleError(
            f"There is no answer for {counted(len(missing), 'subject')}: {examples(missing)}."
        )
    answers = {}
    for subject in sorted(due):
        try:
            answers[subject] = parse_answer(slot.task, values[subject])
        except ValueError as shape:
            raise RuleError(f"The answer for {examples([subject])} must be {shape}.") from None
    return answers
