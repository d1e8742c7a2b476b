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
    """The settings of one linear scorer of items, and of the pool that gathers its scores."""

    name: str
    #: What it looks for, as an explanation says it.
    finds: str
    #: With a cap, the pool is a soft maximum (log mean exp), in which one item outweighs at most
    #: so many neutral ones. Without, the pool is the mean.
    cap: float | None = None
    #: Whether its scores are already odds less 1, and so are pooled as a soft maximum as they are.
    scores_odds: bool = False
    #: Whether it reads the embeddings and signs as well as the terms.
    reads_dense: bool = True
    #: Whether its pool forgets after the model's `memory`, and not after a whole timeline.
    short_memory: bool = False
    l2: float = 1
    #: How much less a term's weight is penalised when the term sets the classes apart.
    term_focus: float = 0
    #: The standard deviation that each sign is scaled to. An embedding's values have about 0.05.
    sign_spread: float = 0.07
    #: The share of the loss that is taken on a timeline's prefixes. The rest is on the whole.
    prefix_share: float = 0
    #: Its prior share of the blend, among the trained experts of its source.
    share: float = 0

    @property
    def is_soft_maximum(self) -> bool:
        return self.cap is not None or self.scores_odds

    def evidence(self, scores: Floats) -> tuple[Floats, Floats | float]:
        """Return what each item's score adds to the pool, 0 if neutral, and the derivative."""
        if self.cap is None:
            return scores, 1.0
        # This avoids SciPy's expit, for the reason that `log_loss` gives.
        saturation = 1 / (1 + self.cap * np.exp(-np.maximum(scores, -40)))
        odds = (1 + self.cap) * saturation
        return odds - 1, odds * (1 - saturation)

    def logit(self, evidence: Floats, items: Floats) -> tuple[Floats, Floats]:
        """Return the logit, without its bias, of a pool with so many items, and the derivative."""
        size = items + NEUTRAL_ITEMS
        if self.is_soft_maximum:
            return GAIN * np.log1p(evidence / size), GAIN / (size + evidence)
        return GAIN * evidence / size, GAIN / size


TEXT_EXPERTS = (
    Expert(
        name="peaks",
        finds="The one or two sentences that matter",
        cap=400,
        l2=0.35,
        term_focus=0.3,
        share=0.35,
    ),
    # With the lower cap, no single sentence sways it.
    Expert(
        name="episodes",
        finds="Signs that come back within a short stretch",
        cap=30,
        l2=0.35,
        term_focus=0.3,
        short_memory=True,
        share=0.35,
    ),
    Expert(
        name="tone",
        finds="What the subject mostly writes about",
        l2=2,
        term_focus=0.5,
        prefix_share=1,
        share=0.15,
    ),
    # An embedding blurs single words, so this one reads only the terms.
    Expert(
        name="words",
        finds="Telling words",
        reads_dense=False,
        l2=0.5,
        term_focus=1,
        prefix_share=0.5,
        share=0.15,
    ),
)
#: These read the sentence model alone. They are not trained: knowledge.py gives them their weights.
KNOWING_EXPERTS = (
    Expert(name="symptoms", finds="Symptoms that the writer reports", scores_odds=True),
    Expert(name="distress", finds="How distressed or well the writer sounds"),
)
IMAGE_EXPERTS = (
    Expert(name="sights", finds="A few telling pictures", cap=30, l2=0.2, share=0.5),
    Expert(name="outlook", finds="What the pictures mostly look like", l2=0.7, share=0.5),
)
#: For an encoder that also gives each picture's grimness. The signs then count for more.
MOOD_EXPERTS = tuple(replace(expert, sign_spread=0.3) for expert in IMAGE_EXPERTS)
BEHAVIOUR_EXPERTS = (
    Expert(
        name="habits",
        finds="When the subject posts, and any reactions that are read",
        l2=2,
        sign_spread=0.3,
        prefix_share=0.5,
        share=1,
    ),
)
