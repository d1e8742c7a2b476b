"""Running pools of the experts' evidence. They forget, so that a late onset is still seen."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from earlyrisk._utils.arrays import Arrays, Floats, Ints
from earlyrisk.data.states import under
from earlyrisk.data.timelines import Timelines
from earlyrisk.features.batch import Batch
from earlyrisk.models.evidence.experts import Expert
from earlyrisk.models.evidence.inputs import Inputs
from earlyrisk.models.evidence.sources import Source


@dataclass(frozen=True, eq=False)
class Pools:
    """One for each expert of the sources, in turn."""

    sources: Sequence[Source]
    learned: Arrays

    @cached_property
    def experts(self) -> list[Expert]:
        return [expert for source in self.sources for expert in source.experts]

    def of_each(self, name: str) -> Floats:
        """Return a learned value that each expert has one of."""
        return np.hstack([self.learned[source.prefix + name] for source in self.sources])

    def evidence_by_item(self, source: Source, batch: Batch) -> tuple[Inputs, list[Floats]]:
        """Return a source's items, and for each of its experts, what each adds to the pool."""
        learned = under(self.learned, source.prefix)
        inputs = source.inputs(learned, batch)
        scores = inputs.scores(learned["weights"]).astype(float) + learned["offset"]
        return inputs, evidence_of(source.experts, scores)

    def evidence_by_post(self, batch: Batch) -> Floats:
        return np.hstack([by_post(*self.evidence_by_item(one, batch)) for one in self.sources])

    def fill(
        self, evidence: Floats, timelines: Timelines, written: Ints, earlier: Floats | None = None
    ) -> tuple[Floats, Floats]:
        """Return each pool's logit after each post, and each subject's sums after their last.

        A pool with a memory of m holds the first m posts whole. From then on each post that adds
        to it shrinks what is there by 1/m, so the pool weighs m posts at most.
        """
        logits, sums = [], []
        memories, biases = self.of_each("memories"), self.of_each("bias")
        for number, (expert, memory) in enumerate(zip(self.experts, memories, strict=True)):
            keep = keeping(memory, written, evidence[:, number, 1])
            start = None if earlier is None else earlier[:, number]
            running = timelines.running_sum(evidence[:, number], keep, start)
            logits.append(expert.logit(*running.T)[0] + biases[number])
            sums.append(running[timelines.last])
        return np.column_stack(logits), np.stack(sums, axis=1)


def evidence_of(experts: Sequence[Expert], scores: Floats) -> list[Floats]:
    """`scores` has a row for each item and a column for each expert."""
    return [expert.evidence(one)[0] for expert, one in zip(experts, scores.T, strict=True)]


def by_post(inputs: Inputs, by_expert: Sequence[Floats]) -> Floats:
    """Return, by post and then by expert, the evidence and the number of items."""
    evidence = inputs.by_post @ np.column_stack(by_expert)
    return np.stack([evidence, np.broadcast_to(inputs.counts[:, None], evidence.shape)], axis=2)


def keeping(memory: float, written: Ints, items: Floats | Ints) -> Floats:
    """Return the part of a pool that each post keeps, given how many items it brings."""
    return np.where((written > memory) & (items > 0), 1 - 1 / memory, 1)
