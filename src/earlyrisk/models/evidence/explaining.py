"""Split the logit exactly: among the experts, and then among the items in each one's pool."""

import numpy as np

from earlyrisk._utils.arrays import Floats, Ints
from earlyrisk.features.batch import Batch
from earlyrisk.models.base import Attribution, Items, Term
from earlyrisk.models.calibration import blend_at
from earlyrisk.models.evidence.experts import Expert
from earlyrisk.models.evidence.pools import Pools, retention


def attribute(pools: Pools, batch: Batch, written: Ints, earlier: Floats) -> Attribution:
    """Explain the score after the last of one subject's new posts.

    `earlier` has each pool's sums from before those posts. The experts' terms include those sums,
    but the items are only those of the new posts.
    """
    weights, intercept = blend_at(pools.learned, written[-1])
    of_pools = zip(weights, pools.per_expert("memories"), earlier, strict=True)
    items, terms = [], []
    for source in pools.sources:
        inputs, by_expert = pools.evidence_by_item(source, batch)
        parts, shares = {}, {}
        for expert, evidence in zip(source.experts, by_expert, strict=True):
            weight, memory, before = next(of_pools)
            # Pools forget. Find the share that remains of the earlier sums, and of each post.
            left = np.append(retention(memory, written, inputs.counts), 1)[::-1].cumprod()[::-1]
            kept = np.repeat(left[1:], inputs.counts)
            total, count = left[0] * before + [kept @ evidence, kept.sum()]
            rate = weight * _rate(expert, total, count)
            terms.append(Term(expert.name, source.name, expert.finds, float(rate * total)))
            parts[expert.name] = rate * kept * evidence
            # A soft maximum weighs an item by its odds, and a mean weighs all alike.
            is_soft = expert.is_soft_maximum
            shares[expert.name] = kept * (1 + is_soft * evidence) / (count + is_soft * total)
        contributions = np.sum(list(parts.values()), axis=0)
        items.append(Items(source.name, inputs.counts, contributions, parts, shares))
    return Attribution(float(intercept + weights @ pools.per_expert("bias")), items, terms)


def _rate(expert: Expert, evidence: Floats, items: Floats) -> Floats:
    """Return the pool's logit for each unit of evidence in it. With none, return the limit."""
    logit, derivative = expert.logit(evidence, items)
    return logit / evidence if evidence else derivative
