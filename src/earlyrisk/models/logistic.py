"""The log loss, and the baselines' classifier."""

from typing import Any

import numpy as np

from earlyrisk.arrays import Bools, Floats

#: Those of scikit-learn's `LogisticRegression`, which takes longer to import than these fits do.
_STOPPING = {"maxiter": 1000, "maxls": 50, "gtol": 1e-4, "ftol": 64 * np.finfo(float).eps}


def log_loss(logit: Floats, labels: Floats | Bools) -> tuple[Floats, Floats]:
    """Return each loss, and its derivative. `np.logaddexp` is several times as slow."""
    likelier = 1 / (1 + np.exp(-np.abs(logit)))  # the probability of the likelier class
    loss = np.maximum(logit, 0) - labels * logit - np.log(likelier)
    return loss, np.copysign(likelier - 0.5, logit) + 0.5 - labels


def fit_logistic(rows: Any, risk: Floats, training: Bools, l2: float) -> tuple[Floats, Floats]:
    """Return the weights and the bias of a class-balanced logistic regression for each fold."""
    fits = np.array([_fit(rows[np.flatnonzero(seen)], risk[seen] >= 0.5, l2) for seen in training])
    return fits[:, :-1], fits[:, -1]


def _fit(rows: Any, labels: Bools, l2: float) -> Floats:
    from scipy.optimize import minimize

    weight = 0.5 / np.where(labels, labels.sum(), (~labels).sum())
    penalty, columns = l2 / len(labels), rows.T

    def objective(point: Floats) -> tuple[float, Floats]:
        weights, bias = point[:-1], point[-1]
        loss, slopes = log_loss(rows @ weights + bias, labels)
        gradient = np.append(columns @ (weight * slopes) + penalty * weights, weight @ slopes)
        return weight @ loss + penalty / 2 * weights @ weights, gradient

    start = np.zeros(rows.shape[1] + 1)
    found: Floats = minimize(objective, start, jac=True, method="L-BFGS-B", options=_STOPPING).x
    return found
