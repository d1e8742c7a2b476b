"""Deal subjects into folds."""

import numpy as np

from earlyrisk.arrays import Bools, Ints

INNER_FOLDS = 5


def assign_folds(labels: Bools | Ints, folds: int, seed: int) -> Ints:
    """Return each subject's fold. All classes are spread as evenly as they can be."""
    shuffled = np.random.default_rng(seed).permutation(len(labels))
    by_class = shuffled[np.argsort(labels[shuffled], kind="stable")]
    fold = np.empty(len(labels), np.int64)
    fold[by_class] = np.arange(len(labels)) % folds
    return fold


def inner_folds(labels: Bools, seed: int, most: int = INNER_FOLDS) -> Bools:
    """Return a row for each fold within training, which flags the subjects that it learns from."""
    folds = min(most, int(labels.sum()), int((~labels).sum()))
    training: Bools = assign_folds(labels, folds, seed) != np.arange(folds)[:, None]
    return training


def hold_out(strata: Ints, share: float, seed: int) -> Bools:
    """Flag this share of the subjects, as evenly over the strata as can be."""
    random = np.random.default_rng(seed)
    shuffled = random.permutation(len(strata))
    steps = np.floor(np.arange(len(strata) + 1) * share + random.random())
    flags = np.empty(len(strata), bool)
    flags[shuffled[np.argsort(strata[shuffled], kind="stable")]] = np.diff(steps) > 0
    return flags
