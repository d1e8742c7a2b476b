"""Turn the fields of a chat's headers into times by the phone's own clock."""

from pathlib import Path

import polars as pl

from earlyrisk.errors import InputError
from earlyrisk.readers.options import DATE_ORDERS

_MORNING = ["am", "上午", "凌晨", "清晨", "早上", "午前", "오전"]
_AFTERNOON = ["pm", "下午", "傍晚", "晚上", "午後", "오후"]
_NOON = "中午"  # from 11 to 1
_NIGHT = "晚上"  # whose 12 is midnight
_OCLOCK = ["klo", "kl", "à", "às", "um", "uhr", "h"]
#: Which of a date's three numbers are the year, the month and the day.
_FIELDS = {"day-first": "cba", "month-first": "cab", "year-first": "abc"}


def read_times(file: Path, rows: pl.DataFrame, is_sent: pl.Series, order: str | None) -> pl.Series:
    """`order` serves only where the file does not tell, as a study mixes phones.

    Notices, for which `is_sent` is false, may be dated out of turn.
    """
    numbers = rows.select("line", pl.col("a", "b", "c", "hour", "minute", "second").cast(pl.Int64))
    orders = ["year-first"] if len(rows["a"][0]) > 2 else DATE_ORDERS
    readings = {one: _dates(numbers, _FIELDS[one]) for one in orders}
    possible = {one: dates for one, dates in readings.items() if not dates.has_nulls()}
    if not possible:
        likeliest = max(readings, key=lambda one: readings[one].count())
        line = rows["line"].filter(readings[likeliest].is_null())[0]
        raise InputError(
            f"{file}, line {line}: there is no such date when read {likeliest}, as the others are. "
            "Mend it or, if the line was pasted from another chat, delete it."
        )
    forward = {name: dates for name, dates in possible.items() if dates.filter(is_sent).is_sorted()}
    likely = forward or possible
    # Few phones put a year of two digits first, so that reading needs the user's word or no rival.
    likely = {
        name: likely[name] for name in likely if name != "year-first" or name == order
    } or likely
    dates, *others = likely.values()
    if others := [other for other in others if not other.equals(dates)]:
        if order not in likely:
            raise InputError(
                f"{file}, line {rows['line'].filter(dates != others[0])[0]}: day and month cannot "
                "be told apart here, nor in any other line. Give --date-order day-first or "
                "--date-order month-first."
            )
        dates = likely[order]
    clock = pl.duration(
        hours=_hours(file, rows, numbers["hour"]),
        minutes="minute",
        seconds=pl.col("second").fill_null(0),
    )
    return numbers.select(dates.cast(pl.Datetime("us")) + clock).to_series()


def _dates(numbers: pl.DataFrame, fields: str) -> pl.Series:
    """Return null for a date that does not exist."""
    year, month, day = map(pl.col, fields)
    text = pl.format("{}-{}-{}", pl.when(year < 100).then(year + 2000).otherwise(year), month, day)
    return numbers.select(text.str.to_date("%Y-%m-%d", strict=False)).to_series()


def _hours(file: Path, rows: pl.DataFrame, hours: pl.Series) -> pl.Expr:
    word = pl.coalesce("after", "before").str.to_lowercase().str.replace_all(r"[. ]", "")
    words = rows.select(word.fill_null("")).to_series()
    is_unknown = ~words.is_in([*_MORNING, *_AFTERNOON, _NOON, *_OCLOCK, ""])
    if is_unknown.any() and hours.is_between(1, 12).all():
        raise InputError(
            f"{file}, line {rows['line'].filter(is_unknown)[0]}: the word beside this time may "
            "mean morning or afternoon, and is not known. Set the phone to the 24-hour clock, and "
            "export the chat again."
        )
    word, hour = pl.lit(words), pl.lit(hours)
    is_later = word.is_in(_AFTERNOON) | ((word == _NOON) & (hour < 10))
    is_midnight = (word.is_in([*_MORNING, _NIGHT]) & (hour == 12)) | (hour == 24)
    return pl.when(is_midnight).then(0).when(is_later).then(hour % 12 + 12).otherwise(hour)
