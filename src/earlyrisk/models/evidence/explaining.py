"""Split the logit exactly: among the experts, and then among the items in each one's pool."""

import numpy as np

from earlyrisk._utils.arrays import Floats, Ints
from earlyrisk.features.batch import Batch
from earlyrisk.models.base import Attribution, Items, Term
from earlyrisk.models.calibration import blend_at
from earlyrisk.models.evidence.experts import Expert
from earlyrisk.models.evidence.pools import Pools, keeping
from earlyrisk.models.evidence.sources import Habits, Images, Sentences

_SOURCES = {Sentences: "text", Images: "images", Habits: "behaviour"}
#: Each source's experts in turn, and what they look for.
_EXPERTS = {
    "text": {
        "peaks": "The one or two sentences that matter",
        "episodes": "Signs that come back within a short stretch",
        "tone": "What the subject mostly writes about",
        "words": "Telling words",
    },
    "images": {"sights": "A few telling pictures", "outlook": "What the pictures mostly look like"},
    "behaviour": {"habits": "When the subject posts, and any reactions that are read"},
}


def attribute(pools: Pools, batch: Batch, written: Ints, earlier: Floats) -> Attribution:
    """Explain the score after the last of one subject's new posts.

    `earlier` has each pool's sums before them. The terms cover those too, and the items do not.
    """
    weights, intercept = blend_at(pools.learned, written[-1])
    of_pools = zip(weights, pools.of_each("memories"), earlier, strict=True)
    items, terms = [], []
    for source in pools.sources:
        inputs, by_expert = pools.evidence_by_item(source, batch)
        kind, parts, shares = _SOURCES[type(source)], {}, {}
        for name, expert, evidence in zip(_EXPERTS[kind], source.experts, by_expert, strict=True):
            weight, memory, before = next(of_pools)
            # What is left by now of the earlier sums, and then of each post.
            left = np.append(keeping(memory, written, inputs.counts), 1)[::-1].cumprod()[::-1]
            kept = np.repeat(left[1:], inputs.counts)
            total, count = left[0] * before + [kept @ evidence, kept.sum()]
            rate = weight * _rate(expert, total, count)
            terms.append(Term(name, kind, _EXPERTS[kind][name], float(rate * total)))
            parts[name] = rate * kept * evidence
            # A soft maximum weighs an item by its odds, and a mean weighs all alike.
            is_soft = expert.cap is not None
            shares[name] = kept * (1 + is_soft * evidence) / (count + is_soft * total)
        contributions = np.sum(list(parts.values()), axis=0)
        items.append(Items(kind, inputs.counts, contributions, parts, shares))
    return Attribution(float(intercept + weights @ pools.of_each("bias")), items, terms)


def _rate(expert: Expert, evidence: Floats, items: Floats) -> Floats:
    """Return the pool's logit for each unit of evidence in it, or at no evidence, the limit."""
    logit, derivative = expert.logit(evidence, items)
    return logit / evidence if evidence else derivative
