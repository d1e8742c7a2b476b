"""Fit any model to one yes-or-no question, and get its out-of-fold scores."""

import numpy as np

from earlyrisk._utils.arrays import Arrays, Bools, Floats
from earlyrisk.features.batch import Batch
from earlyrisk.metrics.folds import inner_folds
from earlyrisk.models.base import Model, held_out
from earlyrisk.models.validation import advance, fit_question

FEWEST_PER_CLASS = 3


def fit_and_score(model: Model, batch: Batch, yes: Floats, seed: int) -> tuple[Arrays, Floats]:
    """Return what was learned, and the scores of each post from a fit without its subject."""
    learned, scores = fit_question(model, batch, yes, seed)
    if scores is not None:
        return learned, scores
    folds = [
        (fit_question(model, batch.take(np.flatnonzero(seen)), yes[seen], seed)[0], ~seen)
        for seen in inner_folds(yes >= 0.5, seed, batch.groups, model.tuning_folds)
    ]

    def replay(of_fold: Arrays, unseen: Batch, _posts: Bools) -> Floats:
        return advance(model, of_fold, unseen, [{} for _ in range(len(unseen.timelines))])[0]

    return learned, held_out(folds, batch, replay)


def as_signals(model: Model, scores: Floats) -> Arrays:
    """Name the columns of what `advance` gave."""
    columns = np.asarray(scores, float).reshape(len(scores), -1).T
    return dict(zip(("score", *model.signal_names), columns, strict=True))
