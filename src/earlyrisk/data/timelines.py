"""The layout of many timelines laid end to end in one array, and scans along them."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike

from earlyrisk._utils.arrays import Bools, Floats, Ints

if TYPE_CHECKING:  # SciPy is slow to import, and scoring a run does not need it.
    from scipy.sparse import csr_array


@dataclass(frozen=True, eq=False)
class Timelines:
    """Which rows of a flat array belong to each subject.

    Subject i has the next `lengths[i]` rows. `first`, `last` and the scans need every subject to
    have at least one row.
    """

    lengths: Ints

    @classmethod
    def of(cls, lengths: ArrayLike) -> Self:
        return cls(np.asarray(lengths, np.int64))

    def __len__(self) -> int:
        return len(self.lengths)

    @cached_property
    def first(self) -> Ints:
        """Each subject's first row."""
        return np.cumsum(self.lengths) - self.lengths

    @cached_property
    def last(self) -> Ints:
        """Each subject's last row."""
        return np.cumsum(self.lengths) - 1

    @cached_property
    def owner(self) -> Ints:
        """Each row's subject."""
        return np.repeat(np.arange(len(self)), self.lengths)

    @cached_property
    def k(self) -> Ints:
        """Each row's place in its timeline, from 1."""
        return np.arange(len(self.owner)) - self.first[self.owner] + 1

    @cached_property
    def totals(self) -> "csr_array":
        """A sparse matrix for which `totals @ values` sums the rows of each subject."""
        from scipy.sparse import csr_array

        ends = np.append(0, self.last + 1).astype(np.int32)
        ones, rows = np.ones(ends[-1], np.float32), np.arange(ends[-1], dtype=np.int32)
        return csr_array((ones, rows, ends), shape=(len(self), ends[-1]))

    def take(self, subjects: Ints) -> tuple["Timelines", Ints]:
        """Return the layout of these subjects alone, and their rows here."""
        part = Timelines(self.lengths[subjects])
        return part, self.first[subjects][part.owner] + part.k - 1

    def count(self, flags: Bools) -> Ints:
        """Count each subject's flagged rows."""
        return np.bincount(self.owner[flags], minlength=len(self))

    def latest(self, places: Ints, reached: Ints | int) -> Ints:
        """Return each subject's last row whose place is at most `reached`, or -1 for none.

        `places` must ascend along each timeline. If `reached` is a column vector, the result has a
        row for each of its values.
        """
        subjects = np.arange(len(self)) << 32
        rows = np.searchsorted((self.owner << 32) + places, subjects + reached, "right") - 1
        return np.where(rows >= self.first, rows, -1)

    def first_flagged(self, flags: Bools) -> Ints:
        """Return each subject's first flagged row, or else their last row.

        The flags must stay set from there to the end of the timeline, as those of `ever` do.
        """
        return self.last - np.maximum(self.count(flags) - 1, 0)

    def ever(self, flags: Bools, start: Bools | None = None) -> Bools:
        """Flag each row from its subject's first flagged one on. `start` flags whole subjects."""
        seen = np.cumsum(flags, axis=0)
        since: Bools = seen > (seen[self.first] - flags[self.first])[self.owner]
        return since if start is None else since | start.astype(bool)[self.owner]

    def highest(self, values: Floats) -> Floats:
        """Return each subject's highest value."""
        return np.maximum.reduceat(values, self.first)

    def running_sum(
        self, values: Floats, keep: Floats | float = 1.0, start: Floats | None = None
    ) -> Floats:
        """Return sums[i] = keep[i] * sums[i - 1] + values[i], down each timeline and column.

        `start` holds each subject's sum before their first row.
        """
        values = np.array(values, np.float64, order="F")
        keep = np.broadcast_to(keep, len(values))
        if start is not None:
            values[self.first] += (keep[self.first] * start.T).T
        return self._solve(values, keep, "N")

    def running_sum_gradient(self, gradient: Floats, keep: Floats | float = 1.0) -> Floats:
        """Carry a gradient from the sums of `running_sum` back to its values."""
        gradient = np.array(gradient, np.float64, order="F")
        return self._solve(gradient, np.broadcast_to(keep, len(gradient)), "T")

    def _solve(self, values: Floats, keep: Floats, transpose: str) -> Floats:
        from scipy.linalg.lapack import dtbtrs

        # The recurrence is a bidiagonal system: LAPACK solves it in one pass, and no subject's
        # rounding reaches another's sums, as it would through a shared cumulative sum.
        bands = np.zeros((2, len(values)), order="F")
        bands[1, :-1] = -keep[1:]
        bands[1, self.last] = 0
        sums: Floats = dtbtrs(bands, values, "L", transpose, "U", overwrite_b=True)[0]
        return sums
