"""UNSL's policy for SS3: alert those whose score stands out from the cohort's."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from earlyrisk.arrays import Arrays, Bools, Floats
from earlyrisk.errors import InputError
from earlyrisk.policies.base import Policy, Rounds
from earlyrisk.states import scatter

_SCORES_AT_ONCE = 1_000_000
_FEW_SUBJECTS, _MANY_AT_RISK = 10, 0.4


@dataclass(frozen=True, kw_only=True)
class CohortRank(Policy):
    """Alert at a score over median + `gamma` x MAD of all subjects' current scores.

    Subjects move in step, a round at a time. One with nothing new keeps their latest score.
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
            return f"The policy {self.name} has only {subjects} subject(s) to rank at a time."
        if share_at_risk >= _MANY_AT_RISK:
            return (
                f"The policy {self.name} alerts those who stand out, so with {share_at_risk:.0%} "
                "at risk it misses many. Try --policy threshold."
            )
        return ""

    def answer(self, rounds: Rounds, states: Sequence[Arrays]) -> tuple[Bools, list[Arrays]]:
        bars = self.bars(rounds, np.array([state.get("score", np.nan) for state in states]))
        answer = (rounds.score > bars[rounds.number - 1]) & (rounds.k >= self.least_k)
        return answer, scatter(score=rounds.score[rounds.timelines.last])

    def bars(self, rounds: Rounds, earlier: Floats) -> Floats:
        """Return the score to beat in each round. `earlier` is NaN for a new subject."""
        timelines, count = rounds.timelines, int(rounds.number.max())
        bars = np.full(count, np.inf)
        held = np.unique(rounds.number)
        for numbers in np.array_split(held, len(held) * len(earlier) // _SCORES_AT_ONCE + 1):
            rows = timelines.latest(rounds.number, numbers[:, None])
            current = np.tile(earlier, (len(numbers), 1))
            np.copyto(current[:, : len(timelines)], rounds.score[rows], where=rows >= 0)
            median = _medians(current)
            bars[numbers - 1] = median + self.gamma * _medians(np.abs(current - median[:, None]))
        return bars


def _medians(rows: Floats) -> Floats:
    """Return each row's median without its NaN, several times as fast as `np.nanmedian`."""
    ranked, count = np.sort(rows), np.count_nonzero(~np.isnan(rows), axis=1)
    middle: Floats = ranked[np.arange(len(rows)), [(count - 1) // 2, count // 2]].mean(axis=0)
    return middle
