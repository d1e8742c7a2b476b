"""Blend a model's signals into a probability that holds at early k as well as late.

The blend is a logistic regression whose weights move with k: it has a set of them at each of a
few knots, and interpolates between those in log k.
"""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from earlyrisk._utils.arrays import Arrays, Bools, Floats, Ints

# Three penalties pull the weights towards the prior shares, their sum towards 1, and each knot's
# towards those of the next. Each weighs as much as so many subjects, so they matter only in small
# cohorts.
_PULL_TO_SHARES = 8.0
_PULL_TO_UNIT_SLOPE = 0.3
_PULL_TO_NEIGHBOURS = 4.0
#: No weight falls below this part of its prior share, so no signal is dropped or turned around.
_FLOOR = 0.2


def fit_calibration(signals: Floats, k: Ints, labels: Floats, shares: Floats) -> Arrays:
    """Fit the blend on out-of-fold signals, which have a row for each post.

    Timelines lie end to end, and `k` counts the posts read. `shares` is each signal's prior share
    of the weight.
    """
    knots = _knots(k)
    knot_weights = _knot_weights(k, knots)
    weight = post_weights(k)
    centre = np.average(signals, axis=0, weights=weight)
    spread = np.sqrt(np.average((signals - centre) ** 2, axis=0, weights=weight)).clip(1e-6)
    inputs = np.column_stack([(signals - centre) / spread, np.ones(len(k))])

    def objective(flat: Floats) -> tuple[float, Floats]:
        blend = flat.reshape(len(knots), -1)
        logit = np.einsum("ij,ij->i", knot_weights @ blend, inputs)
        losses, slopes = log_loss(logit, labels)
        loss, gradient = float(weight @ losses), (knot_weights.T * (weight * slopes)) @ inputs

        slope = blend[:, :-1].sum(axis=1, keepdims=True)
        off_shares, steps = blend[:, :-1] - slope * shares, np.diff(blend, axis=0)
        loss += _PULL_TO_SHARES / 2 * (off_shares**2).sum()
        gradient[:, :-1] += _PULL_TO_SHARES * (off_shares - (off_shares @ shares)[:, None])
        loss += _PULL_TO_UNIT_SLOPE / 2 * ((slope - 1) ** 2).sum()
        gradient[:, :-1] += _PULL_TO_UNIT_SLOPE * (slope - 1)
        loss += _PULL_TO_NEIGHBOURS / 2 * (steps**2).sum()
        gradient[1:] += _PULL_TO_NEIGHBOURS * steps
        gradient[:-1] -= _PULL_TO_NEIGHBOURS * steps
        return loss, gradient.ravel()

    start = np.tile([*shares, 0], len(knots))
    bounds = [*((_FLOOR * share, None) for share in shares), (None, None)] * len(knots)
    blend = minimize(objective, start, jac=True, bounds=bounds).x.reshape(len(knots), -1)
    weights = blend[:, :-1] / spread
    return {"knots": knots, "blend": weights, "baseline": blend[:, -1] - weights @ centre}


def log_loss(logit: Floats, labels: Floats | Bools) -> tuple[Floats, Floats]:
    """Return the log loss of each logit, and its derivative. Labels may be probabilities."""
    # This is the probability of the likelier class. SciPy's expit rounds float32 differently, and
    # the training of `evidence` amplifies that enough to move scores by 0.002 and change alerts.
    likelier = 1 / (1 + np.exp(-np.abs(logit)))
    loss = np.maximum(logit, 0) - labels * logit - np.log(likelier)
    return loss, np.copysign(likelier - 0.5, logit) + 0.5 - labels


def post_weights(k: Ints) -> Floats:
    """Return each post's weight in a loss, so that long timelines do not dominate.

    With a weight in proportion to 1/k, each subject counts about once at each knot. The last post
    counts once more, as its score is the final one.
    """
    weights: Floats = 1 / k / np.log(4) + (np.append(k[1:], 1) == 1)
    return weights


def calibrate(learned: Arrays, signals: Floats, k: Ints) -> Floats:
    """Return the probability of being at risk, given each post's signals and its k."""
    probability: Floats = expit(blended(learned, signals, k))
    return probability


def blended(learned: Arrays, signals: Floats, k: Ints) -> Floats:
    """Return the logit of being at risk, given each post's signals and its k."""
    at_knots = signals @ learned["blend"].T + learned["baseline"]
    logit: Floats = np.einsum("ij,ij->i", _knot_weights(k, learned["knots"]), at_knots)
    return logit


def blend_at(learned: Arrays, k: int) -> tuple[Floats, float]:
    """Return the signals' weights in the logit at one k, and its intercept."""
    (knot_weights,) = _knot_weights(np.array([k]), learned["knots"])
    return knot_weights @ learned["blend"], float(knot_weights @ learned["baseline"])


def _knots(k: Ints) -> Floats:
    """Return knots at most a factor of 4 apart, from 1 to the k that half of the subjects reach."""
    reaching = np.bincount(k, minlength=2)[1:]
    last = np.flatnonzero(reaching >= reaching[0] / 2)[-1] + 1
    return np.geomspace(1, last, int(np.ceil(np.log(last) / np.log(4))) + 1)


def _knot_weights(k: Ints, knots: Floats) -> Floats:
    """Return how much each knot counts at each k. Past the last knot nothing changes."""
    if len(k) > (highest := k.max(initial=0)) + 1:  # Many posts share each k.
        return _knot_weights(np.arange(highest + 1), knots).take(k, axis=0)
    log_k, log_knots = np.log(np.maximum(k, 1)), np.log(knots)
    return np.column_stack([np.interp(log_k, log_knots, row) for row in np.eye(len(knots))])
