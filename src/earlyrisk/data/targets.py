"""What labels say of a subject: at risk or not, and perhaps which class, level or labels."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np

from earlyrisk._utils.arrays import Bools, Floats, Ints
from earlyrisk._utils.errors import InputError, counted, examples

#: One of several classes, one of several ordered levels, or any number of labels at once.
Kind: TypeAlias = Literal["classes", "levels", "labels"]

MOST_CLASSES = 100
#: Between the labels of one prediction.
SEPARATOR = "|"
FLAGS = dict.fromkeys(["1", "true", "yes", "y", "sí", "si", "verdadero", "是"], True)
FLAGS |= dict.fromkeys(["0", "false", "no", "n", "falso", "否"], False)


def class_key(name: str) -> str:
    """Return a key that is the same for all spellings of a class, such as Yes, 1 and 1.0."""
    name = re.sub(r"^(-?\d+)[.,]0+$", r"\1", unicodedata.normalize("NFKC", name).strip())
    key = re.sub(r"(?<=.)[\s_-]+(?=.)", " ", name.casefold().removesuffix("."))
    return str(int(FLAGS[key])) if key in FLAGS else key


def in_order(names: Sequence[str]) -> tuple[str, ...]:
    """Return classes with whole numbers first and by size, then by name."""
    return tuple(
        sorted(
            names, key=lambda name: (int(name) if are_numbers([name]) else np.inf, class_key(name))
        )
    )


def are_numbers(names: Sequence[str]) -> bool:
    """Tell whether all these names are whole numbers."""
    return all(re.fullmatch(r"-?\d{1,9}", name) for name in names)


@dataclass(frozen=True)
class Target:
    """What is to be predicted. The default is a plain yes or no.

    `positive` names the classes that count as being at risk, and so raise an alert.
    """

    kind: Kind = "labels"
    classes: tuple[str, ...] = ("label",)
    positive: tuple[str, ...] = ("label",)
    #: Whether the labels are shares of annotators rather than 0 or 1.
    soft: bool = False

    def __post_init__(self) -> None:
        for name in ("classes", "positive"):  # JSON gives lists.
            object.__setattr__(self, name, tuple(getattr(self, name)))

    @property
    def has_classes(self) -> bool:
        """Whether there is more to say of a subject than their score does."""
        return len(self.classes) > 1

    @property
    def exclusive(self) -> bool:
        """Whether each subject has exactly one of the classes."""
        return self.kind != "labels"

    @property
    def alerting(self) -> Bools:
        """For each class, whether it raises an alert."""
        return np.isin(self.classes, self.positive)

    @property
    def level_values(self) -> Floats:
        """Each level as a number: its name if that is one, or else its place from 0."""
        return np.array(
            self.classes if are_numbers(self.classes) else range(len(self.classes)), float
        )

    def including(self, classes: Sequence[str]) -> "Target":
        """Return the target with any of these classes that it lacks. They do not alert."""
        known = set(map(class_key, self.classes))
        new = [name for name in classes if class_key(name) not in known]
        if new and self.kind == "levels" and not are_numbers([*self.classes, *new]):
            raise InputError(f"The place of the level {examples(new)} is unknown. Give --levels.")
        return replace(self, classes=in_order([*self.classes, *new])) if new else self

    def risk(self, shares: Floats) -> Floats:
        """Return each row's share of being at risk, given a column of shares for each class."""
        positive = shares[:, self.alerting]
        risk: Floats = positive.sum(axis=1) if self.exclusive else positive.max(axis=1)
        return risk.clip(0, 1).round(9)  # Rounding keeps a sum of one half from falling short.

    def likeliest(self, shares: Floats) -> Bools:
        """Flag each row's likeliest class or, for several labels, all that reach a half."""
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
        kind = f"soft {self.kind}" if self.soft else self.kind
        return (
            f"{kind} {order.join(self.classes)}, of which these alert: {', '.join(self.positive)}"
        )


@dataclass(frozen=True, eq=False, repr=False)
class Labels(Mapping[str, bool]):
    """A read-only mapping from each subject to whether they are at risk.

    `shares` has a row for each subject and a column for each class. It holds 0 or 1 or, for soft
    labels, the share of annotators who chose the class.
    """

    subjects: Sequence[str]
    shares: Floats
    target: Target
    #: Subjects with the same number, such as a person's cases, are not independent. It is None if
    #: all subjects are independent.
    groups: Ints | None = None
    #: Whether the labels hold only for the posts before some date.
    dated: bool = False

    @classmethod
    def none(cls) -> "Labels":
        return cls([], np.empty((0, 1)), Target())

    @cached_property
    def at_risk(self) -> Bools:
        return self.target.risk(self.shares) >= 0.5

    @cached_property
    def strata(self) -> Ints:
        """A number for each subject's class, by which folds are stratified."""
        strata: Ints = self.at_risk * len(self.target.classes) + self.shares.argmax(axis=1)
        return strata

    def take(self, rows: Ints) -> "Labels":
        groups = None if self.groups is None else self.groups[rows]
        subjects = [self.subjects[row] for row in rows]
        return replace(self, subjects=subjects, shares=self.shares[rows], groups=groups)

    def of(self, subjects: Sequence[str]) -> "Labels":
        """Return the labels of those of `subjects` that have one, in their order."""
        return self.take(
            np.array(
                [self._rows[subject] for subject in dict.fromkeys(subjects) if subject in self], int
            )
        )

    def under(self, target: Target) -> "Labels":
        """Return the same labels with the columns of a target that includes their classes."""
        own, wanted = (
            list(map(class_key, self.target.classes)),
            list(map(class_key, target.classes)),
        )
        return replace(self, shares=self.shares @ np.equal.outer(own, wanted), target=target)

    def without_classes(self) -> "Labels":
        """Return the labels reduced to being at risk or not."""
        risk = self.target.risk(self.shares)
        return replace(self, shares=risk[:, None], target=Target(soft=self.target.soft))

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {subject: row for row, subject in enumerate(self.subjects)}

    def __contains__(self, subject: object) -> bool:
        return subject in self._rows

    def __getitem__(self, subject: str) -> bool:
        return bool(self.at_risk[self._rows[subject]])

    def __iter__(self) -> Iterator[str]:
        return iter(self.subjects)

    def __len__(self) -> int:
        return len(self.subjects)

    def __repr__(self) -> str:
        return (
            f"Labels({counted(len(self), 'subject')}, {self.at_risk.sum()} at risk; {self.target})"
        )
