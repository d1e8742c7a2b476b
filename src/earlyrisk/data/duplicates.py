"""Find timelines that are copies of each other.

Two timelines are copies if they share enough shingles (runs of three consecutive posts), or enough
posts that few other people have.
"""

from hashlib import blake2b

import numpy as np
import polars as pl
from numpy.typing import NDArray

from earlyrisk._utils.arrays import Ints

#: Less text than this, in bytes, may be the same by chance.
FEWEST_BYTES = 80
_POSTS_PER_SHINGLE = 3
#: Text that more people share is boilerplate, such as a chat's greeting or an answer from a menu.
_MOST_COPIES = 10
#: A whole timeline may have more copies than that, up to this share of the cohort.
_MOST_WHOLE_COPIES = 0.2
#: Boilerplate counts as this many bytes, whatever its length.
_BOILERPLATE_BYTES = 4
#: A single post is evidence of copying, wherever it stands, if no more people than this have it.
_RARE_COPIES = 2

#: The person who wrote a post. That is its subject, unless the subject is a case.
PERSON = pl.coalesce("^person$", "subject").alias("person")


def shingles(posts: pl.DataFrame) -> pl.DataFrame:
    """Hash each post that has text, alone and together with the two posts before it.

    The result has these columns:

    - `subject`: the subject's place in the cohort; `person`: the place of that person's first case
    - `bytes`: the length of the post
    - `post` and `shingle`: the two hashes
    - `whole`: whether the shingle has all three posts, as a timeline's first two do not

    Case and spacing are ignored. Detectors store these hashes, so they must never change.
    """
    plain = (
        pl.col("text").str.to_lowercase().str.replace_all(r"\s\s+|[^\S ]", " ").str.strip_chars()
    )
    written = _with_text(posts, plain)
    digests = (blake2b(text.encode(), digest_size=8).digest() for text in written["text"])
    return _with_shingles(written, np.frombuffer(b"".join(digests), "<u8"))


def first_subjects(posts: pl.DataFrame) -> pl.Series:
    """Return, for each subject, the place in the cohort of the same person's first case."""
    people = posts.filter(pl.col("subject").is_first_distinct()).select(PERSON).with_row_index()
    return people.select(pl.first("index").over("person")).to_series()


def distinct_shingles(rows: pl.DataFrame) -> pl.DataFrame:
    """Reduce the result of `shingles` to each person's distinct shingles.

    Only whole shingles are kept, unless a timeline is too short for one. `bytes` becomes the
    shingle's length, with boilerplate discounted.
    """
    copies = pl.col("person").n_unique().over("post")
    own = pl.when(copies > _MOST_COPIES).then(_BOILERPLATE_BYTES).otherwise("bytes")
    return (
        rows.with_columns(bytes=own)
        .with_columns(
            pl.col("bytes").rolling_sum(_POSTS_PER_SHINGLE, min_samples=1).over("subject")
        )
        .filter(pl.col("whole") | pl.col("subject").is_last_distinct())
        .unique(["person", "shingle"], keep="first", maintain_order=True)
        .with_columns(pl.col("bytes") * (pl.len().over("shingle") <= _MOST_COPIES))
    )


def duplicate_pairs(posts: pl.DataFrame) -> tuple[Ints, Ints]:
    """Return pairs of people, of whom the second has at least half of the first's timeline."""
    rows = _loose_shingles(posts)
    distinct = rows.unique(["person", "post"])
    found = [
        _sharing(distinct_shingles(rows), "shingle", _MOST_COPIES),
        _sharing(distinct, "post", _RARE_COPIES),
        _sharing(distinct.filter(pl.col("bytes") >= FEWEST_BYTES / 2), "post", _RARE_COPIES),
        _whole_copies(distinct),
    ]
    pairs = pl.concat(found).unique().sort(pl.all()).cast(pl.Int64)
    return pairs["person"].to_numpy(), pairs["other"].to_numpy()


def pairs_across(posts: pl.DataFrame, others: pl.DataFrame) -> tuple[Ints, Ints]:
    """Return the places, in each of two cohorts' posts, of people who are duplicates."""
    parts = [
        frame.select("text", subject=side + pl.col("subject"), person=side + PERSON)
        for side, frame in (("0", posts), ("1", others))
    ]
    first, second = np.sort(duplicate_pairs(pl.concat(parts)), axis=0)
    before = posts["subject"].n_unique()
    across = (first < before) & (second >= before)
    return first[across], second[across] - before


