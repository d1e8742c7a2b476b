"""Score runs that are stored in files, from earlyrisk or any other system."""

import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import polars as pl

from earlyrisk._utils.errors import InputError
from earlyrisk.data.columns.label_options import LabelOptions
from earlyrisk.data.columns.labels import check_match
from earlyrisk.data.run import Run
from earlyrisk.metrics.corpora import Corpora
from earlyrisk.metrics.efficiency import efficiency
from earlyrisk.metrics.matching import marked, trained_on
from earlyrisk.metrics.readings import Readings
from earlyrisk.metrics.rounds import by_round
from earlyrisk.metrics.summary import Summary, summarise
from earlyrisk.metrics.tasks.catalogue import find_task
from earlyrisk.metrics.tasks.task import Task
from earlyrisk.readers.options import ReadOptions
from earlyrisk.readers.reading import read_label_file
from earlyrisk.readers.runs.loading import read_emissions, read_run

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class ScoredRuns:
    """Runs beside their labels, by name."""

    readings: dict[str, Readings]
    #: What `efficiency` gives for a single run's emissions, if there were any.
    energy: dict[str, float]
    seed: int

    @cached_property
    def summary(self) -> Summary:
        """The metrics with their intervals, which take longer than the metrics alone."""
        summary = summarise({name: [run] for name, run in self.readings.items()}, self.seed)
        return replace(summary, energy={"run": self.energy} if self.energy else {})

    @property
    def corpora(self) -> Corpora | None:
        return next(iter(self.readings.values())).corpora

    def by_round(self) -> pl.DataFrame:
        frame = by_round({name: [run] for name, run in self.readings.items()})
        return frame if len(self.readings) > 1 else frame.drop("model")

    def to_json(self) -> str:
        metrics = {name: run.metrics() | self.energy for name, run in self.readings.items()}
        return json.dumps(metrics if len(metrics) > 1 else metrics["run"], indent=2)


def score_files(
    paths: Sequence[Path],
    labels: Path,
    labelling: LabelOptions,
    reading: ReadOptions,
    *,
    totals: Path | None = None,
    contexts: Path | None = None,
    emissions: Path | None = None,
    seed: int = 0,
) -> ScoredRuns:
    """Read runs and their labels. The arguments are those of the command `score`."""
    task = find_task(reading.task)
    if len(paths) > 1 and (contexts or emissions):
        raise InputError("--contexts and --emissions belong to one run. Score it alone.")
    if contexts and not task.contexts:
        raise InputError("--contexts needs a --task that has them, as mentalriskes-2024-2 does.")
    beside_labels = [labels if labels.is_dir() else labels.parent]
    runs = [read_run(path, task=task, totals=totals or beside_labels) for path in paths]
    if contexts:
        second = read_run(contexts)
        runs = [marked(runs[0].with_contexts(second), trained_on(runs[0], second))]
    readings = _with_labels(runs, labels, labelling, reading)
    by_name = dict(zip(_names(paths, task), readings, strict=True))
    energy = efficiency(read_emissions(emissions), task.shortest_reading) if emissions else {}
    if emissions and not energy:
        log.warning("%s: %s skips every reading, as too short.", emissions, task.name)
    return ScoredRuns(by_name, energy, seed)


def _with_labels(
    runs: list[Run],
    file: Path,
    labelling: LabelOptions,
    reading: ReadOptions,
) -> list[Readings]:
    """Set each run beside the labels. Whoever any of them was trained on is left out of all."""
    subjects, task = runs[0].subjects, find_task(reading.task)
    is_tasks_target = labelling.target is None
    classes = tuple(name for run in runs for name in run.classes)
    known = (*task.labels.known, *classes) if is_tasks_target else classes
    labels = read_label_file(file, replace(labelling, known=known), subjects, reading)
    for run in runs[1:]:
        check_match(str(file), labels, run.subjects)

    contexts = None
    if task.contexts and is_tasks_target:
        if all(run.contexts is not None for run in runs):
            contexts = read_label_file(file, task.context_labels, subjects, reading)
        else:
            log.warning("A run has no contexts, so only classes are scored. See --contexts.")

    seen, corpora, readings = trained_on(*runs), Corpora.by_prefix(labels.subjects), []
    for run in runs:
        # A run has no row in which to mark a subject that it omits, so their label is dropped.
        omitted = seen - set(run.subjects)
        kept = labels.of([subject for subject in labels if subject not in omitted])
        run_of_unseen = marked(run, seen)
        readings.append(Readings.of(run_of_unseen, kept, task, contexts=contexts, corpora=corpora))
    return readings


def _names(paths: Sequence[Path], task: Task) -> list[str]:
    """Return the shortest names that tell the runs apart."""
    stems = [path.stem.replace(f"{task.name}-run-", "run-") for path in paths]
    for names in (["run"] * len(paths), stems, list(map(str, paths))):
        if len(set(names)) == len(paths) and all(names):
            return names
    raise InputError("A run is named twice. Name each once.")
