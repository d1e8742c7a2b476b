"""Put posts in timeline order. Ties keep the direction of the table, which may be newest first."""

from collections.abc import Callable, Iterable

import numpy as np
import polars as pl

from earlyrisk._utils.arrays import Ints
from earlyrisk.data.columns.posts import Posts
from earlyrisk.data.columns.table import on_all_cores


class Rows:
    """How each subject's rows run in a table."""

    def __init__(self, posts: Posts) -> None:
        self._posts = posts
        # Subjects become ranks, which sort many times faster.
        subjects = on_all_cores(posts.frame["subject"], pl.first().unique()).sort()
        rank = pl.first().cast(pl.Enum(subjects)).to_physical()
        self._ranks = on_all_cores(posts.frame["subject"], rank).to_numpy().astype(np.int64)
        self._grouped = self._by_subject(np.arange(len(self._ranks)))
        ranks, size = self._ranks[self._grouped], len(subjects)
        places = np.zeros(len(ranks)) if posts.places is None else posts.places.to_numpy()
        places, follows = places[self._grouped], ranks[1:] == ranks[:-1]
        falls, rises, ties = (
            np.bincount(ranks[1:][follows & compare(places[1:], places[:-1])], minlength=size)
            for compare in (np.less, np.greater, np.equal)
        )
        self._goes_back = bool(falls.any())
        #: By subject. Lists that are each newest first rise only where one joins the next.
        self.are_newest_first = (falls > 0) & (falls >= 2 * rises)
        self.are_otherwise = (rises > 0) & ~self.are_newest_first
        self._are_all_tied = (ties > 0) & (falls + rises == 0)

    def in_timelines(self, is_newest_first: Callable[[], bool] | None = None) -> pl.DataFrame:
        """Sort by subject and place.

        A subject whose posts all tie follows the direction of the others. For a part of a table,
        `is_newest_first` tells that of the whole.
        """
        frame, places, _ = self._posts
        order, are_reversed = self._grouped, self.are_newest_first
        if places is not None and self._are_all_tied.any():
            is_reversed = is_newest_first() if is_newest_first else runs_newest_first([self])
            are_reversed = are_reversed | (self._are_all_tied & is_reversed)
        if places is not None and (self._goes_back or are_reversed.any()):
            backwards = are_reversed[self._ranks]
            rows = np.append(np.flatnonzero(~backwards), np.flatnonzero(backwards)[::-1])
            by_place = pl.arg_sort_by(places.name, maintain_order=True)
            sorting = places[rows].to_frame().select(by_place).to_series()
            order = self._by_subject(rows[sorting.to_numpy()])
        return frame if (order[1:] > order[:-1]).all() else frame.rechunk()[order]

    def _by_subject(self, rows: Ints) -> Ints:
        """Sort rows by subject, and otherwise keep their order."""
        keys = self._ranks[rows] << 32 | np.arange(len(rows))
        keys.sort()
        return rows.take(keys & 0xFFFFFFFF)


def runs_newest_first(parts: Iterable[Rows]) -> bool:
    """Whether a table is newest first: some subject's rows are, and nobody's run another way."""
    found = False
    for rows in parts:
        if rows.are_otherwise.any():
            return False
        found |= bool(rows.are_newest_first.any())
    return found
