"""The base class of policies. A policy reads scores, and says in each round whether to alert."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from earlyrisk._utils.arrays import Arrays, Bools, Floats, Ints
from earlyrisk.data.timelines import Timelines
from earlyrisk.metrics.tasks.catalogue import ERISK
from earlyrisk.metrics.tasks.task import Task


@dataclass(frozen=True, eq=False)
class Rounds:
    """What a policy reads: a row for each subject and round. A round is a post, or a chunk."""

    #: Which rows belong to which subject.
    timelines: Timelines
    #: How many of the subject's posts have been read.
    k: Ints
    #: The round's number, from 1 in each call.
    number: Ints
    #: The model's "score", and its other signals.
    signals: Arrays

    @classmethod
    def of_subject(cls, k: Ints, score: Floats) -> Self:
        """Return the rounds of one subject, who has these scores after so many posts."""
        timelines = Timelines.of([len(k)])
        return cls(timelines, k, timelines.k, {"score": score})

    @property
    def score(self) -> Floats:
        return self.signals["score"]


@dataclass(frozen=True)
class Policy(ABC):
    """Base class of policies, which turn scores into answers. The first yes is the alert.

    Subclass it as a frozen dataclass whose fields JSON can store, give it a `name`, and write
    `answer`. If it has values to tune, write `fit` and `is_settled` too. Summaries and pages show
    `str(policy)`, so write `__str__` as a phrase, for both before and after tuning.
    """

    #: By which a saved detector names it.
    name: ClassVar[str]
    #: Whether an answer depends on the other subjects' scores.
    ranks_within_cohort: ClassVar[bool] = False

    @abstractmethod
    def answer(self, rounds: Rounds, states: Sequence[Arrays]) -> tuple[Bools, list[Arrays]]:
        """Return each round's answer, and a new state for each subject in `rounds`.

        `states` has the earlier state of each of those subjects. If the policy ranks within the
        cohort, the states of all the other subjects follow.
        """

    @property
    def is_settled(self) -> bool:
        """Whether it has nothing to tune, and so needs no out-of-fold scores."""
        return True

    def fit(
        self,
        rounds: Rounds,
        labels: Bools,
        seed: int,
        task: Task = ERISK,
        groups: Ints | None = None,
    ) -> Self:
        """Return the policy with every value settled, given out-of-fold scores.

        `labels` flags the subjects at risk, and `task` sets the costs of delay. Subjects with one
        number in `groups`, such as a person's cases, are not independent.
        """
        return self

    def for_task(self, task: Task) -> Self:
        """Return the policy with a campaign's defaults for the settings that are left open."""
        return self

    def thresholds(self, rounds: Rounds) -> Floats:
        """Return the score that would alert in each round, or infinity for none. Charts draw it."""
        return np.full(len(rounds.k), np.inf)

    def check(self, controls: int, signals: Collection[str]) -> None:  # noqa: B027
        """Refuse too few training controls, or a model that lacks a signal which it reads."""

    def caveat(self, subjects: int, share_at_risk: float) -> str:
        """Return a warning if it suits such a cohort badly, or else an empty string."""
        return ""
