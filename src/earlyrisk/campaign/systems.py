"""What a team may name as a run: detectors, or a callable of its own."""

import inspect
import logging
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias, cast

from earlyrisk._utils.errors import InputError, examples
from earlyrisk._utils.files import PathLike
from earlyrisk._utils.imports import imported, names_code
from earlyrisk.campaign.answers import Answers, checked
from earlyrisk.campaign.protocols import Round, Slot, slots_of, tasks_in_step
from earlyrisk.detector.detector import Detector
from earlyrisk.metrics.tasks.task import Task

log = logging.getLogger(__name__)

Own: TypeAlias = Callable[[Round], Any]
#: A detector, a pair of them, or a callable; or the name of one, as on the command line.
System: TypeAlias = Detector | PathLike | tuple[Detector | PathLike, Detector | PathLike] | Own
Loaded: TypeAlias = tuple[Detector, ...] | Own


def by_task(systems: Sequence[str], tasks: Sequence[str]) -> dict[Task | PathLike, list[System]]:
    """Deal out systems that are named as TASK=SYSTEM. Any other serves every task."""
    dealt: dict[Task | PathLike, list[System]] = {task: [] for task in tasks}
    for system in systems:
        task, is_named, rest = system.partition("=")
        if is_named and task not in dealt and not Path(system).exists():
            raise InputError(f"{system}: {task!r} is not among the tasks. Spell it as --task does.")
        for one in [task] if is_named and task in dealt else dealt:
            dealt[one].append(rest if is_named and task in dealt else system)
    return dealt


def lineup_of(
    systems: Mapping[Task | PathLike, Sequence[System]], runs: int | None
) -> dict[Slot, System]:
    """Give each run that the server awaits a system. Too few are repeated in turn."""
    listed = dict(zip(tasks_in_step(list(systems)), systems.values(), strict=True))
    if not all(isinstance(own, list) and own for own in listed.values()):
        raise InputError("Each task needs a list of one system at least. Name one for each.")
    most = max(map(len, listed.values()))
    slots = slots_of(list(listed), runs, most)
    if most > (count := slots[-1].run + 1):
        raise InputError(f"There are {most} systems for {count} run(s). Leave some out.")
    return {slot: listed[slot.task][slot.run % len(listed[slot.task])] for slot in slots}


def loaded(
    lineup: Mapping[Slot, System], load: Callable[[PathLike], Detector]
) -> dict[Slot, Loaded]:
    """Load each system once, however many runs it serves."""
    once: dict[object, Loaded] = {}
    systems = {}
    for slot, system in lineup.items():
        key = system if isinstance(system, str | Path) else id(system)
        if key not in once:
            once[key] = _loaded(system, load)
        systems[slot] = found = once[key]
        name = "the detector given" if isinstance(found, tuple) else name_of(found)
        log.info("%s is %s.", slot, system if key is system else name)
    return systems


def _loaded(system: System, load: Callable[[PathLike], Detector]) -> Loaded:
    if callable(system):
        return system
    parts: Collection[Detector | PathLike] = system if isinstance(system, tuple) else [system]
    if isinstance(system, str) and not Path(system).exists():
        if names_code(system):
            return _imported(system)
        parts = system.split("+")
    return tuple(one if isinstance(one, Detector) else load(one) for one in parts)


def name_of(own: Own) -> str:
    named: Any = own if hasattr(own, "__qualname__") else type(own)
    return f"{named.__module__}:{named.__qualname__}"


def own_answers(
    task: Task, given: Any, round: Round, known: Collection[str], source: str
) -> Answers:
    """Check what a callable returned. It may also answer for `known` subjects of earlier rounds."""

    def refuse(fault: str) -> InputError:
        return InputError(
            f"{source}, round {round.k} of {task.name}: {fault}. Nothing was sent for this round. "
            "Mend that, and run the same command again."
        )

    if not isinstance(given, Mapping):
        raise refuse(f"it returned {type(given).__name__}, not a mapping from subject to answer")
    writers = set(round.subjects)
    if missing := writers - given.keys():
        raise refuse(f"there is no answer for {examples(sorted(missing))}")
    if strangers := sum(subject not in writers and subject not in known for subject in given):
        raise refuse(f"it answers for {strangers} subject(s) that the server never named")
    answers = {}
    for subject, value in given.items():
        try:
            answers[subject] = checked(task, value)
        except ValueError as wanted:
            raise refuse(f"the answer for {examples([subject])} must be {wanted}") from None
    return answers


def _imported(name: str) -> Own:
    found = imported(name)
    own = cast(Own, found() if inspect.isclass(found) else found)
    if not callable(own):
        raise InputError(f"{name}: this is no function or class. Check the name.")
    return own
