"""Cut posts into blocks whose features take about equal room."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np
import polars as pl

from earlyrisk._utils.arrays import Ints

#: A replay holds the features of so much text at a time. Posts and pictures count as some too.
BLOCK_BYTES = 3_000_000
_POST_BYTES, _PICTURE_BYTES = 50, 1000


def weights(posts: pl.DataFrame) -> Ints:
    sizes = posts["text"].str.len_bytes().to_numpy().astype(np.int64) + _POST_BYTES
    if "image" in posts.columns:
        sizes += _PICTURE_BYTES * posts["image"].list.len().to_numpy().astype(np.int64)
    return sizes


def blocks(
    parts: Iterable[pl.DataFrame], size: int | None = None, *, whole_timelines: bool = False
) -> Iterator[pl.DataFrame]:
    """The blocks are the same however the posts come in parts, and so is their rounding."""
    size, done, rest = size or BLOCK_BYTES, 0, list[pl.DataFrame]()
    for part in parts:
        posts = pl.concat([*rest, part])
        ends = done + weights(posts).cumsum()
        numbers = ends // size
        if whole_timelines:
            is_first = posts["subject"].is_first_distinct().to_numpy()
            numbers = np.maximum.accumulate(numbers * is_first)
        starts = np.flatnonzero(np.diff(numbers, prepend=-1)).tolist()
        yield from (posts[start:end] for start, end in pairwise(starts))
        rest, done = [posts[starts[-1] :]], ends[starts[-1] - 1] if starts[-1] else done
    yield from rest
