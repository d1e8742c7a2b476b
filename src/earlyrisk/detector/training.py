"""Fit a model, its classes and its policy, all on the training subjects."""

from dataclasses import replace
from typing import Any

import numpy as np

from earlyrisk._utils.arrays import Arrays, Floats
from earlyrisk._utils.errors import InputError
from earlyrisk.data.targets import Labels
from earlyrisk.detector.fitted import rounds_of
from earlyrisk.features.batch import Batch
from earlyrisk.metrics.tasks.task import Task
from earlyrisk.models import one_vs_rest
from earlyrisk.models.base import Model, tells_classes
from earlyrisk.models.fitting import as_signals, fit_and_score
from earlyrisk.models.policies.base import Policy, Rounds
from earlyrisk.models.policies.chunks import Chunks
from earlyrisk.models.policies.registry import find_policy
from earlyrisk.models.policies.threshold import Threshold
from earlyrisk.models.registry import is_users_own
from earlyrisk.models.validation import fit_question


def policy_for(model: Model, asked: str | Policy | None) -> Policy:
    own = model.own_policy()
    if asked is None or (own.ranks_within_cohort and asked == own.name):  # with the model's gamma
        return own
    if asked == "four-step" and not model.gives_probability:
        raise InputError(
            f"The policy four-step reads probabilities, and {model.name} gives none. Name another."
        )
    return find_policy(asked)


def train(
    model: Model,
    policy: Policy,
    chunks: Chunks | None,
    batch: Batch,
    labels: Labels,
    seed: int,
    task: Task,
) -> tuple[Arrays, Policy]:
    """Return what the model learned, and the policy with every value settled."""
    target = labels.target
    of_vectors, batch = _with_vectors(model, batch, seed)

    # Out-of-fold scores can take several more fits, so they are made only for those who read them.
    scores: Floats | None
    needs_scores = not policy.is_settled or (
        target.has_classes and not tells_classes(model, target)
    )
    fit = fit_and_score if needs_scores else fit_question
    learned, scores = fit(model, batch, target.risk(labels.shares), seed)

    if tells_classes(model, target):
        learned = learned | model.fit_classes(learned, batch, labels, seed)
    elif target.has_classes and scores is not None:
        learned = learned | one_vs_rest.fit_classes(model, scores, batch, labels, seed)
    if scores is not None and not policy.is_settled:
        rounds = rounds_of(as_signals(model, scores), batch.timelines, batch.timelines.k, chunks)
        rounds = _until_closed(rounds, chunks)
        if isinstance(policy, Threshold):
            policy = policy.fit(rounds, labels.at_risk, seed, task, batch.groups)
        else:
            policy = policy.fit(rounds, labels.at_risk, seed)
    return of_vectors | learned, policy


def _with_vectors(model: Model, batch: Batch, seed: int) -> tuple[Arrays, Batch]:
    def learn() -> tuple[Arrays, Any]:
        learned = model.learn_vectors(batch, seed)
        return learned, model.post_vectors(learned, batch)

    # A user's subclass inherits its parent's recipe, though it may learn other vectors.
    recipe, kind = model.vector_recipe(), type(model) if is_users_own(model) else None
    learned, vectors = learn() if recipe is None else batch.once((recipe, kind, seed), learn)
    return learned, batch if vectors is batch.vectors else replace(batch, vectors=vectors)


def _until_closed(rounds: Rounds, chunks: Chunks | None) -> Rounds:
    """Hold a closed subject's score at the lowest, as no later one can alert them."""
    if chunks is None:
        return rounds
    timelines = rounds.timelines
    closed_at = timelines.first_flagged(timelines.ever(chunks.closing(rounds)))
    is_open = np.arange(len(rounds.k)) <= closed_at[timelines.owner]
    score = np.where(is_open, rounds.score, rounds.score.min())
    return replace(rounds, signals=rounds.signals | {"score": score})
