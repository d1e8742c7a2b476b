"""Put posts in timeline order. Ties keep the direction of the table, which may be newest first."""

from collections.abc import Callable, Iterable

import numpy as np
import polars as pl

from earlyrisk._utils.arrays import Ints
from earlyrisk.data.columns.posts import Posts
from earlyrisk.data.columns.table import on_all_cores

#: With fewer posts than this, a plain sort is quicker than ranking the subjects first.
_FEW_POSTS = 1000


def in_timelines(posts: Posts, is_newest_first: Callable[[], bool] | None = None) -> pl.DataFrame:
    """Return the posts sorted by subject, and then by their places.

    A subject whose posts all tie follows the direction of the table. If the posts are only a part
    of a table, `is_newest_first` tells the direction of the whole.
    """
    if posts.places is None and len(posts.frame) < _FEW_POSTS:
        return posts.frame.sort("subject", maintain_order=True)
    rows = Rows(posts)
    return rows.in_timelines(is_newest_first or (lambda: runs_newest_first([rows])))


def runs_newest_first(parts: Iterable["Rows"]) -> bool:
    """Tell whether a table, given in parts of whole timelines, has its newest posts first.

    It has if some subject's rows run that way, and nobody's run another way. If every subject's
    posts tie, as when each wrote on one day, the order of the subjects in the table decides.
    """
    found, spans = False, []
    for rows in parts:
        if rows.are_otherwise.any():
            return False
        found |= bool(rows.are_newest_first.any())
        if not found:
            spans.append(_row_spans(rows.posts))
    return found or _subjects_run_newest_first(pl.concat(spans))


class Rows:
    """The direction in which each subject's rows run in a table."""

    def __init__(self, posts: Posts) -> None:
        self.posts = posts
        # Ranks sort many times faster than the ids do.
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
        # A few rises are allowed, because newest-first lists may have been joined end to end.
        self.are_newest_first = (falls > 0) & (falls >= 2 * rises)
        self.are_otherwise = (rises > 0) & ~self.are_newest_first
        self._are_all_tied = (ties > 0) & (falls + rises == 0)

    def in_timelines(self, is_newest_first: Callable[[], bool]) -> pl.DataFrame:
        frame, places = self.posts.frame, self.posts.places
        order, are_reversed = self._grouped, self.are_newest_first
        if places is not None and self._are_all_tied.any() and is_newest_first():
            are_reversed = are_reversed | self._are_all_tied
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


def _row_spans(posts: Posts) -> pl.DataFrame:
    """Return each subject's first place, and their first and last row, in the order of the ids."""
    rows = pl.DataFrame(
        {"subject": posts.frame["subject"], "place": posts.places, "row": posts.rows}
    )
    spans = rows.group_by("subject").agg(pl.first("place"), first=pl.min("row"), last=pl.max("row"))
    return spans.sort("subject").drop("subject").cast(pl.Float64)


def _subjects_run_newest_first(spans: pl.DataFrame) -> bool:
    """Tell whether every subject stands above all those who wrote earlier."""
    spans = spans.filter(pl.col("place") != 0)  # Subjects without times have the place 0.
    if spans["first"].is_sorted():  # The table is sorted by id, so its times may fall by chance.
        return False
    places = spans.group_by("place").agg(pl.min("first"), pl.max("last")).sort("place")
    return len(places) > 1 and (places["last"][1:] < places["first"][:-1]).all()
