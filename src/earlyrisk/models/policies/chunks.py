"""Release in chunks, as eRisk did in 2017 and 2018."""

import math
from dataclasses import dataclass

import numpy as np

from earlyrisk._utils.arrays import Bools, Ints
from earlyrisk._utils.errors import InputError, counted
from earlyrisk.data.timelines import Timelines
from earlyrisk.metrics.decisions import chunk_of, delay_after
from earlyrisk.models.policies.base import Rounds

_MOST_CHUNKS = 10_000


@dataclass(frozen=True)
class Chunks:
    """Release each timeline in chunks. The policy answers only at the end of each.

    Any argument `chunks` takes this, or just the count. A subject who is not alerted by the last
    chunk is closed as a final negative.

    Parameters
    ----------
    count : int, default 10
        The number of chunks.
    close_below : float, optional
        Close a subject early, once their score after a chunk is under this.

    Examples
    --------
    >>> import earlyrisk as er
    >>> detector = er.Detector("tfidf", chunks=er.Chunks(5)).fit(er.read("study/"))
    >>> detector.predict(er.read("new-study/")).k[:5].tolist()
    [2, 4, 6, 8, 10]
    """

    count: int = 10
    close_below: float | None = None

    def __post_init__(self) -> None:
        if not (1 <= self.count <= _MOST_CHUNKS and self.count == int(self.count)):
            raise InputError(
                f"There are {self.count} chunks. Give a whole number, 1 to {_MOST_CHUNKS:,}."
            )
        object.__setattr__(self, "count", int(self.count))
        if self.close_below is not None:
            if not math.isfinite(self.close_below):
                raise InputError(f"--close-below is {self.close_below}. Give a finite number.")
            object.__setattr__(self, "close_below", float(self.close_below))

    @classmethod
    def of(cls, chunks: "int | Chunks | None") -> "Chunks | None":
        """Return the chunks that an argument stands for. A number is their count."""
        return chunks if chunks is None or isinstance(chunks, Chunks) else cls(chunks)

    def __str__(self) -> str:
        closing = "" if self.close_below is None else f", closing under {self.close_below:g}"
        return counted(self.count, "chunk") + closing

    def caveat(self, timelines: Timelines) -> str:
        """Return a warning if some timelines are too short to divide, or else an empty string."""
        short = int(np.count_nonzero(timelines.lengths < self.count))
        if not short:
            return ""
        return (
            f"There are fewer posts than chunks for {counted(short, 'subject')}, whose posts all "
            "come in the last chunk."
        )

    def ends(self, timelines: Timelines) -> tuple[Ints, Ints]:
        """Return the rows that end a chunk, and those chunks' numbers.

        Of n posts, each chunk holds floor(n / count), and the last one also holds the rest. So the
        number of posts read equals the delay that eRisk charges.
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
