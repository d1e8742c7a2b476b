"""Which subjects train and which are scored: parts of one cohort, or a test cohort."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np
import polars as pl

from earlyrisk._utils.arrays import Bools, Ints
from earlyrisk._utils.errors import InputError, examples
from earlyrisk.data.cohort import Cohort
from earlyrisk.data.duplicates import pairs_across
from earlyrisk.data.targets import Labels, Target, class_key
from earlyrisk.metrics.corpora import Corpora
from earlyrisk.metrics.folds import assign_folds, class_sizes, hold_out, sizes_in_words
from earlyrisk.models.fitting import FEWEST_PER_CLASS

log = logging.getLogger(__name__)

#: The places in `Split.posts` of the subjects to train on, and of those to score.
Fold: TypeAlias = tuple[Ints, Ints]

_MOST_REPEATS = 1000
#: Under so many people, or a fifth as many of a class, one split says little, so there are several.
SMALL_BELOW, _REPEATS_IF_SMALL = 150, 5


@dataclass(frozen=True, eq=False)
class Split:
    training: Cohort
    scored: Cohort
    #: The subjects of both, the training ones first, so that they are encoded together.
    posts: Cohort
    #: For each repeat, its folds.
    repeats: Sequence[Sequence[Fold]]
    protocol: str
    notes: list[str]
    #: Given labels and a seed, deals a repeat's folds. None with a test cohort.
    deal: Callable[[Labels, int], list[Fold]] | None = None

    @property
    def is_small(self) -> bool:
        return _is_small(self.scored)

    @cached_property
    def corpora(self) -> Corpora | None:
        """Of the scored subjects, if they were pooled."""
        return Corpora.of(self.scored)

    @property
    def labels(self) -> Labels:
        return self.training.labels

    @property
    def folds(self) -> list[Fold]:
        return [fold for folds in self.repeats for fold in folds]

    def names_of(self, places: Ints) -> list[str]:
        """Return the ids of scored subjects, given their places in `posts`."""
        before = len(self.posts.subjects) - len(self.scored.subjects)
        return [self.scored.subjects[place - before] for place in places]

    @classmethod
    def within(
        cls, cohort: Cohort, folds: int, holdout: float | None, repeats: int | None, seed: int
    ) -> "Split":
        """Score every subject in `folds`, or else a share of them, afresh in each repeat."""
        labelled, labels = cohort.labelled()
        if repeats is None:
            repeats = _REPEATS_IF_SMALL if holdout is None and _is_small(labelled) else 1
        if not 1 <= repeats <= _MOST_REPEATS:
            raise InputError(f"There are {repeats} repeats. Give 1 to {_MOST_REPEATS:,}.")

        def deal(labels: Labels, seed: int) -> list[Fold]:
            if holdout is None:
                scored = _folds(labels, folds, seed) == np.arange(folds)[:, None]
            else:
                scored = _held_out(labels, holdout, seed)[None]
            return [(np.flatnonzero(~flags), np.flatnonzero(flags)) for flags in scored]

        splits = [deal(labels, seed + (one << 32)) for one in range(repeats)]
        by, of = ("person", "people") if unit_of(labelled) == "case" else ("subject", "subjects")
        protocol = (
            f"{folds}-fold cross-validation by {by}"
            if holdout is None
            else f"A test on {holdout * 100:g}% of the {of}"
        )
        protocol += f", as a mean over {repeats} repeats" * (repeats > 1)
        return cls(labelled, labelled, labelled, splits, protocol, [cohort.unmatched], deal)

    @classmethod
    def apart(cls, cohort: Cohort, test: Cohort, *, same_ids: bool = False) -> "Split":
        (training, labels), (scored, test_labels) = cohort.labelled(), test.labelled()
        posts = _side_by_side(training, scored, same_ids=same_ids)
        notes = [cohort.unmatched, test.unmatched]
        if new := _new_classes(labels.target, test_labels.target):
            notes.append(new)
            log.warning(new)
        folds = [(np.arange(len(labels)), len(labels) + np.arange(len(test_labels)))]
        protocol = f"A test after training on {len(labels):,} {unit_of(training)}s"
        return cls(training, scored, posts, [folds], protocol, notes)


def unit_of(cohort: Cohort) -> str:
    return "case" if cohort.people.n_unique() < len(cohort.subjects) else "subject"


def _is_small(cohort: Cohort) -> bool:
    smaller_class = min(class_sizes(cohort.labels.at_risk, cohort.labels.groups))
    return min(cohort.people.n_unique(), 5 * smaller_class) < SMALL_BELOW


def _folds(labels: Labels, folds: int, seed: int) -> Ints:
    if folds < 2:
        raise InputError(f"Cross-validation needs 2 folds or more, not {folds}.")
    # Each fold needs one of each class to score, and must leave enough to train on.
    needed = max(folds, -(-FEWEST_PER_CLASS * folds // (folds - 1)))
    if min(class_sizes(labels.at_risk, labels.groups)) < needed:
        raise InputError(
            f"{folds} folds need at least {needed} subjects of each class, and there are "
            f"{sizes_in_words(labels.at_risk, labels.groups)}. "
            + ("Use fewer folds, or add subjects." if needed == folds else "Add subjects.")
        )
    return assign_folds(labels.strata, folds, seed, labels.groups)


def _held_out(labels: Labels, share: float, seed: int) -> Bools:
    if not 0 < share < 1:
        raise InputError(f"The share to hold out is {share}. Give a fraction, such as 0.2.")
    if (fewest := min(class_sizes(labels.at_risk, labels.groups))) * share < 1:
        raise InputError(
            f"A share of {share:g} may hold out none of the smaller class, which has {fewest} "
            "subjects. Give a larger share, or add subjects."
        )
    return hold_out(labels.strata, share, seed, labels.groups)


def _new_classes(training: Target, test: Target) -> str:
    """Say which classes only the test cohort has. Refuse one that answers another question."""
    if not (training.has_classes and test.has_classes):
        return ""
    alerts = dict(zip(map(class_key, training.classes), training.alerting, strict=True))
    keys = [class_key(name) for name in test.classes]
    if training.kind != test.kind or any(
        alerts.get(key, alerting) != alerting
        for key, alerting in zip(keys, test.alerting, strict=True)
    ):
        raise InputError(
            f"The training cohort has {training}. The test cohort has {test}. Give both the same "
            "--positive and --kind."
        )
    new = [name for name, key in zip(test.classes, keys, strict=True) if key not in alerts]
    controls = [name for name in new if name not in test.positive]
    if not controls:
        return f"Only the test cohort has the class {examples(new)}." if new else ""
    return (
        f"Only the test cohort has the class {examples(controls)}, whose subjects count as "
        "controls. Check its spelling."
    )


def _side_by_side(training: Cohort, test: Cohort, *, same_ids: bool) -> Cohort:
    """Join the two, unless someone is in both. With `same_ids`, one id may name two people."""
    parts = [
        one.with_columns(subject=pl.lit(side) + pl.col("subject"))
        for side, one in (("0", training.posts), ("1", test.posts.drop("group", strict=False)))
    ]
    posts = pl.concat(parts, how="diagonal_relaxed")
    copies = np.unique(pairs_across(training.posts, test.posts)[1])
    if len(copies):
        raise InputError(
            f"{len(copies)} subject(s) of the test cohort have the same posts as one of the "
            f"training cohort: {examples(test.people[copies])}. Take them out of one."
        )
    if not same_ids and (shared := sorted(set(training.people) & set(test.people))):
        raise InputError(
            f"{len(shared)} subject(s) are in both the training and the test cohort: "
            f"{examples(shared)}. Take them out of one or, if those ids name different people, "
            "give --same-ids."
        )
    return Cohort(posts.with_columns(pl.col("^image$").fill_null([])))
