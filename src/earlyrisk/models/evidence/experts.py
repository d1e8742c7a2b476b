"""An expert scores each sentence linearly, and pools the scores of a subject's sentences."""

from dataclasses import dataclass

import numpy as np

from earlyrisk.arrays import Floats

#: Every pool starts with this many neutral sentences, which steady the first scores.
NEUTRAL_SENTENCES = 2
#: An expert's logit is this multiple of its pool, plus a bias.
GAIN = 3
#: In the soft maximum, one sentence outweighs this many neutral ones at most.
_CAP = float(np.exp(5))


@dataclass(frozen=True)
class Expert:
    #: Pool by a soft maximum, log mean exp, or else by the mean.
    soft_maximum: bool
    #: Whether it reads embeddings and anchors as well as terms.
    reads_meaning: bool
    l2: float
    #: How much freer a term's weight is when the term sets the classes apart.
    term_focus: float
    #: The part of the loss taken on a timeline's prefixes. The rest is on the whole.
    prefix_share: float

    def evidence(self, scores: Floats) -> tuple[Floats, Floats | float]:
        """Return what each sentence adds to the pool, 0 if neutral, and its derivative."""
        if not self.soft_maximum:
            return scores, 1.0
        saturation = 1 / (1 + _CAP * np.exp(-scores.clip(-40)))
        odds = (1 + _CAP) * saturation
        return odds - 1, odds * (1 - saturation)

    def logit(self, evidence: Floats, sentences: Floats) -> tuple[Floats, Floats]:
        """Return the logit, less its bias, for summed evidence, and its derivative."""
        size = sentences + NEUTRAL_SENTENCES
        if self.soft_maximum:
            return GAIN * np.log1p(evidence / size), GAIN / (size + evidence)
        return GAIN * evidence / size, GAIN / size


#: Finds the few sentences that matter among many ordinary ones.
PEAKS = Expert(soft_maximum=True, reads_meaning=True, l2=0.5, term_focus=0.3, prefix_share=0)
#: Follows what a subject mostly writes about, from the first post.
TONE = Expert(soft_maximum=False, reads_meaning=True, l2=2, term_focus=0.5, prefix_share=1)
#: Counts telling words, which an embedding blurs.
WORDS = Expert(soft_maximum=False, reads_meaning=False, l2=0.5, term_focus=1, prefix_share=0.5)
EXPERTS = (PEAKS, TONE, WORDS)
