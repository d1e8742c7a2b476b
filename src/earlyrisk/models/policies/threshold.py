"""The default policy: a threshold, tuned on out-of-fold scores."""

import math
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from scipy.ndimage import gaussian_filter1d

from earlyrisk._utils.arrays import Arrays, Bools, Floats, Ints
from earlyrisk._utils.errors import InputError, counted
from earlyrisk.data.states import gather, scatter
from earlyrisk.data.timelines import Timelines
from earlyrisk.metrics.bootstrap import resamples
from earlyrisk.metrics.decisions import decision_metrics
from earlyrisk.metrics.folds import by_group
from earlyrisk.metrics.names import is_a_cost
from earlyrisk.metrics.tasks.catalogue import ERISK
from earlyrisk.metrics.tasks.task import OBJECTIVES, Task
from earlyrisk.models.policies.base import Policy, Rounds

#: Tuning tries each of these values of least_k and consecutive, with so many thresholds.
_LEAST_KS = (1, 2, 3, 5, 8, 13, 20, 35, 60, 100)
_CONSECUTIVES = (1, 2, 3, 5, 10)
_THRESHOLDS = 150


@dataclass(frozen=True, kw_only=True)
class Threshold(Policy):
    """The default policy: alert once enough scores in a row reach a threshold.

    Whatever is left as None is tuned in training, on out-of-fold scores.

    Parameters
    ----------
    threshold : float, optional
        The score that must be reached.
    least_k : int, optional
        The first post at which an alert is allowed.
    consecutive : int, optional
        How many scores in a row must reach the threshold.
    optimize : str, optional
        What to tune for: "macro-f1", "f1", "f-latency", or an ERDE such as "erde30". By default,
        the task's objective, or else "macro-f1".
    max_false_alerts : float, optional
        In place of tuning, set the threshold so that at most about this share of new controls is
        ever alerted. It does not go with `threshold` or `optimize`.

    Examples
    --------
    >>> import earlyrisk as er
    >>> detector = er.Detector("tfidf", er.Threshold(max_false_alerts=0.1))
    >>> print(detector.fit(er.read("study/")).rule)
    alert at a score of ..., from k = 1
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
        for name, kind in kinds.items():  # JSON cannot store NumPy's numbers.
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
            rounds = f" in {self.consecutive} rounds running" if self.consecutive > 1 else ""
            return f"alert at a score of {self.threshold:.3f}{rounds}, from k = {self.least_k}"
        if self.max_false_alerts:
            return f"a threshold set to alert about {self.max_false_alerts * 100:g}% of controls"
        return f"a threshold rule tuned for {self.optimize or 'macro-f1'}"

    @property
    def is_settled(self) -> bool:
        return None not in (self.threshold, self.least_k, self.consecutive)

    def check(self, controls: int, signals: Collection[str]) -> None:
        """Refuse a limit on false alerts that so few training controls cannot guarantee."""
        if self.max_false_alerts and self._conformal_rank(controls) > controls:
            needed = math.ceil(1 / self.max_false_alerts - 1 - 1e-9)
            raise InputError(
                f"At most {self.max_false_alerts:g} false alerts needs at least "
                f"{counted(needed, 'control')} to train on, and "
                f"there are {controls}. Allow a larger share, or add controls."
            )

    def for_task(self, task: Task) -> "Threshold":
        """Return the policy with the task's objective, unless it has one of its own."""
        if self.is_settled or self.max_false_alerts:
            return self
        policy = replace(self, optimize=self.optimize or task.optimize)
        if policy.optimize == "f-latency" and task.penalty_rate is None:
            raise InputError(
                f"The task {task.name} sets no latency penalty, which f-latency needs. Tune for "
                "another metric, or give penalty_rate in a task file."
            )
        return policy

    def fit(
        self,
        rounds: Rounds,
        labels: Bools,
        seed: int,
        task: Task = ERISK,
        groups: Ints | None = None,
    ) -> "Threshold":
        """Tune the open values, or set the threshold from the controls' highest scores.

        For `max_false_alerts`, a group counts as one control, with the highest of its scores.
        """
        if self.max_false_alerts is None:
            return self._tuned(rounds, labels, seed, task, groups)
        least_k, consecutive = self.least_k or 1, self.consecutive or 1
        sustained = _sustained(rounds, least_k, consecutive)
        peaks = rounds.timelines.highest(sustained)[~labels]
        order, group = np.argsort(-peaks), by_group(labels, groups)[1][~labels]
        peaks = np.sort(peaks[order][np.unique(group[order], return_index=True)[1]])
        self.check(len(peaks), rounds.signals)
        quantile = max(peaks[self._conformal_rank(len(peaks)) - 1], rounds.score.min())
        # Ties are common, so stay above the quantile by more than batching can move a score.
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
        """Return the rank, from the lowest, of the control whose peak sets the threshold."""
        return math.ceil((controls + 1) * (1 - (self.max_false_alerts or 0)) - 1e-9)

    def _tuned(
        self, rounds: Rounds, labels: Bools, seed: int, task: Task, groups: Ints | None
    ) -> "Threshold":
        """Return the rule that does best on the objective, by a search over a grid."""
        objective, timelines = (self.optimize or "macro-f1").replace("-", "_"), rounds.timelines
        posts = rounds.k[timelines.last]
        deadlines = (int(objective.removeprefix("erde")),) if objective.startswith("erde") else ()
        task = replace(task, deadlines=deadlines)

        def merit(alert_k: Ints, weights: Floats) -> Floats:
            values = decision_metrics(labels, alert_k > 0, alert_k, weights, task)[objective]
            return np.nan_to_num(-values if is_a_cost(objective) else values)

        thresholds = _candidate_thresholds(rounds.score, timelines, self.threshold)
        least_ks = _candidate_waits(self.least_k, _LEAST_KS, posts[labels])
        consecutives = _candidate_waits(self.consecutive, _CONSECUTIVES, timelines.lengths[labels])
        rules = list(product(least_ks, consecutives))
        merits, delays = np.empty((2, len(rules), len(thresholds)))
        for number, rule in enumerate(rules):
            alert_k = _alert_ks(_sustained(rounds, *rule), rounds, thresholds)
            merits[number] = merit(alert_k, np.ones(len(labels)))
            delays[number] = np.where(alert_k > 0, alert_k, posts + 1)[:, labels].mean(1)

        if objective in ("macro_f1", "f1"):
            # F1 ignores delay. Of the rules within a standard error of the best, take the earliest.
            row, column = np.unravel_index(merits.argmax(), merits.shape)
            best = _alert_ks(_sustained(rounds, *rules[row]), rounds, thresholds[[column]])[0]
            drawn = resamples(labels, seed, 200, groups)
            error = np.hstack([merit(best, part) for part in drawn]).std()
            delays[merits < merits.max() - error] = np.inf
            choice = np.where(delays == delays.min(), merits, -np.inf)
        else:
            # These metrics charge for delay themselves. Smoothing over the thresholds prefers a
            # broad optimum to a lucky spike.
            choice = gaussian_filter1d(merits, sigma=len(thresholds) / 50, mode="nearest")
        row, column = np.unravel_index(choice.argmax(), choice.shape)
        least_k, consecutive = rules[row]
        threshold = float(thresholds[column])
        return Threshold(threshold=threshold, least_k=least_k, consecutive=consecutive)


