"""The permutation test of an evaluation: how often shuffled labels give as high an AUC."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from itertools import count

import numpy as np

from earlyrisk._utils.arrays import Floats, Ints
from earlyrisk._utils.errors import InputError, counted
from earlyrisk._utils.progress import progress
from earlyrisk.data.targets import Labels
from earlyrisk.detector.detector import Detector
from earlyrisk.evaluation.fitting import Trial, in_threads
from earlyrisk.evaluation.split import Fold, Split
from earlyrisk.features.batch import Batch
from earlyrisk.metrics.chance import Chance
from earlyrisk.metrics.ranking import plain_auc
from earlyrisk.metrics.summary import Summary
from earlyrisk.models.policies.threshold import Threshold

#: The default number of shuffles. With a test cohort a shuffle needs no fits, so it can be higher.
_WITH_FITS, _WITHOUT_FITS = 24, 999
_FEWEST, _MOST = 19, 100_000


def permutation_count(split: Split, asked: int | None) -> int:
    """Return the number of shuffles. By default, only a small cohort gets the test."""
    if asked is None:
        if not split.is_small:
            return 0
        return _WITH_FITS if split.make_folds else _WITHOUT_FITS
    if asked and not _FEWEST <= asked <= _MOST:
        raise InputError(
            f"You asked for {counted(asked, 'permutation')}. Give 0 for no test, or {_FEWEST} to "
            f"{_MOST:,}: fewer cannot reach p = 0.05."
        )
    return asked


def with_permutation_tests(
    summary: Summary, trials: Mapping[str, Trial], batch: Batch, split: Split, permutations: int
) -> Summary:
    """Replace each verdict on chance by that of a permutation test, unless `permutations` is 0."""
    verdicts = {
        name: _test(auc, trial, batch, split, permutations)
        for name, trial in trials.items()
        if permutations and (auc := summary.models[name].metrics[summary.auc_key]) is not None
    }
    return replace(summary, chance=summary.chance | verdicts)


def _test(auc: float, trial: Trial, batch: Batch, split: Split, permutations: int) -> Chance:
    """Test one model's AUC.

    Folds learn from one another's labels, so they are all fitted again under each shuffle. In a
    pooled cohort, `auc` is that within corpora, and the labels are shuffled within each corpus.
    """
    detector, run = trial.detector, trial.runs[0]
    labels = split.labels if split.make_folds else split.scored.labels.of(run.subjects)
    corpus = split.corpora.places_of(labels.subjects) if split.corpora else None
    seeds = count(detector.seed + 1)

    def auc_under(shuffled: Labels) -> float:
        report(1)
        if split.make_folds:
            folds = split.make_folds(shuffled, next(seeds))
            return _out_of_fold_auc(detector, batch, shuffled, folds, corpus)
        return plain_auc(shuffled.at_risk, run.score[run.timelines.last], corpus)

    with progress("Shuffling the labels", permutations) as report:
        return Chance.by_permutation(auc, labels, auc_under, permutations, detector.seed, corpus)


def _out_of_fold_auc(
    detector: Detector, batch: Batch, labels: Labels, folds: Sequence[Fold], corpus: Ints | None
) -> float:
    """Cross-validate under these labels. The AUC does not depend on a policy, so none is tuned."""

    def last_scores(fold: Fold) -> Floats:
        training, scored = fold
        untuned = copy(detector)
        untuned.policy, untuned.chunks = Threshold(threshold=0, least_k=1, consecutive=1), None
        try:
            at_risk_or_not = labels.take(training).without_classes()
            untuned.fit_batch(detector.model, batch.take(training), at_risk_or_not)
        except InputError:  # Some models refuse labels in which they find nothing to learn.
            return np.zeros(len(scored))
        run = untuned.predict_batch(batch.take(scored), labels.take(scored).subjects)
        return run.score[run.timelines.last]

    places = np.hstack([scored for _, scored in folds])
    scores = np.hstack(in_threads(last_scores, folds, batch))
    return plain_auc(labels.at_risk[places], scores, None if corpus is None else corpus[places])
