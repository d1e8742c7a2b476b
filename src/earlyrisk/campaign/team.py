"""All of a team's runs: they answer each round once, and are brought back after a restart."""

import inspect
import json
import logging
import time
from collections import Counter
from collections.abc import Mapping
from contextlib import nullcontext
from copy import deepcopy
from dataclasses import replace
from importlib.metadata import version
from typing import Any

import numpy as np

from earlyrisk._utils.energy import Meter
from earlyrisk._utils.errors import InputError
from earlyrisk._utils.progress import progress
from earlyrisk.campaign.answers import Answers, restored, settled
from earlyrisk.campaign.detectors import Detectors, answers_of, check_fit
from earlyrisk.campaign.protocols import Round, Slot
from earlyrisk.campaign.systems import Loaded, Own, name_of, own_answers
from earlyrisk.detector.detector import Detector, content_hash
from earlyrisk.detector.fingerprints import TrainingFingerprints
from earlyrisk.readers.journal_file import Journal

log = logging.getLogger(__name__)

#: States are stored once the work since the last time has taken so many times as long as that did.
_WORK_PER_STORE = 50


class Team:
    def __init__(self, systems: Mapping[Slot, Loaded], timezone: str | None) -> None:
        self.slots = list(systems)
        #: Each run's latest answer for every subject so far.
        self.standing: dict[Slot, Answers] = {slot: {} for slot in systems}
        self._systems = systems
        self._own = {slot: one for slot, one in systems.items() if not isinstance(one, tuple)}
        self._hashes: dict[Slot, list[str]] = {}
        detectors: dict[str, Detector] = {}
        for slot, system in systems.items():
            if isinstance(system, tuple):
                check_fit(slot.task, system, f"The detector of run {slot.run}")
                self._hashes[slot] = [content_hash(one) for one in system]
                detectors |= dict(zip(self._hashes[slot], system, strict=True))
        self._detectors = Detectors(detectors, timezone)
        self._detectors.check(self.slots[0].server)
        #: Each callable once, under the first run that it serves.
        self._callables: dict[str, Own] = {}
        for slot, own in self._own.items():
            if not any(_is_same(own, other) for other in self._callables.values()):
                self._callables[str(slot)] = own
        #: The last round in each state that was loaded.
        self._has_read: Counter[str] = Counter()
        self._stored_k, self._work, self._cost_of_storing = 0, 0.0, 0.0

    def identities(self) -> dict[str, str]:
        """Return what the journal knows each run's system by."""
        names = {slot: name_of(own) for slot, own in self._own.items()}
        names |= {slot: "+".join(hashes) for slot, hashes in self._hashes.items()}
        return {str(slot): names[slot] for slot in self.slots}

    def fingerprints(self) -> dict[Slot, list[TrainingFingerprints]]:
        """Return whom each run's detectors were trained on, where they know it."""
        return {
            slot: known
            for slot, system in self._systems.items()
            if isinstance(system, tuple)
            and (known := [one.fitted.fingerprints for one in system if one.fitted.fingerprints])
        }

    def restore(self, journal: Journal, meter: Meter | None) -> None:
        """Load the stored states, read the rounds that they lack, and answer any left open."""
        states = journal.states()
        stored = json.loads(states.get("standing", "{}"))
        if stored.get("earlyrisk") != version("earlyrisk"):  # states are not a stable format
            states, stored = {}, {"k": 0, "answers": {}}
        for name, keeper in self._keepers().items():
            if name in states:
                keeper.load_state(states[name])
                self._has_read[name] = stored["k"]
        self._stored_k, ks, changed = stored["k"], list(journal.numbers()), 0
        if self._has_read.keys() > self._callables.keys():  # nobody needs the earlier rounds
            self.standing = {slot: restored(stored["answers"][str(slot)]) for slot in self.slots}
            ks = [k for k in ks if k > stored["k"]]
        with progress("Reading the journal", len(ks)) as report:
            for k in ks:
                round = Round(k, journal.items(k), len(journal.statuses(k)) == len(self.slots))
                changed += self.answer(round, journal, None if round.replay else meter)
                report(1)
        if changed:
            log.warning(
                "In %d round(s) read again, a system decided otherwise than it did before. What "
                "was decided then stands.",
                changed,
            )

    def answer(self, round: Round, journal: Journal, meter: Meter | None) -> bool:
        """Put the round's answers in the journal. Return whether any there already differ."""
        start = time.perf_counter()
        with meter.running() if meter else nullcontext():
            fresh = self._answers(round)
        new, differs = {}, False
        for slot in self.slots:
            if (rows := journal.answers(round.k, str(slot))) is None:
                answers = new[str(slot)] = fresh[slot]
            else:
                answers = restored(rows)
                again = fresh.get(slot, answers).items()
                differs |= any(one.alert != answers.get(who, one).alert for who, one in again)
            self.standing[slot] |= answers
        if new:
            journal.add_answers(round.k, new, meter.reading() if meter else None)
        self._work += time.perf_counter() - start
        # In the first round the runs may still be changed.
        is_due = self._work >= _WORK_PER_STORE * self._cost_of_storing
        if is_due and round.k > max(1, self._stored_k):
            self._store(round.k, journal)
        return differs

    def _answers(self, round: Round) -> dict[Slot, Answers]:
        answers: dict[Slot, Answers] = {}
        if self._hashes and round.k > self._has_read["detectors"]:
            runs = self._detectors.read(round)
            if not all(np.isfinite(run.score).all() for run in runs.values()):
                raise InputError(f"Round {round.k}: a detector's score is not a number. Check it.")
            for slot, hashes in self._hashes.items():
                answers[slot] = answers_of(slot.task, [runs[key] for key in hashes])
        for name, own in self._callables.items():
            if round.k > self._has_read[name]:
                answers |= self._ask(own, round)
        return {slot: settled(slot.task, self.standing[slot], one) for slot, one in answers.items()}

    def _ask(self, own: Own, round: Round) -> dict[Slot, Answers]:
        given = own(replace(round, items=deepcopy(round.items)))
        if round.replay and given is None:
            return {}
        slots = [slot for slot, one in self._own.items() if _is_same(one, own)]
        by_task = len({slot.task for slot in slots}) > 1 and isinstance(given, Mapping)
        source, answers = name_of(own) + " (it answers by the task's name)" * by_task, {}
        for slot in slots:
            part = given.get(slot.task.name) if by_task else given
            answers[slot] = own_answers(slot.task, part, round, self.standing[slot], source)
            if slot.server.protocol != "erisk":  # only this round's subjects are answered for
                answers[slot] = {one: answers[slot][one] for one in round.subjects}
        return answers

    def _keepers(self) -> dict[str, Any]:
        """Return the systems that can store their own state."""
        systems = {"detectors": self._detectors, **self._callables}
        return {
            name: one
            for name, one in systems.items()
            if hasattr(one, "dump_state") and hasattr(one, "load_state")
        }

    def _store(self, k: int, journal: Journal) -> None:
        start = time.perf_counter()
        answers = {str(slot): answers for slot, answers in self.standing.items()}
        standing = json.dumps({"earlyrisk": version("earlyrisk"), "k": k, "answers": answers})
        states = {name: one.dump_state() for name, one in self._keepers().items()}
        if not all(isinstance(state, bytes) for state in states.values()):
            raise InputError("dump_state must return bytes. Mend it, and run the command again.")
        journal.set_states(states | {"standing": standing.encode()})
        self._work, self._cost_of_storing = 0, time.perf_counter() - start


def _is_same(one: Own, other: Own) -> bool:
    """Equal objects are still two, but a method is made anew each time that it is named."""
    return one is other or (inspect.ismethod(one) and inspect.ismethod(other) and one == other)
