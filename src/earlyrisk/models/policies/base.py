"""What every policy is: it reads scores, and answers in each round whether a subject is at risk."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

from earlyrisk._utils.arrays import Arrays, Bools, Floats, Ints
from earlyrisk.data.timelines import Timelines


@dataclass(frozen=True, eq=False)
class Rounds:
    """What a policy reads: a row for each subject and round, laid out as `timelines` says."""

    timelines: Timelines
    k: Ints
    #: Which round it is, from 1 in each call. A round is a post, or a chunk of them.
    number: Ints
    #: The model's "score", and its other signals.
    signals: Arrays

    @property
    def score(self) -> Floats:
        return self.signals["score"]


@dataclass(frozen=True)
class Policy(ABC):
    """Its fields are settings that JSON can store. The first yes is the alert."""

    name: ClassVar[str]
    #: Whether an answer hangs on the other subjects' scores.
    ranks_within_cohort: ClassVar[bool] = False

    @property
    def is_settled(self) -> bool:
        """Whether it has nothing to tune, and so needs no out-of-fold scores."""
        return True

    def check(self, controls: int, signals: Collection[str]) -> None:  # noqa: B027
        """Refuse a number of training controls, or a model's signals, that will not do."""

    def caveat(self, subjects: int, share_at_risk: float) -> str:
        """Say what its user should know, if it is to read such a cohort."""
        return ""

    def fit(self, rounds: Rounds, labels: Bools, seed: int) -> Self:
        """Return the policy with every value settled, given out-of-fold scores."""
        return self

    @abstractmethod
    def answer(self, rounds: Rounds, states: Sequence[Arrays]) -> tuple[Bools, list[Arrays]]:
        """Return each round's answer, and a new state for each subject in `rounds`.

        For a policy that ranks within the cohort, `states` goes on with the other subjects'.
        """
