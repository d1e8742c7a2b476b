"""The baselines' classifier."""

from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression

from earlyrisk.arrays import Bools, Floats


def fit_logistic(rows: Any, risk: Floats, training: Bools, l2: float) -> tuple[Floats, Floats]:
    """Return the weights and the bias of a class-balanced logistic regression for each fold."""
    if not rows.shape[1]:
        return np.zeros((len(training), 0)), np.zeros(len(training))
    fits = [
        LogisticRegression(C=1 / l2, class_weight="balanced", max_iter=1000).fit(
            rows[np.flatnonzero(seen)], risk[seen] >= 0.5
        )
        for seen in training
    ]
    return np.vstack([fit.coef_ for fit in fits]), np.hstack([fit.intercept_ for fit in fits])
