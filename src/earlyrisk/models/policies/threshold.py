"""The default policy: a threshold, tuned on out-of-fold scores."""

import math
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from earlyrisk._utils.arrays import Arrays, Bools, Floats, Ints
from earlyrisk._utils.errors import InputError
from earlyrisk._utils.imports import IMPORT_LOCK
from earlyrisk.data.states import gather, scatter
from earlyrisk.data.timelines import Timelines
from earlyrisk.metrics.bootstrap import resamples
from earlyrisk.metrics.decisions import decision_metrics
from earlyrisk.metrics.folds import by_group
from earlyrisk.metrics.names import is_a_cost
from earlyrisk.metrics.tasks.catalogue import ERISK
from earlyrisk.metrics.tasks.task import OBJECTIVES, Task
from earlyrisk.models.policies.base import Policy, Rounds

_LEAST_KS = (1, 2, 3, 5, 8, 13, 20, 35, 60, 100)
_CONSECUTIVES = (1, 2, 3, 5, 10)
_THRESHOLDS = 150


@dataclass(frozen=True, kw_only=True)
class Threshold(Policy):
    """Alert once `consecutive` scores in a row reach `threshold`, from the `least_k`-th post on.

    What is left as None is tuned at fit, on out-of-fold scores, for `optimize`. With
    `max_false_alerts`, the threshold is instead set so that about that share of new controls, at
    most, is ever alerted.
    """

    name = "threshold"

    threshold: float | None = None
    least_k: int | None = None
    consecutive: int | None = None
    optimize: str | None = None
    max_false_alerts: float | None = None

    def __post_init__(self) -> None:
        choices, pattern = OBJECTIVES
        if self.optimize is not None and not re.fullmatch(pattern, str(self.optimize)):
            raise InputError(
                f"The policy cannot be tuned for {self.optimize!r}. Choose from: {choices}."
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

    @property
    def is_settled(self) -> bool:
        return None not in (self.threshold, self.least_k, self.consecutive)

    def check(self, controls: int, signals: Collection[str]) -> None:
        """Refuse a share of false alerts that this many training controls cannot vouch for."""
        if self.max_false_alerts and self._conformal_rank(controls) > controls:
            raise InputError(
                f"At most {self.max_false_alerts:g} false alerts needs at least "
                f"{math.ceil(1 / self.max_false_alerts - 1 - 1e-9)} controls to train on, and "
                f"there are {controls}. Allow a larger share, or add controls."
            )

    def for_task(self, task: Task) -> "Threshold":
        """Return the policy with the task's objective, unless it has an aim of its own."""
        if self.is_settled or self.max_false_alerts:
            return self
        suited = replace(self, optimize=self.optimize or task.optimize)
        if suited.optimize == "f-latency" and task.penalty_rate is None:
            raise InputError(
                f"The task {task.name} sets no latency penalty, which f-latency needs. Tune for "
                "another metric, or give penalty_rate in a task file."
            )
        return suited

    def fit(
        self,
        rounds: Rounds,
        labels: Bools,
        seed: int,
        task: Task = ERISK,
        groups: Ints | None = None,
    ) -> "Threshold":
        """A group, such as a person's cases, is one control with the highest of their scores."""
        if self.max_false_alerts is None:
            return self._tuned(rounds, labels, seed, task, groups)
        least_k, consecutive = self.least_k or 1, self.consecutive or 1
        sustained = _sustained(rounds, least_k, consecutive)
        peaks = rounds.timelines.highest(sustained)[~labels]
        order, group = np.argsort(-peaks), by_group(labels, groups)[1][~labels]
        peaks = np.sort(peaks[order][np.unique(group[order], return_index=True)[1]])
        self.check(len(peaks), rounds.signals)
        quantile = max(peaks[self._conformal_rank(len(peaks)) - 1], rounds.score.min())
        # Clear of the quantile by more than the rounding that batching brings, as ties are common.
        return Threshold(threshold=float(quantile + 1e-5), least_k=least_k, consecutive=consecutive)

    def answer(self, rounds: Rounds, states: Sequence[Arrays]) -> tuple[Bools, list[Arrays]]:
        if self.threshold is None or self.least_k is None or self.consecutive is None:
            raise InputError("This policy has values left to tune. Fit the detector first.")
        timelines, reached = rounds.timelines, (rounds.score >= self.threshold).astype(float)
        streak = timelines.running_sum(reached, keep=reached, start=gather(states, "streak"))
        answer = (streak >= self.consecutive) & (rounds.k >= self.least_k)
        return answer, scatter(streak=streak[timelines.last])

    def thresholds(self, rounds: Rounds) -> Floats:
        if self.threshold is None:
            return super().thresholds(rounds)
        return np.where(rounds.k >= (self.least_k or 1), self.threshold, np.inf)

    def _conformal_rank(self, controls: int) -> int:
        return math.ceil((controls + 1) * (1 - (self.max_false_alerts or 0)) - 1e-9)

    def _tuned(
        self, rounds: Rounds, labels: Bools, seed: int, task: Task, groups: Ints | None
    ) -> "Threshold":
        objective, timelines = (self.optimize or "macro-f1").replace("-", "_"), rounds.timelines
        posts = rounds.k[timelines.last]
        deadlines = (int(objective.removeprefix("erde")),) if objective.startswith("erde") else ()
        task = replace(task, deadlines=deadlines)

        def merit(alert_k: Ints, weights: Floats) -> Floats:
            values = decision_metrics(labels, alert_k > 0, alert_k, weights, task)[objective]
            return np.nan_to_num(-values if is_a_cost(objective) else values)

        thresholds = _thresholds(rounds.score, timelines, self.threshold)
        least_ks = _waits(self.least_k, _LEAST_KS, posts[labels])
        consecutives = _waits(self.consecutive, _CONSECUTIVES, timelines.lengths[labels])
        rules = list(product(least_ks, consecutives))
        merits, delays = np.empty((2, len(rules), len(thresholds)))
        for number, rule in enumerate(rules):
            alert_k = _alert_ks(_sustained(rounds, *rule), rounds, thresholds)
            merits[number] = merit(alert_k, np.ones(len(labels)))
            delays[number] = np.where(alert_k > 0, alert_k, posts + 1)[:, labels].mean(1)

        if objective in ("macro_f1", "f1"):
            row, column = np.unravel_index(merits.argmax(), merits.shape)
            best = _alert_ks(_sustained(rounds, *rules[row]), rounds, thresholds[[column]])[0]
            drawn = resamples(labels, seed, 200, groups)
            error = np.hstack([merit(best, part) for part in drawn]).std()
            delays[merits < merits.max() - error] = np.inf
            choice = np.where(delays == delays.min(), merits, -np.inf)
        else:
            with IMPORT_LOCK:
                from scipy.ndimage import gaussian_filter1d

            # These metrics price delay themselves. Smoothing prefers a broad top to a lucky spike.
            choice = gaussian_filter1d(merits, sigma=len(thresholds) / 50, mode="nearest")
        row, column = np.unravel_index(choice.argmax(), choice.shape)
        least_k, consecutive = rules[row]
        threshold = float(thresholds[column])
        return Threshold(threshold=threshold, least_k=least_k, consecutive=consecutive)


def _waits(given: int | None, choices: Sequence[int], lengths: Ints) -> list[int]:
    """Return the waits to try: none that would last past the middle of most timelines."""
    return [given] if given else [one for one in choices if one <= max(1, np.median(lengths) / 2)]


def _thresholds(scores: Floats, timelines: Timelines, given: float | None) -> Floats:
    """Return ascending thresholds to try, halfway between scores that matter."""
    if given is not None:
        return np.array([given])
    peaks = timelines.highest(scores)
    telling = np.hstack([scores[timelines.first], scores[timelines.last], peaks])
    levels = np.unique(np.quantile(telling, np.linspace(0, 1, _THRESHOLDS), method="nearest"))
    return np.hstack([levels[0] - 1e-5, (levels[1:] + levels[:-1]) / 2, levels[-1] + 1e-5])


def _sustained(rounds: Rounds, least_k: int, consecutive: int) -> Floats:
    """Return the highest threshold at which the rule would fire in each round."""
    scores, lowest = rounds.score, rounds.score.copy()
    for lag in range(1, min(consecutive, len(scores))):
        np.minimum(lowest[lag:], scores[:-lag], out=lowest[lag:])
    return np.where((rounds.k >= least_k) & (rounds.timelines.k >= consecutive), lowest, -np.inf)


def _alert_ks(sustained: Floats, rounds: Rounds, thresholds: Floats) -> Ints:
    """Return each subject's k of alert, 0 for never, in a row for each ascending threshold."""
    timelines, width = rounds.timelines, len(thresholds) + 1
    passed = np.searchsorted(thresholds, sustained, side="right") + timelines.owner * width
    passed_so_far = np.maximum.accumulate(passed)
    waits = np.bincount(passed_so_far, minlength=len(timelines) * width).reshape(-1, width)
    alert_row = timelines.first + waits.cumsum(axis=1)[:, :-1].T
    return np.where(alert_row <= timelines.last, rounds.k.take(alert_row, mode="clip"), 0)
