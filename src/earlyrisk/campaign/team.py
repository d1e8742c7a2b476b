"""All of a team's runs together: they answer each round once, and resume after a restart."""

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
from earlyrisk._utils.errors import InputError, counted
from earlyrisk._utils.progress import progress
from earlyrisk.campaign.answers import answers_from_json, keep_alerts
from earlyrisk.campaign.detectors import Detectors, answers_of, check_suits_task
from earlyrisk.campaign.protocols import Answers, Round
from earlyrisk.campaign.slots import Slot
from earlyrisk.campaign.systems import CallableSystem, LoadedSystem, name_of, parse_returned
from earlyrisk.detector.detector import Detector, content_hash
from earlyrisk.detector.fingerprints import TrainingFingerprints
from earlyrisk.readers.journal_file import Journal

log = logging.getLogger(__name__)

#: A checkpoint is due once answering has taken this many times as long as the last checkpoint did.
_WORK_PER_CHECKPOINT = 50
#: A checkpoint's entries for the detectors' states, and for the latest answers. Each callable
#: that can store its state has an entry too, under the name of the first run that it serves.
_DETECTORS, _ANSWERS = "detectors", "standing"


class Team:
    """The systems of all runs, with what each has answered so far."""

    def __init__(self, systems: Mapping[Slot, LoadedSystem], timezone: str | None) -> None:
        self.slots = list(systems)
        #: Each run's latest answer for every subject so far.
        self.latest_answers: dict[Slot, Answers] = {slot: {} for slot in systems}
        #: A run has either the content hashes of its detectors, or a callable.
        self._hashes: dict[Slot, list[str]] = {}
        self._callables: dict[Slot, CallableSystem] = {}
        #: Each callable once, under the name of the first run that it serves.
        self._distinct_callables: dict[str, CallableSystem] = {}
        detectors: dict[str, Detector] = {}
        for slot, system in systems.items():
            if isinstance(system, tuple):
                check_suits_task(slot.task, system, f"The detector of run {slot.run}")
                self._hashes[slot] = [content_hash(detector) for detector in system]
                detectors |= dict(zip(self._hashes[slot], system, strict=True))
            else:
                if not any(_is_same(system, other) for other in self._callables.values()):
                    self._distinct_callables[str(slot)] = system
                self._callables[slot] = system
        self._systems = systems
        self._detectors = Detectors(detectors, timezone)
        self._detectors.check(self.slots[0].protocol)
        #: For each system whose state came from a checkpoint, the last round that it had read.
        self._restored_k: Counter[str] = Counter()
        self._checkpoint_k = 0
        self._seconds_of_work = self._seconds_of_checkpoint = 0.0

    def identities(self) -> dict[str, str]:
        """Return what the journal knows each run's system by: content hashes, or a name."""
        names = {slot: name_of(system) for slot, system in self._callables.items()}
        names |= {slot: "+".join(hashes) for slot, hashes in self._hashes.items()}
        return {str(slot): names[slot] for slot in self.slots}

    def fingerprints(self) -> dict[Slot, list[TrainingFingerprints]]:
        """Return the fingerprints of the training subjects, for runs whose detectors have them."""
        by_slot = {}
        for slot, system in self._systems.items():
            detectors = system if isinstance(system, tuple) else ()
            candidates = (detector.fitted.fingerprints for detector in detectors)
            if fingerprints := list(filter(None, candidates)):
                by_slot[slot] = fingerprints
        return by_slot

    def restore(self, journal: Journal, meter: Meter | None) -> None:
        """Load the last checkpoint, read the rounds that it lacks, and answer any left open."""
        states = journal.states()
        checkpoint = json.loads(states.get(_ANSWERS, "{}"))
        if checkpoint.get("earlyrisk") != version("earlyrisk"):  # States are no stable format.
            states, checkpoint = {}, {"k": 0, "answers": {}}
        self._checkpoint_k = checkpoint["k"]
        for name, system in self._stateful_systems().items():
            if name in states:
                system.load_state(states[name])
                self._restored_k[name] = self._checkpoint_k
        rounds = list(journal.numbers())
        if self._restored_k.keys() == {_DETECTORS, *self._distinct_callables}:
            # Every system is restored, so none needs the rounds before the checkpoint.
            self.latest_answers = {
                slot: answers_from_json(checkpoint["answers"][str(slot)]) for slot in self.slots
            }
            rounds = [k for k in rounds if k > self._checkpoint_k]
        changed = 0
        with progress("Reading the journal", len(rounds)) as report:
            for k in rounds:
                replay = len(journal.statuses(k)) == len(self.slots)
                round = Round(k, journal.items(k), replay)
                changed += self.answer(round, journal, None if replay else meter)
                report(1)
        if changed:
            log.warning(
                "In %s read again, a system decided otherwise than it did before. What was decided "
                "then stands.",
                counted(changed, "round"),
            )

    def answer(self, round: Round, journal: Journal, meter: Meter | None) -> bool:
        """Put the round's answers in the journal, unless they are there already.

        Returns whether a system now decides otherwise than the journal records.
        """
        start = time.perf_counter()
        with meter.running() if meter else nullcontext():
            fresh = self._compute_answers(round)
        new, differs = {}, False
        for slot in self.slots:
            if (rows := journal.answers(round.k, str(slot))) is None:
                answers = new[str(slot)] = fresh[slot]
            else:
                answers = answers_from_json(rows)
                differs |= any(
                    subject in answers and answer.alert != answers[subject].alert
                    for subject, answer in fresh.get(slot, {}).items()
                )
            self.latest_answers[slot] |= answers
        if new:
            journal.add_answers(round.k, new, meter.reading() if meter else None)
        self._seconds_of_work += time.perf_counter() - start
        is_due = self._seconds_of_work >= _WORK_PER_CHECKPOINT * self._seconds_of_checkpoint
        # The first round gets no checkpoint, because the runs may still be changed then.
        if is_due and round.k > max(1, self._checkpoint_k):
            self._save_checkpoint(round.k, journal)
        return differs

    def _compute_answers(self, round: Round) -> dict[Slot, Answers]:
        """Pass the round to each system whose restored state has not read it yet."""
        by_slot: dict[Slot, Answers] = {}
        if self._hashes and round.k > self._restored_k[_DETECTORS]:
            runs = self._detectors.read(round)
            if not all(np.isfinite(run.score).all() for run in runs.values()):
                raise InputError(f"Round {round.k}: a detector's score is not a number. Check it.")
            for slot, hashes in self._hashes.items():
                by_slot[slot] = answers_of(slot.task, [runs[key] for key in hashes])
        for name, system in self._distinct_callables.items():
            if round.k > self._restored_k[name]:
                by_slot |= self._call(system, round)
        return {
            slot: keep_alerts(slot.task, self.latest_answers[slot], answers)
            for slot, answers in by_slot.items()
        }

    def _call(self, system: CallableSystem, round: Round) -> dict[Slot, Answers]:
        """Call a team's own system once, and return its answers for each run that it serves."""
        returned = system(replace(round, items=deepcopy(round.items)))
        if round.replay and returned is None:
            return {}
        slots = [slot for slot, other in self._callables.items() if _is_same(system, other)]
        is_by_task = len({slot.task for slot in slots}) > 1 and isinstance(returned, Mapping)
        source = name_of(system)
        if is_by_task:
            source += " (it answers by the task's name)"
        by_slot = {}
        for slot in slots:
            part = returned.get(slot.task.name) if is_by_task else returned
            answers = parse_returned(slot.task, part, round, self.latest_answers[slot], source)
            if not slot.protocol.answers_every_subject:
                answers = {subject: answers[subject] for subject in round.subjects}
            by_slot[slot] = answers
        return by_slot

    def _stateful_systems(self) -> dict[str, Any]:
        """Return the systems that can store their own state, by their names in a checkpoint."""
        systems = {_DETECTORS: self._detectors, **self._distinct_callables}
        return {
            name: system
            for name, system in systems.items()
            if hasattr(system, "dump_state") and hasattr(system, "load_state")
        }

    def _save_checkpoint(self, k: int, journal: Journal) -> None:
        start = time.perf_counter()
        answers = {str(slot): answers for slot, answers in self.latest_answers.items()}
        checkpoint = json.dumps({"earlyrisk": version("earlyrisk"), "k": k, "answers": answers})
        states = {name: system.dump_state() for name, system in self._stateful_systems().items()}
        if not all(isinstance(state, bytes) for state in states.values()):
            raise InputError("dump_state must return bytes. Mend it, and run the command again.")
        journal.set_states(states | {_ANSWERS: checkpoint.encode()})
        self._seconds_of_work, self._seconds_of_checkpoint = 0, time.perf_counter() - start


def _is_same(first: CallableSystem, second: CallableSystem) -> bool:
    """Compare callables by identity, since two equal objects each have a memory of their own.

    Bound methods are compared with ==, because Python makes a new one at each attribute access.
    """
    are_methods = inspect.ismethod(first) and inspect.ismethod(second)
    return first is second or (are_methods and first == second)
