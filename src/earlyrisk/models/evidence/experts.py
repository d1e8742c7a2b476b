"""An expert scores each item linearly, and pools the scores of a subject's items."""

from dataclasses import dataclass, replace

import numpy as np

from earlyrisk._utils.arrays import Floats

#: Every pool starts with this many neutral items, which steady the first scores.
NEUTRAL_ITEMS = 2
#: An expert's logit is this multiple of its pool, plus a bias.
GAIN = 3


@dataclass(frozen=True, kw_only=True)
class Expert:
    #: With a cap the pool is a soft maximum, log mean exp, in which one item outweighs this
    #: many neutral ones at most. Without, it is the mean.
    cap: float | None = None
    #: Whether it reads embeddings and anchors as well as terms.
    reads_meaning: bool = True
    short_memory: bool = False
    l2: float
    #: How much freer a term's weight is when the term sets the classes apart.
    term_focus: float = 0
    #: The spread given to each sign. One of an embedding's 384 values has 0.05.
    sign_spread: float = 0.07
    #: In a small cohort its last sign starts from up to this weight, for each unit of spread.
    head_start: float = 0
    #: The part of the loss taken on a timeline's prefixes. The rest is on the whole.
    prefix_share: float = 0
    #: Its part in its source's share of the blend, before the data has its say.
    share: float

    def evidence(self, scores: Floats) -> tuple[Floats, Floats | float]:
        """Return what each item adds to the pool, 0 if neutral, and its derivative."""
        if self.cap is None:
            return scores, 1.0
        saturation = 1 / (1 + self.cap * np.exp(-np.maximum(scores, -40)))
        odds = (1 + self.cap) * saturation
        return odds - 1, odds * (1 - saturation)

    def logit(self, evidence: Floats, items: Floats) -> tuple[Floats, Floats]:
        """Return the logit, less its bias, for summed evidence, and its derivative."""
        size = items + NEUTRAL_ITEMS
        if self.cap is not None:
            return GAIN * np.log1p(evidence / size), GAIN / (size + evidence)
        return GAIN * evidence / size, GAIN / size


#: Finds the one or two sentences that matter among many ordinary ones.
PEAKS = Expert(cap=400, l2=0.35, term_focus=0.3, head_start=0.6, share=0.35)
#: Finds signs that come back within a short stretch. No single sentence sways it.
EPISODES = Expert(cap=30, l2=0.35, term_focus=0.3, head_start=0.6, short_memory=True, share=0.35)
#: Follows what a subject mostly writes about, from the first post.
TONE = Expert(l2=2, term_focus=0.5, head_start=0.25, prefix_share=1, share=0.15)
#: Counts telling words, which an embedding blurs.
WORDS = Expert(reads_meaning=False, l2=0.5, term_focus=1, prefix_share=0.5, share=0.15)
OF_TEXT = (PEAKS, EPISODES, TONE, WORDS)

#: Finds a few telling pictures among ordinary ones.
SIGHTS = Expert(cap=30, l2=0.2, share=0.5)
#: Follows what a subject's pictures mostly look like.
OUTLOOK = Expert(l2=0.7, share=0.5)
OF_IMAGES = (SIGHTS, OUTLOOK)
#: The same, where an encoder gives each picture's grimness, which is then the sign to go by.
OF_MOODS = tuple(replace(expert, sign_spread=0.3) for expert in OF_IMAGES)

#: Follows when a subject posts and, if asked, how many likes and comments they get.
HABITS = Expert(l2=2, sign_spread=0.3, prefix_share=0.5, share=1)
OF_BEHAVIOUR = (HABITS,)
