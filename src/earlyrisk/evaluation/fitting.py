"""Fit and replay detectors on the folds of a split, side by side."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from dataclasses import dataclass, replace
from itertools import count, islice, product
from typing import NamedTuple, TypeVar

import joblib
import numpy as np
from threadpoolctl import threadpool_limits

from earlyrisk._utils.arrays import Floats, Ints
from earlyrisk._utils.errors import InputError
from earlyrisk._utils.progress import progress
from earlyrisk.data.run import Run
from earlyrisk.data.targets import Labels
from earlyrisk.detector.contract import refuse_looking_ahead
from earlyrisk.detector.detector import Detector
from earlyrisk.evaluation.split import Fold, Split
from earlyrisk.features.batch import Batch
from earlyrisk.metrics.chance import Chance
from earlyrisk.metrics.ranking import plain_auc
from earlyrisk.metrics.readings import Readings
from earlyrisk.metrics.tasks.task import Task
from earlyrisk.models.policies.base import Policy
from earlyrisk.models.policies.threshold import Threshold
from earlyrisk.models.registry import is_users_own

# SECTION: Fit and replay detectors on the folds of a split, side by side.


Job = TypeVar("Job")
Result = TypeVar("Result")

#: Each job copies its part of the embeddings. Jobs run side by side up to so many bytes of them.
_BYTES_AT_ONCE = 2 * 2**30


@dataclass(frozen=True, eq=False)
class Trial:
    """How one model did on a split."""

    #: As the first fold trained it.
    first: Detector
    #: One for each repeat.
    runs: list[Run]
    #: One for each fold.
    rules: list[Policy]
    #: How many folds kept each source that the model was given.
    sources: dict[str, int]

    def readings(self, split: Split, task: Task) -> list[Readings]:
        labels, may_be = split.scored.labels, self.first.model.gives_probability
        readings = [
            Readings.of(
                run, labels.of(run.subjects), task, may_be_probability=may_be, corpora=split.corpora
            )
            for run in self.runs
        ]
        cross_validated = split.is_small and len(split.folds) > 1
        return [replace(repeat, cross_validated=cross_validated) for repeat in readings]


class _Fit(NamedTuple):
    run: Run
    rule: Policy
    sources: tuple[str, ...]


def run_folds(
    detectors: Mapping[str, Detector], batch: Batch, split: Split, *, ablate: bool
) -> dict[str, Trial]:
    """Models that have work in common, as do those of an ablation, take a fold in one job."""
    teams: dict[Hashable, list[str]] = {}
    for name, detector in detectors.items():
        shared = detector.model.vector_recipe() or (detector.model.name if ablate else name)
        teams.setdefault(shared, []).append(name)
    folds, firsts, fits = split.folds, dict[str, Detector](), dict[tuple[str, int], _Fit]()

    def fit_and_replay(job: tuple[list[str], int]) -> None:
        team, number = job
        seen, unseen = folds[number]
        training, labels = batch.take(seen), split.labels.take(seen)
        for name in team:
            detector = copy(detectors[name])
            detector.fit_batch(detector.model, training, labels)
            if split.scored is not split.training:
                detector.check_cohort(split.scored)
            run = detector.predict_batch(batch.take(unseen), split.names_of(unseen))
            fits[name, number] = _Fit(run, detector.rule, detector.sources)
            if number == 0:
                firsts[name] = detector
                if is_users_own(detector.model):
                    refuse_looking_ahead(detector, batch.take(unseen))
            report(1)

    def trial(name: str) -> Trial:
        by_fold = [fits[name, number] for number in range(len(folds))]
        runs, given = (fit.run for fit in by_fold), firsts[name].model.sources()
        return Trial(
            firsts[name],
            [Run.joined(list(islice(runs, len(repeat)))) for repeat in split.repeats],
            [fit.rule for fit in by_fold],
            {source: sum(source in fit.sources for fit in by_fold) for source in given},
        )

    with progress("Training and replaying", len(detectors) * len(folds)) as report:
        _side_by_side(fit_and_replay, list(product(teams.values(), range(len(folds)))), batch)
    return {name: trial(name) for name in detectors}


def auc_under(
    labels: Labels, folds: Sequence[Fold], detector: Detector, batch: Batch, corpus: Ints | None
) -> float:
    """Return the out-of-fold AUC, had the subjects these labels. No policy is tuned for it.

    Given each subject's `corpus`, it is the AUC within corpora.
    """

    def last_scores(fold: Fold) -> Floats:
        (seen, unseen), untuned = fold, copy(detector)
        untuned.policy, untuned.chunks = Threshold(threshold=0, least_k=1, consecutive=1), None
        try:
            untuned.fit_batch(detector.model, batch.take(seen), labels.take(seen).without_classes())
        except InputError:  # some models refuse labels in which they find nothing
            return np.zeros(len(unseen))
        run = untuned.predict_batch(batch.take(unseen), labels.take(unseen).subjects)
        return run.score[run.timelines.last]

    scored = np.hstack([unseen for _, unseen in folds])
    scores = np.hstack(_side_by_side(last_scores, folds, batch))
    return plain_auc(labels.at_risk[scored], scores, None if corpus is None else corpus[scored])


def _side_by_side(work: Callable[[Job], Result], jobs: Sequence[Job], batch: Batch) -> list[Result]:
    """Fits run faster so than on many BLAS threads each."""
    import scipy.optimize  # noqa: F401  Before the limit, which reaches only a loaded BLAS.

    cores = joblib.cpu_count()
    # Of five jobs on two cores, three and then two keep both busy. Two at a time would not.
    even = cores if len(jobs) >= 3 * cores else -(-len(jobs) // max(1, len(jobs) // cores))
    at_once = max(1, min(even, _BYTES_AT_ONCE // (batch.nbytes + 1)))
    with threadpool_limits(max(1, cores // at_once)), ThreadPoolExecutor(at_once) as workers:
        return list(workers.map(work, jobs))


# SECTION: The permutation test of an evaluation.


#: The default where each shuffle takes a fit for each fold, and where it takes none.
_WITH_FITS, _WITHOUT_FITS = 24, 999
_FEWEST, _MOST = 19, 100_000


def permutations_for(split: Split, asked: int | None) -> int:
    if asked is None:
        return split.is_small * (_WITH_FITS if split.deal else _WITHOUT_FITS)
    if asked and not _FEWEST <= asked <= _MOST:
        raise InputError(
            f"There are {asked} permutations. Give 0 for no test, or {_FEWEST} to {_MOST:,}: fewer "
            "cannot reach p = 0.05."
        )
    return asked


def permutation_test(auc: float, trial: Trial, batch: Batch, split: Split, most: int) -> Chance:
    """Folds learn from one another's labels, so under each shuffle they are all fitted again.

    In a pooled cohort, `auc` is that within corpora, and labels are shuffled within each.
    """
    detector, run = trial.first, trial.runs[0]
    seeds = count(detector.seed + 1)

    def measure(labels: Labels) -> float:
        report(1)
        if split.deal:
            return auc_under(labels, split.deal(labels, next(seeds)), detector, batch, corpus)
        return plain_auc(labels.at_risk, run.score[run.timelines.last], corpus)

    labels = split.labels if split.deal else split.scored.labels.of(run.subjects)
    corpus = split.corpora.places_of(labels.subjects) if split.corpora else None
    with progress("Shuffling the labels", most) as report:
        return Chance.by_permutation(auc, labels, measure, most, detector.seed, corpus)
