"""The first pass over a large table: check every row, and note where each subject's lie."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, pairwise

import polars as pl

from earlyrisk.data.columns.names import OFFSET
from earlyrisk.data.columns.posts import (
    Context,
    read_kinds,
    read_post_columns,
    read_texts,
    tell_of_unknown_kinds,
)
from earlyrisk.data.columns.table import Table
from earlyrisk.data.read_report import ReadReport
from earlyrisk.readers import plain
from earlyrisk.readers.streaming.deciding_rows import copied, hear, joined, rows_of
from earlyrisk.readers.streaming.pieces import Pieces, UnfitError

_SAMPLE = 1000  # posts
_ROW_BYTES = 100  # beside its cells, while it is read and scored
#: The columns that a part of the posts may lack, as it has nothing to put in them.
_MAY_LACK = ("kind", OFFSET)
_TOTALS = [
    pl.col("posts", "bytes").sum(),
    pl.col("first", "timed", "untimed").min(),
    pl.col("last").max(),
]


@dataclass(frozen=True)
class Survey:
    #: A row for each, in order: subject, posts, bytes, and the first and last piece with any.
    subjects: pl.DataFrame
    #: The numbers of the pieces that have rows.
    pieces: pl.Series
    last_row: int
    witnesses: Table
    #: Posts from all over the table, with all its columns, and a value in each that has any.
    sample: pl.DataFrame
    read_report: ReadReport


def survey(pieces: Pieces, context: Context) -> Survey:
    """Raise and log what reading the whole table would."""
    tables = _tables(pieces)
    first = next(tables)
    plain.check_given(first[1])
    witnesses, counts = first[1].take(pl.Series([0])), Counter[str]()
    tallies, sample, last_rows = list[pl.DataFrame](), pl.DataFrame(), dict[int, int]()
    for number, table in chain([first], tables):
        witnesses, posts, timed = hear(witnesses, table, context)
        last_rows[number] = table.rows[-1]
        tallies.append(_tally(table, number, timed))
        if sum(map(len, tallies)) > 2 * len(tallies[0]):
            tallies = [_totals(tallies)]
        if posts is not None:
            sample = _sampled(pl.concat([sample, _sampled(posts)], how="diagonal_relaxed"))
        counts += _counts(table)

    subjects, ends = _totals(tallies).sort("subject"), pl.Series(last_rows.values())
    numbers = pl.Series(last_rows.keys())
    # A subject with times in one piece and none in another shows only now.
    mixed = subjects.drop_nulls().sort("untimed").head(1).select("timed", "untimed").rows()
    for row in chain(*mixed):
        (table,) = pieces.again([numbers[ends.search_sorted(row)]])
        witnesses = joined([witnesses, rows_of(table, table.rows == row)])
    columns = _report(witnesses, context, counts).schema
    columns.update({name: kind for name, kind in sample.schema.items() if name in _MAY_LACK})
    read_report = ReadReport(skipped=pieces.skipped)
    sample = sample.match_to_schema(columns, extra_columns="ignore", missing_columns="insert")
    sample = sample.sort("subject")
    return Survey(subjects, numbers, ends[-1], witnesses, sample, read_report)


def _tables(pieces: Pieces) -> Iterator[tuple[int, Table]]:
    """Yield the pieces, less any last row of totals."""
    last = None
    for before, last in pairwise(pieces.survey()):  # noqa: B007
        yield before
    if last is None:
        raise UnfitError("it has few rows")
    number, table = last
    if not table.named("image"):
        two = replace(joined([before[1], table]), skipped=Counter())
        if skipped := plain.without_totals(two).skipped:
            pieces.skipped += skipped
            table = rows_of(table, table.rows < table.rows[-1])
    if len(table.frame):
        yield number, table


def _tally(table: Table, number: int, timed: pl.Series) -> pl.DataFrame:
    texts = [one.str.len_bytes().fill_null(0) for one in table.frame if one.dtype == pl.String]
    rows = pl.DataFrame({"subject": table.ids(), "row": table.rows, "is_timed": timed})
    rows = rows.with_columns(
        posts=pl.lit(1, pl.Int64),
        bytes=pl.sum_horizontal(pl.lit(_ROW_BYTES, pl.Int64), *map(pl.lit, texts)),
        first=number,
        last=number,
        timed=pl.when("is_timed").then("row"),
        untimed=pl.when(~pl.col("is_timed")).then("row"),
    )
    return copied(_totals([rows]))


def _totals(tallies: list[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat(tallies).group_by("subject").agg(_TOTALS)


def _sampled(posts: pl.DataFrame) -> pl.DataFrame:
    """Keep the posts that come first in a fixed shuffle: of all, and of those with pictures."""
    posts = posts.sort(pl.struct("subject", "text").hash())
    kept = [pl.int_range(pl.len()) < _SAMPLE]
    shown = [pl.col(name).is_not_null() for name in posts.columns]
    shown.append(pl.col("text").str.contains(r"\S"))
    kept += [flags & (flags.cum_sum() == 1) for flags in shown]
    if "image" in posts.columns:
        has_any = pl.col("image").list.len() > 0
        kept.append(has_any & (has_any.cum_sum() <= _SAMPLE))
    return copied(posts.filter(pl.any_horizontal(kept)))


def _counts(table: Table) -> Counter[str]:
    kinds, unknown = read_kinds(table)
    blank = 0 if table.named("image") else int((read_texts(table) == "").sum())
    return Counter(posts=len(table.frame), blank=blank, known=kinds.count(), unknown=unknown)


def _report(witnesses: Table, context: Context, counts: Counter[str]) -> pl.DataFrame:
    """Read the witnesses aloud. What is counted, they cannot tell."""
    plain.tell_of_blanks(witnesses.source, counts["blank"], counts["posts"])
    if counts["known"]:
        tell_of_unknown_kinds(witnesses.source, counts["unknown"])
        kinds = read_kinds(witnesses)[0].alias(witnesses.named("kind")[0])
        witnesses = replace(witnesses, frame=witnesses.frame.with_columns(kinds))
    return read_post_columns(witnesses, context).frame
