"""Sliding windows over a subject's latest messages, words or pictures."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from earlyrisk._utils.arrays import Ints
from earlyrisk.data.timelines import Timelines


@dataclass(frozen=True, eq=False)
class Windows:
    """Windows of at most `length` entries over one array, which they share.

    Window i is `values[starts[i]:ends[i]]`. Windows may overlap, or be empty.
    """

    values: NDArray[Any]
    starts: Ints
    ends: Ints
    length: int

    @classmethod
    def after_each_post(
        cls,
        new: NDArray[Any],
        counts: Ints,
        timelines: Timelines,
        earlier: Sequence[NDArray[Any]],
        length: int,
        **fields: Any,
    ) -> Self:
        """Return a window for each post, which ends with that post's entries.

        `new` has the posts' entries, `counts` of them for each. `earlier` has, for each subject,
        the entries that came before these posts.
        """
        read = np.cumsum(counts, dtype=np.int64)
        parts = np.split(new, read[timelines.last][:-1])
        values = np.concatenate(
            [part for pair in zip(earlier, parts, strict=True) for part in pair]
        )
        ends = np.cumsum([len(part) for part in earlier])[timelines.owner] + read
        firsts = np.append(0, ends[timelines.last])[timelines.owner]
        return cls(values, np.maximum(ends - length, firsts), ends, length, **fields)

    def __len__(self) -> int:
        return len(self.ends)

    @property
    def lengths(self) -> Ints:
        return self.ends - self.starts

    def take(self, chosen: Ints | slice) -> Self:
        return replace(self, starts=self.starts[chosen], ends=self.ends[chosen])

    def blocks(self, size: int) -> Iterator[Self]:
        return (self.take(slice(start, start + size)) for start in range(0, len(self), size))

    def contents(self) -> list[NDArray[Any]]:
        """Return a copy of each window's entries, to pass to `after_each_post` as `earlier`."""
        return [self.values[span].copy() for span in map(slice, self.starts, self.ends)]
