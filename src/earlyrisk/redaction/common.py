"""Keep one participant's contact, such as "Insomnia Club", from costing everyone a word."""

from collections.abc import Collection

import polars as pl

from earlyrisk.redaction.names import WORD, folded, words_of

#: More people write an ordinary word than have a contact of that name.
_WRITERS_FOR_A_NAME = 5
#: Within a sentence, it seldom has a capital.
_MOST_CAPITALS = 0.05
_POSTS_AT_ONCE = 50_000


def common_words(texts: pl.Series, writers: pl.Series, names: Collection[str]) -> frozenset[str]:
    """Return the words of names that these texts show to be ordinary. A whole name never is."""
    if not names or texts.is_empty():
        return frozenset()
    spellings = words_of(pl.Series(list(names), dtype=pl.String))
    whole = spellings.filter(spellings.list.len() == 1).explode()
    parts = spellings.explode().drop_nulls().alias("key").value_counts(name="names")
    parts = parts.filter(~pl.col("key").is_in(whole.implode()))
    posts = pl.DataFrame({"writer": writers, "text": texts})
    uses = pl.concat(_uses(block, parts) for block in posts.iter_slices(_POSTS_AT_ONCE))
    is_lower = pl.col("is_lower")
    found = uses.group_by("key", "names").agg(
        writers=pl.col("writer").filter(is_lower).n_unique(),
        capitals=pl.col("len").filter(~is_lower).sum() / pl.sum("len"),
    )
    is_widespread = pl.col("writers") >= _WRITERS_FOR_A_NAME * pl.col("names")
    return frozenset(found.filter(is_widespread, pl.col("capitals") <= _MOST_CAPITALS)["key"])


def _uses(posts: pl.DataFrame, parts: pl.DataFrame) -> pl.DataFrame:
    """Count how each writer spells each part. The capital that opens a sentence tells nothing."""
    within = pl.col("text").str.replace_all(r"(?:^|[.!?…¿¡\n])\W*\p{Lu}\p{L}*", " ")
    words = posts.select("writer", word=within.str.extract_all(WORD)).explode("word").drop_nulls()
    distinct = words["word"].unique()
    kinds = pl.DataFrame(
        {"word": distinct, "key": folded(distinct), "is_lower": distinct.str.contains(r"^\p{Ll}")}
    )
    used = words.join(kinds.join(parts, "key"), "word")
    return used.group_by("key", "names", "writer", "is_lower").len()
