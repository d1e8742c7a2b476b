"""Which subjects train and which are scored: folds of one cohort, or one test cohort."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from earlyrisk.arrays import Ints
from earlyrisk.cohort import Cohort
from earlyrisk.errors import InputError, examples
from earlyrisk.models.fitting import FEWEST_PER_CLASS
from earlyrisk.scoring.folds import assign_folds
from earlyrisk.targets import Labels, Target, class_key

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Split:
    training: Cohort
    scored: Cohort
    #: The subjects of both, the training ones first, so that they are encoded together.
    posts: Cohort
    #: For each fold, the places in `posts` of those it trains on and of those it scores.
    folds: Sequence[tuple[Ints, Ints]]
    protocol: str
    notes: list[str]

    @property
    def labels(self) -> Labels:
        return self.training.labels

    @classmethod
    def in_folds(cls, cohort: Cohort, count: int, seed: int) -> "Split":
        labelled, labels = cohort.labelled()
        fold = _folds(labels, count, seed)
        folds = [(np.flatnonzero(fold != one), np.flatnonzero(fold == one)) for one in range(count)]
        protocol = f"{count}-fold cross-validation by subject"
        return cls(labelled, labelled, labelled, folds, protocol, [cohort.unmatched])

    @classmethod
    def apart(cls, cohort: Cohort, test: Cohort) -> "Split":
        (training, labels), (scored, test_labels) = cohort.labelled(), test.labelled()
        posts = _side_by_side(training, scored)
        notes = [cohort.unmatched, test.unmatched]
        if new := _new_classes(labels.target, test_labels.target):
            notes.append(new)
            log.warning(new)
        if shared := len(labels.keys() & test_labels.keys()):
            notes.append(
                f"{shared} id(s) are in both cohorts: if they name the same people, these "
                "figures are too good."
            )
            log.warning(notes[-1])
        folds = [(np.arange(len(labels)), len(labels) + np.arange(len(test_labels)))]
        protocol = f"A test after training on {len(labels):,} subjects"
        return cls(training, scored, posts, folds, protocol, notes)


def _folds(labels: Labels, folds: int, seed: int) -> Ints:
    if folds < 2:
        raise InputError(f"Cross-validation needs 2 folds or more, not {folds}.")
    # Each fold needs one of each class to score, and must leave enough to train on.
    needed = max(folds, -(-FEWEST_PER_CLASS * folds // (folds - 1)))
    at_risk, controls = labels.at_risk.sum(), (~labels.at_risk).sum()
    if min(at_risk, controls) < needed:
        raise InputError(
            f"{folds} folds need at least {needed} subjects of each class, and there are "
            f"{at_risk} at risk and {controls} controls. "
            + ("Use fewer folds, or add subjects." if needed == folds else "Add subjects.")
        )
    return assign_folds(labels.strata, folds, seed)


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


def _side_by_side(training: Cohort, test: Cohort) -> Cohort:
    """Join the two. One id may name two people."""
    known = training.posts.select("subject", "text").unique().with_columns(seen=True)
    written = test.posts.filter(pl.col("text") != "").join(known, ["subject", "text"], how="left")
    shares = written.group_by("subject").agg(pl.col("seen").is_not_null().mean()).sort("subject")
    if (repeated := shares.filter(pl.col("seen") >= 0.5)["subject"]).len():
        raise InputError(
            f"{repeated.len()} subject(s) are in both the training and the test cohort, with the "
            f"same id and posts: {examples(repeated)}. Take them out of one."
        )
    parts = [
        one.posts.with_columns(subject=pl.lit(side) + pl.col("subject"))
        for side, one in (("0", training), ("1", test))
    ]
    return Cohort(pl.concat(parts, how="diagonal"))
