"""Make runs and labels comparable: the same columns of classes, and the same subjects."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from earlyrisk._utils.arrays import Bools, Floats
from earlyrisk._utils.errors import InputError, counted, examples
from earlyrisk.data.columns.labels import check_match
from earlyrisk.data.run import Ranking, Run
from earlyrisk.data.targets import SEPARATOR, Labels, class_key

log = logging.getLogger(__name__)


def with_one_set_of_classes(run: Run, labels: Labels) -> tuple[Run, Labels]:
    """Give a run and its labels the same classes, or drop the run's unless both have some."""
    if not labels.target.has_classes or (run.prediction is None and run.probabilities is None):
        if labels.target.has_classes:
            log.warning("The run has no classes, so it is scored on being at risk or not.")
        rankings: dict[int, Ranking] = {
            k: (scores, None) for k, (scores, _) in run.rankings.items()
        }
        run = replace(run, classes=(), prediction=None, probabilities=None, rankings=rankings)
        return run, labels
    keys = [class_key(name) for name in run.classes]
    held = np.compress(labels.shares.any(axis=0), labels.target.classes).tolist()
    if keys and set(keys).isdisjoint(map(class_key, held)):
        raise InputError(
            f"The run's classes are {examples(run.classes)}, and the labels' are "
            f"{examples(held)}. Check --target."
        )
    labels = labels.under(labels.target.including(run.classes))
    target = labels.target
    reordering = _reordering(run.classes, target.classes)
    probabilities: Floats | None = (
        None if run.probabilities is None else run.probabilities @ reordering
    )
    prediction: Bools | None = None if run.prediction is None else run.prediction @ reordering
    if prediction is None and probabilities is not None:
        prediction = target.choose(probabilities, run.alert if run.answer is None else run.answer)
    elif prediction is not None and target.exclusive and (prediction.sum(axis=1) != 1).any():
        raise InputError("The run's column 'prediction' must name one class in every row.")
    rankings = {
        k: (scores, None if by_class is None else by_class @ reordering)
        for k, (scores, by_class) in run.rankings.items()
    }
    run = replace(run, classes=target.classes, prediction=prediction, probabilities=probabilities)
    return replace(run, rankings=rankings), labels


def contexts_of(run: Run, contexts: Labels, subjects: Sequence[str]) -> tuple[Run, Labels]:
    """Return the run with the columns of the true contexts, and those of these subjects."""
    names = contexts.target.classes
    reordering = _reordering(run.context_names, names)
    if run.contexts is None or not reordering.any(axis=1).all():
        raise InputError(
            f"The run's contexts are {examples(run.context_names, 8) or 'missing'}. Give a column "
            f"'contexts' that names some of {examples(names, 8)}, joined by {SEPARATOR!r}."
        )
    if lacking := [subject for subject in subjects if subject not in contexts]:
        raise InputError(f"The labels give no contexts for {examples(lacking)}. Write 0 for none.")
    return replace(run, context_names=names, contexts=run.contexts @ reordering), contexts.of(
        subjects
    )


def fairly_scored(run: Run, labels: Labels) -> Labels:
    """Return the labels to score a run on: without training subjects, or cases that it lacks."""
    check_no_later_posts(run, labels)
    unit = "case" if labels.dated else "subject"
    if unlabelled := sum(subject not in labels for subject in run.subjects):
        log.warning("Left out: %s without a label.", counted(unlabelled, unit))
    if labels.dated:
        check_match("labels", labels, run.subjects)
        in_run = labels.of(run.subjects)
        if absent := len(labels) - len(in_run):
            log.warning("Left out: %s without posts in the run.", counted(absent, "case"))
        labels = in_run
    if not (known := trained_on(run)):
        return labels
    new = labels.of([subject for subject in labels if subject not in known])
    if not new.of(run.subjects):
        raise InputError(
            "The detector was trained on every labelled subject in this run, so their scores are "
            "no result. Use evaluate, or predict for other subjects."
        )
    log.warning(
        "Left out: %s that the detector was trained on.", counted(len(labels) - len(new), unit)
    )
    return new


def check_no_later_posts(run: Run, labels: Labels) -> None:
    """Refuse a run that may have read posts from after a label's date."""
    if labels.dated and run.days_before is None:
        raise InputError(
            "The labels carry dates, but this run has no column days_before, so it may have read "
            "later posts. Give predict the same labels or, if it read none, --column assessed="
        )


def marked(run: Run, known: Collection[str]) -> Run:
    """Return the run with these subjects, and no others, marked as trained on."""
    flags = np.array([subject in known for subject in run.subjects])
    return replace(run, trained_on=flags[run.timelines.owner] if flags.any() else None)


def trained_on(*runs: Run) -> set[str]:
    """Return the subjects that any of the runs marks as trained on."""
    return {
        subject
        for run in runs
        if run.trained_on is not None
        for subject in np.compress(run.trained_on[run.timelines.last], run.subjects).tolist()
    }


def _reordering(own: Sequence[str], wanted: Sequence[str]) -> Bools:
    """Return the matrix that puts columns in the wanted order."""
    reordering: Bools = np.equal.outer(
        *(np.array([class_key(name) for name in names], str) for names in (own, wanted))
    )
    return reordering
