"""The few rows that settle how a table's columns are read.

Some choices are made once for a whole column: the order of its dates, the unit of its numbers,
whether it is ignored. Each hangs on a few rows, and so does the first fault. Beside those rows any
part of the table is read as the whole would be, and alone they give the whole's messages.
"""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, fields, replace
from typing import NoReturn

import polars as pl

from earlyrisk.columns.cells import BLANKS, as_numbers
from earlyrisk.columns.names import plain_name
from earlyrisk.columns.posts import Context, read_post_columns
from earlyrisk.columns.spellings import ORDERS, parse, tidied
from earlyrisk.columns.table import Table
from earlyrisk.columns.times import OF_THE_CLOCK, OF_THE_DAY, day_and_clock, read_times
from earlyrisk.errors import InputError

#: Advice on unused columns is drawn from the first rows.
_FIRST_ROWS = 100


@dataclass(frozen=True, eq=False)
class _Watched(Table):
    refused: set[int] = field(default_factory=set)

    def refuse(self, index: int, fault: str) -> NoReturn:
        self.refused.add(self.rows[index])
        super().refuse(index, fault)


class Witnesses:
    def __init__(self, first: Table, context: Context) -> None:
        self.table = first.take(pl.int_range(min(_FIRST_ROWS, len(first.frame)), eager=True))
        self._context, self._kept = context, set(self.table.rows)
        #: The orders of dates under which every time so far can be read.
        self._orders = [context.date_order] if context.date_order else list(ORDERS)

    @property
    def context(self) -> Context:
        """With an order of dates that reads them all, which spares trying both."""
        return replace(self._context, date_order=next(iter(self._orders), self._context.date_order))

    def hear(self, piece: Table) -> tuple[pl.DataFrame | None, pl.Series]:
        """Take in the next piece. Return its posts, unless faulty, and flags for rows with a time.

        The posts include the witnesses, and their dates may be in the wrong order.
        """
        whole = joined([self.table, piece])
        table = _Watched(**{one.name: getattr(whole, one.name) for one in fields(Table)})
        posts, timed = None, pl.repeat(False, len(table.frame), eager=True)
        anchors = _anchors_of_times(table)
        with quietly():
            for order in list(self._orders):
                try:
                    times = read_times(table, order)
                    timed = timed if times is None else times.utc.is_not_null()
                except InputError:
                    self._orders.remove(order)
                    self._kept |= table.refused | anchors
            if len(self._orders) > 1:
                with suppress(InputError):
                    read_times(table, self._context.date_order)
            with suppress(InputError):
                posts = read_post_columns(table, self.context)
        self.table = rows_of(whole, whole.rows.is_in(list(self._kept | anchors | table.refused)))
        return posts, timed.tail(len(piece.frame))

    def add(self, tables: Iterable[Table]) -> None:
        self.table = joined([self.table, *tables])

    def weigh_orders(self, pieces: Iterable[Table]) -> None:
        """Where neither order reads all dates, the fault is named under the one that reads more."""
        if self._orders or self._context.date_order:
            return

        def lead(table: Table) -> pl.Series:
            both = None if "time" in table.given else day_and_clock(table)
            text = (table.text("time") if both is None else both).str.strip_chars()
            text = tidied(text.set(_is_blank(text), None))
            day, month = (parse(text, one).utc.is_not_null() for one in ORDERS.values())
            return day.cast(pl.Int64) - month.cast(pl.Int64)

        sign = 1 if sum(lead(piece).sum() for piece in pieces) >= 0 else -1
        if len(backers := (lead(self.table) == sign).arg_true()):
            own = pl.int_range(len(self.table.frame), dtype=pl.UInt32, eager=True)
            self.table = self.table.take(pl.concat([own, backers[:1].gather([0] * len(own))]))


def _anchors_of_times(table: Table) -> set[int]:
    """The first time tells the spelling, and the largest number the unit."""
    places = []
    for column in table.frame.select(~pl.selectors.nested() - pl.selectors.binary()):
        is_half = plain_name(column.name) in OF_THE_DAY | OF_THE_CLOCK
        if not (is_half or column.name in table.named("time")):
            continue
        written = column.cast(pl.String).fill_null("")
        text = written.str.strip_chars()
        is_filled = ~_is_blank(text)
        marks = [written != "", is_filled, ~is_filled & (written != "")]
        marks.append(text.str.contains(":", literal=True) & ~text.str.contains("00:00:00"))
        if as_numbers(text.filter(is_filled).head(1)).count():
            numbers = as_numbers(text).fill_nan(None)
            marks += [numbers.abs(), numbers >= 1e9, is_filled & numbers.is_null()]
        places += [one.arg_max() for one in marks]
    return {table.rows[place] for place in places if place is not None}


def _is_blank(text: pl.Series) -> pl.Series:
    return text.str.to_lowercase().is_in([*BLANKS, "nat"])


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
    log = logging.getLogger("earlyrisk.columns")
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        yield
    finally:
        log.setLevel(level)
