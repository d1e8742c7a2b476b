"""What labels say of a subject: at risk or not, and perhaps which class, level or labels."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np

from earlyrisk.arrays import Bools, Floats, Ints

#: One of several classes, one of several ordered levels, or any number of labels at once.
Kind: TypeAlias = Literal["classes", "levels", "labels"]

MOST_CLASSES = 50


@dataclass(frozen=True)
class Target:
    """The default is a plain yes or no. `positive` names the classes that alert."""

    kind: Kind = "labels"
    classes: tuple[str, ...] = ("label",)
    positive: tuple[str, ...] = ("label",)
    #: Whether the labels are shares of annotators rather than 0 or 1.
    soft: bool = False

    @property
    def has_classes(self) -> bool:
        """Whether there is more to say of a subject than their score does."""
        return len(self.classes) > 1

    @property
    def exclusive(self) -> bool:
        return self.kind != "labels"

    @property
    def alerting(self) -> Bools:
        """A flag for each class."""
        return np.isin(self.classes, self.positive)

    def risk(self, shares: Floats) -> Floats:
        """Return the share for being at risk, given a column of shares for each class."""
        positive = shares[:, self.alerting]
        risk: Floats = positive.sum(axis=1) if self.exclusive else positive.max(axis=1)
        return risk.clip(0, 1).round(9)  # 0.1 + 0.2 + 0.2 is a half

    def likeliest(self, shares: Floats) -> Bools:
        """Flag each row's first highest class or, of labels, all those that reach a half."""
        if not self.exclusive:
            return shares >= 0.5
        flags: Bools = shares.argmax(axis=1)[:, None] == np.arange(len(self.classes))
        return flags

    def choose(self, probabilities: Floats, at_risk: Bools) -> Bools:
        """Flag each row's likeliest classes among those that agree with `at_risk`."""
        agrees = self.alerting == at_risk[:, None]
        agreeing = np.where(agrees, probabilities, -np.inf)
        if self.exclusive:
            return self.likeliest(agreeing)
        best = agreeing.argmax(axis=1)[:, None] == np.arange(len(self.classes))
        flags: Bools = np.where(at_risk[:, None], best | (probabilities >= 0.5), agreeing >= 0.5)
        return flags

    def __str__(self) -> str:
        if not self.has_classes:
            return "the share of annotators who saw a risk" if self.soft else "at risk or not"
        order = " < " if self.kind == "levels" else ", "
        return (
            f"{'soft ' * self.soft}{self.kind} {order.join(self.classes)}, of which these alert: "
            f"{', '.join(self.positive)}"
        )


@dataclass(frozen=True, eq=False, repr=False)
class Labels(Mapping[str, bool]):
    """By subject, whether they are at risk. `shares` has a row a subject and a column a class."""

    subjects: Sequence[str]
    shares: Floats
    target: Target

    @classmethod
    def none(cls) -> "Labels":
        return cls([], np.empty((0, 1)), Target())

    @cached_property
    def at_risk(self) -> Bools:
        return self.target.risk(self.shares) >= 0.5

    @cached_property
    def strata(self) -> Ints:
        """The groups that folds are to spread evenly."""
        strata: Ints = self.at_risk * len(self.target.classes) + self.shares.argmax(axis=1)
        return strata

    def take(self, rows: Ints) -> "Labels":
        return Labels([self.subjects[row] for row in rows], self.shares[rows], self.target)

    def of(self, subjects: Sequence[str]) -> "Labels":
        """Return the labels of those of `subjects` that have one, in their order."""
        return self.take(np.array([self._rows[one] for one in subjects if one in self._rows], int))

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {subject: row for row, subject in enumerate(self.subjects)}

    def __getitem__(self, subject: str) -> bool:
        return bool(self.at_risk[self._rows[subject]])

    def __iter__(self) -> Iterator[str]:
        return iter(self.subjects)

    def __len__(self) -> int:
        return len(self.subjects)

    def __repr__(self) -> str:
        return f"Labels({len(self)} subjects, {self.at_risk.sum()} at risk; {self.target})"
