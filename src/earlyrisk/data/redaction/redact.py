"""Replace what identifies people in a text: addresses, numbers and given names."""

from collections.abc import Collection
from dataclasses import replace

import polars as pl

from earlyrisk.data.read_report import ReadReport
from earlyrisk.data.redaction.addresses import without_addresses
from earlyrisk.data.redaction.names import WORD, Names, folded, words_of
from earlyrisk.data.redaction.numbers import without_numbers

_POSTS_AT_ONCE = 50_000
#: Replacing one thing can expose another that touched it, so changed texts are searched again. Two
#: or three passes settle a text. The limit keeps a contrived one from taking quadratic time.
_MOST_PASSES = 8
#: A word is ordinary if this many people write it for each name that contains it...
_WRITERS_PER_NAME = 5
#: ...and if, within sentences, at most this share of its uses have a capital.
_MOST_CAPITALS = 0.05


def redact(
    texts: pl.Series, names: Collection[str] = (), common: Collection[str] = ()
) -> pl.Series:
    """Put [link], [email], [user], [phone], [card], [number] or [name] in the place of each.

    `names` are display names, as exports give them, and `common` are further ordinary words, from
    `common_words`. A text's result does not depend on the other texts.
    """
    known = Names.of([names] if isinstance(names, str) else names, common) if len(names) else None
    texts = texts.cast(pl.String)
    starts = range(0, len(texts) or 1, _POSTS_AT_ONCE)
    blocks = [_redacted(texts.slice(start, _POSTS_AT_ONCE), known) for start in starts]
    return pl.concat(blocks).alias(texts.name)


def common_words(texts: pl.Series, writers: pl.Series, names: Collection[str]) -> frozenset[str]:
    """Return the words of these names that the texts show to be ordinary words.

    Without this, one participant's contact "Insomnia Club" would remove "insomnia" from everyone's
    posts. A word that is someone's whole name never counts as ordinary.
    """
    if not names or texts.is_empty():
        return frozenset()
    spellings = words_of(pl.Series(list(names), dtype=pl.String))
    whole = spellings.filter(spellings.list.len() == 1).explode()
    parts = spellings.explode().drop_nulls().alias("key").value_counts(name="names")
    parts = parts.filter(~pl.col("key").is_in(whole.implode()))
    posts = pl.DataFrame({"writer": writers, "text": texts})
    uses = pl.concat(_count_uses(block, parts) for block in posts.iter_slices(_POSTS_AT_ONCE))
    is_lower = pl.col("is_lower")
    found = uses.group_by("key", "names").agg(
        writers=pl.col("writer").filter(is_lower).n_unique(),
        capitals=pl.col("len").filter(~is_lower).sum() / pl.sum("len"),
    )
    is_widespread = pl.col("writers") >= _WRITERS_PER_NAME * pl.col("names")
    return frozenset(found.filter(is_widespread, pl.col("capitals") <= _MOST_CAPITALS)["key"])


def with_common_words(read_report: ReadReport, texts: pl.Series, writers: pl.Series) -> ReadReport:
    """Return the report with the `common_words` of its names, found in all the cohort's posts."""
    names = read_report.names.union(*(circle.names for circle in read_report.circles))
    return replace(read_report, common=common_words(texts, writers, names))


def redact_posts(texts: pl.Series, writers: pl.Series | None, read_report: ReadReport) -> pl.Series:
    """Remove each writer's own contacts, and then the participants' names from all at once."""
    if read_report.circles and writers is not None:
        frame = pl.DataFrame({"writer": writers}).with_row_index("row")
        rows_of = dict(frame.group_by("writer").agg("row").iter_rows())
        cleaned = texts.to_list()  # Scattering into a series would copy it for each circle.
        for people, names in read_report.circles:
            if rows := [row for person in people for row in rows_of.get(person, ())]:
                own = redact(pl.Series([cleaned[row] for row in rows]), names, read_report.common)
                for row, text in zip(rows, own, strict=True):
                    cleaned[row] = text
        texts = pl.Series(texts.name, cleaned)
    return redact(texts, read_report.names, read_report.common)


def _redacted(texts: pl.Series, names: Names | None) -> pl.Series:
    texts, rows = texts.clone(), texts.is_not_null().arg_true()
    for _ in range(_MOST_PASSES):
        if rows.is_empty():
            break
        before = texts[rows]
        after = without_numbers(without_addresses(before))
        after = names.removed_from(after) if names else after
        texts.scatter(rows, after)
        rows = rows.filter(after != before)
    return texts


def _count_uses(posts: pl.DataFrame, parts: pl.DataFrame) -> pl.DataFrame:
    """Count how often each writer capitalises each part of a name, other than in first place."""
    within = pl.col("text").str.replace_all(r"(?:^|[.!?…¿¡\n])\W*\p{Lu}\p{L}*", " ")
    words = posts.select("writer", word=within.str.extract_all(WORD)).explode("word").drop_nulls()
    distinct = words["word"].unique()
    kinds = pl.DataFrame(
        {"word": distinct, "key": folded(distinct), "is_lower": distinct.str.contains(r"^\p{Ll}")}
    )
    used = words.join(kinds.join(parts, "key"), "word")
    return used.group_by("key", "names", "writer", "is_lower").len()
