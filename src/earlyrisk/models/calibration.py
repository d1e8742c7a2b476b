"""Blend a model's signals into a probability that holds at early k as well as late.

The blend is a logistic regression whose weights move with k: it has a set of them at each of a
few knots, and interpolates between those in log k.
"""

import numpy as np
from scipy.special import expit

from earlyrisk._utils.arrays import Arrays, Floats, Ints
from earlyrisk.models.logistic import log_loss

# Penalties, in subjects' worth of evidence, so that they matter in small cohorts only.
_PULL_TO_SHARES = 2.0
_PULL_TO_UNIT_SLOPE = 0.3
_PULL_TO_NEIGHBOURS = 4.0
#: No signal's weight falls below this part of its share, so the order of subjects is never lost.
_FLOOR = 0.2


def fit_calibration(signals: Floats, k: Ints, labels: Floats, shares: Floats) -> Arrays:
    """Fit on out-of-fold signals, with a row for each post and timelines laid end to end.

    `shares` is the blend expected beforehand.
    """
    from scipy.optimize import minimize

    knots = _knots(k)
    nearness = _nearness(k, knots)
    weight = post_weights(k)
    centre = np.average(signals, axis=0, weights=weight)
    spread = np.sqrt(np.average((signals - centre) ** 2, axis=0, weights=weight)).clip(1e-6)
    inputs = np.column_stack([(signals - centre) / spread, np.ones(len(k))])

    def objective(flat: Floats) -> tuple[float, Floats]:
        blend = flat.reshape(len(knots), -1)
        logit = np.einsum("ij,ij->i", nearness @ blend, inputs)
        losses, slopes = log_loss(logit, labels)
        loss, gradient = float(weight @ losses), (nearness.T * (weight * slopes)) @ inputs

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


def post_weights(k: Ints) -> Floats:
    """Weighted by 1/k, each subject counts about once at each knot.

    The whole timeline counts once more, as its score is the one that stands.
    """
    weights: Floats = 1 / k / np.log(4) + (np.append(k[1:], 1) == 1)
    return weights


def calibrate(learned: Arrays, signals: Floats, k: Ints) -> Floats:
    probability: Floats = expit(blended(learned, signals, k))
    return probability


def blended(learned: Arrays, signals: Floats, k: Ints) -> Floats:
    """Return the logit."""
    at_knots = signals @ learned["blend"].T + learned["baseline"]
    logit: Floats = np.einsum("ij,ij->i", _nearness(k, learned["knots"]), at_knots)
    return logit


def blend_at(learned: Arrays, k: int) -> tuple[Floats, float]:
    """Return the signals' weights in the logit at one k, and its intercept."""
    (nearness,) = _nearness(np.array([k]), learned["knots"])
    return nearness @ learned["blend"], float(nearness @ learned["baseline"])


def _knots(k: Ints) -> Floats:
    """Space knots by a factor of 4 at most, up to the k that half of the subjects reach."""
    reaching = np.bincount(k, minlength=2)[1:]
    last = np.flatnonzero(reaching >= reaching[0] / 2)[-1] + 1
    return np.geomspace(1, last, int(np.ceil(np.log(last) / np.log(4))) + 1)


def _nearness(k: Ints, knots: Floats) -> Floats:
    """Return how much each knot counts at each k. Past the last knot nothing changes."""
    if len(k) > (highest := k.max(initial=0)) + 1:  # many posts share each k
        return _nearness(np.arange(highest + 1), knots).take(k, axis=0)
    log_k, log_knots = np.log(np.maximum(k, 1)), np.log(knots)
    return np.column_stack([np.interp(log_k, log_knots, one) for one in np.eye(len(knots))])
