"""Fit any model to one yes-or-no question, and get its out-of-fold scores."""

from collections.abc import Callable, Sequence

import numpy as np

from earlyrisk._utils.arrays import Arrays, Bools, Floats
from earlyrisk.features.batch import Batch
from earlyrisk.metrics.folds import inner_folds
from earlyrisk.models.base import Model
from earlyrisk.models.validation import checked_advance, checked_fit

#: Training needs so many subjects on each side of a question.
FEWEST_PER_CLASS = 3


def fit_and_score(model: Model, batch: Batch, risk: Floats, seed: int) -> tuple[Arrays, Floats]:
    """Return what was learned, and each post's score from a fit without its subject."""
    learned, scores = checked_fit(model, batch, risk, seed)
    if scores is not None:
        return learned, scores
    folds = [
        (checked_fit(model, batch.take(np.flatnonzero(seen)), risk[seen], seed)[0], ~seen)
        for seen in inner_folds(risk >= 0.5, seed, batch.groups, model.needs().tuning_folds)
    ]

    def replay(fold_learned: Arrays, unseen: Batch, _posts: Bools) -> Floats:
        states: list[Arrays] = [{} for _ in range(len(unseen.timelines))]
        return checked_advance(model, fold_learned, unseen, states)[0]

    return learned, out_of_fold(folds, batch, replay)


def out_of_fold(
    folds: Sequence[tuple[Arrays, Bools]],
    batch: Batch,
    score: Callable[[Arrays, Batch, Bools], Floats],
) -> Floats:
    """Return a row for each post, from the fold that did not see its subject.

    Each fold is what was learned in it, and flags for the subjects that it did not see. `score`
    takes what a fold learned, the batch of those subjects, and flags for their posts in `batch`.
    """
    parts, rows = [], []
    for learned, unseen in folds:
        posts = unseen[batch.timelines.owner]
        parts.append(score(learned, batch.take(np.flatnonzero(unseen)), posts))
        rows.append(np.flatnonzero(posts))
    return np.concatenate(parts)[np.argsort(np.hstack(rows))]


def as_signals(model: Model, scores: Floats) -> Arrays:
    """Return the columns of what `advance` gave, by name: "score", and any further signals."""
    columns = np.asarray(scores, float).reshape(len(scores), -1).T
    return dict(zip(("score", *model.signal_names), columns, strict=True))
