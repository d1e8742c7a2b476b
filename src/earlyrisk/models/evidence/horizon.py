"""Calibrate the scores of timelines that are longer than those in training.

In a longer timeline, more posts mean more chances of a false alert, but a full pool also dilutes
each sentence. Which effect wins depends on the cohort, so it is measured on simulated controls.
"""

import numpy as np
from scipy.special import expit

from earlyrisk._utils.arrays import Arrays, Floats, Ints
from earlyrisk.data.timelines import Timelines
from earlyrisk.models.calibration import blended
from earlyrisk.models.evidence.pools import Pools

#: The aim is that controls with timelines `_STRETCH` times as long get `_GROWTH` times the false
#: alerts, at the thresholds that alert `_FALSE_ALERT_SHARES` of ordinary controls.
_STRETCH, _GROWTH = 10, 2
_FALSE_ALERT_SHARES = np.array([0.04, 0.08, 0.12])
#: The shifts of the logit that are tried.
_SHIFTS = np.linspace(1.5, -3, 19)
_SIMULATED_POSTS = 100_000


def with_horizon(pools: Pools, evidence: Floats, lengths: Ints, seed: int) -> Arrays:
    """Return the calibration with two more knots, which shift the logit of long timelines.

    `evidence` is out of fold, for the controls' posts. `lengths` are those of their timelines.
    """
    learned = pools.learned
    horizon = max(pools.per_expert("memories").max(), learned["knots"][-1] + 1)
    rows = [*range(len(learned["knots"])), -1, -1]

    def shifted(shift: float) -> Arrays:
        return {
            "knots": np.append(learned["knots"], [horizon, 2 * horizon]),
            "blend": learned["blend"][rows],
            "baseline": np.append(learned["baseline"][rows[:-1]], learned["baseline"][-1] + shift),
        }

    def logits(posts: Floats, timelines: Timelines) -> Floats:
        return blended(shifted(0), pools.fill(posts, timelines, timelines.k)[0], timelines.k)

    if not len(lengths):
        return shifted(0)
    real = Timelines(lengths)
    thresholds = np.quantile(expit(real.highest(logits(evidence, real))), 1 - _FALSE_ALERT_SHARES)
    random = np.random.default_rng(seed)
    count = int(np.clip(_SIMULATED_POSTS / _STRETCH / lengths.mean(), 100, 1000))
    long = Timelines(_STRETCH * random.choice(lengths, count))
    unshifted = logits(random.choice(evidence, long.lengths.sum()), long)
    # A shift sets in gradually, between the horizon and twice that.
    reach = np.interp(np.log(long.k), np.log([horizon, 2 * horizon]), [0, 1])

    def excess(shift: float) -> float:
        alerted = expit(long.highest(unshifted + shift * reach))[:, None] > thresholds
        return float(alerted.mean() / _FALSE_ALERT_SHARES.mean() - _GROWTH)

    # Of shifts that do about equally well, take the smallest.
    return shifted(min(_SHIFTS, key=lambda shift: abs(excess(shift)) + abs(shift) / 5))
