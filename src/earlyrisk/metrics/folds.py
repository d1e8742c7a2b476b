"""Split subjects into folds. Those of one group, such as a person's cases, stay together."""

import numpy as np

from earlyrisk._utils.arrays import Bools, Floats, Ints
from earlyrisk._utils.errors import counted
from earlyrisk.data.targets import Labels

INNER_FOLDS = 5


def people_of(labels: Labels) -> Ints:
    """Return a number for each subject, which a person's cases and copies share."""
    return np.arange(len(labels)) if labels.groups is None else labels.groups


def by_group(strata: Bools | Ints, groups: Ints | None) -> tuple[Floats, Ints]:
    """Return each group's mean stratum, and each subject's place among the groups."""
    places = np.unique(np.arange(len(strata)) if groups is None else groups, return_inverse=True)[1]
    return np.bincount(places, strata) / np.bincount(places), places


def class_sizes(labels: Bools, groups: Ints | None) -> tuple[int, int]:
    """Return how many groups have a subject at risk, and how many a control."""
    shares, _ = by_group(labels, groups)
    return int((shares > 0).sum()), int((shares < 1).sum())


def sizes_in_words(labels: Bools, groups: Ints | None) -> str:
    """Give the sizes of the two classes for a message, and say why if groups make them smaller."""
    at_risk, controls = class_sizes(labels, groups)
    sizes = f"{at_risk:,} at risk and {counted(controls, 'control')}"
    if (at_risk, controls) == class_sizes(labels, None):
        return sizes
    return f"{sizes}, as one person's cases, or copies of one timeline, count once"


def assign_folds(labels: Bools | Ints, folds: int, seed: int, groups: Ints | None = None) -> Ints:
    """Return each subject's fold. All classes are spread as evenly as they can be."""
    strata, places = by_group(labels, groups)
    fold = np.empty(len(strata), np.int64)
    fold[_shuffled_within(strata, np.random.default_rng(seed))] = np.arange(len(strata)) % folds
    return fold[places]


def inner_folds(labels: Bools, seed: int, groups: Ints | None, most: int = INNER_FOLDS) -> Bools:
    """Return a row for each fold within training, which flags the subjects that it learns from."""
    folds = min(most, *class_sizes(labels, groups))
    training: Bools = assign_folds(labels, folds, seed, groups) != np.arange(folds)[:, None]
    return training


def hold_out(labels: Ints, share: float, seed: int, groups: Ints | None = None) -> Bools:
    """Flag this share of the subjects, as evenly over the classes as can be."""
    (strata, places), random = by_group(labels, groups), np.random.default_rng(seed)
    order = _shuffled_within(strata, random)
    flags = np.empty(len(strata), bool)
    flags[order] = np.diff(np.floor(np.arange(len(strata) + 1) * share + random.random())) > 0
    return flags[places]


def _shuffled_within(strata: Floats, random: np.random.Generator) -> Ints:
    """Return the places sorted by stratum, and in random order within each."""
    shuffled = random.permutation(len(strata))
    return shuffled[np.argsort(strata[shuffled], kind="stable")]
