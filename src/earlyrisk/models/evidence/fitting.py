"""Fit one source's experts in every fold, and keep what each makes of the subjects it left out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from earlyrisk._utils.arrays import Arrays, Bools, Floats
from earlyrisk.data.states import prefixed
from earlyrisk.features.batch import Batch
from earlyrisk.models.calibrated import averaged
from earlyrisk.models.evidence.pools import by_post, evidence_of
from earlyrisk.models.evidence.sources import Source
from earlyrisk.models.evidence.training import train_experts


@dataclass(frozen=True, eq=False)
class SourceFit:
    #: The mean of the folds.
    learned: Arrays
    #: Out of fold, as `Pools.evidence_by_post` gives it.
    evidence: Floats
    #: By post and then by expert, how far the bias of that fold is over the mean.
    bias_shifts: Floats

    @classmethod
    def joined(cls, fits: Sequence["SourceFit"]) -> "SourceFit":
        return cls(
            {name: array for fit in fits for name, array in fit.learned.items()},
            np.hstack([fit.evidence for fit in fits]),
            np.hstack([fit.bias_shifts for fit in fits]),
        )


def fit_source(
    source: Source, batch: Batch, risk: Floats, training: Bools, l2: float, steps: int, memory: int
) -> SourceFit:
    experts, timelines = source.experts, batch.timelines
    # A pool that reached further back than training timelines do would thin out a late onset
    # more than the calibration has ever seen.
    long_memory = max(np.quantile(timelines.lengths, 0.95), 2 * memory)
    is_short = [expert.short_memory for expert in experts]
    shared = source.learn(batch) | {"memories": np.where(is_short, memory, long_memory)}
    inputs = source.inputs(shared, batch)
    by_fold = train_experts(experts, inputs, timelines, risk, training, l2, steps)
    learned = shared | averaged(by_fold)

    of_posts = training.argmin(axis=0)[timelines.owner]  # the fold that did not see each
    of_items = np.repeat(of_posts, inputs.counts)
    scores = inputs.scores(np.concatenate(by_fold["weights"])).reshape(-1, *by_fold["offset"].shape)
    unseen = scores[np.arange(len(scores)), of_items].astype(float) + by_fold["offset"][of_items]
    return SourceFit(
        prefixed(learned, source.prefix),
        by_post(inputs, evidence_of(experts, unseen)),
        by_fold["bias"][of_posts].astype(float) - learned["bias"],
    )
