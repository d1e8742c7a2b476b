"""Release in chunks, as eRisk did in 2017 and 2018."""

import math
from dataclasses import dataclass

import numpy as np

from earlyrisk._utils.arrays import Bools, Ints
from earlyrisk._utils.errors import InputError
from earlyrisk.data.timelines import Timelines
from earlyrisk.metrics.decisions import chunk_of, delay_after
from earlyrisk.models.policies.base import Rounds

_MOST = 10_000


@dataclass(frozen=True)
class Chunks:
    """Each timeline comes in `count` chunks, and the policy answers only at the end of each.

    A subject not alerted by the last chunk is closed as a final negative, and so is one whose
    score is under `close_below` after any.
    """

    count: int = 10
    close_below: float | None = None

    def __post_init__(self) -> None:
        if not (1 <= self.count <= _MOST and self.count == int(self.count)):
            raise InputError(f"There are {self.count} chunks. Give a whole number, 1 to {_MOST:,}.")
        object.__setattr__(self, "count", int(self.count))
        if self.close_below is not None:
            if not math.isfinite(self.close_below):
                raise InputError(f"--close-below is {self.close_below}. Give a finite number.")
            object.__setattr__(self, "close_below", float(self.close_below))

    @classmethod
    def of(cls, chunks: "int | Chunks | None") -> "Chunks | None":
        return chunks if chunks is None or isinstance(chunks, Chunks) else cls(chunks)

    def __str__(self) -> str:
        closing = "" if self.close_below is None else f", closing under {self.close_below:g}"
        return f"{self.count} chunks{closing}"

    def caveat(self, timelines: Timelines) -> str:
        short = np.count_nonzero(timelines.lengths < self.count)
        text = f"{short:,} subject(s) have fewer posts than chunks, and come whole in the last."
        return text if short else ""

    def ends(self, timelines: Timelines) -> tuple[Ints, Ints]:
        """Return the rows that end a chunk, and those chunks' numbers.

        Of n posts, a chunk holds floor(n / count) and the last one all the rest. So the posts
        read are the delay that eRisk charges, and nothing is read early.
        """
        posts = timelines.lengths[timelines.owner]
        number = chunk_of(timelines.k, posts, self.count)
        is_end = timelines.k == delay_after(number, posts, self.count)
        return np.flatnonzero(is_end), number[is_end]

    def closing(self, rounds: Rounds) -> Bools:
        """Flag the rounds that close a subject who is not alerted by then."""
        lowest = -math.inf if self.close_below is None else self.close_below
        closing: Bools = (rounds.number == self.count) | (rounds.score < lowest)
        return closing
