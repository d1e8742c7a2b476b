"""Replace what identifies people in a text: addresses, numbers and given names."""

from collections.abc import Collection
from dataclasses import replace

import polars as pl

from earlyrisk.data.read_report import ReadReport
from earlyrisk.data.redaction.names import WORD, Names, folded, words_of
from earlyrisk.data.redaction.patterns import without_addresses, without_numbers

# SECTION: Replace what identifies people in a text: addresses, numbers and given names.


_POSTS_AT_ONCE_REDACTION = 50_000
#: A placeholder can lay bare what it touched, so changed texts are read again. Two or three
#: readings settle a text; the limit keeps a contrived one from taking quadratic time.
_MOST_READINGS = 8


def redact(
    texts: pl.Series, names: Collection[str] = (), common: Collection[str] = ()
) -> pl.Series:
    """Put [link], [email], [user], [phone], [card], [number] or [name] in the place of each.

    `names` are display names, as exports give them, and `common` are further ordinary words, from
    `common_words`. A text's result hangs on no other text.
    """
    known = Names.of([names] if isinstance(names, str) else names, common) if len(names) else None
    texts = texts.cast(pl.String)
    starts = range(0, len(texts) or 1, _POSTS_AT_ONCE_REDACTION)
    blocks = [_settled(texts.slice(start, _POSTS_AT_ONCE_REDACTION), known) for start in starts]
    return pl.concat(blocks).alias(texts.name)


def _settled(texts: pl.Series, names: Names | None) -> pl.Series:
    texts, rows = texts.clone(), texts.is_not_null().arg_true()
    for _ in range(_MOST_READINGS):
        if rows.is_empty():
            break
        before = texts[rows]
        after = without_numbers(without_addresses(before))
        after = names.removed_from(after) if names else after
        texts.scatter(rows, after)
        rows = rows.filter(after != before)
    return texts


# SECTION: Keep one participant's contact, such as "Insomnia Club", from costing everyone a word.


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


# SECTION: Redact a cohort's posts, each by the names that its writer may know.


def with_common_words(read_report: ReadReport, texts: pl.Series, writers: pl.Series) -> ReadReport:
    """Take the whole cohort's posts, which show what words of the names are ordinary ones."""
    names = read_report.names.union(*(circle.names for circle in read_report.circles))
    return replace(read_report, common=common_words(texts, writers, names))


def redact_posts(texts: pl.Series, writers: pl.Series | None, read_report: ReadReport) -> pl.Series:
    """Remove each writer's own contacts, and then the participants' names from all at once."""
    if read_report.circles and writers is not None:
        frame = pl.DataFrame({"writer": writers}).with_row_index("row")
        rows_of = dict(frame.group_by("writer").agg("row").iter_rows())
        cleaned = texts.to_list()  # to scatter into a series would copy it for each circle
        for people, names in read_report.circles:
            if rows := [row for person in people for row in rows_of.get(person, ())]:
                own = redact(pl.Series([cleaned[row] for row in rows]), names, read_report.common)
                for row, text in zip(rows, own, strict=True):
                    cleaned[row] = text
        texts = pl.Series(texts.name, cleaned)
    return redact(texts, read_report.names, read_report.common)
