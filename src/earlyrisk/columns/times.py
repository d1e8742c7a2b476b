"""Read a column of times. A column has one order of day, month and year: nothing is guessed."""

import logging
from itertools import product

import polars as pl

from earlyrisk.columns.table import Table
from earlyrisk.errors import examples

log = logging.getLogger(__name__)

_LOOKS_LIKE_A_TIME = r"^\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}(?:$|[T ,]+\d)"
_UTC = pl.Datetime("us", "UTC")
_SPREADSHEET_1970 = 25_569  # days
_CLOCKS = ["T%H:%M:%S%.f", " %H:%M:%S%.f", "T%H:%M", " %H:%M", " %I:%M:%S %p", " %I:%M %p"]
_ZONES = ["%#z", " %#z", " UTC", ""]
_ENDINGS = [clock + zone for clock, zone in product(_CLOCKS, _ZONES)] + [""]
_MONTH_NAMES = ["%d %B %Y", "%B %d %Y", "%d-%b-%y", "%d-%b-%Y", "%a %d %b %Y"]
_YEAR_FIRST = ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y年%m月%d日"]
_DAY_FIRST = [f"%d{mark}%m{mark}{year}" for mark, year in product("/.-", ["%y", "%Y"])]
_MONTH_FIRST = [f"%m{mark}%d{mark}{year}" for mark, year in product("/.-", ["%y", "%Y"])]


def read_times(table: Table, date_order: str | None = None) -> pl.Series | None:
    """Return times in UTC, null where blank, or None if the table has none.

    A time that names no zone is taken as UTC.
    """
    column = table.find("time")
    if column is None:
        _warn_of_unused_times(table)
        return None
    if column.dtype in (pl.Datetime, pl.Date):
        times = column.cast(_UTC)
    else:
        text = table.text("time").str.strip_chars().replace("", None)
        numbers = text.cast(pl.Float64, strict=False)
        is_numeric = numbers.null_count() == text.null_count()
        times = _from_numbers(numbers) if is_numeric else _from_text(table, text)
        table.require(
            times.is_not_null() | text.is_null(),
            "the time {} cannot be read like the others. Write times as 2024-03-31 14:05:00",
            text,
        )
    return times.alias("time") if times.count() else None


def _warn_of_unused_times(table: Table) -> None:
    for column in table.frame.head(1).select(pl.selectors.temporal() | pl.selectors.string()):
        if column.cast(pl.String).str.contains(_LOOKS_LIKE_A_TIME).any():
            log.warning(
                "%s: timelines follow the order of the rows. If the column %r holds the times of "
                "the posts, name it 'time'.",
                *(table.source, column.name),
            )
            return


def _from_numbers(numbers: pl.Series) -> pl.Series:
    """Read a spreadsheet's days, or seconds since 1970 or a finer unit: the size tells which."""
    largest = numbers.abs().fill_null(0).to_numpy().max()
    if largest < 1e5:
        numbers = ((numbers - _SPREADSHEET_1970) * 86_400).round(3)
    per_second = next((unit for unit in (1, 1e3, 1e6) if largest / unit < 1e11), 1e9)
    return (numbers * (1e6 / per_second)).cast(pl.Int64, strict=False).cast(_UTC)


def _from_text(table: Table, text: pl.Series) -> pl.Series:
    plain = text.str.replace_all(r",?\s+", " ")
    if plain.str.contains(r"^\d{4}").any():
        return _parse(plain, _YEAR_FIRST)
    day_first = _parse(plain, _DAY_FIRST + _MONTH_NAMES)
    month_first = _parse(plain, _MONTH_FIRST + _MONTH_NAMES)
    if day_first.count() == month_first.count() == text.count():
        differing = (day_first != month_first).arg_true()
        if differing.len():
            table.refuse(
                differing[0],
                f"day and month cannot be told apart in {examples([text[differing[0]]])}, nor in "
                "any other row. Write dates with the year first, as 2024-03-31",
            )
    return max(day_first, month_first, key=pl.Series.count)


def _parse(text: pl.Series, dates: list[str]) -> pl.Series:
    """Apply the format of the first unread value to all, until none fits. The rest stay null."""

    def read(values: pl.Series, spelling: str) -> pl.Series:
        found = values.str.to_datetime(spelling, time_unit="us", time_zone="UTC", strict=False)
        return pl.select(pl.when(found.dt.year() >= 1000).then(found)).to_series()  # %Y takes "24"

    spellings = [date + ending for date, ending in product(dates, _ENDINGS)]
    times = pl.repeat(None, text.len(), dtype=_UTC, eager=True)
    while (unread := text.filter(times.is_null()).drop_nulls().head(1)).len():
        spelling = next((one for one in spellings if read(unread, one).count()), None)
        if spelling is None:
            break
        times = times.fill_null(read(text, spelling))
    return times
