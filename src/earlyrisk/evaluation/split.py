"""Which subjects train and which are scored: parts of one cohort, or a test cohort."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np
import polars as pl

from earlyrisk._utils.arrays import Bools, Ints
from earlyrisk._utils.errors import InputError, counted, examples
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
#: A cohort is small with fewer people than this, or with under a fifth as many in either class.
SMALL_BELOW = 150
#: One split of a small cohort says little, so it gets several by default.
_REPEATS_IF_SMALL = 5


@dataclass(frozen=True, eq=False)
class Split:
    """The folds of an evaluation. A holdout or a test cohort is a single fold."""

    #: The labelled subjects that may be trained on, and those that may be scored. Without a test
    #: cohort they are the same.
    training: Cohort
    scored: Cohort
    #: The subjects of both, the training ones first, so that they are encoded together.
    posts: Cohort
    #: For each repeat, its folds.
    repeats: Sequence[Sequence[Fold]]
    #: How the subjects were split, in words.
    protocol: str
    notes: list[str]
    #: Makes the folds of one repeat from labels and a seed. It is None with a test cohort.
    make_folds: Callable[[Labels, int], list[Fold]] | None = None

    @classmethod
    def of(
        cls,
        cohort: Cohort,
        test: Cohort | None,
        folds: int,
        holdout: float | None,
        repeats: int | None,
        seed: int,
        *,
        same_ids: bool,
    ) -> "Split":
        """Split as the arguments of `evaluate` say."""
        if test is None:
            return cls.within(cohort, folds, holdout, repeats, seed)
        if holdout is not None or repeats not in (None, 1):
            raise InputError("--test scores one fixed cohort. Leave out --holdout and --repeats.")
        return cls.with_test(cohort, test, same_ids=same_ids)

    @classmethod
    def within(
        cls, cohort: Cohort, folds: int, holdout: float | None, repeats: int | None, seed: int
    ) -> "Split":
        """Split one cohort into folds, or hold out a share of it, afresh in each repeat."""
        labelled, labels = cohort.labelled()
        if repeats is None:
            repeats = _REPEATS_IF_SMALL if holdout is None and _is_small(labelled) else 1
        if not 1 <= repeats <= _MOST_REPEATS:
            raise InputError(f"There are {repeats} repeats. Give 1 to {_MOST_REPEATS:,}.")

        def make_folds(labels: Labels, seed: int) -> list[Fold]:
            if holdout is None:
                scored = _folds(labels, folds, seed) == np.arange(folds)[:, None]
            else:
                scored = _held_out(labels, holdout, seed)[None]
            return [(np.flatnonzero(~flags), np.flatnonzero(flags)) for flags in scored]

        # The repeats' seeds lie far apart, so that seeds 0 and 1 have no split in common.
        splits = [make_folds(labels, seed + (repeat << 32)) for repeat in range(repeats)]
        has_cases = unit_of(labelled) == "case"
        if holdout is None:
            protocol = f"{folds}-fold cross-validation by {'person' if has_cases else 'subject'}"
        else:
            protocol = (
                f"A test on {holdout * 100:g}% of the {'people' if has_cases else 'subjects'}"
            )
        if repeats > 1:
            protocol += f", as a mean over {repeats} repeats"
        return cls(labelled, labelled, labelled, splits, protocol, [cohort.unmatched], make_folds)

    @classmethod
    def with_test(cls, cohort: Cohort, test: Cohort, *, same_ids: bool = False) -> "Split":
        """Train on all of one cohort, and score all of another."""
        (training, labels), (scored, test_labels) = cohort.labelled(), test.labelled()
        _check_disjoint(training, scored, same_ids=same_ids)
        notes = [cohort.unmatched, test.unmatched]
        if note := _new_classes(labels.target, test_labels.target):
            notes.append(note)
            log.warning(note)
        folds = [(np.arange(len(labels)), len(labels) + np.arange(len(test_labels)))]
        protocol = f"A test after training on {counted(len(labels), unit_of(training))}"
        return cls(training, scored, _joined(training, scored), [folds], protocol, notes)

    @property
    def has_test_cohort(self) -> bool:
        return self.scored is not self.training

    @property
    def is_small(self) -> bool:
        return _is_small(self.scored)

    @cached_property
    def corpora(self) -> Corpora | None:
        """The corpus of each scored subject, if several were pooled."""
        return Corpora.of(self.scored)

    @property
    def labels(self) -> Labels:
        """The labels of the training cohort."""
        return self.training.labels

    @property
    def folds(self) -> list[Fold]:
        """The folds of all repeats."""
        return [fold for folds in self.repeats for fold in folds]

    def ids_at(self, places: Ints) -> list[str]:
        """Return the ids of scored subjects, given their places in `posts`."""
        before = len(self.posts.subjects) - len(self.scored.subjects)
        return [self.scored.subjects[place - before] for place in places]


def unit_of(cohort: Cohort) -> str:
    """Return "case" if some person has several dated labels, and otherwise "subject"."""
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
            f"A share of {share:g} may hold out none of the smaller class, which has "
            f"{counted(fewest, 'subject')}. Give a larger share, or add subjects."
        )
    return hold_out(labels.strata, share, seed, labels.groups)


def _new_classes(training: Target, test: Target) -> str:
    """Say which classes only the test cohort has. Refuse labels of a different meaning."""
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


def _check_disjoint(training: Cohort, test: Cohort, *, same_ids: bool) -> None:
    """Refuse a person who is in both cohorts, by their posts or, without `same_ids`, their id."""
    copies = np.unique(pairs_across(training.posts, test.posts)[1])
    if len(copies):
        raise InputError(
            f"The test cohort has {counted(len(copies), 'subject')} with the same posts as one of "
            f"the training cohort: {examples(test.people[copies])}. Take them out of one."
        )
    if not same_ids and (shared := sorted(set(training.people) & set(test.people))):
        raise InputError(
            f"Found {counted(len(shared), 'subject')} in both the training and the test cohort: "
            f"{examples(shared)}. Take them out of one or, if those ids name different people, "
            "give --same-ids."
        )


def _joined(training: Cohort, test: Cohort) -> Cohort:
    """Return the posts of both cohorts. A prefix keeps their ids apart, and in that order."""
    parts = [
        posts.with_columns(subject=pl.lit(prefix) + pl.col("subject"))
        for prefix, posts in (("0", training.posts), ("1", test.posts.drop("group", strict=False)))
    ]
    posts = pl.concat(parts, how="diagonal_relaxed")
    return Cohort(posts.with_columns(pl.col("^image$").fill_null([])))
