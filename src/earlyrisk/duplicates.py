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
#: What more people share is a formula, such as a chat's greeting or an answer from a menu.
_MOST_COPIES = 10
#: What such a post counts for, whatever its length.
_BYTES_OF_A_FORMULA = 4
#: A post that so few people share tells as much as a stretch, if it is long.
_RARE_COPIES = 2

#: Whose a post is: its subject's, unless that is a case.
PERSON = pl.coalesce("^person$", "subject").alias("person")


def stretches(posts: pl.DataFrame) -> pl.DataFrame:
    """Return, for each post with text, its `subject`, `person`, bytes, `post` and `stretch` hash.

    Subjects go by their place, and people by that of their first subject. A stretch is the post
    and the two before it, and `whole` if there are two. Case and spacing do not count. Detectors
    store these hashes, so they are part of that format.
    """
    plain = (
        pl.col("text").str.to_lowercase().str.replace_all(r"\s\s+|[^\S ]", " ").str.strip_chars()
    )
    place = posts["subject"].rle_id()
    written = posts.select(place, plain, person=first_subjects(posts)[place])
    written = written.filter(pl.col("text") != "")
    digests = (blake2b(text.encode(), digest_size=8).digest() for text in written["text"])
    hashes = np.frombuffer(b"".join(digests), "<u8")
    k = written.select(pl.int_range(pl.len()).over("subject")).to_series().to_numpy()
    stretch = np.zeros_like(hashes)
    for lag in range(_POSTS_A_STRETCH):
        stretch += np.roll(hashes, lag) * (k >= lag) * np.uint64(2 * lag + 1)
    return written.select(
        "subject",
        "person",
        bytes=pl.col("text").str.len_bytes(),
        post=hashes,
        stretch=stretch,
        whole=k >= _POSTS_A_STRETCH - 1,
    )


def first_subjects(posts: pl.DataFrame) -> pl.Series:
    """Return, for each subject, the place of their person's first."""
    people = posts.filter(pl.col("subject").is_first_distinct()).select(PERSON).with_row_index()
    return people.select(pl.first("index").over("person")).to_series()


def telling(rows: pl.DataFrame) -> pl.DataFrame:
    """Return each person's distinct stretches, each with as many bytes as are no formula.

    They are the whole ones or, of a timeline too short for one, the stretch that it is.
    """
    copies = pl.col("person").n_unique().over("post")
    own = pl.when(copies > _MOST_COPIES).then(_BYTES_OF_A_FORMULA).otherwise("bytes")
    return (
        rows.with_columns(bytes=own)
        .with_columns(pl.col("bytes").rolling_sum(_POSTS_A_STRETCH, min_samples=1).over("subject"))
        .filter(pl.col("whole") | pl.col("subject").is_last_distinct())
        .unique(["person", "stretch"], keep="first", maintain_order=True)
        .with_columns(pl.col("bytes") * (pl.len().over("stretch") <= _MOST_COPIES))
    )


def duplicate_pairs(posts: pl.DataFrame) -> tuple[Ints, Ints]:
    """Return pairs of people, the second of whom has half of the first's timeline."""
    count, rows = posts["subject"].n_unique(), stretches(posts)
    pairs = _sharing(telling(rows), "stretch", _MOST_COPIES, count)
    long_posts = rows.filter(pl.col("bytes") >= FEWEST_BYTES / 2).unique(["person", "post"])
    first, second = (pairs + _sharing(long_posts, "post", _RARE_COPIES, count)).nonzero()
    return first.astype(np.int64), second.astype(np.int64)


def pairs_across(one: pl.DataFrame, other: pl.DataFrame) -> tuple[Ints, Ints]:
    """Return the places, in each of two cohorts' posts, of people who are duplicates."""
    parts = [
        posts.select("text", subject=side + pl.col("subject"), person=side + PERSON)
        for side, posts in (("0", one), ("1", other))
    ]
    first, second = np.sort(duplicate_pairs(pl.concat(parts)), axis=0)
    before = one["subject"].n_unique()
    across = (first < before) & (second >= before)
    return first[across], second[across] - before


def groups_of(posts: pl.DataFrame) -> Ints | None:
    """Number the subjects, giving one number to a person's cases and to duplicates.

    Return None if every subject stands alone.
    """
    person, pairs = first_subjects(posts).to_numpy(), duplicate_pairs(posts)
    links = coo_array((np.ones(len(pairs[0])), pairs), shape=(len(person), len(person)))
    groups: Ints = connected_components(links, directed=False)[1][person].astype(np.int64)
    return None if len(set(groups)) == len(person) else groups


def _sharing(rows: pl.DataFrame, key: str, most_copies: int, count: int) -> csr_array:
    """Flag (a, b) where b has half of a's bytes, in what few people have."""
    totals = np.bincount(rows["person"], rows["bytes"], count)
    shared = rows.filter(pl.len().over(key).is_between(2, most_copies))
    places = shared["person"].to_numpy(), shared[key].rank("dense").to_numpy()
    sizes = csr_array((shared["bytes"].to_numpy().astype(float), places), (count, len(shared) + 1))
    common = (sizes @ sizes.sign().T).tocoo()
    enough = common.data >= np.maximum(totals[common.row] / 2, FEWEST_BYTES)
    return csr_array((enough & (common.row != common.col), common.coords), (count, count))
