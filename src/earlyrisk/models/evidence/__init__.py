"""The default model: score each sentence, pool the scores, and blend a few such experts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from earlyrisk.arrays import Arrays, Bools, Floats, Ints
from earlyrisk.features.anchors import THEME_ENDS
from earlyrisk.features.batch import Batch
from earlyrisk.features.terms import choose_vocabulary, in_vocabulary, inverse_frequency
from earlyrisk.models.base import Folds, Model, held_out
from earlyrisk.models.calibrated import CalibratedModel
from earlyrisk.models.evidence.experts import EXPERTS
from earlyrisk.models.evidence.horizon import with_horizon
from earlyrisk.models.evidence.inputs import Inputs
from earlyrisk.models.evidence.pools import evidence_by_post, pool
from earlyrisk.models.evidence.training import train_experts
from earlyrisk.models.tfidf import Tfidf
from earlyrisk.states import gather, scatter


@dataclass(frozen=True)
class Evidence(CalibratedModel):
    name = "evidence"
    reads = frozenset({"embeddings", "terms", "anchors"})
    blend = tuple(expert.share for expert in EXPERTS)

    #: Multiplies every expert's L2 penalty.
    l2: float = 1.0
    steps: int = 30
    #: The short memory, in posts.
    memory: int = 15

    def second_opinions(self) -> tuple[Model, ...]:
        # Classes often differ in a word that was used at all, which the pools thin out.
        return (Tfidf(),)

    def learn(self, batch: Batch, risk: Floats, training: Bools) -> tuple[Arrays, Arrays]:
        vocabulary = choose_vocabulary(batch.terms, batch.sentence_owner)
        # A pool that reached further back than training timelines do would thin out a late onset
        # more than the calibration has ever seen.
        long_memory = max(np.quantile(batch.timelines.lengths, 0.95), 2 * self.memory)
        shared = {
            "anchors": batch.anchors,
            "theme_ends": THEME_ENDS,
            "vocabulary": vocabulary,
            "idf": inverse_frequency(in_vocabulary(batch.terms, vocabulary)),
            "memories": np.where([one.short_memory for one in EXPERTS], self.memory, long_memory),
        }
        inputs = Inputs.of(batch, shared)
        return shared, train_experts(inputs, batch, risk, training, self.l2, self.steps)

    def signals(
        self, learned: Arrays, batch: Batch, written: Ints, states: Sequence[Arrays]
    ) -> tuple[Floats, list[Arrays]]:
        evidence = evidence_by_post(learned, batch)
        earlier = gather(states, "sums", (len(EXPERTS), 2))
        logits, sums = pool(learned, evidence, batch.timelines, written, earlier)
        return logits, scatter(sums=sums)

    def extrapolate(
        self, calibration: Arrays, folds: Folds, batch: Batch, labels: Bools, seed: int
    ) -> Arrays:
        evidence = np.empty((len(batch.posts), len(EXPERTS) + 1))
        for learned, unseen, posts in held_out(folds, batch):
            evidence[posts] = evidence_by_post(learned, unseen)
        of_controls = ~labels[batch.timelines.owner] & (batch.sentence_counts > 0)
        lengths = batch.timelines.count(of_controls)
        bias = np.mean([learned["bias"] for learned, _ in folds], axis=0)
        pooling = calibration | {"memories": folds[0][0]["memories"], "bias": bias}
        return with_horizon(pooling, evidence[of_controls], lengths[lengths > 0], seed)
