"""Intervals from resampling subjects."""

from collections.abc import Iterator, Mapping
from typing import TypeAlias

import numpy as np

from earlyrisk.arrays import Bools, Floats, Ints
from earlyrisk.scoring.folds import by_group
from earlyrisk.scoring.repeats import Repeats

#: 95% intervals by metric, None where the metric is undefined in most resamples.
Intervals: TypeAlias = dict[str, tuple[float, float] | None]

RESAMPLES = 1000
_WEIGHTS_AT_ONCE = 2_000_000


def resamples(
    labels: Bools, seed: int, count: int = RESAMPLES, groups: Ints | None = None
) -> Iterator[Floats]:
    """Yield blocks of rows that say how often each subject is drawn.

    A group is drawn as one. Those at risk, the controls and the mixed groups keep their numbers.
    """
    random, (shares, places) = np.random.default_rng(seed), by_group(labels, groups)
    strata = np.ceil(shares) + np.floor(shares)
    block = max(1, _WEIGHTS_AT_ONCE // len(labels))
    for start in range(0, count, block):
        weights = np.empty((min(block, count - start), len(strata)))
        for stratum in np.unique(strata):
            size = np.count_nonzero(strata == stratum)
            chances = np.full(size, 1 / size)
            weights[:, strata == stratum] = random.multinomial(size, chances, len(weights))
        yield weights[:, places]


def resampled_metrics(runs: Mapping[str, Repeats], seed: int) -> dict[str, dict[str, Floats]]:
    """The runs are of the same subjects, and get the same resamples, so they can be paired."""
    labels = next(iter(runs.values())).labels
    blocks = [
        {name: run.measure(weights) for name, run in runs.items()}
        for weights in resamples(labels.at_risk, seed, groups=labels.groups)
    ]
    return {
        name: {key: np.concatenate([block[name][key] for block in blocks]) for key in metrics}
        for name, metrics in blocks[0].items()
    }


def percentile_intervals(resampled: Mapping[str, Floats]) -> Intervals:
    intervals: Intervals = dict.fromkeys(resampled)
    for name, values in resampled.items():
        if np.isnan(values).mean() < 0.5:
            low, high = np.nanpercentile(values, [2.5, 97.5])
            intervals[name] = (float(low), float(high))
    return intervals
