"""The log loss, and the baselines' classifier."""

from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from earlyrisk._utils.arrays import Bools, Floats

#: Where scikit-learn's `LogisticRegression` stops. It gives the same fits, but importing it takes
#: longer than they do.
_STOPPING = {"maxiter": 1000, "maxls": 50, "gtol": 1e-4, "ftol": 64 * np.finfo(float).eps}


def log_loss(logit: Floats, labels: Floats | Bools) -> tuple[Floats, Floats]:
    """Return each loss, and its derivative. `np.logaddexp` is several times as slow."""
    likelier = 1 / (1 + np.exp(-np.abs(logit)))  # the probability of the likelier class
    loss = np.maximum(logit, 0) - labels * logit - np.log(likelier)
    return loss, np.copysign(likelier - 0.5, logit) + 0.5 - labels


def fit_logistic(rows: Any, risk: Floats, training: Bools, l2: float) -> tuple[Floats, Floats]:
    """Return the weights and the bias of a class-balanced logistic regression for each fold."""
    import scipy.optimize  # noqa: F401  Before the limit, which reaches only a loaded BLAS.

    def fit(seen: Bools) -> Floats:
        labels = risk[seen] >= 0.5
        share = 0.5 / np.where(labels, labels.sum(), (~labels).sum())
        return regression(rows[np.flatnonzero(seen)], labels, share, l2)

    with threadpool_limits(1, "blas"):  # more threads make fits this small several times as slow
        fits = np.array([fit(seen) for seen in training])
    return fits[:, :-1], fits[:, -1]


def regression(rows: Any, labels: Bools, share: Floats, l2: float) -> Floats:
    """Return the weights and then the bias. `share` is each row's share of the loss."""
    from scipy.optimize import minimize

    start, known = np.zeros(rows.shape[1] + 1), (rows, labels, share, l2)
    point: Floats = minimize(_objective, start, known, "L-BFGS-B", jac=True, options=_STOPPING).x
    return point


def _objective(
    point: Floats, rows: Any, labels: Bools, share: Floats, l2: float
) -> tuple[float, Floats]:
    weights, bias, penalty = point[:-1], point[-1], l2 / len(labels)
    loss, slopes = log_loss(rows @ weights + bias, labels)
    gradient = np.append(rows.T @ (share * slopes) + penalty * weights, share @ slopes)
    return float(share @ loss + penalty / 2 * weights @ weights), gradient
