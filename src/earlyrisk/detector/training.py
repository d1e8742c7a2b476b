"""Fit a model, its classes and its policy, all on the training subjects."""

from dataclasses import replace

import numpy as np

from earlyrisk._utils.arrays import Arrays
from earlyrisk.data.targets import Labels
from earlyrisk.detector.fitted import rounds_of
from earlyrisk.features.batch import Batch
from earlyrisk.metrics.tasks.task import Task
from earlyrisk.models.base import Model
from earlyrisk.models.fitting import as_signals
from earlyrisk.models.policies.base import Policy, Rounds
from earlyrisk.models.policies.chunks import Chunks
from earlyrisk.models.targets import fit_target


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
    learned, scores = fit_target(model, batch, labels, seed, out_of_fold=not policy.is_settled)
    if scores is None or policy.is_settled:
        return learned, policy
    rounds = rounds_of(as_signals(model, scores), batch.timelines, batch.timelines.k, chunks)
    rounds = _until_closed(rounds, chunks)
    return learned, policy.fit(rounds, labels.at_risk, seed, task, batch.groups)


def _until_closed(rounds: Rounds, chunks: Chunks | None) -> Rounds:
    """Hold a closed subject's score at the lowest, as no later one can alert them."""
    if chunks is None:
        return rounds
    timelines = rounds.timelines
    closed_at = timelines.first_flagged(timelines.ever(chunks.closing(rounds)))
    is_open = np.arange(len(rounds.k)) <= closed_at[timelines.owner]
    score = np.where(is_open, rounds.score, rounds.score.min())
    return replace(rounds, signals=rounds.signals | {"score": score})
