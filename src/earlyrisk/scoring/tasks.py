"""A campaign's scoring conventions."""

from dataclasses import dataclass

from earlyrisk.errors import InputError


@dataclass(frozen=True)
class Task:
    name: str
    #: The values of o for which ERDE_o is given.
    deadlines: tuple[int, ...]
    #: p in the latency penalty -1 + 2 / (1 + exp(-p (k - 1))).
    penalty_rate: float
    #: The values of k after which the ranking of subjects is scored.
    ranking_ks: tuple[int, ...]

    @property
    def conventions(self) -> str:
        return (
            f"Conventions ({self.name}): k counts posts read, from 1; the first alert is final; "
            f"ERDE with o = {', '.join(map(str, self.deadlines))}, a false alert costing the share "
            f"of scored subjects at risk; latency penalty p = {self.penalty_rate}."
        )


ERISK = Task("erisk", deadlines=(5, 30, 50), penalty_rate=0.0078, ranking_ks=(1, 100, 500, 1000))
TASKS = {ERISK.name: ERISK}


def find_task(name: str) -> Task:
    if name not in TASKS:
        raise InputError(f"There is no task {name!r}. Choose from: {', '.join(TASKS)}.")
    return TASKS[name]