def groups_of(posts: pl.DataFrame) -> Ints | None:
    """Number the subjects, giving one number to a person's cases and to duplicates.

    Return None if every subject stands alone.
    """
    groups, pairs = first_subjects(posts).to_numpy(), duplicate_pairs(posts)
    if len(pairs[0]):
        from scipy.sparse import coo_array, csgraph  # This is slow to import, and seldom needed.

        links = coo_array((np.ones(len(pairs[0])), pairs), shape=(len(groups), len(groups)))
        groups = csgraph.connected_components(links, directed=False)[1][groups]
    return None if len(set(groups)) == len(groups) else groups.astype(np.int64)


def _loose_shingles(posts: pl.DataFrame) -> pl.DataFrame:
    """Do as `shingles` does, but ignore punctuation too. These hashes are never stored."""
    # Upper case, unlike lower, is the same for "ß" and "ss", and for both forms of sigma.
    text = pl.col("text").str.normalize("NFKC").str.to_uppercase()
    written = _with_text(
        posts, text.str.replace_all(r"[\p{P}\p{Cf}[:punct:]]+", "").str.strip_chars()
    )
    letters = written["text"].str.replace_all(" ", "", literal=True).str.replace_all(r"\s+", "")
    return _with_shingles(written, letters.hash().to_numpy())


def _with_text(posts: pl.DataFrame, text: pl.Expr) -> pl.DataFrame:
    """Return the posts whose `text` is not blank, with subjects and people as numbers."""
    place = posts["subject"].rle_id()
    return posts.select(place, text, person=first_subjects(posts)[place]).filter(
        pl.col("text") != ""
    )


def _with_shingles(written: pl.DataFrame, hashes: NDArray[np.uint64]) -> pl.DataFrame:
    k = written.select(pl.int_range(pl.len()).over("subject")).to_series().to_numpy()
    shingle = np.zeros_like(hashes)
    for lag in range(_POSTS_PER_SHINGLE):
        shingle += np.roll(hashes, lag) * (k >= lag) * np.uint64(2 * lag + 1)
    return written.select(
        "subject",
        "person",
        bytes=pl.col("text").str.len_bytes(),
        post=hashes,
        shingle=shingle,
        whole=k >= _POSTS_PER_SHINGLE - 1,
    )


def _sharing(rows: pl.DataFrame, key: str, most_copies: int) -> pl.DataFrame:
    """Pair each `person` with any `other` who has half of their bytes.

    `key` is the column of hashes to compare. A hash that too many people have does not count.
    """
    shared = rows.select("person", key, "bytes", total=pl.sum("bytes").over("person"))
    shared = shared.filter(pl.len().over(key).is_between(2, most_copies))
    return (
        shared.join(shared.select(key, other="person"), key)
        .filter(pl.col("person") != pl.col("other"))
        .group_by("person", "other")
        .agg(pl.sum("bytes"), pl.first("total"))
        .filter(pl.col("bytes") >= pl.max_horizontal(pl.col("total") / 2, FEWEST_BYTES))
        .select("person", "other")
    )


def _whole_copies(rows: pl.DataFrame) -> pl.DataFrame:
    """Pair the first `person` with each `other` who has the very same posts, in any order.

    `rows` has each person's distinct posts. The posts of a timeline with many copies would look
    like boilerplate, so here a post's copies are counted by distinct timelines, not by people.
    """
    people = rows.group_by("person").agg(timeline=pl.col("post").bitwise_xor())
    most = max(_MOST_COPIES, _MOST_WHOLE_COPIES * len(people))
    copies = people.filter(pl.len().over("timeline").is_between(2, most))
    posts = rows.join(copies, "person").group_by("timeline", "post").agg(pl.min("bytes"))
    holders = rows.join(posts, "post", "semi").join(people, "person").group_by("post")
    own = posts.join(holders.agg(holders=pl.n_unique("timeline")), "post")
    own = own.filter(pl.col("holders") <= _MOST_COPIES)
    long_enough = own.filter(pl.sum("bytes").over("timeline") >= FEWEST_BYTES)
    return (
        copies.join(long_enough, "timeline", "semi")
        .select(pl.min("person").over("timeline"), other="person")
        .filter(pl.col("person") != pl.col("other"))
    )
