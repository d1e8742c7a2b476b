"""Read a column of times.

The whole column has one order of day, month and year. If its values do not settle which, the user
is asked.
"""

import re
from dataclasses import replace
from datetime import UTC, datetime
from itertools import combinations

import polars as pl
import polars.selectors as cs

from earlyrisk._utils.errors import examples
from earlyrisk.data.columns.names import plain_name, says_utc
from earlyrisk.data.columns.spellings import (
    COMPACT,
    ORDERS,
    SHORT_YEAR_FIRST,
    YEAR_FIRST,
    parse,
    tidied,
)
from earlyrisk.data.columns.table import BLANKS, Table, are_blank, as_numbers
from earlyrisk.data.columns.zones import Times

_DIGITS_OF_A_DATE = r"^(?:19|20)\d\d[01]\d[0-3]\d(?:\d{4}|\d{6})?$"
#: Digits in an order that is yet to be told: 310324, or 31032024, perhaps less a leading zero.
_IN_SOME_ORDER = r"^(?:([0-3]?\d)([0-3]\d)((?:19|20)\d\d)|([0-3]\d)([0-3]\d)([0-3]\d))$"
_MAY_START_WITH_A_YEAR = r"^\d\d[-/.]\d\d?[-/.]\d\d?(?:$|\D)"
_OF_THE_DAY = re.compile(r"(?:post_)?date(?:_utc)?|fecha|datum|日期")
_OF_THE_CLOCK = re.compile(r"(?:post_)?time(?:_utc)?|hora|heure|uhrzeit|zeit|时间|時間")
#: A time of day. In a workbook it comes with the day before the workbook's calendar starts.
_A_CLOCK = r"^(?:1899-12-3[01] )?([012]?\d)[:.](\d\d)($|[^./\d])"
_UTC = pl.Datetime("us", "UTC")
_SPREADSHEET_1970 = 25_569  # days
#: This many rows are first read in both orders of day and month, which usually rules one out.
_TRIAL_ROWS = 1000
_YES, _NO = pl.Series([True]), pl.Series([False])


def read_times(table: Table, date_order: str | None = None) -> Times | None:
    """Return the times, null where blank, or None if the table has none."""
    if (joined := _day_and_clock(table)) is not None:
        times, names = _from_text(table, joined, date_order), time_columns(table)
    elif (column := table.find("time")) is None:
        return None
    elif column.dtype in (pl.Datetime, pl.Date):
        times, names = Times.of_column(column), [column.name]
    else:
        times, names = _from_text(table, table.text("time"), date_order), [column.name]
    if any(map(says_utc, names)):
        times = replace(times, is_zoneless=_NO)
    return None if table.cite(times.utc.is_not_null()) is None else times


def time_columns(table: Table) -> list[str]:
    """Return the columns that the times of posts are read from."""
    return _day_and_clock_columns(table) or table.named("time")


def _day_and_clock_columns(table: Table) -> list[str]:
    readable = table.frame.select(cs.string() | cs.date() | cs.time() | cs.datetime()).columns
    days, clocks = (
        [name for name in readable if pattern.fullmatch(plain_name(name))]
        for pattern in (_OF_THE_DAY, _OF_THE_CLOCK)
    )
    return days + clocks if "time" not in table.given and len(days) == len(clocks) == 1 else []


def _day_and_clock(table: Table) -> pl.Series | None:
    """Join the columns of the day and the time of day, if the table has them apart."""
    if not (names := _day_and_clock_columns(table)):
        return None
    day, clock = (table.frame[name].cast(pl.String).str.strip_chars() for name in names)
    clock = clock.set(are_blank(clock), None)
    if not _first(table, clock).str.contains(_A_CLOCK).all():
        return None
    day = day.str.replace(r"[T ]00:00:00(?:\.0+)?$", "").fill_null("")
    if table.cite(day.str.contains(":", literal=True)) is not None:  # The day has its own clock.
        return None
    return (day + " " + clock.str.replace(_A_CLOCK, "$1:$2$3")).fill_null(day)


def _from_text(table: Table, text: pl.Series, date_order: str | None) -> Times:
    """Parse the text as it stands and, only if that fails, again after tidying, which is slow."""
    times = _from_spelt(table, text.set(text == "", None), date_order)
    if not times.utc.has_nulls() or (times.utc.is_not_null() | (text == "")).all():
        return times
    text = text.str.strip_chars()
    text = text.set(text.str.to_lowercase().is_in([*BLANKS, "nat"]), None)
    is_numeric = _first_unread(table, text, as_numbers(text)) is None
    times = _from_spelt(
        table, text.str.replace(",", ".") if is_numeric else tidied(text), date_order
    )
    order = f", with the {date_order.replace('-', ' ')}" if date_order else ""
    table.require(
        times.utc.is_not_null() | text.is_null(),
        f"the time {{}} cannot be read like the others{order}. Write times as 2024-03-31 14:05:00",
        text,
    )
    return times


