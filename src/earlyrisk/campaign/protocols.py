"""What the two protocols call things, and what a round is."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from earlyrisk._utils.errors import InputError
from earlyrisk._utils.files import PathLike
from earlyrisk.metrics.tasks.catalogue import find_task
from earlyrisk.metrics.tasks.task import Server, Task

MOST_RUNS = {"erisk": 5, "mentalriskes": 3}
FIRST_NUMBER = {"erisk": 0, "mentalriskes": 1}
NUMBER_KEY = {"erisk": "number", "mentalriskes": "round"}


@dataclass(frozen=True, repr=False)
class Round:
    """One release of posts, as a team's own system is given it."""

    #: Which round it is, from 1.
    k: int
    #: The server's own objects, unchanged: writings, whole threads or messages.
    items: list[dict[str, Any]]
    #: Whether it was answered before a restart, and comes again only to be remembered.
    replay: bool = False

    @property
    def subjects(self) -> list[str]:
        """Each item's subject."""
        return [subject_of(item) for item in self.items]

    def __repr__(self) -> str:
        return f"Round(k={self.k}, {len(self.items)} items)"


@dataclass(frozen=True)
class Slot:
    """One run of one task. The server awaits an answer for each in every round."""

    task: Task
    run: int

    @property
    def server(self) -> Server:
        return server_of(self.task)

    def __str__(self) -> str:
        return f"{self.task.name} run {self.run}"


def server_of(task: Task) -> Server:
    if task.server is None:
        raise InputError(
            f"The task {task.name} has no server. Name another, or add [server] to its file."
        )
    return task.server


def tasks_in_step(names: Sequence[Task | PathLike]) -> list[Task]:
    """Return tasks that one stream of rounds serves."""
    tasks = [find_task(name) for name in names]
    servers = [server_of(task) for task in tasks]
    streams = {(one.protocol, one.fetch, one.runs) for one in servers}
    distinct = {len(tasks), len({one.submit for one in servers}), len({one.name for one in tasks})}
    if len(streams) != 1 or len(distinct) != 1:
        raise InputError(
            "Name one task, or several different ones that share their rounds, as the subtasks "
            "2a and 2c do. Others need a command and a journal each."
        )
    return tasks


def slots_of(tasks: Sequence[Task], runs: int | None, otherwise: int) -> list[Slot]:
    """Each task gets `runs` runs, or else as many as it fixes, or else `otherwise`."""
    server = server_of(tasks[0])
    count = (server.runs or otherwise) if runs is None else runs
    most = server.runs or MOST_RUNS[server.protocol]
    if not (server.runs or 1) <= count <= most:
        bound = "exactly" if server.runs else "from 1 to"
        raise InputError(f"{tasks[0].name} takes {bound} {most} runs, not {count}. Check --runs.")
    return [Slot(task, run) for task in tasks for run in range(count)]


def fetch_path(server: Server, trial: bool) -> str:
    """Return what comes between the base URL and the token."""
    if server.protocol == "erisk":
        return server.fetch
    return f"{server.fetch}/getmessages{'_trial' * trial}"


def submit_path(server: Server, trial: bool) -> str:
    if server.protocol == "erisk":
        return server.submit
    return f"{server.submit}/submit{'_trial' * trial}"


def subject_of(item: dict[str, Any]) -> str:
    return str(item["targetSubject" if "targetSubject" in item else "nick"])


def number_of(items: Any, server: Server) -> int | None:
    """Return the server's number for a round, or None if these are not a round's items."""
    try:
        if isinstance(items, list) and all(subject_of(item).strip() for item in items):
            return max(int(item[NUMBER_KEY[server.protocol]]) for item in items)
    except (ArithmeticError, LookupError, TypeError, ValueError):
        pass
    return None
