"""The runs that a server waits for in every round."""

from collections.abc import Sequence
from dataclasses import dataclass

from earlyrisk._utils.errors import InputError, counted
from earlyrisk._utils.files import PathLike
from earlyrisk.campaign.protocols import Protocol, protocol_of, server_of
from earlyrisk.metrics.tasks.catalogue import find_task
from earlyrisk.metrics.tasks.task import Task


@dataclass(frozen=True)
class Slot:
    """One run of one task, which one system fills. Runs are numbered from 0."""

    task: Task
    run: int

    @property
    def protocol(self) -> Protocol:
        return protocol_of(self.task)

    def __str__(self) -> str:
        # The journal stores answers under this name, so it must not change.
        return f"{self.task.name} run {self.run}"


def find_tasks(names: Sequence[Task | PathLike]) -> list[Task]:
    """Look up tasks, and check that they are different ones that share their rounds."""
    tasks = [find_task(name) for name in names]
    servers = [server_of(task) for task in tasks]
    streams = {(server.protocol, server.fetch, server.runs) for server in servers}
    submit_paths, task_names = {server.submit for server in servers}, {task.name for task in tasks}
    if len(streams) != 1 or not len(tasks) == len(submit_paths) == len(task_names):
        raise InputError(
            "Name one task, or several different ones that share their rounds, as the subtasks "
            "2a and 2c do. Others need a command and a journal each."
        )
    return tasks


def slots_of(tasks: Sequence[Task], runs: int | None, default_runs: int) -> list[Slot]:
    """Give each task `runs` slots. Without `runs`, it gets its fixed number or `default_runs`."""
    protocol = protocol_of(tasks[0])
    fixed = protocol.server.runs
    count = (fixed or default_runs) if runs is None else runs
    if not (fixed or 1) <= count <= (fixed or protocol.max_runs):
        allowed = (
            f"exactly {counted(fixed, 'run')}" if fixed else f"from 1 to {protocol.max_runs} runs"
        )
        raise InputError(f"{tasks[0].name} takes {allowed}, not {count}. Check --runs.")
    return [Slot(task, run) for task in tasks for run in range(count)]
