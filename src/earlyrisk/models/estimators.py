"""The fits that scikit-learn does, each returned as plain arrays that a detector can store."""

from typing import Any

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC
from sklearn.utils.extmath import randomized_svd
from threadpoolctl import threadpool_limits

from earlyrisk._utils.arrays import Arrays, Bools, Floats

_MOST_ITERATIONS = 1000
_PLATT_FOLDS = 5
#: Added to each class's variance, as a share of the feature's, as many counts are 0 in one class.
_VARIANCE_SMOOTHING = 0.01


def fit_fold_logistics(
    rows: Any, risk: Floats, training: Bools, l2: float
) -> tuple[Floats, Floats]:
    """Fit a class-balanced logistic regression in each fold, and return their weights and biases.

    `training` has a row for each fold, which flags the subjects that it learns from. A fold
    with no features, or with only one class, gets zeros.
    """
    labels = risk >= 0.5
    weights, biases = np.zeros((len(training), rows.shape[1])), np.zeros(len(training))
    regression = LogisticRegression(C=1 / l2, class_weight="balanced", max_iter=_MOST_ITERATIONS)
    with threadpool_limits(1, "blas"):  # More threads make fits this small several times as slow.
        for fold, seen in enumerate(training):
            if rows.shape[1] and len(np.unique(labels[seen])) == 2:
                regression.fit(rows[np.flatnonzero(seen)], labels[seen])
                weights[fold], biases[fold] = regression.coef_[0], regression.intercept_[0]
    return weights, biases


def fit_scaled_logistic(rows: Floats, labels: Bools, l2: float) -> tuple[Floats, float]:
    """Return the weights and the bias of a logistic regression on standardised features."""
    spread = rows.std(axis=0)
    fit = LogisticRegression(C=1 / l2, max_iter=_MOST_ITERATIONS).fit(rows / spread, labels)
    return fit.coef_[0] / spread, fit.intercept_[0]


def fit_svm(rows: Floats, labels: Bools) -> tuple[Floats, float]:
    """Return the weights and the bias of the logit of a linear SVM with Platt scaling.

    As in Weka's SMO, C is 1, and each feature is divided by its range.
    """
    spread, everyone = np.ptp(rows, axis=0), np.arange(len(labels))
    folds = min(_PLATT_FOLDS, *np.bincount(labels).tolist())
    splits = folds if folds > 1 else [(everyone, everyone)]
    fit = CalibratedClassifierCV(SVC(kernel="linear"), cv=splits, ensemble=False)
    (calibrated,) = fit.fit(rows / spread, labels).calibrated_classifiers_
    svm, curve = calibrated.estimator, calibrated.calibrators[0]
    return -curve.a_ * svm.coef_[0] / spread, -curve.a_ * svm.intercept_[0] - curve.b_


def fit_bayes(rows: Floats, labels: Bools) -> tuple[Floats, float]:
    """Return the logit of Gaussian naive Bayes, as a quadratic of each feature, and a bias.

    The three rows hold the constant, linear and square coefficients.
    """
    spread = rows.std(axis=0)
    fit = GaussianNB(var_smoothing=_VARIANCE_SMOOTHING).fit(rows / spread, labels)
    mean, variance = fit.theta_ * spread, fit.var_ * spread**2
    # These are the coefficients of each class's log density.
    terms = np.stack([-(mean**2) - variance * np.log(variance), 2 * mean, -np.ones_like(mean)])
    terms /= 2 * variance
    return terms[:, 1] - terms[:, 0], np.diff(np.log(fit.class_prior_))[0]


def fit_forest(rows: Floats, labels: Bools, trees: int, seed: int) -> Arrays:
    """Fit a random forest with Weka's defaults, and return the nodes of all its trees in turn.

    A leaf has a negative "feature", and its "share" is that of subjects at risk.
    """
    tried = rows.shape[1].bit_length()  # Each split tries floor(log2 m) + 1 of m features.
    forest = RandomForestClassifier(
        trees, criterion="entropy", max_features=tried, random_state=seed % 2**32
    )
    grown = [estimator.tree_ for estimator in forest.fit(rows, labels).estimators_]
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


def principal_axes(centred: Floats, count: int) -> Floats:
    """Return the first principal axes of centred rows, a row for each."""
    axes: Floats = randomized_svd(centred, count, random_state=0)[2]
    return axes
