"""One run's answers, round after round, made into a `Run`."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from earlyrisk.campaign.answers import Answer, Answers, settled
from earlyrisk.campaign.protocols import Slot, server_of
from earlyrisk.data.run import Run
from earlyrisk.data.timelines import Timelines
from earlyrisk.metrics.tasks.task import Task


class Transcript:
    def __init__(self, task: Task) -> None:
        self.task = task
        #: Each subject's latest answer.
        self.standing: Answers = {}
        self._rows: defaultdict[str, list[tuple[int, Answer]]] = defaultdict(list)

    def add(self, k: int, writers: Collection[str], answers: Answers) -> None:
        """A subject who wrote nothing in this round gets a row only if their answer changed."""
        for subject, answer in settled(self.task, self.standing, answers).items():
            if subject in writers or answer != self.standing.get(subject):
                self._rows[subject].append((k, answer))
                self.standing[subject] = answer

    def run(self) -> Run:
        subjects, server = sorted(self._rows), server_of(self.task)
        timelines = Timelines.of([len(self._rows[subject]) for subject in subjects])
        ks, answers = zip(*(row for one in subjects for row in self._rows[one]), strict=True)
        alerts, scores, values, extras = zip(*answers, strict=True)
        alert = timelines.ever(np.array(alerts))
        run = Run(subjects, timelines, np.array(ks), np.array(scores), alert)
        if server.answer == "shares":
            return replace(run, classes=server.classes, probabilities=np.array(values))
        if server.answer == "decision+type":
            flags = np.equal.outer(extras, server.extras)
            return replace(run, classes=server.extras, prediction=flags, probabilities=flags * 1.0)
        if server.answer.startswith("class"):
            flags = np.equal.outer(values, server.classes)
            run = replace(run, classes=server.classes, prediction=flags)
        if server.answer == "class+contexts":
            named = [[name in one.split("#") for name in server.extras] for one in extras]
            contexts = np.array(named) & alert[:, None]
            run = replace(run, context_names=server.extras, contexts=contexts)
        return run


def write_runs(folder: Path, runs: Mapping[Slot, Run]) -> None:
    for slot, run in runs.items():
        run.write_csv(run_file(folder, slot))


def run_file(folder: Path, slot: Slot) -> Path:
    return folder / f"{Path(slot.task.name).name}-run-{slot.run}.csv"
