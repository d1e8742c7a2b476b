"""The few rows that settle how a table's columns are read.

Some choices are made once for a whole column: the order of its dates, the unit of its numbers,
whether it is ignored. Each cites the rows that it hangs on, and so does a fault. Beside those rows
any part of the table is read as the whole would be, and alone they give the whole's messages.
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


def hear(
    witnesses: Table, piece: Table, context: Context
) -> tuple[Table, pl.DataFrame | None, pl.Series]:
    """Return the witnesses up to this piece, its posts unless faulty, and its rows with a time.

    The posts include the earlier witnesses, and their dates may be in the wrong order.
    """
    table = replace(joined([witnesses, piece]), cited=set())
    table.cite_head(1)
    posts, timed = None, pl.repeat(False, len(table.frame), eager=True)
    # Where only a later piece can tell day from month, the other columns are checked meanwhile.
    for order in dict.fromkeys([context.date_order, context.date_order or "day-first"]):
        with quietly(), suppress(InputError):
            if times := read_times(table, order):
                timed = times.utc.is_not_null()
        with quietly(), suppress(InputError):
            posts = read_post_columns(table, replace(context, date_order=order)).frame
            break
    return rows_of(table, table.rows.is_in(table.cited)), posts, timed.tail(len(piece.frame))


def rows_of(table: Table, flags: pl.Series) -> Table:
    """Return these rows alone. Polars would keep the text of all the others behind them."""
    frame = table.frame.filter(flags)
    return replace(table, frame=copied(frame), rows=table.rows.filter(flags))


def copied(frame: pl.DataFrame) -> pl.DataFrame:
    return pl.read_ipc(frame.write_ipc(None).getvalue())


def joined(tables: list[Table]) -> Table:
    """Return the rows of these parts of one table, each once and in order."""
    rows, frame = pl.concat(one.rows for one in tables), pl.concat(one.frame for one in tables)
    table = replace(tables[0], frame=frame, rows=rows)
    if (rows[1:] > rows[:-1]).all():
        return table
    firsts = rows.arg_unique()
    return table.take(firsts.gather(rows.gather(firsts).arg_sort()))


@contextmanager
def quietly() -> Iterator[None]:
    """Hold back what reading columns has to say, which is said once for the whole table."""
    log = logging.getLogger("earlyrisk.data.columns")
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        yield
    finally:
        log.setLevel(level)
