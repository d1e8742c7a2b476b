"""The fixed policies of published methods: steps of thresholds, and ranking in the cohort."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from earlyrisk._utils.arrays import Arrays, Bools, Floats, Ints
from earlyrisk._utils.errors import InputError, counted
from earlyrisk.data.states import scatter
from earlyrisk.models.policies.base import Policy, Rounds

#: `CohortRank` holds so many scores at a time, which bounds its memory.
_SCORES_AT_ONCE = 1_000_000
#: It warns with fewer subjects than this, or with this share of them at risk.
_FEW_SUBJECTS, _MANY_AT_RISK = 10, 0.4


@dataclass(frozen=True)
class Step:
    """One condition of a `Steps` policy: a signal is over a value, within a span of posts.

    Parameters
    ----------
    above : float
        The value that the signal must exceed.
    least_k : int, default 1
        The first post at which the step applies.
    last_k : int, optional
        The last post at which it applies. By default there is none.
    signal : str, default "score"
        The model's score, or one of its `signal_names`.

    Examples
    --------
    >>> import earlyrisk as er
    >>> print(er.Step(0.7, least_k=10))
    score > 0.7 from k = 10
    """

    above: float
    least_k: int = 1
    last_k: int | None = None
    signal: str = "score"

    def __str__(self) -> str:
        span = f" from k = {self.least_k}" if self.least_k > 1 else ""
        span += f" up to k = {self.last_k}" if self.last_k else ""
        return f"{self.signal} > {self.above:g}{span}"

    def covers(self, k: Ints) -> Bools:
        """Flag the numbers of posts read at which it applies."""
        return (k >= self.least_k) & (k <= (self.last_k or math.inf))


@dataclass(frozen=True)
class Steps(Policy):
    """A fixed policy that alerts once any of its steps holds.

    Parameters
    ----------
    steps : sequence of Step
        The conditions.

    Examples
    --------
    >>> import earlyrisk as er
    >>> policy = er.Steps([er.Step(0.9), er.Step(0.7, least_k=5)])
    >>> print(er.Detector("tfidf", policy).fit(er.read("study/")).rule)
    alert at score > 0.9, or score > 0.7 from k = 5
    """

    name = "steps"

    steps: tuple[Step, ...]

    def __post_init__(self) -> None:
        steps = tuple(Step(**step) if isinstance(step, dict) else step for step in self.steps)
        object.__setattr__(self, "steps", steps)

    def __str__(self) -> str:
        return "alert at " + ", or ".join(map(str, self.steps))

    def check(self, controls: int, signals: Collection[str]) -> None:
        for step in self.steps:
            if step.signal not in signals:
                raise InputError(
                    f"The policy reads the signal {step.signal!r}, and the model gives only "
                    f"{', '.join(signals)}. Choose another policy."
                )

    def answer(self, rounds: Rounds, states: Sequence[Arrays]) -> tuple[Bools, list[Arrays]]:
        answer = np.zeros(len(rounds.k), bool)
        for step in self.steps:
            answer |= step.covers(rounds.k) & (rounds.signals[step.signal] > step.above)
        return answer, [{} for _ in states]

    def thresholds(self, rounds: Rounds) -> Floats:
        lowest = super().thresholds(rounds)
        for step in self.steps:
            if step.signal == "score":
                lowest[step.covers(rounds.k) & (lowest > step.above)] = step.above
        return lowest


def four_steps(signal: str = "score") -> tuple[Step, ...]:
    """Return Ramiandrisoa and Mothe's rule, whose threshold falls as more posts are read."""
    return tuple(
        Step(above, least_k, signal=signal)
        for above, least_k in ((0.9, 1), (0.7, 10), (0.55, 20), (0.5, 201))
    )


@dataclass(frozen=True, kw_only=True)
class CohortRank(Policy):
    """A policy that alerts those whose score stands out from the cohort's, as UNSL did for SS3.

    Subjects move in step, a round at a time. One who has no new post keeps their latest score.

    Parameters
    ----------
    gamma : float, default 2.0
        A score alerts if it is over the median of all subjects' current scores by so many median
        absolute deviations (MAD).
    least_k : int, default 3
        The first post at which an alert is allowed.

    Examples
    --------
    >>> import earlyrisk as er
    >>> print(er.Detector("tfidf", er.CohortRank(gamma=1.5)).policy)
    alert over the cohort's median score + 1.5 MAD, from k = 3
    """

    name = "cohort-rank"
    ranks_within_cohort = True

    gamma: float = 2.0
    least_k: int = 3

    def __post_init__(self) -> None:
        if not (0 <= self.gamma < math.inf and self.least_k >= 1):
            raise InputError("The policy's gamma must be 0 or more, and its least k 1 or more.")
        object.__setattr__(self, "gamma", float(self.gamma))
        object.__setattr__(self, "least_k", int(self.least_k))

    def __str__(self) -> str:
        return f"alert over the cohort's median score + {self.gamma:g} MAD, from k = {self.least_k}"

    def caveat(self, subjects: int, share_at_risk: float) -> str:
        if subjects < _FEW_SUBJECTS:
            return (
                f"The policy {self.name} has only {counted(subjects, 'subject')} to rank at a time."
            )
        if share_at_risk >= _MANY_AT_RISK:
            return (
                f"The policy {self.name} alerts those who stand out, so with {share_at_risk:.0%} "
                "at risk it misses many. Try --policy threshold."
            )
        return ""

    def answer(self, rounds: Rounds, states: Sequence[Arrays]) -> tuple[Bools, list[Arrays]]:
        earlier = np.array([state.get("score", np.nan) for state in states])
        answer = rounds.score > self._thresholds(rounds, earlier)
        return answer, scatter(score=rounds.score[rounds.timelines.last])

    def thresholds(self, rounds: Rounds) -> Floats:
        return self._thresholds(rounds, np.full(len(rounds.timelines), np.nan))

    def _thresholds(self, rounds: Rounds, earlier: Floats) -> Floats:
        """`thresholds`, given each subject's score before these rounds, or NaN if they are new."""
        timelines, count = rounds.timelines, int(rounds.number.max())
        by_round = np.full(count, np.inf)
        present = np.unique(rounds.number)
        for numbers in np.array_split(present, len(present) * len(earlier) // _SCORES_AT_ONCE + 1):
            rows = timelines.latest(rounds.number, numbers[:, None])
            current = np.tile(earlier, (len(numbers), 1))
            np.copyto(current[:, : len(timelines)], rounds.score[rows], where=rows >= 0)
            median = _medians(current)
            by_round[numbers - 1] = median + self.gamma * _medians(
                np.abs(current - median[:, None])
            )
        return np.where(rounds.k >= self.least_k, by_round[rounds.number - 1], np.inf)


def _medians(rows: Floats) -> Floats:
    """Return each row's median without its NaN, several times as fast as `np.nanmedian`."""
    ranked, count = np.sort(rows), np.count_nonzero(~np.isnan(rows), axis=1)
    middle: Floats = ranked[np.arange(len(rows)), [(count - 1) // 2, count // 2]].mean(axis=0)
    return middle
