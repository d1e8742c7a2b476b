"""Fit and run any model on any target: yes or no, classes, levels or labels."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from earlyrisk._utils.arrays import Arrays, Floats
from earlyrisk.data.targets import Labels, Target
from earlyrisk.features.batch import Batch
from earlyrisk.models import one_vs_rest
from earlyrisk.models.base import Model, has_own_classifier
from earlyrisk.models.fitting import fit_and_score
from earlyrisk.models.validation import checked_advance, checked_fit


def fit_target(
    model: Model, batch: Batch, labels: Labels, seed: int, *, out_of_fold: bool
) -> tuple[Arrays, Floats | None]:
    """Return all that the model learned and, if asked for, each post's out-of-fold score.

    Those scores can take several more fits, so they are computed only when they are needed.
    """
    target, risk = labels.target, labels.target.risk(labels.shares)
    of_vectoriser, batch = _fit_vectoriser(model, batch, seed)
    if target.has_classes and not has_own_classifier(model, target):
        learned, of_risk = fit_and_score(model, batch, risk, seed)
        of_classes = one_vs_rest.fit_classes(model, of_risk, batch, labels, seed)
        return of_vectoriser | learned | of_classes, of_risk
    learned, scores = (fit_and_score if out_of_fold else checked_fit)(model, batch, risk, seed)
    if has_own_classifier(model, target):
        learned = learned | model.fit_classes(learned, batch, labels, seed)
    return of_vectoriser | learned, scores


def advance_target(
    model: Model, learned: Arrays, target: Target, batch: Batch, states: Sequence[Arrays]
) -> tuple[Floats, Floats, list[Arrays]]:
    """Return each post's score and class probabilities, and each subject's new state.

    For a yes-or-no target, the probabilities have no columns.
    """
    if has_own_classifier(model, target):
        return model.advance_classes(learned, target, batch, states)
    if target.has_classes:
        return one_vs_rest.advance_classes(model, learned, target, batch, states)
    scores, new_states = checked_advance(model, learned, batch, states)
    return scores, np.empty((len(scores), 0)), new_states


def _fit_vectoriser(model: Model, batch: Batch, seed: int) -> tuple[Arrays, Batch]:
    """Return what the model's vectoriser learned, if it has one, and the batch with its vectors."""
    vectoriser = model.needs().vectoriser
    if vectoriser is None:
        return {}, batch

    def fit_transform() -> tuple[Arrays, Any]:
        learned = vectoriser.fit(batch, seed)
        return learned, vectoriser.transform(learned, batch)

    learned, vectors = batch.once((vectoriser, seed), fit_transform)
    return learned, replace(batch, vectors=vectors)
