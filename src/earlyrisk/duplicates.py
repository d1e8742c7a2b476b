"""Tell when two timelines are one: they share stretches of the same posts in the same order."""

from hashlib import blake2b

import numpy as np
import polars as pl
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import connected_components

from earlyrisk.arrays import Ints

#: Less text than this, in bytes, may be the same by chance.
FEWEST_BYTES = 80
_POSTS_A_STRETCH = 3
#: A stretch that more subjects share is a formula, such as a chat's greeting.
_MOST_COPIES = 50
#: A post that so few subjects share tells as much as a stretch, if it is long.
_RARE_COPIES = 2


def stretches(posts: pl.DataFrame) -> pl.DataFrame:
    """Return, for each post with text, its subject, bytes, `post` hash and `stretch` hash.

    A stretch is the post and the two before it, and `whole` if there are two. Case and spacing
    do not count. Detectors store these hashes, so they are part of that format.
    """
    plain = (
        pl.col("text").str.to_lowercase().str.replace_all(r"\s\s+|[^\S ]", " ").str.strip_chars()
    )
    written = posts.select("subject", plain).filter(pl.col("text") != "")
    digests = (blake2b(text.encode(), digest_size=8).digest() for text in written["text"])
    hashes = np.frombuffer(b"".join(digests), "<u8")
    k = written.select(pl.int_range(pl.len()).over("subject")).to_series().to_numpy()
    stretch = np.zeros_like(hashes)
    for lag in range(_POSTS_A_STRETCH):
        stretch += np.roll(hashes, lag) * (k >= lag) * np.uint64(2 * lag + 1)
    return written.select(
        "subject",
        bytes=pl.col("text").str.len_bytes(),
        post=hashes,
        stretch=stretch,
        whole=k >= _POSTS_A_STRETCH - 1,
    )


def telling(rows: pl.DataFrame) -> pl.DataFrame:
    """Keep the whole stretches or, of a timeline too short for one, the stretch that it is."""
    is_last = pl.col("subject").is_last_distinct()
    size = pl.col("bytes").rolling_sum(_POSTS_A_STRETCH, min_samples=1).over("subject")
    return rows.with_columns(size).filter(pl.col("whole") | is_last)


def duplicate_pairs(posts: pl.DataFrame) -> tuple[Ints, Ints]:
    """Return the places of pairs of subjects of whom one has most of the other's timeline."""
    count = posts["subject"].n_unique()
    rows = stretches(posts.select(pl.col("subject").rle_id(), "text"))
    pairs = _sharing(telling(rows), "stretch", _MOST_COPIES, count)
    long_posts = rows.filter(pl.col("bytes") >= FEWEST_BYTES / 2)
    first, second = (pairs + _sharing(long_posts, "post", _RARE_COPIES, count)).nonzero()
    return first.astype(np.int64), second.astype(np.int64)


def groups_of(posts: pl.DataFrame, people: pl.Series) -> Ints | None:
    """Number the subjects, giving one number to a person's cases and to duplicates.

    Return None if every subject stands alone.
    """
    person = people.rank("dense").to_numpy() - 1
    first, second = (person[side] for side in duplicate_pairs(posts))
    links = coo_array((np.ones(len(first)), (first, second)), shape=(len(people), len(people)))
    groups: Ints = connected_components(links, directed=False)[1][person].astype(np.int64)
    return None if len(set(groups)) == len(people) else groups


def _sharing(rows: pl.DataFrame, key: str, most_copies: int, count: int) -> csr_array:
    """Flag (a, b) where b has half of a's bytes, in what few subjects have."""
    rows = rows.unique(["subject", key])
    totals = np.bincount(rows["subject"], rows["bytes"], count)
    shared = rows.filter(pl.len().over(key).is_between(2, most_copies))
    places = shared["subject"].to_numpy(), shared[key].rank("dense").to_numpy()
    sizes = csr_array((shared["bytes"].to_numpy().astype(float), places), (count, len(shared) + 1))
    common = (sizes @ sizes.sign().T).tocoo()
    enough = common.data >= np.maximum(totals[common.row] / 2, FEWEST_BYTES)
    return csr_array((enough & (common.row != common.col), common.coords), (count, count))
