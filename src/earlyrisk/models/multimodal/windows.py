"""The latest vectors, of words or of pictures, that a subject is judged on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from earlyrisk.arrays import Floats, Ints
from earlyrisk.timelines import Timelines

#: How many places a convolution, or a pooling, takes in.
SPAN = 5


@dataclass(frozen=True, eq=False)
class Windows:
    """Window i is `held[starts[i]:ends[i]]`, `length` long at most. They overlap, or are empty.

    What is held is vectors or, if there is a `table` of them, its row numbers.
    """

    held: NDArray[Any]
    starts: Ints
    ends: Ints
    length: int
    table: Floats | None = None

    @classmethod
    def after_each_post(
        cls,
        new: NDArray[Any],
        counts: Ints,
        timelines: Timelines,
        earlier: Sequence[NDArray[Any]],
        length: int,
        table: Floats | None = None,
    ) -> Self:
        """`new` has `counts` entries for each post, which follow each subject's `earlier` ones."""
        read = np.cumsum(counts, dtype=np.int64)
        parts = np.split(new, read[timelines.last][:-1])
        held = np.concatenate([part for pair in zip(earlier, parts, strict=True) for part in pair])
        ends = np.cumsum([len(part) for part in earlier])[timelines.owner] + read
        firsts = np.append(0, ends[timelines.last])[timelines.owner]
        return cls(held, np.maximum(ends - length, firsts), ends, length, table)

    def __len__(self) -> int:
        return len(self.ends)

    @property
    def width(self) -> int:
        return int((self.held if self.table is None else self.table).shape[1])

    def take(self, chosen: Ints | slice) -> Self:
        return replace(self, starts=self.starts[chosen], ends=self.ends[chosen])

    def vectors(self, places: Ints) -> tuple[Floats, Ints]:
        """Return the vectors at these places, each once, and which of them is at each place."""
        keys = places if self.table is None else self.held[places]
        used, rows = np.unique(keys, return_inverse=True)
        return (self.held if self.table is None else self.table)[used], rows.reshape(places.shape)

    def contents(self) -> list[NDArray[Any]]:
        """Return a copy of what each window holds, for `after_each_post` to go on from."""
        return [self.held[span].copy() for span in map(slice, self.starts, self.ends)]
