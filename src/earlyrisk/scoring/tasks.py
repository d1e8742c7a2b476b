"""A campaign's scoring conventions."""

from dataclasses import dataclass, field
from typing import Literal

from earlyrisk.columns.label_options import LabelOptions
from earlyrisk.errors import InputError
from earlyrisk.files import PathLike


@dataclass(frozen=True)
class Server:
    """How a task's rounds are fetched and answered."""

    protocol: Literal["erisk", "mentalriskes"]
    #: eRisk: "getwritings" or "getdiscussions". MentalRiskES: the task, such as "task2".
    fetch: str
    #: eRisk: "submit". MentalRiskES: the task or subtask, such as "task2a".
    submit: str
    answer: Literal["decision", "share", "class", "shares", "class+contexts", "decision+type"]
    #: The classes as the server spells and orders them, and then its contexts or types.
    classes: tuple[str, ...] = ()
    extras: tuple[str, ...] = ()
    #: How many runs must answer before the next round is released, if that is fixed.
    runs: int | None = None


@dataclass(frozen=True)
class Task:
    name: str
    #: The values of o for which ERDE_o is given.
    deadlines: tuple[int, ...]
    #: p in the latency penalty -1 + 2 / (1 + exp(-p (k - 1))).
    penalty_rate: float
    #: The values of k after which the ranking of subjects is scored.
    ranking_ks: tuple[int, ...]
    #: How the name of its gold file ends, such as "task2a", where a release has several.
    gold: str | None = None
    labels: LabelOptions = field(default_factory=LabelOptions)
    server: Server | None = None

    @property
    def conventions(self) -> str:
        return (
            f"Conventions ({self.name}): k counts posts read, from 1; the first alert is final; "
            f"ERDE with o = {', '.join(map(str, self.deadlines))}, a false alert costing the share "
            f"of scored subjects at risk; latency penalty p = {self.penalty_rate}."
        )


ERISK = Task(
    "erisk",
    deadlines=(5, 30, 50),
    penalty_rate=0.0078,
    ranking_ks=(1, 100, 500, 1000),
    server=Server("erisk", "getwritings", "submit", "decision"),
)
TASKS = {ERISK.name: ERISK}


def find_task(name: Task | PathLike) -> Task:
    if isinstance(name, Task):
        return name
    if name not in TASKS:
        raise InputError(f"There is no task {name!r}. Choose from: {', '.join(TASKS)}.")
    return TASKS[str(name)]