def _from_spelt(table: Table, text: pl.Series, date_order: str | None) -> Times:
    """Choose the formats from the column's first value, and parse all its values in them."""
    first = _first(table, text)
    if not first.cast(pl.Float64, strict=False).has_nulls():
        if first.str.contains(_DIGITS_OF_A_DATE).any():
            return parse(text, COMPACT)
        if not first.str.contains(_IN_SOME_ORDER).any():
            return _from_numbers(table, text.cast(pl.Float64, strict=False))
        text = text.str.replace(_IN_SOME_ORDER, "${1}${4}/${2}${5}/${3}${6}")
        first = _first(table, text)
    elif first.str.contains(r"^\d{4}").any():
        return parse(text, YEAR_FIRST)
    if date_order in ORDERS:
        return parse(text, ORDERS[date_order])
    if not first.str.contains(_MAY_START_WITH_A_YEAR).any():
        return _in_one_order(table, text, _with_year_last(table, text))
    year_first = parse(text.set(~text.str.contains(_MAY_START_WITH_A_YEAR), None), SHORT_YEAR_FIRST)
    if date_order:
        return year_first
    readings = _with_year_last(table, text)
    if _may_be_year_first(table, text, year_first, readings):
        readings["year-first"] = year_first
    return _in_one_order(table, text, readings)


def _with_year_last(table: Table, text: pl.Series) -> dict[str, Times]:
    """Read the column in both orders of day and month, unless its first rows rule one out."""
    orders = list(ORDERS)
    if len(text) > _TRIAL_ROWS:
        trial = text.head(_TRIAL_ROWS)
        fitting = [
            order
            for order in orders
            if _first_unread(table, trial, parse(trial, ORDERS[order]).utc) is None
        ]
        orders = fitting or orders
    return {order: parse(text, ORDERS[order]) for order in orders}


def _may_be_year_first(
    table: Table, text: pl.Series, year_first: Times, others: dict[str, Times]
) -> bool:
    """Tell whether dates such as 24/03/21 may have the year first.

    That order is the rarest, so it is ruled out if it alone puts a date in the future.
    """
    now = datetime.now(UTC)
    is_past = [table.cite(times.utc > now) is None for times in (year_first, *others.values())]
    return _first_unread(table, text, year_first.utc) is None and (is_past[0] or not any(is_past))


def _in_one_order(table: Table, text: pl.Series, readings: dict[str, Times]) -> Times:
    """Take the order that reads the column furthest. If several read it all, they must agree."""
    unread = {order: _first_unread(table, text, times.utc) for order, times in readings.items()}
    whole = [order for order, index in unread.items() if index is None]
    if not whole:
        return readings[max(unread, key=lambda order: unread[order] or 0)]
    pairs = combinations((readings[order].utc for order in whole), 2)
    differing = [table.cite(first != second) for first, second in pairs]
    if (index := min((row for row in differing if row is not None), default=None)) is not None:
        parts = "day, month and year" if "year-first" in whole else "day and month"
        table.refuse(
            index,
            f"{parts} cannot be told apart in {examples([text[index]])}, nor in any other row. "
            f"Give --date-order {' or '.join(whole)}",
        )
    return readings[whole[0]]


def _first(table: Table, text: pl.Series) -> pl.Series:
    """Return the first value that is filled in, or none."""
    index = table.cite(text.is_not_null())
    return text.clear() if index is None else text.slice(index, 1)


def _first_unread(table: Table, text: pl.Series, read: pl.Series) -> int | None:
    return table.cite(text.is_not_null() & read.is_null())


def _from_numbers(table: Table, numbers: pl.Series) -> Times:
    """Read a spreadsheet's days, or seconds since 1970 or a finer unit: the size tells which."""
    sizes = numbers.abs().replace(float("inf"), 0).fill_nan(0).fill_null(0)
    largest = sizes.to_numpy().max()
    table.cite(sizes == largest)
    if largest < 1e5:
        seconds = ((numbers - _SPREADSHEET_1970) * 86_400).round(3)
        is_date = (seconds % 86_400 == 0).fill_null(False)
        return replace(_since_1970(seconds, 1), is_zoneless=_YES, is_date=is_date)
    per_second = next((unit for unit in (1, 1e3, 1e6) if largest / unit < 1e11), 1e9)
    # Refuse seconds among milliseconds, which would be read as the first weeks of 1970.
    table.cite(is_recent := numbers >= 1e9)
    is_coarser = is_recent & (numbers < 3e6 * per_second)
    return _since_1970(numbers.set(is_coarser.fill_null(False), None), per_second)


def _since_1970(numbers: pl.Series, per_second: float) -> Times:
    microseconds = (numbers * (1e6 / per_second)).round()
    microseconds = microseconds.set(microseconds.abs() > 1e17, None)  # No calendar reaches so far.
    return Times(microseconds.cast(pl.Int64, strict=False).cast(_UTC), None, _NO, _NO)
