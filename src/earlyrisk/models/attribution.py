"""What a model says of one subject's score: how much each post, sentence or picture adds to it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from earlyrisk.arrays import Floats, Ints


@dataclass(frozen=True)
class Term:
    """What one expert adds to the logit."""

    expert: str
    source: str
    #: What it looks for, in words.
    finds: str
    value: float


@dataclass(frozen=True, eq=False)
class Items:
    """A row for each sentence, readable picture, post with known behaviour, or post."""

    #: Text, images or behaviour, or else "post".
    source: str
    #: How many each post has.
    counts: Ints
    contributions: Floats
    #: By expert: each item's part of that expert's term, and its share of that expert's pool.
    terms: dict[str, Floats] = field(default_factory=dict)
    pool_shares: dict[str, Floats] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Attribution:
    """The baseline and all contributions of a timeline add up to its last score.

    With `terms` they add up to the logit of that score instead, as the baseline and the terms do.
    """

    baseline: float
    items: Sequence[Items]
    terms: Sequence[Term] = ()
