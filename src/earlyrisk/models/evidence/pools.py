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
from earlyrisk.models.evidence.sources import Inputs, Source


@dataclass(frozen=True, eq=False)
class Pools:
    """The pools of a fitted model: one for each expert of each source, in order."""

    sources: Sequence[Source]
    learned: Arrays

    @cached_property
    def experts(self) -> list[Expert]:
        return [expert for source in self.sources for expert in source.experts]

    def per_expert(self, name: str) -> Floats:
        """Return a learned array that has a value for each expert, for all the sources in order."""
        return np.hstack([self.learned[source.prefix + name] for source in self.sources])

    def evidence_by_item(self, source: Source, batch: Batch) -> tuple[Inputs, list[Floats]]:
        """Return a source's items, and for each of its experts, what each adds to the pool."""
        learned = under(self.learned, source.prefix)
        inputs = source.inputs(learned, batch)
        scores = inputs.scores(learned["weights"]).astype(float) + learned["offset"]
        return inputs, evidence_of(source.experts, scores)

    def evidence_by_post(self, batch: Batch) -> Floats:
        """Return, by post and then by expert, the evidence and the number of items."""
        return np.hstack(
            [by_post(*self.evidence_by_item(source, batch)) for source in self.sources]
        )

    def fill(
        self, evidence: Floats, timelines: Timelines, written: Ints, earlier: Floats | None = None
    ) -> tuple[Floats, Floats]:
        """Return each pool's logit after each post, and each subject's sums after their last.

        A pool with a memory of m holds the first m posts whole. From then on each post that adds
        to it shrinks what is there by 1/m, so the pool weighs m posts at most.
        """
        logits, sums = [], []
        memories, biases = self.per_expert("memories"), self.per_expert("bias")
        for number, (expert, memory) in enumerate(zip(self.experts, memories, strict=True)):
            keep = retention(memory, written, evidence[:, number, 1])
            start = None if earlier is None else earlier[:, number]
            running = timelines.running_sum(evidence[:, number], keep, start)
            logits.append(expert.logit(*running.T)[0] + biases[number])
            sums.append(running[timelines.last])
        return np.column_stack(logits), np.stack(sums, axis=1)


def evidence_of(experts: Sequence[Expert], scores: Floats) -> list[Floats]:
    """Return each expert's evidence for each item, given scores by item and then by expert."""
    return [expert.evidence(column)[0] for expert, column in zip(experts, scores.T, strict=True)]


def by_post(inputs: Inputs, by_expert: Sequence[Floats]) -> Floats:
    """Sum the items within each post. Return the evidence and the count, by post and by expert."""
    evidence = inputs.by_post @ np.column_stack(by_expert)
    return np.stack([evidence, np.broadcast_to(inputs.counts[:, None], evidence.shape)], axis=2)


def retention(memory: float, written: Ints, items: Floats | Ints) -> Floats:
    """Return the share of a pool that remains after each post. Blank posts shrink nothing."""
    return np.where((written > memory) & (items > 0), 1 - 1 / memory, 1)
