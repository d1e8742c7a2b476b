"""The default model: score each sentence, pool the scores, and blend a few such experts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from earlyrisk.arrays import Arrays, Bools, Floats
from earlyrisk.features.anchors import THEME_ENDS
from earlyrisk.features.batch import Batch
from earlyrisk.features.terms import choose_vocabulary, in_vocabulary, inverse_frequency
from earlyrisk.models.calibrated import CalibratedModel
from earlyrisk.models.evidence.experts import EXPERTS, PEAKS, TONE, WORDS
from earlyrisk.models.evidence.inputs import Inputs
from earlyrisk.models.evidence.training import train_experts
from earlyrisk.states import gather, scatter

#: The expert behind each signal. The first has the short memory, and the rest the long one.
_SIGNALS = (PEAKS, PEAKS, TONE, WORDS)


@dataclass(frozen=True)
class Evidence(CalibratedModel):
    name = "evidence"
    reads = frozenset({"embeddings", "terms", "anchors"})
    shares = (0.3, 0.4, 0.15, 0.15)

    #: Multiplies every expert's L2 penalty.
    l2: float = 1.0
    steps: int = 50
    #: The short memory, in posts.
    memory: int = 10

    def learn(self, batch: Batch, labels: Bools, training: Bools) -> tuple[Arrays, Arrays]:
        vocabulary = choose_vocabulary(batch.terms, batch.sentence_owner)
        # A pool that reached further back than training timelines do would thin out a late onset
        # more than the calibration has ever seen.
        long_memory = max(np.quantile(batch.timelines.lengths, 0.95), 2 * self.memory)
        shared = {
            "anchors": batch.anchors,
            "theme_ends": THEME_ENDS,
            "vocabulary": vocabulary,
            "idf": inverse_frequency(in_vocabulary(batch.terms, vocabulary)),
            "memories": np.array([self.memory] + [long_memory] * (len(_SIGNALS) - 1), float),
        }
        inputs = Inputs.of(batch, shared)
        return shared, train_experts(inputs, batch, labels, training, self.l2, self.steps)

    def signals(
        self, learned: Arrays, batch: Batch, states: Sequence[Arrays]
    ) -> tuple[Floats, list[Arrays]]:
        scores = Inputs.of(batch, learned).scores(learned["weights"]) + learned["offset"]
        earlier = gather(states, "pools", (len(_SIGNALS), 2))
        signals, pools = [], []
        for number, (expert, memory) in enumerate(zip(_SIGNALS, learned["memories"], strict=True)):
            column = EXPERTS.index(expert)
            evidence, _ = expert.evidence(scores[:, column].astype(float))
            added = np.column_stack([batch.by_post @ evidence, batch.sentence_counts])
            keep = np.where(batch.sentence_counts > 0, 1 - 1 / memory, 1)
            pool = batch.timelines.running_sum(added, keep, earlier[:, number])
            signals.append(expert.logit(*pool.T)[0] + learned["bias"][column])
            pools.append(pool[batch.timelines.last])
        return np.column_stack(signals), scatter(pools=np.stack(pools, axis=1))
