"""The deciding rows of a large table: the few that settle how its columns are read.

Some choices are made once for a whole column, such as the order of day and month, the unit of its
numbers, or whether it is ignored. The code that makes such a choice, or finds a fault, records the
rows that it depends on with `Table.cite`. Any part of the table, read together with those rows, is
read as it would be within the whole. Read alone, they give the same warnings and errors as the
whole table.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

import polars as pl

from earlyrisk._utils.errors import InputError
from earlyrisk.data.columns.posts import Context, read_post_columns
from earlyrisk.data.columns.table import Table
from earlyrisk.data.columns.times import read_times
from earlyrisk.readers.frames import compacted


def check_piece(
    deciding_rows: Table, piece: Table, context: Context
) -> tuple[Table, pl.DataFrame | None, pl.Series]:
    """Read one more piece together with the deciding rows so far.

    Return the new deciding rows, the posts (None if there is a fault), and whether each of the
    piece's rows has a time. The posts serve only as a sample: they include the earlier deciding
    rows, and may have day and month swapped.
    """
    table = replace(joined([deciding_rows, piece]), cited=set())
    table.cite_head(1)
    posts, timed = None, pl.repeat(False, len(table.frame), eager=True)
    # If no date so far tells day from month, assume day-first, so that the other columns of this
    # piece are still checked. A later piece may settle the order.
    for order in dict.fromkeys([context.date_order, context.date_order or "day-first"]):
        with without_warnings(), suppress(InputError):
            if times := read_times(table, order):
                timed = times.utc.is_not_null()
        with without_warnings(), suppress(InputError):
            posts = read_post_columns(table, replace(context, date_order=order)).frame
            break
    return rows_of(table, table.rows.is_in(table.cited)), posts, timed.tail(len(piece.frame))


def rows_of(table: Table, flags: pl.Series) -> Table:
    """Return a copy of the flagged rows, which lets the rest be freed."""
    frame = table.frame.filter(flags)
    return replace(table, frame=compacted(frame), rows=table.rows.filter(flags))


def joined(tables: list[Table]) -> Table:
    """Return the rows of these parts of one table, each once and in order."""
    rows = pl.concat(table.rows for table in tables)
    frame = pl.concat(table.frame for table in tables)
    table = replace(tables[0], frame=frame, rows=rows)
    if (rows[1:] > rows[:-1]).all():
        return table
    firsts = rows.arg_unique()
    return table.take(firsts.gather(rows.gather(firsts).arg_sort()))


@contextmanager
def without_warnings() -> Iterator[None]:
    """Silence the warnings about columns, which are given once for the whole table."""
    log = logging.getLogger("earlyrisk.data.columns")
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        yield
    finally:
        log.setLevel(level)