def _candidate_waits(given: int | None, choices: Sequence[int], lengths: Ints) -> list[int]:
    """Return the values of least_k or consecutive to try, up to half of a median timeline."""
    return (
        [given] if given else [wait for wait in choices if wait <= max(1, np.median(lengths) / 2)]
    )


def _candidate_thresholds(scores: Floats, timelines: Timelines, given: float | None) -> Floats:
    """Return ascending thresholds to try, between the subjects' first, last and highest scores."""
    if given is not None:
        return np.array([given])
    peaks = timelines.highest(scores)
    landmarks = np.hstack([scores[timelines.first], scores[timelines.last], peaks])
    levels = np.unique(np.quantile(landmarks, np.linspace(0, 1, _THRESHOLDS), method="nearest"))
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
    # Count the thresholds that each round reaches. The offset keeps subjects apart in the maximum.
    passed = np.searchsorted(thresholds, sustained, side="right") + timelines.owner * width
    passed_so_far = np.maximum.accumulate(passed)
    waits = np.bincount(passed_so_far, minlength=len(timelines) * width).reshape(-1, width)
    alert_row = timelines.first + waits.cumsum(axis=1)[:, :-1].T
    return np.where(alert_row <= timelines.last, rounds.k.take(alert_row, mode="clip"), 0)
