"""Turn scores into alerts. "Not yet" is an answer; an alert is final."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.ndimage import gaussian_filter1d

from earlyrisk.arrays import Arrays, Bools, Floats, Ints
from earlyrisk.errors import InputError
from earlyrisk.scoring.bootstrap import resamples
from earlyrisk.scoring.decisions import decision_metrics
from earlyrisk.scoring.tasks import ERISK
from earlyrisk.states import gather, scatter
from earlyrisk.timelines import Timelines

#: The metrics that a policy can be tuned for, and whether more (1) or less (-1) is better.
OBJECTIVES = {"macro-f1": 1, "erde5": -1, "erde30": -1, "erde50": -1, "f-latency": 1}

_LEAST_KS = (1, 2, 3, 5, 8, 13, 20, 35, 60, 100)
_CONSECUTIVES = (1, 2, 3, 5, 10)
_THRESHOLDS = 150


@dataclass(frozen=True, kw_only=True)
class Threshold:
    """Alert once `consecutive` scores in a row reach `threshold`, from the `least_k`-th post on.

    What is left as None is tuned at fit, on out-of-fold scores, for `optimize`. With
    `max_false_alerts`, the threshold is instead set so that about that share of new controls, at
    most, is ever alerted.
    """

    threshold: float | None = None
    least_k: int | None = None
    consecutive: int | None = None
    optimize: str | None = None
    max_false_alerts: float | None = None

    def __post_init__(self) -> None:
        if self.optimize not in (None, *OBJECTIVES):
            raise InputError(
                f"The policy cannot be tuned for {self.optimize!r}. "
                f"Choose from: {', '.join(OBJECTIVES)}."
            )
        for name, count in (("least k", self.least_k), ("consecutive", self.consecutive)):
            if count is not None and not (count >= 1 and count == int(count)):
                raise InputError(f"The policy's {name} is {count}. Give a whole number from 1.")
        if self.threshold is not None and not math.isfinite(self.threshold):
            raise InputError(f"The threshold is {self.threshold}. Give a finite number.")
        kinds = {"threshold": float, "least_k": int, "consecutive": int, "max_false_alerts": float}
        for name, kind in kinds.items():  # numpy's numbers would not go into JSON
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, kind(value))
        if self.max_false_alerts is None:
            return
        if not 0 < self.max_false_alerts < 1:
            raise InputError(
                f"The share of false alerts is {self.max_false_alerts}. Give a fraction between "
                "0 and 1, such as 0.05."
            )
        if self.threshold is not None or self.optimize is not None:
            raise InputError(
                "--max-false-alerts sets the threshold. Leave out --threshold and --optimize."
            )

    def __str__(self) -> str:
        if self.threshold is not None and self.least_k and self.consecutive:
            rounds = f" in {self.consecutive} rounds running" * (self.consecutive > 1)
            return f"alert at a score of {self.threshold:.3f}{rounds}, from k = {self.least_k}"
        if self.max_false_alerts:
            return f"a threshold set to alert about {self.max_false_alerts * 100:g}% of controls"
        return f"a threshold rule tuned for {self.optimize or 'macro-f1'}"

    def check(self, controls: int) -> None:
        """Refuse a share of false alerts that this many training controls cannot vouch for."""
        if self.max_false_alerts and self._conformal_rank(controls) > controls:
            raise InputError(
                f"At most {self.max_false_alerts:g} false alerts needs at least "
                f"{math.ceil(1 / self.max_false_alerts - 1 - 1e-9)} controls to train on, and "
                f"there are {controls}. Allow a larger share, or add controls."
            )

    def fit(self, scores: Floats, timelines: Timelines, labels: Bools, seed: int) -> "Threshold":
        """Return the policy with every value settled, given out-of-fold scores."""
        if self.max_false_alerts is None:
            return self._tuned(scores, timelines, labels, seed)
        self.check(int((~labels).sum()))
        least_k, consecutive = self.least_k or 1, self.consecutive or 1
        sustained = _sustained(scores, timelines, least_k, consecutive)
        peaks = np.sort(timelines.highest(sustained)[~labels])
        quantile = max(peaks[self._conformal_rank(len(peaks)) - 1], scores.min())
        # Clear of the quantile by more than the rounding that batching brings, as ties are common.
        return Threshold(threshold=float(quantile + 1e-5), least_k=least_k, consecutive=consecutive)

    def advance(
        self, scores: Floats, k: Ints, timelines: Timelines, states: Sequence[Arrays]
    ) -> tuple[Bools, list[Arrays]]:
        """Return the alert after each post, and a new state for each subject."""
        if self.threshold is None or self.least_k is None or self.consecutive is None:
            raise InputError("This policy has values left to tune. Fit the detector first.")
        reached = (scores >= self.threshold).astype(float)
        streak = timelines.running_sum(reached, keep=reached, start=gather(states, "streak"))
        due = ((streak >= self.consecutive) & (k >= self.least_k)).astype(float)
        alert = timelines.running_sum(due, start=gather(states, "alert")) > 0
        return alert, scatter(streak=streak[timelines.last], alert=alert[timelines.last])

    def _conformal_rank(self, controls: int) -> int:
        return math.ceil((controls + 1) * (1 - (self.max_false_alerts or 0)) - 1e-9)

    def _tuned(self, scores: Floats, timelines: Timelines, labels: Bools, seed: int) -> "Threshold":
        objective = self.optimize or "macro-f1"

        def merit(alert_k: Ints, weights: Floats) -> Floats:
            values = decision_metrics(labels, alert_k, weights, ERISK)[objective.replace("-", "_")]
            return OBJECTIVES[objective] * np.nan_to_num(values)

        thresholds = _thresholds(scores, timelines, self.threshold)
        # Rules that would wait past the end of most timelines are not tried.
        patience = max(1, np.median(timelines.lengths[labels]) / 2)
        rules = list(
            product(
                [self.least_k] if self.least_k else [k for k in _LEAST_KS if k <= patience],
                [self.consecutive]
                if self.consecutive
                else [n for n in _CONSECUTIVES if n <= patience],
            )
        )
        merits, delays = np.empty((2, len(rules), len(thresholds)))
        for number, rule in enumerate(rules):
            alert_k = _alert_ks(_sustained(scores, timelines, *rule), timelines, thresholds)
            merits[number] = merit(alert_k, np.ones(len(labels)))
            delays[number] = np.where(alert_k > 0, alert_k, timelines.lengths + 1)[:, labels].mean(
                1
            )

        if objective == "macro-f1":
            row, column = np.unravel_index(merits.argmax(), merits.shape)
            sustained = _sustained(scores, timelines, *rules[row])
            best = _alert_ks(sustained, timelines, thresholds[[column]])[0]
            error = np.hstack([merit(best, part) for part in resamples(labels, seed, 200)]).std()
            delays[merits < merits.max() - error] = np.inf
            choice = np.where(delays == delays.min(), merits, -np.inf)
        else:
            # These metrics price delay themselves. Smoothing prefers a broad top to a lucky spike.
            choice = gaussian_filter1d(merits, sigma=len(thresholds) / 50, mode="nearest")
        row, column = np.unravel_index(choice.argmax(), choice.shape)
        least_k, consecutive = rules[row]
        threshold = float(thresholds[column])
        return Threshold(threshold=threshold, least_k=least_k, consecutive=consecutive)


def _thresholds(scores: Floats, timelines: Timelines, given: float | None) -> Floats:
    """Return ascending thresholds to try, halfway between scores that matter."""
    if given is not None:
        return np.array([given])
    peaks = timelines.highest(scores)
    telling = np.hstack([scores[timelines.first], scores[timelines.last], peaks])
    levels = np.unique(np.quantile(telling, np.linspace(0, 1, _THRESHOLDS), method="nearest"))
    return np.hstack([levels[0] - 1e-5, (levels[1:] + levels[:-1]) / 2, levels[-1] + 1e-5])


def _sustained(scores: Floats, timelines: Timelines, least_k: int, consecutive: int) -> Floats:
    """Return the highest threshold at which the rule would fire at each post."""
    lowest = scores.copy()
    for lag in range(1, min(consecutive, len(scores))):
        np.minimum(lowest[lag:], scores[:-lag], out=lowest[lag:])
    return np.where(timelines.k >= max(least_k, consecutive), lowest, -np.inf)


def _alert_ks(sustained: Floats, timelines: Timelines, thresholds: Floats) -> Ints:
    """Return each subject's k of alert, 0 for never, in a row for each ascending threshold."""
    width = len(thresholds) + 1
    passed = np.searchsorted(thresholds, sustained, side="right") + timelines.owner * width
    passed_so_far = np.maximum.accumulate(passed)
    waits = np.bincount(passed_so_far, minlength=len(timelines) * width).reshape(-1, width)
    posts_before_alert = waits.cumsum(axis=1)[:, :-1].T
    return np.where(posts_before_alert < timelines.lengths, posts_before_alert + 1, 0)
