"""The four classifiers of Ramiandrisoa and Mothe 2020, kept as plain arrays.

All but the forest give a logit that sums a polynomial of each feature. A missing value adds
nothing, which for the linear ones is to put the training mean in its place.
"""

from typing import Literal, TypeAlias

import numpy as np
from scipy.special import expit

from earlyrisk._utils.arrays import Arrays, Bools, Floats
from earlyrisk._utils.imports import IMPORT_LOCK
from earlyrisk.models.logistic import regression

# SECTION: A random forest with Weka's defaults, kept as plain arrays of nodes.


_WALKS_AT_ONCE = 50_000  # so that the arrays stay in the processor's cache


def grow_forest(rows: Floats, labels: Bools, trees: int, seed: int) -> Arrays:
    """Return the nodes of the trees, laid end to end. A leaf's feature is negative."""
    with IMPORT_LOCK:
        from sklearn.ensemble import RandomForestClassifier

    tried = rows.shape[1].bit_length()  # floor(log2 m) + 1
    forest = RandomForestClassifier(
        trees, criterion="entropy", max_features=tried, random_state=seed % 2**32
    )
    grown = [one.tree_ for one in forest.fit(rows, labels).estimators_]
    sizes = np.array([tree.node_count for tree in grown])
    roots = sizes.cumsum() - sizes
    children = np.vstack([np.c_[tree.children_left, tree.children_right] for tree in grown])
    return {
        "roots": roots,
        "children": children + np.repeat(roots, sizes)[:, None],
        "feature": np.hstack([tree.feature for tree in grown]),
        "threshold": np.hstack([tree.threshold for tree in grown]),
        "missing_right": np.hstack([tree.missing_go_to_left == 0 for tree in grown]),
        "share": np.hstack([tree.value[:, 0, 1] for tree in grown]),
    }


def forest_probability(nodes: Arrays, rows: Floats) -> Floats:
    """Return the mean, over the trees, of the share at risk in the leaf that each row reaches."""
    parts = min(len(rows), len(rows) * len(nodes["roots"]) // _WALKS_AT_ONCE) or 1
    rounded = rows.astype(np.float32)  # as the trees saw them
    return np.hstack([_walk(nodes, part) for part in np.array_split(rounded, parts)])


def _walk(nodes: Arrays, rows: Floats) -> Floats:
    """Take every row down every tree, a level at a time."""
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


# SECTION: The four classifiers of Ramiandrisoa and Mothe 2020, kept as plain arrays. All but the
# forest give a logit that sums a polynomial of each feature. A missing value adds nothing, which
# for the linear ones is to put the training mean in its place.


Classifier: TypeAlias = Literal["forest", "logistic", "svm", "bayes"]

_PLATT_FOLDS = 5
_LEAST_VARIANCE = 0.01  # of a class, as a share of the feature's: many counts are 0 in one class


def varying(rows: Floats) -> Bools:
    """Flag the columns whose known values differ by more than rounding."""
    highest, lowest = np.fmax.reduce(rows), np.fmin.reduce(rows)
    flags: Bools = highest - lowest > 1e-9 * np.abs(highest).clip(1e-9)
    return flags


def fit_classifier(
    kind: Classifier, rows: Floats, labels: Bools, *, trees: int, l2: float, seed: int
) -> Arrays:
    """`trees` is for the forest, and `l2` for logistic regression. NaN is a missing value."""
    known = ~np.isnan(rows)
    centre = np.nansum(rows, axis=0) / known.sum(axis=0).clip(1)
    centred = np.where(known, rows - centre, 0)
    varies, terms = varying(rows), np.zeros((3, rows.shape[1]))
    if not varies.any() or labels.all() or not labels.any():
        bias = np.log((labels.sum() + 1) / ((~labels).sum() + 1))
    elif kind == "forest":
        return grow_forest(rows, labels, trees, seed)
    elif kind == "logistic":
        terms[1, varies], bias = _logistic(centred[:, varies], labels, l2)
    elif kind == "svm":
        terms[1, varies], bias = _svm(centred[:, varies], labels)
    else:
        terms[:, varies], bias = _bayes(centred[:, varies], labels)
    return {"centre": centre, "terms": terms, "bias": np.array(bias)}


def probability(learned: Arrays, rows: Floats) -> Floats:
    """Return each row's probability of being at risk."""
    if "roots" in learned:
        return forest_probability(learned, rows)
    centred, (constant, linear, square) = rows - learned["centre"], learned["terms"]
    logit = np.nansum(constant + centred * (linear + centred * square), axis=1) + learned["bias"]
    probabilities: Floats = expit(logit)
    return probabilities


def _logistic(rows: Floats, labels: Bools, l2: float) -> tuple[Floats, float]:
    spread = rows.std(axis=0)
    fit = regression(rows / spread, labels, np.full(len(labels), 1 / len(labels)), l2)
    return fit[:-1] / spread, fit[-1]


def _svm(rows: Floats, labels: Bools) -> tuple[Floats, float]:
    """As Weka's SMO: linear, C = 1, each feature over its range. Platt's curve is fitted to it."""
    with IMPORT_LOCK:
        from sklearn.calibration import CalibratedClassifierCV
        from sklearn.svm import SVC

    spread, everyone = np.ptp(rows, axis=0), np.arange(len(labels))
    folds = min(_PLATT_FOLDS, *np.bincount(labels).tolist())
    splits = folds if folds > 1 else [(everyone, everyone)]
    fit = CalibratedClassifierCV(SVC(kernel="linear"), cv=splits, ensemble=False)
    (calibrated,) = fit.fit(rows / spread, labels).calibrated_classifiers_
    svm, curve = calibrated.estimator, calibrated.calibrators[0]
    return -curve.a_ * svm.coef_[0] / spread, -curve.a_ * svm.intercept_[0] - curve.b_


def _bayes(rows: Floats, labels: Bools) -> tuple[Floats, float]:
    with IMPORT_LOCK:
        from sklearn.naive_bayes import GaussianNB

    spread = rows.std(axis=0)
    fit = GaussianNB(var_smoothing=_LEAST_VARIANCE).fit(rows / spread, labels)
    mean, variance = fit.theta_ * spread, fit.var_ * spread**2
    # Each class's log density, as a polynomial.
    terms = np.stack([-(mean**2) - variance * np.log(variance), 2 * mean, -np.ones_like(mean)])
    terms /= 2 * variance
    return terms[:, 1] - terms[:, 0], np.diff(np.log(fit.class_prior_))[0]
