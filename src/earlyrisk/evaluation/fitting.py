"""Train and replay detectors on the folds of a split, in several threads."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from dataclasses import dataclass, replace
from itertools import islice, product
from math import ceil
from typing import NamedTuple, TypeVar

import joblib
from threadpoolctl import threadpool_limits

from earlyrisk._utils.progress import progress
from earlyrisk.data.run import Run
from earlyrisk.detector.contract import refuse_looking_ahead
from earlyrisk.detector.detector import Detector
from earlyrisk.evaluation.split import Split
from earlyrisk.features.batch import Batch
from earlyrisk.features.symptoms.sentence_model import can_read
from earlyrisk.features.symptoms.urgent import urgent_posts
from earlyrisk.metrics.readings import Readings
from earlyrisk.metrics.tasks.task import Task
from earlyrisk.models.policies.base import Policy
from earlyrisk.models.registry import is_users_own

Job = TypeVar("Job")
Result = TypeVar("Result")

#: Each job copies its part of the features. This limits the bytes that all running jobs hold.
_BYTES_AT_ONCE = 2 * 2**30


@dataclass(frozen=True, eq=False)
class Trial:
    """How one model did on a split."""

    #: The detector that the first fold trained.
    detector: Detector
    #: The out-of-fold run of each repeat.
    runs: list[Run]
    #: The policy that each fold settled on.
    rules: list[Policy]
    #: For each source that the model was given, how many folds kept it.
    sources: dict[str, int]

    def readings(self, split: Split, task: Task) -> list[Readings]:
        """Set the run of each repeat beside its labels."""
        readings = [
            Readings.of(
                run,
                split.scored.labels.of(run.subjects),
                task,
                may_be_probability=self.detector.model.gives_probability,
                corpora=split.corpora,
            )
            for run in self.runs
        ]
        cross_validated = split.is_small and len(split.folds) > 1
        return [replace(repeat, cross_validated=cross_validated) for repeat in readings]


class _FoldResult(NamedTuple):
    run: Run
    rule: Policy
    sources: tuple[str, ...]


def flags_urgent(candidate: Detector) -> bool:
    """Whether its runs flag urgent posts. They do so even in a fold that does without the text."""
    return candidate.model.needs().uses_encoder and can_read(candidate.encoder.fingerprint)


def run_folds(
    candidates: Mapping[str, Detector], batch: Batch, split: Split, *, ablate: bool
) -> dict[str, Trial]:
    """Train each candidate on each fold, and replay the fold's other subjects."""
    folds = split.folds
    results: dict[tuple[str, int], _FoldResult] = {}
    first_detectors: dict[str, Detector] = {}
    urgent = urgent_posts(batch) if any(map(flags_urgent, candidates.values())) else None

    def fit_and_replay(job: tuple[list[str], int]) -> None:
        names, number = job
        seen, unseen = folds[number]
        training, labels = batch.take(seen), split.labels.take(seen)
        for name in names:
            detector = copy(candidates[name])
            detector.fit_batch(detector.model, training, labels)
            if split.has_test_cohort:
                detector.check_cohort(split.scored)
            run = detector.predict_batch(batch.take(unseen), split.ids_at(unseen))
            if urgent is not None and flags_urgent(detector):
                run = run.with_urgent(urgent[batch.timelines.take(unseen)[1]])
            results[name, number] = _FoldResult(run, detector.rule, detector.sources)
            if number == 0:
                first_detectors[name] = detector
                if is_users_own(detector.model):
                    refuse_looking_ahead(detector, batch.take(unseen))
            report(1)

    def trial(name: str) -> Trial:
        by_fold = [results[name, number] for number in range(len(folds))]
        runs, offered = (fold.run for fold in by_fold), first_detectors[name].model.needs().sources
        return Trial(
            first_detectors[name],
            [Run.joined(list(islice(runs, len(repeat)))) for repeat in split.repeats],
            [fold.rule for fold in by_fold],
            {source: sum(source in fold.sources for fold in by_fold) for source in offered},
        )

    jobs = list(product(_sharing_work(candidates, ablate=ablate), range(len(folds))))
    with progress("Training and replaying", len(candidates) * len(folds)) as report:
        in_threads(fit_and_replay, jobs, batch)
    return {name: trial(name) for name in candidates}


def in_threads(work: Callable[[Job], Result], jobs: Sequence[Job], batch: Batch) -> list[Result]:
    """Run jobs on parts of a batch at once, which is faster than giving each many BLAS threads."""
    cores = joblib.cpu_count()
    threads = cores
    if len(jobs) < 3 * cores:
        # Run a few jobs in even waves, so that no core idles at the end. On two cores, five jobs
        # run as three and then two.
        waves = max(1, len(jobs) // cores)
        threads = ceil(len(jobs) / waves)
    threads = max(1, min(threads, _BYTES_AT_ONCE // (batch.nbytes + 1)))
    with threadpool_limits(max(1, cores // threads)), ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, jobs))


def _sharing_work(candidates: Mapping[str, Detector], *, ablate: bool) -> list[list[str]]:
    """Group the candidates that have work in common, so that one job does it once for a fold.

    They are those that learn the same vectors, and the variants of one model in an ablation.
    """
    groups: dict[Hashable, list[str]] = {}
    for name, detector in candidates.items():
        shared = detector.model.needs().vectoriser or (detector.model.name if ablate else name)
        groups.setdefault(shared, []).append(name)
    return list(groups.values())
