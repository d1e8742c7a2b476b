"""Cut posts into blocks whose features take about the same memory."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np
import polars as pl

from earlyrisk._utils.arrays import Ints

#: A replay holds the features of so many bytes of text at a time.
BLOCK_BYTES = 3_000_000
#: Each post and each picture counts as so many bytes besides.
_POST_BYTES, _PICTURE_BYTES = 50, 1000


def post_sizes(posts: pl.DataFrame) -> Ints:
    """Return each post's size in bytes, as a guide to the memory that its features take."""
    sizes = posts["text"].str.len_bytes().to_numpy().astype(np.int64) + _POST_BYTES
    if "image" in posts.columns:
        sizes += _PICTURE_BYTES * posts["image"].list.len().to_numpy().astype(np.int64)
    return sizes


def blocks(
    parts: Iterable[pl.DataFrame], size: int | None = None, *, whole_timelines: bool = False
) -> Iterator[pl.DataFrame]:
    """Yield blocks of about `size` bytes. With `whole_timelines`, no subject is split.

    The blocks are the same however the posts are divided into `parts`, and so is any rounding that
    depends on them.
    """
    size, done, rest = size or BLOCK_BYTES, 0, list[pl.DataFrame]()
    for part in parts:
        posts = pl.concat([*rest, part])
        ends = done + post_sizes(posts).cumsum()
        numbers = ends // size
        if whole_timelines:
            is_first = posts["subject"].is_first_distinct().to_numpy()
            numbers = np.maximum.accumulate(numbers * is_first)
        starts = np.flatnonzero(np.diff(numbers, prepend=-1)).tolist()
        yield from (posts[start:end] for start, end in pairwise(starts))
        rest, done = [posts[starts[-1] :]], ends[starts[-1] - 1] if starts[-1] else done
    yield from rest
