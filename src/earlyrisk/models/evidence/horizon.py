"""Set the level of the scores for timelines longer than those in training.

Out there, more posts mean more chances of a false alert, while a full pool thins out each
sentence. Which of the two wins depends on the cohort, so it is measured, on simulated controls.
"""

import numpy as np
from scipy.special import expit

from earlyrisk._utils.arrays import Arrays, Floats, Ints
from earlyrisk.data.timelines import Timelines
from earlyrisk.models.calibration import blended
from earlyrisk.models.evidence.pools import Pools

#: Controls with timelines this many times as long ...
_STRETCH = 10
#: ... are to get this many times the false alerts ...
_GROWTH = 2
#: ... at thresholds that alert these shares of ordinary controls.
_FALSE_ALERT_SHARES = np.array([0.04, 0.08, 0.12])
_SHIFTS = np.linspace(1.5, -3, 19)  # of the logit
_SIMULATED_POSTS = 100_000


def with_horizon(pools: Pools, evidence: Floats, lengths: Ints, seed: int) -> Arrays:
    """Return the calibration with a shift that sets in between the long memory and twice that.

    `evidence` is out of fold, for the controls' posts, and `lengths` is their timelines'.
    """
    learned = pools.learned
    horizon = max(pools.of_each("memories").max(), learned["knots"][-1] + 1)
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
    reach = np.interp(np.log(long.k), np.log([horizon, 2 * horizon]), [0, 1])  # of a shift

    def excess(shift: float) -> float:
        alerted = expit(long.highest(unshifted + shift * reach))[:, None] > thresholds
        return float(alerted.mean() / _FALSE_ALERT_SHARES.mean() - _GROWTH)

    # Of shifts that do about equally well, take the smallest.
    return shifted(min(_SHIFTS, key=lambda shift: abs(excess(shift)) + abs(shift) / 5))
