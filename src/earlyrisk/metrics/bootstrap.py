"""Intervals from resampling people.

The method is Rubin's Bayesian bootstrap, with the imaginary people of `imaginary` added. For a
plain share, such as sensitivity, it gives the exact mid-p binomial interval.
"""

from collections.abc import Iterator, Mapping
from typing import TypeAlias

import numpy as np

from earlyrisk._utils.arrays import Bools, Floats, Ints
from earlyrisk.metrics.folds import by_group, people_of
from earlyrisk.metrics.imaginary import cases_per_person
from earlyrisk.metrics.repeats import Repeats

#: 95% intervals by metric, None where the data set no bound on the metric.
Intervals: TypeAlias = dict[str, tuple[float, float] | None]

RESAMPLES = 1000
_WEIGHTS_AT_ONCE = 2_000_000
#: In cross-validation, a chance likeness between two people counts twice, as each is scored by a
#: model that learned from the other. That adds to the variance of a metric that compares the
#: classes, and half as much to that of a metric of one class.
VARIANCE_OF_BOTH_CLASSES, VARIANCE_OF_ONE_CLASS = 2.0, 1.5
_OF_ONE_CLASS = {
    *("recall", "sensitivity", "specificity", "false_alerts_per_1000"),
    *("latency_tp", "speed", "days_before_tp", "days_before_alert_all"),
}


def resamples(labels: Bools, seed: int, count: int, groups: Ints | None = None) -> Iterator[Floats]:
    """Yield blocks of rows that say how often each subject is drawn, to tune a policy.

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


def resampled_metrics(run: Repeats, seed: int, *, opposite: bool = False) -> dict[str, Floats]:
    """Return each metric in every resample. With one seed, runs of the same subjects are paired.

    The run is taken to be right about the imaginary people in every second resample, and wrong in
    the rest. `opposite` swaps the two halves. Use it for one side of a paired difference, so that
    the interval allows for people on whom the two runs would disagree.
    """

    def resampled(variance: float) -> dict[str, Floats]:
        blocks = [
            run.measure_with_imaginary(weights[half::2], imaginary[half::2], right=half == opposite)
            for weights, imaginary in _weights(people_of(run.labels), seed, variance)
            for half in (0, 1)
        ]
        return {key: np.concatenate([block[key] for block in blocks]) for key in blocks[0]}

    if not run.parts[0].cross_validated:
        return resampled(1)
    both, single = resampled(VARIANCE_OF_BOTH_CLASSES), resampled(VARIANCE_OF_ONE_CLASS)
    return both | {key: single[key] for key in single.keys() & _OF_ONE_CLASS}


def intervals_of(metrics: Mapping[str, float | None], resampled: Mapping[str, Floats]) -> Intervals:
    """Return each metric's 95% interval from its resampled values."""
    return {
        key: None if value is None else _interval(value, resampled[key])
        for key, value in metrics.items()
    }


def share_with_interval(
    shares: Floats, people: Ints, variance: float = 1
) -> tuple[float, float, float]:
    """Return the mean of values from 0 to 1, and the two ends of its interval."""
    means = []
    for weights, imaginary in _weights(people, 0, variance):
        extra = imaginary[:, 0] * cases_per_person(people)
        total = weights @ shares + extra * (np.arange(len(extra)) % 2)
        means.append(total / (weights.sum(axis=1) + extra))
    share = float(shares.mean())
    low, high = _interval(share, np.concatenate(means).clip(0, 1)) or (0, 1)
    return share, low, high


def _weights(people: Ints, seed: int, variance: float) -> Iterator[tuple[Floats, Floats]]:
    """Yield blocks of rows of weights: for the subjects, and for the two imaginary people.

    A person's cases get one weight. The share at risk varies, as it would in another cohort.
    The weights have a mean of 1. A `variance` of 1 gives the plain Bayesian bootstrap.
    """
    random, places = np.random.default_rng(seed), np.unique(people, return_inverse=True)[1]
    block = 2 * max(1, _WEIGHTS_AT_ONCE // (2 * len(people)))
    for start in range(0, RESAMPLES, block):
        rows = min(block, RESAMPLES - start)
        drawn = random.gamma(1 / variance, variance, (rows, places.max() + 1))
        yield drawn[:, places], random.standard_exponential((rows, 2))


def _interval(value: float, resampled: Floats) -> tuple[float, float] | None:
    """Return the middle 95%, widened to hold `value`. None if mostly undefined, or unbounded."""
    defined = np.sort(resampled[~np.isnan(resampled)])
    if len(defined) <= len(resampled) / 2:
        return None
    tail = int(0.025 * (len(defined) - 1))
    low, high = min(float(defined[tail]), value), max(float(defined[-1 - tail]), value)
    return (low, high) if np.isfinite([low, high]).all() else None
