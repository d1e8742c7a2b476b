"""Running pools of the experts' evidence. They forget, so that a late onset is still seen."""

import numpy as np

from earlyrisk.arrays import Arrays, Floats, Ints
from earlyrisk.features.batch import Batch
from earlyrisk.models.evidence.experts import EXPERTS
from earlyrisk.models.evidence.inputs import Inputs
from earlyrisk.timelines import Timelines


def evidence_by_post(learned: Arrays, batch: Batch) -> Floats:
    """Return a row for each post: each expert's evidence, then the number of sentences."""
    scores = Inputs.of(batch, learned).scores(learned["weights"]).astype(float) + learned["offset"]
    evidence = [
        expert.evidence(column)[0] for expert, column in zip(EXPERTS, scores.T, strict=True)
    ]
    return np.column_stack([batch.by_post @ np.column_stack(evidence), batch.sentence_counts])


def pool(
    learned: Arrays, evidence: Floats, timelines: Timelines, written: Ints, earlier: Floats
) -> tuple[Floats, Floats]:
    """Return each pool's logit after each post, and each subject's sums after their last.

    A pool with a memory of m holds its first m posts whole. From then on each new post shrinks
    what is there by 1/m, so the pool always weighs m posts.
    """
    logits, sums = [], []
    for number, (expert, memory) in enumerate(zip(EXPERTS, learned["memories"], strict=True)):
        keep = np.where((written > memory) & (evidence[:, -1] > 0), 1 - 1 / memory, 1)
        running = timelines.running_sum(evidence[:, [number, -1]], keep, earlier[:, number])
        logits.append(expert.logit(*running.T)[0] + learned["bias"][number])
        sums.append(running[timelines.last])
    return np.column_stack(logits), np.stack(sums, axis=1)
