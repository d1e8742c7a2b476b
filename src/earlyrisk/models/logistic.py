"""The log loss, and the baselines' classifier."""

from collections.abc import Callable
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from earlyrisk.arrays import Bools, Floats

#: Where scikit-learn's `LogisticRegression` stops. It gives the same fits, more slowly.
_LEAST_SLOPE, _STOPPING = 1e-4, {"maxiter": 1000, "maxls": 50, "ftol": 64 * np.finfo(float).eps}
_MOST_DIRECTIONS = 400


def log_loss(logit: Floats, labels: Floats | Bools) -> tuple[Floats, Floats]:
    """Return each loss, and its derivative. `np.logaddexp` is several times as slow."""
    likelier = 1 / (1 + np.exp(-np.abs(logit)))  # the probability of the likelier class
    loss = np.maximum(logit, 0) - labels * logit - np.log(likelier)
    return loss, np.copysign(likelier - 0.5, logit) + 0.5 - labels


def fit_logistic(rows: Any, risk: Floats, training: Bools, l2: float) -> tuple[Floats, Floats]:
    """Return the weights and the bias of a class-balanced logistic regression for each fold."""
    import scipy.optimize  # noqa: F401  The limit on threads reaches only a BLAS that is loaded.

    with threadpool_limits(1, "blas"):  # more threads make fits this small several times as slow
        fits = np.array(
            [_fit(rows[np.flatnonzero(seen)], risk[seen] >= 0.5, l2) for seen in training]
        )
    return fits[:, :-1], fits[:, -1]


def _fit(rows: Any, labels: Bools, l2: float) -> Floats:
    weight = 0.5 / np.where(labels, labels.sum(), (~labels).sum())
    penalty, columns = l2 / len(labels), rows.T

    def objective(point: Floats) -> tuple[float, Floats]:
        weights, bias = point[:-1], point[-1]
        loss, slopes = log_loss(rows @ weights + bias, labels)
        gradient = np.append(columns @ (weight * slopes) + penalty * weights, weight @ slopes)
        return weight @ loss + penalty / 2 * weights @ weights, gradient

    return _minimised(objective, rows.shape[1] + 1)


def _minimised(objective: Callable[[Floats], tuple[float, Floats]], size: int) -> Floats:
    """Run scipy's L-BFGS from 0, which is slow on many weights, on a few coordinates instead.

    Each step lies in the span of the gradients so far, so on an orthonormal basis of them that
    grows as they come, it takes the very same steps.
    """
    from scipy.optimize import minimize

    basis, used, slope = np.zeros((min(size, _MOST_DIRECTIONS), size)), 0, np.inf

    def on_basis(coordinates: Floats) -> tuple[float, Floats]:
        nonlocal used, slope
        loss, gradient = objective(coordinates[:used] @ basis[:used])
        along, rest, slope = np.zeros(len(basis)), gradient, np.abs(gradient).max()
        for _ in range(2):  # the second pass takes out the first one's rounding
            along[:used] += (part := basis[:used] @ rest)
            rest = rest - part @ basis[:used]
        if used < len(basis) and (length := np.linalg.norm(rest)) > 1e-9 * slope:
            basis[used], along[used], used = rest / length, length, used + 1
        return loss, along

    def stop_if_level(_: Floats) -> None:
        if slope <= _LEAST_SLOPE:
            raise StopIteration

    options = {"jac": True, "method": "L-BFGS-B", "options": _STOPPING | {"gtol": 0}}
    found = minimize(on_basis, np.zeros(len(basis)), callback=stop_if_level, **options)
    point: Floats = found.x[:used] @ basis[:used]
    return point
