"""The latest messages, words or pictures that a subject is judged on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from earlyrisk._utils.arrays import Ints
from earlyrisk.data.timelines import Timelines


@dataclass(frozen=True, eq=False)
class Windows:
    """Window i is `held[starts[i]:ends[i]]`, `length` long at most. They overlap, or are empty."""

    held: NDArray[Any]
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
        """`new` has `counts` entries for each post, which follow each subject's `earlier` ones."""
        read = np.cumsum(counts, dtype=np.int64)
        parts = np.split(new, read[timelines.last][:-1])
        held = np.concatenate([part for pair in zip(earlier, parts, strict=True) for part in pair])
        ends = np.cumsum([len(part) for part in earlier])[timelines.owner] + read
        firsts = np.append(0, ends[timelines.last])[timelines.owner]
        return cls(held, np.maximum(ends - length, firsts), ends, length, **fields)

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
        """Return a copy of what each window holds, for `after_each_post` to go on from."""
        return [self.held[span].copy() for span in map(slice, self.starts, self.ends)]
