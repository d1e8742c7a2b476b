"""Baseline: logistic regression on the mean embedding of the posts so far."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, diags_array

from earlyrisk.arrays import Arrays, Bools, Floats, Ints
from earlyrisk.features.batch import Batch
from earlyrisk.models.calibrated import Baseline
from earlyrisk.models.logistic import fit_logistic
from earlyrisk.states import gather, scatter


@dataclass(frozen=True)
class MeanEmbedding(Baseline):
    name = "mean-embedding"
    reads = frozenset({"embeddings"})

    l2: float = 1.0

    def learn(self, batch: Batch, risk: Floats, training: Bools) -> tuple[Arrays, Arrays]:
        totals = (batch.timelines.totals @ _mean_by_post(batch)) @ batch.embeddings
        means = totals / batch.timelines.count(batch.sentence_counts > 0).clip(1)[:, None]
        centre, spread = means.mean(axis=0), means.std(axis=0).clip(1e-6) * np.sqrt(means.shape[1])
        weights, bias = fit_logistic((means - centre) / spread, risk, training, self.l2)
        weights /= spread
        return {}, {"weights": weights, "offset": -weights @ centre, "bias": bias}

    def signals(
        self, learned: Arrays, batch: Batch, written: Ints, states: Sequence[Arrays]
    ) -> tuple[Floats, list[Arrays]]:
        scores = batch.embeddings @ learned["weights"] + learned["offset"]
        sums = batch.timelines.running_sum(
            _mean_by_post(batch) @ scores, start=gather(states, "sum")
        )
        logit = sums / written.clip(1) + learned["bias"]
        return logit[:, None], scatter(sum=sums[batch.timelines.last])


def _mean_by_post(batch: Batch) -> csr_array:
    return diags_array((1 / batch.sentence_counts.clip(1)).astype(np.float32)) @ batch.by_post
