"""Assign a system to each run, and load it. A system is detectors, or a team's own callable."""

import inspect
import logging
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias, cast

from earlyrisk._utils.errors import InputError, counted, examples
from earlyrisk._utils.files import PathLike
from earlyrisk._utils.imports import imported, is_code_reference
from earlyrisk.campaign.answers import parse_answer
from earlyrisk.campaign.protocols import Answers, Round
from earlyrisk.campaign.slots import Slot, find_tasks, slots_of
from earlyrisk.detector.detector import Detector
from earlyrisk.metrics.tasks.task import Task

log = logging.getLogger(__name__)

CallableSystem: TypeAlias = Callable[[Round], Any]
#: A detector, a pair of them, or a callable; or the name of one, as on the command line.
System: TypeAlias = (
    Detector | PathLike | tuple[Detector | PathLike, Detector | PathLike] | CallableSystem
)
LoadedSystem: TypeAlias = tuple[Detector, ...] | CallableSystem


def systems_by_task(
    arguments: Sequence[str], tasks: Sequence[str]
) -> dict[Task | PathLike, list[System]]:
    """Sort the command's arguments by task. TASK=SYSTEM serves one task, and SYSTEM all."""
    by_task: dict[Task | PathLike, list[System]] = {task: [] for task in tasks}
    for argument in arguments:
        task, separator, system = argument.partition("=")
        if separator and task in by_task:
            by_task[task].append(system)
        elif separator and not Path(argument).exists():
            raise InputError(
                f"{argument}: {task!r} is not among the tasks. Spell it as --task does."
            )
        else:
            for systems in by_task.values():
                systems.append(argument)
    return by_task


def assign_systems(
    systems: Mapping[Task | PathLike, Sequence[System]], runs: int | None
) -> dict[Slot, System]:
    """Give a system to each run that the server waits for. Too few are repeated in turn."""
    by_task = dict(zip(find_tasks(list(systems)), systems.values(), strict=True))
    if not all(isinstance(listed, list) and listed for listed in by_task.values()):
        raise InputError("Each task needs a list of one system at least. Name one for each.")
    most = max(map(len, by_task.values()))
    slots = slots_of(list(by_task), runs, most)
    if most > (count := slots[-1].run + 1):
        raise InputError(f"There are {most} systems for {counted(count, 'run')}. Leave some out.")
    return {slot: by_task[slot.task][slot.run % len(by_task[slot.task])] for slot in slots}


def load_systems(
    assigned: Mapping[Slot, System], load: Callable[[PathLike], Detector]
) -> dict[Slot, LoadedSystem]:
    """Load each system once, however many runs it serves."""
    cache: dict[object, LoadedSystem] = {}
    systems = {}
    for slot, system in assigned.items():
        is_name = isinstance(system, str | Path)
        key = system if is_name else id(system)
        if key not in cache:
            cache[key] = _load_system(system, load)
        systems[slot] = loaded = cache[key]
        description = "the detector given" if isinstance(loaded, tuple) else name_of(loaded)
        log.info("%s is %s.", slot, system if is_name else description)
    return systems


def name_of(system: CallableSystem) -> str:
    """Return the name by which the journal knows a callable: its own, or that of its class."""
    named: Any = system if hasattr(system, "__qualname__") else type(system)
    return f"{named.__module__}:{named.__qualname__}"


def parse_returned(
    task: Task, returned: Any, round: Round, known_subjects: Collection[str], source: str
) -> Answers:
    """Check what a callable returned for a round, and turn it into answers.

    It must answer for the round's subjects, and may answer for the `known_subjects` of earlier
    rounds. `source` names the callable in error messages.
    """

    def error(fault: str) -> InputError:
        return InputError(
            f"{source}, round {round.k} of {task.name}: {fault}. Nothing was sent for this round. "
            "Mend that, and run the same command again."
        )

    if not isinstance(returned, Mapping):
        raise error(f"it returned {type(returned).__name__}, not a mapping from subject to answer")
    writers = set(round.subjects)
    if missing := writers - returned.keys():
        raise error(f"there is no answer for {examples(sorted(missing))}")
    if unknown := sum(subject not in known_subjects for subject in returned.keys() - writers):
        raise error(f"it answers for {counted(unknown, 'subject')} that the server never named")
    answers = {}
    for subject, value in returned.items():
        try:
            answers[subject] = parse_answer(task, value)
        except ValueError as shape:
            raise error(f"the answer for {examples([subject])} must be {shape}") from None
    return answers


def _load_system(system: System, load: Callable[[PathLike], Detector]) -> LoadedSystem:
    if callable(system):
        return system
    parts: Collection[Detector | PathLike] = system if isinstance(system, tuple) else [system]
    if isinstance(system, str) and not Path(system).exists():
        if is_code_reference(system):
            return _import_callable(system)
        parts = system.split("+")
    return tuple(part if isinstance(part, Detector) else load(part) for part in parts)


def _import_callable(name: str) -> CallableSystem:
    found = imported(name)
    system = cast(CallableSystem, found() if inspect.isclass(found) else found)
    if not callable(system):
        raise InputError(f"{name}: this is no function or class. Check the name.")
    return system
