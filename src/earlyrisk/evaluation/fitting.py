"""Fit and replay detectors on the folds of a split, side by side."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from itertools import product
from typing import NamedTuple, TypeVar

import joblib
import numpy as np
from threadpoolctl import threadpool_limits

from earlyrisk.arrays import Floats
from earlyrisk.contract import refuse_looking_ahead
from earlyrisk.detector import Detector
from earlyrisk.errors import InputError
from earlyrisk.evaluation.split import Fold, Split
from earlyrisk.features.batch import Batch
from earlyrisk.models import MODELS, Model
from earlyrisk.policies import Policy, Threshold
from earlyrisk.progress import progress
from earlyrisk.run import Run
from earlyrisk.scoring.ranking import plain_auc
from earlyrisk.targets import Labels

Job = TypeVar("Job")
Result = TypeVar("Result")

#: Each job copies its part of the embeddings. Jobs run side by side up to so many bytes of them.
_BYTES_AT_ONCE = 2 * 2**30


class Fit(NamedTuple):
    rule: Policy
    sources: tuple[str, ...]
    #: Kept of the first fold alone.
    detector: Detector | None


def run_folds(
    detectors: Mapping[str, Detector], models: Mapping[str, Model], batch: Batch, split: Split
) -> tuple[dict[str, list[Run]], dict[str, list[Fit]]]:
    """Return, by model, a run for each repeat and a fit for each fold."""

    def fit_and_replay(job: tuple[str, Fold]) -> tuple[Run, Fit]:
        name, (seen, unseen) = job
        detector = copy(detectors[name])
        detector.fit_batch(models[name], batch.take(seen), split.labels.take(seen))
        if split.scored is not split.training:
            detector.check_cohort(split.scored)
        run = detector.predict_batch(batch.take(unseen), split.names_of(unseen))
        if seen is first_seen and models[name].name not in MODELS:
            refuse_looking_ahead(detector, split.posts, unseen)
        report(1)
        return run, Fit(detector.rule, detector.sources, detector if seen is first_seen else None)

    jobs, (first_seen, _) = list(product(detectors, split.folds)), split.folds[0]
    with progress("Training and replaying", len(jobs)) as report:
        results = iter(_side_by_side(fit_and_replay, jobs, batch))
    by_model = {
        name: [[next(results) for _ in folds] for folds in split.repeats] for name in detectors
    }
    runs = {
        name: [Run.joined([run for run, _ in folds]) for folds in repeats]
        for name, repeats in by_model.items()
    }
    fits = {
        name: [fit for folds in repeats for _, fit in folds] for name, repeats in by_model.items()
    }
    return runs, fits


def auc_under(
    labels: Labels, folds: Sequence[Fold], detector: Detector, model: Model, batch: Batch
) -> float:
    """Return the out-of-fold AUC, had the subjects these labels. No policy is tuned for it."""

    def last_scores(fold: Fold) -> Floats:
        (seen, unseen), untuned = fold, copy(detector)
        untuned.policy, untuned.chunks = Threshold(threshold=0, least_k=1, consecutive=1), None
        try:
            untuned.fit_batch(model, batch.take(seen), labels.take(seen).without_classes())
        except InputError:  # some models refuse labels in which they find nothing
            return np.zeros(len(unseen))
        run = untuned.predict_batch(batch.take(unseen), labels.take(unseen).subjects)
        return run.score[run.timelines.last]

    scored = np.hstack([unseen for _, unseen in folds])
    return plain_auc(labels.at_risk[scored], np.hstack(_side_by_side(last_scores, folds, batch)))


def _side_by_side(work: Callable[[Job], Result], jobs: Sequence[Job], batch: Batch) -> list[Result]:
    """Fits run faster so than on many BLAS threads each."""
    cores = joblib.cpu_count()
    at_once = max(1, min(cores, len(jobs), _BYTES_AT_ONCE // (batch.nbytes + 1)))
    with threadpool_limits(cores // at_once), ThreadPoolExecutor(at_once) as workers:
        return list(workers.map(work, jobs))
