"""An expert scores each sentence linearly, and pools the scores of a subject's sentences."""

from dataclasses import dataclass

import numpy as np

from earlyrisk.arrays import Floats

#: Every pool starts with this many neutral sentences, which steady the first scores.
NEUTRAL_SENTENCES = 2
#: An expert's logit is this multiple of its pool, plus a bias.
GAIN = 3


@dataclass(frozen=True, kw_only=True)
class Expert:
    #: With a cap the pool is a soft maximum, log mean exp, in which one sentence outweighs this
    #: many neutral ones at most. Without, it is the mean.
    cap: float | None = None
    #: Whether it reads embeddings and anchors as well as terms.
    reads_meaning: bool = True
    short_memory: bool = False
    l2: float
    #: How much freer a term's weight is when the term sets the classes apart.
    term_focus: float
    #: The part of the loss taken on a timeline's prefixes. The rest is on the whole.
    prefix_share: float = 0
    #: Its part in the blend, before the data has its say.
    share: float

    def evidence(self, scores: Floats) -> tuple[Floats, Floats | float]:
        """Return what each sentence adds to the pool, 0 if neutral, and its derivative."""
        if self.cap is None:
            return scores, 1.0
        saturation = 1 / (1 + self.cap * np.exp(-scores.clip(-40)))
        odds = (1 + self.cap) * saturation
        return odds - 1, odds * (1 - saturation)

    def logit(self, evidence: Floats, sentences: Floats) -> tuple[Floats, Floats]:
        """Return the logit, less its bias, for summed evidence, and its derivative."""
        size = sentences + NEUTRAL_SENTENCES
        if self.cap is not None:
            return GAIN * np.log1p(evidence / size), GAIN / (size + evidence)
        return GAIN * evidence / size, GAIN / size


#: Finds the one or two sentences that matter among many ordinary ones.
PEAKS = Expert(cap=400, l2=0.35, term_focus=0.3, share=0.35)
#: Finds signs that come back within a short stretch. No single sentence sways it.
EPISODES = Expert(cap=30, l2=0.35, term_focus=0.3, short_memory=True, share=0.35)
#: Follows what a subject mostly writes about, from the first post.
TONE = Expert(l2=2, term_focus=0.5, prefix_share=1, share=0.15)
#: Counts telling words, which an embedding blurs.
WORDS = Expert(reads_meaning=False, l2=0.5, term_focus=1, prefix_share=0.5, share=0.15)
EXPERTS = (PEAKS, EPISODES, TONE, WORDS)
