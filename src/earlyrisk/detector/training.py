"""Fit a model, its classes and its policy, all on the training subjects."""

from dataclasses import replace

import numpy as np

from earlyrisk.arrays import Arrays, Floats
from earlyrisk.detector.fitted import rounds_of
from earlyrisk.features.batch import Batch
from earlyrisk.models import Model, questions
from earlyrisk.models.base import tells_classes
from earlyrisk.models.fitting import as_signals, fit_and_score
from earlyrisk.models.returns import fit_question
from earlyrisk.policies import Chunks, Policy, Rounds, Threshold
from earlyrisk.scoring.tasks import Task
from earlyrisk.targets import Labels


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
    of_vectors = model.learn_vectors(batch, seed)
    batch = replace(batch, vectors=model.post_vectors(of_vectors, batch))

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
        learned = learned | questions.fit_classes(model, scores, batch, labels, seed)
    if scores is not None and not policy.is_settled:
        rounds = rounds_of(as_signals(model, scores), batch.timelines, batch.timelines.k, chunks)
        rounds = _until_closed(rounds, chunks)
        if isinstance(policy, Threshold):
            policy = policy.fit(rounds, labels.at_risk, seed, task, batch.groups)
        else:
            policy = policy.fit(rounds, labels.at_risk, seed)
    return of_vectors | learned, policy


def _until_closed(rounds: Rounds, chunks: Chunks | None) -> Rounds:
    """Hold a closed subject's score at the lowest, as no later one can alert them."""
    if chunks is None:
        return rounds
    timelines = rounds.timelines
    closed_at = timelines.first_flagged(timelines.ever(chunks.closing(rounds)))
    is_open = np.arange(len(rounds.k)) <= closed_at[timelines.owner]
    score = np.where(is_open, rounds.score, rounds.score.min())
    return replace(rounds, signals=rounds.signals | {"score": score})
