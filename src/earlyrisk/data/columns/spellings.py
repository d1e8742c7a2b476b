"""Parse times in the many formats that people and programs write them in."""

import re
from datetime import datetime
from itertools import product

import polars as pl

from earlyrisk.data.columns.table import on_all_cores
from earlyrisk.data.columns.zones import Times

_CLOCKS = [" %H:%M:%S", " %H:%M:%S.%3f", " %H:%M:%S.%6f", " %H:%M:%S%.f", " %H:%M"]
_CLOCKS = [*(clock.replace(" ", "T") for clock in _CLOCKS), *_CLOCKS, " %I:%M:%S %p", " %I:%M %p"]
_DAYS = [f"%d{mark}%m{mark}{year}" for mark, year in product("/.-", ["%y", "%Y"])]
_MONTHS = [f"%m{mark}%d{mark}{year}" for mark, year in product("/.-", ["%y", "%Y"])]
_NAMED = ["%d %B %Y", "%B %d %Y", "%d-%b-%y", "%d-%b-%Y", "%d %b %y", "%a %d %b %Y", "%A %d %B %Y"]
_NAMED += ["%A %B %d %Y"]


def _with_clocks(dates: list[str]) -> list[str]:
    return [date + clock for date, clock in product(dates, [*_CLOCKS, ""])]


COMPACT = ["%Y%m%d", "%Y%m%d%H%M", "%Y%m%d%H%M%S", "%Y%m%dT%H%M%S"]
YEAR_FIRST = _with_clocks(["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y年%m月%d日"]) + COMPACT[3:]
ORDERS = {"day-first": _with_clocks(_DAYS + _NAMED), "month-first": _with_clocks(_MONTHS + _NAMED)}
SHORT_YEAR_FIRST = _with_clocks([f"%y{mark}%m{mark}%d" for mark in "/.-"])

_ZONE = r" ?(?:Z|z|UTC|GMT|(?:UTC|GMT)?([+-])([01]\d|2[0-3])(?::?([0-5]\d))?)"
_AFTER_A_CLOCK = re.compile(rf"(?::\d\d|T\d{{6}})(?:\.\d+)?(?: ?[AaPp][Mm])?({_ZONE})\Z", re.ASCII)
#: An earlier time has been misread, because %Y accepts "24" as the year 24.
_FIRST = datetime(1000, 1, 1)
_SPANISH = {"ene": "Jan", "abr": "Apr", "ago": "Aug", "set": "Sep", "dic": "Dec"}
_TIDYING = [
    (r"(:\d\d),(\d)", "$1.$2"),
    (r",?\s+(?:at\s+|a las?\s+)?", " "),
    (r"(?i) ?([ap])\.? ?m\b\.?", " ${1}M"),
    (r" ?上午 ?(\S+)", " $1 AM"),
    (r" ?下午 ?(\S+)", " $1 PM"),
    (r"日(\d)", "日 $1"),
    (r"(\d)(?:st|nd|rd|th)\b| del?\b", "$1"),
    (r"(?i)\b(feb|mar|may|jun|jul|sep|oct|nov)\pL*\.?", "$1"),
    *((rf"(?i)\b{name}\pL*\.?", english) for name, english in _SPANISH.items()),
    # Twitter and Reddit put the year after the clock.
    (r"^(\pL{3} \pL{3} \d+) (\d+:.*) (\d{4})( UTC| GMT| [+-]\d{4})?$", "$1 $3 $2$4"),
]


def tidied(text: pl.Series) -> pl.Series:
    """Rewrite local ways of writing times, such as 3 p.m. or 5 de enero, for `parse`."""
    distinct = text.drop_nulls().unique()
    tidy = distinct.str.normalize("NFKC")
    for pattern, plain in _TIDYING:
        tidy = tidy.str.replace_all(pattern, plain)
    return text.replace(distinct, tidy)


def parse(text: pl.Series, spellings: list[str]) -> Times:
    """Parse a column that may mix these strptime formats. A value that fits none becomes null.

    The format of the first unread value is tried on all the unread values, again and again.
    """
    columns = {"clock": pl.Datetime("us"), "offset": pl.Int16(), "is_date": pl.Boolean()}
    found = pl.DataFrame(schema=columns).clear(len(text))
    unread = text.is_not_null().arg_true()
    while len(unread):
        first = text[unread[0]]
        zone_length = len(match[1]) if (match := _AFTER_A_CLOCK.search(first)) else 0
        clock = first[: len(first) - zone_length]
        marks = _marks(clock)
        fitting = (
            spelling
            for spelling in spellings
            if ("T" in clock or "T" not in spelling)
            and _marks(spelling) == marks
            and pl.select(_as_time(pl.lit(clock), spelling) >= _FIRST).item()
        )
        if (spelling := next(fitting, None)) is None:
            break
        if len(unread) == len(text):
            found = read = _read(text, spelling, zone_length)
        else:
            read = _read(text[unread], spelling, zone_length)
            found = pl.DataFrame([column.scatter(unread, read[column.name]) for column in found])
        unread = unread.filter(read["clock"].is_null())
    clocks, offsets, is_date = found
    return Times.of(clocks, offsets, is_date.fill_null(False))


def _marks(text: str) -> str:
    """Return the slashes and colons. Comparing them rules out most formats cheaply."""
    return "".join(character for character in text if character in "/:")


def _read(text: pl.Series, spelling: str, zone_length: int) -> pl.DataFrame:
    """Parse every value in one format.

    The zone at the end of each is read separately, because polars is far quicker without it.
    """
    clock, offsets = pl.first(), pl.repeat(None, len(text), dtype=pl.Int16, eager=True)
    if zone_length:
        zones = on_all_cores(text, pl.first().str.tail(zone_length).unique())
        minutes = {suffix: _minutes(suffix) for suffix in zones}
        offset = pl.first().str.tail(zone_length).replace_strict(minutes, return_dtype=pl.Int16)
        offsets = on_all_cores(text, offset)
        clock = pl.first().str.head(-zone_length)
    clocks = on_all_cores(text, _as_time(clock, spelling))
    is_unread = clocks < _FIRST
    clocks = clocks.set(is_unread | offsets.is_null() if zone_length else is_unread, None)
    is_date = pl.repeat("%M" not in spelling, len(text), eager=True)
    return pl.DataFrame({"clock": clocks, "offset": offsets, "is_date": is_date})


def _as_time(clock: pl.Expr, spelling: str) -> pl.Expr:
    return clock.str.to_datetime(spelling, time_unit="us", strict=False, cache=False)


def _minutes(zone: str) -> int | None:
    """Return the minutes by which a zone such as +05:30 is ahead of UTC."""
    if (match := re.fullmatch(_ZONE, zone, re.ASCII)) is None:
        return None
    sign, hours, minutes = match.groups("0")
    return (60 * int(hours) + int(minutes)) * (-1 if sign == "-" else 1)
