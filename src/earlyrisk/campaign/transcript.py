"""Collect one run's answers round by round, and turn them into a `Run`."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from earlyrisk.campaign.answers import keep_alerts
from earlyrisk.campaign.protocols import Answer, Answers, server_of
from earlyrisk.campaign.slots import Slot
from earlyrisk.data.run import Run
from earlyrisk.data.timelines import Timelines
from earlyrisk.metrics.tasks.task import Task


class Transcript:
    """Every answer that one run has given."""

    def __init__(self, task: Task) -> None:
        self.task = task
        #: Each subject's latest answer.
        self.latest_answers: Answers = {}
        self._rows: defaultdict[str, list[tuple[int, Answer]]] = defaultdict(list)

    def add(self, k: int, writers: Collection[str], answers: Answers) -> None:
        """Add a round. A subject who wrote nothing gets a row only if their answer changed."""
        for subject, answer in keep_alerts(self.task, self.latest_answers, answers).items():
            if subject in writers or answer != self.latest_answers.get(subject):
                self._rows[subject].append((k, answer))
                self.latest_answers[subject] = answer

    def run(self) -> Run:
        subjects, server = sorted(self._rows), server_of(self.task)
        timelines = Timelines.of([len(self._rows[subject]) for subject in subjects])
        ks, answers = zip(
            *(row for subject in subjects for row in self._rows[subject]), strict=True
        )
        alerts, scores, values, extras = zip(*answers, strict=True)
        alert = timelines.ever(np.array(alerts))
        run = Run(subjects, timelines, np.array(ks), np.array(scores), alert)
        if server.answer == "shares":
            return replace(run, classes=server.classes, probabilities=np.array(values))
        if server.answer == "decision+type":
            flags = np.equal.outer(extras, server.extras)
            return replace(
                run, classes=server.extras, prediction=flags, probabilities=flags.astype(float)
            )
        if server.answer.startswith("class"):
            flags = np.equal.outer(values, server.classes)
            run = replace(run, classes=server.classes, prediction=flags)
        if server.answer == "class+contexts":
            named = [[name in extra.split("#") for name in server.extras] for extra in extras]
            contexts = np.array(named) & alert[:, None]
            run = replace(run, context_names=server.extras, contexts=contexts)
        return run


def write_runs(folder: Path, runs: Mapping[Slot, Run]) -> None:
    """Write each run as CSV."""
    for slot, run in runs.items():
        run.write_csv(run_file(folder, slot))


def run_file(folder: Path, slot: Slot) -> Path:
    """Return where `write_runs` puts a run."""
    return folder / f"{Path(slot.task.name).name}-run-{slot.run}.csv"
