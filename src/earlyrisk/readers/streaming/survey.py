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
from earlyrisk.readers.frames import compacted
from earlyrisk.readers.streaming.deciding_rows import check_piece, joined, rows_of
from earlyrisk.readers.streaming.pieces import NotStreamableError, Pieces

_SAMPLE_POSTS = 1000
#: The memory that a row takes while it is read and scored, apart from its text.
_ROW_BYTES = 100
#: Columns that exist only if some post has a value for them, so the deciding rows may lack them.
_OPTIONAL_COLUMNS = ("kind", OFFSET)
_TOTALS = [
    pl.col("posts", "bytes").sum(),
    pl.col("first", "timed", "untimed").min(),
    pl.col("last").max(),
]


@dataclass(frozen=True)
class Survey:
    """What the first pass learned about a table."""

    #: A row for each subject, sorted by id: the number of posts, their bytes, and the first and
    #: last piece that holds any of them.
    subjects: pl.DataFrame
    #: The numbers of the pieces that have rows.
    pieces: pl.Series
    #: The number of the last row that is a post. A row of totals may follow it.
    last_row: int
    deciding_rows: Table
    #: Posts from all over the table, with all its columns, and a value in each that has any.
    sample: pl.DataFrame
    read_report: ReadReport


def survey(pieces: Pieces, context: Context) -> Survey:
    """Go through a table once, with the errors and warnings that reading it whole would give."""
    tables = _tables(pieces)
    first = next(tables)
    plain.check_column_options(first[1])
    deciding_rows, counts = first[1].take(pl.Series([0])), Counter[str]()
    tallies, sample, last_rows = list[pl.DataFrame](), pl.DataFrame(), dict[int, int]()
    for number, table in chain([first], tables):
        deciding_rows, posts, timed = check_piece(deciding_rows, table, context)
        last_rows[number] = table.rows[-1]
        tallies.append(_tally(table, number, timed))
        # Merge the tallies now and then, so that they grow with the subjects and not the pieces.
        if sum(map(len, tallies)) > 2 * len(tallies[0]):
            tallies = [_totals(tallies)]
        if posts is not None:
            sample = _sampled(pl.concat([sample, _sampled(posts)], how="diagonal_relaxed"))
        counts += _counts(table)

    subjects, ends = _totals(tallies).sort("subject"), pl.Series(last_rows.values())
    numbers = pl.Series(last_rows.keys())
    # A subject who has times in one piece and none in another is a fault that no one piece shows.
    # Add such a pair of rows to the deciding rows, so that it is reported below.
    mixed = subjects.drop_nulls().sort("untimed").head(1).select("timed", "untimed").rows()
    for row in chain(*mixed):
        (table,) = pieces.reread([numbers[ends.search_sorted(row)]])
        deciding_rows = joined([deciding_rows, rows_of(table, table.rows == row)])
    columns = _report_whole_table(deciding_rows, context, counts).schema
    columns.update(
        {name: kind for name, kind in sample.schema.items() if name in _OPTIONAL_COLUMNS}
    )
    read_report = ReadReport(skipped=pieces.skipped)
    sample = sample.match_to_schema(columns, extra_columns="ignore", missing_columns="insert")
    sample = sample.sort("subject")
    return Survey(subjects, numbers, ends[-1], deciding_rows, sample, read_report)


def _tables(pieces: Pieces) -> Iterator[tuple[int, Table]]:
    """Yield the pieces, less any last row of totals."""
    last = None
    for before, last in pairwise(pieces.first_pass()):  # noqa: B007
        yield before
    if last is None:
        raise NotStreamableError("it has few rows")
    number, table = last
    if not table.named("image"):
        two = replace(joined([before[1], table]), skipped=Counter())
        if skipped := plain.without_totals(two).skipped:
            pieces.skipped += skipped
            table = rows_of(table, table.rows < table.rows[-1])
    if len(table.frame):
        yield number, table


def _tally(table: Table, number: int, timed: pl.Series) -> pl.DataFrame:
    """Sum up each subject's rows in one piece, and note their first with and without a time."""
    texts = [
        column.str.len_bytes().fill_null(0) for column in table.frame if column.dtype == pl.String
    ]
    rows = pl.DataFrame({"subject": table.ids(), "row": table.rows, "is_timed": timed})
    rows = rows.with_columns(
        posts=pl.lit(1, pl.Int64),
        bytes=pl.sum_horizontal(pl.lit(_ROW_BYTES, pl.Int64), *map(pl.lit, texts)),
        first=number,
        last=number,
        timed=pl.when("is_timed").then("row"),
        untimed=pl.when(~pl.col("is_timed")).then("row"),
    )
    return compacted(_totals([rows]))


def _totals(tallies: list[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat(tallies).group_by("subject").agg(_TOTALS)


def _sampled(posts: pl.DataFrame) -> pl.DataFrame:
    """Keep a fixed random sample of the posts, and one of the posts with pictures.

    The first post with a value in each column is kept too, so that the sample has whatever the
    table has.
    """
    posts = posts.sort(pl.struct("subject", "text").hash())
    kept = [pl.int_range(pl.len()) < _SAMPLE_POSTS]
    shown = [pl.col(name).is_not_null() for name in posts.columns]
    shown.append(pl.col("text").str.contains(r"\S"))
    kept += [flags & (flags.cum_sum() == 1) for flags in shown]
    if "image" in posts.columns:
        has_any = pl.col("image").list.len() > 0
        kept.append(has_any & (has_any.cum_sum() <= _SAMPLE_POSTS))
    return compacted(posts.filter(pl.any_horizontal(kept)))


def _counts(table: Table) -> Counter[str]:
    """Count a piece's posts, its blank ones, and those of a known and of an unknown kind."""
    kinds, unknown = read_kinds(table)
    blank = 0 if table.named("image") else int((read_texts(table) == "").sum())
    return Counter(posts=len(table.frame), blank=blank, known=kinds.count(), unknown=unknown)


def _report_whole_table(
    deciding_rows: Table, context: Context, counts: Counter[str]
) -> pl.DataFrame:
    """Give the whole table's warnings and errors, and return the deciding rows as posts.

    Reading the deciding rows gives most of the messages. Those that state a count use `counts`,
    which the first pass took over all the rows.
    """
    plain.report_blank_posts(deciding_rows.source, counts["blank"], counts["posts"])
    if counts["known"]:
        tell_of_unknown_kinds(deciding_rows.source, counts["unknown"])
        # Blank the unknown kinds, so that they are not reported again with a smaller count.
        kinds = read_kinds(deciding_rows)[0].alias(deciding_rows.named("kind")[0])
        deciding_rows = replace(deciding_rows, frame=deciding_rows.frame.with_columns(kinds))
    return read_post_columns(deciding_rows, context).frame
