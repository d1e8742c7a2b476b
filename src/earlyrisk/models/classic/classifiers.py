"""The four classifiers of Ramiandrisoa and Mothe (2020), stored as plain arrays.

All but the forest give a logit that is a sum of one polynomial for each feature. A missing value
adds nothing, which for the linear classifiers is the same as imputing the training mean.
"""

from typing import Literal, TypeAlias

import numpy as np
from scipy.special import expit

from earlyrisk._utils.arrays import Arrays, Bools, Floats
from earlyrisk.models import estimators

Classifier: TypeAlias = Literal["forest", "logistic", "svm", "bayes"]

#: Rows times trees in one step of a forest: few enough to stay in the processor's cache.
_WALKS_AT_ONCE = 50_000


def varying(rows: Floats) -> Bools:
    """Flag the columns whose known values differ by more than rounding."""
    highest, lowest = np.fmax.reduce(rows), np.fmin.reduce(rows)
    flags: Bools = highest - lowest > 1e-9 * np.abs(highest).clip(1e-9)
    return flags


def fit_classifier(
    kind: Classifier, rows: Floats, labels: Bools, *, trees: int, l2: float, seed: int
) -> Arrays:
    """Fit a classifier on a row for each subject, in which NaN is a missing value.

    `trees` is for the forest, and `l2` for logistic regression. If no feature varies, or all the
    labels are the same, only the share at risk is learned.
    """
    known = ~np.isnan(rows)
    centre = np.nansum(rows, axis=0) / known.sum(axis=0).clip(1)
    centred = np.where(known, rows - centre, 0)
    varies, terms = varying(rows), np.zeros((3, rows.shape[1]))
    if not varies.any() or labels.all() or not labels.any():
        bias = np.log((labels.sum() + 1) / ((~labels).sum() + 1))
    elif kind == "forest":
        return estimators.fit_forest(rows, labels, trees, seed)
    elif kind == "logistic":
        terms[1, varies], bias = estimators.fit_scaled_logistic(centred[:, varies], labels, l2)
    elif kind == "svm":
        terms[1, varies], bias = estimators.fit_svm(centred[:, varies], labels)
    else:
        terms[:, varies], bias = estimators.fit_bayes(centred[:, varies], labels)
    return {"centre": centre, "terms": terms, "bias": np.array(bias)}


def probability(learned: Arrays, rows: Floats) -> Floats:
    """Return each row's probability of being at risk."""
    if "roots" in learned:
        return _forest_probability(learned, rows)
    centred, (constant, linear, square) = rows - learned["centre"], learned["terms"]
    logit = np.nansum(constant + centred * (linear + centred * square), axis=1) + learned["bias"]
    probabilities: Floats = expit(logit)
    return probabilities


def _forest_probability(nodes: Arrays, rows: Floats) -> Floats:
    """Return the mean, over the trees, of the share at risk in the leaf that each row reaches."""
    parts = min(len(rows), len(rows) * len(nodes["roots"]) // _WALKS_AT_ONCE) or 1
    rounded = rows.astype(np.float32)  # as the trees saw them
    return np.hstack([_walk(nodes, part) for part in np.array_split(rounded, parts)])


def _walk(nodes: Arrays, rows: Floats) -> Floats:
    """Send every row down every tree, a level at a time, and average the leaves that it reaches."""
    trees, values = len(nodes["roots"]), rows.ravel()
    reached = np.tile(nodes["roots"], len(rows))
    row_start = np.repeat(np.arange(len(rows)) * rows.shape[1], trees)
    walks, at = np.arange(len(reached)), reached
    while len(walks):
        feature = nodes["feature"].take(at)
        going = np.flatnonzero(feature >= 0)
        walks, at = walks.take(going), at.take(going)
        value = values.take(row_start.take(walks) + feature.take(going))
        right = value > nodes["threshold"].take(at)
        right |= np.isnan(value) & nodes["missing_right"].take(at)
        reached[walks] = at = nodes["children"].take(2 * at + right)
    shares: Floats = nodes["share"].take(reached).reshape(-1, trees).mean(axis=1)
    return shares
