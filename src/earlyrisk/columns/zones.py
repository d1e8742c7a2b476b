"""What each post's own clock showed: times are kept in UTC, beside an offset where it is known."""

import polars as pl

from earlyrisk.columns.table import Table, as_numbers
from earlyrisk.errors import InputError

OFFSET = "utc_offset_minutes"
_OFFSET = r":\d\d(?:\.\d+)?(?: ?[AaPp][Mm])? ?(?<sign>[+-])(?<hours>\d\d):?(?<minutes>\d\d)?$"
_IN_UTC = r"(?i)(?:z|utc)$|^[\d.e+]+$"  # or a number of seconds


def with_offsets(table: Table, times: pl.Series, timezone: str | None) -> list[pl.Series]:
    """Return the times and, if the zone of any is known, the minutes that each is ahead of UTC.

    Exports give UTC whatever the writer's zone, so UTC alone says nothing of it. `timezone` is for
    those times, and for ones without a zone, which it takes as already local.
    """
    text = table.text("time").str.strip_chars()  # a typed column is written with its offset too
    parts = text.str.extract_groups(_OFFSET).struct.unnest()
    minutes = parts.select(
        (60 * pl.col("hours").cast(pl.Int16) + pl.col("minutes").cast(pl.Int16).fill_null(0))
        * pl.when(sign="-").then(-1).otherwise(1)
    ).to_series()
    is_zoneless = minutes.is_null() & ~text.str.contains(_IN_UTC)
    if table.find(OFFSET) is not None:
        minutes = _stated(table)
    elif not (minutes != 0).any():
        minutes = minutes.clear(len(minutes))
    if timezone:
        of_zone = _offsets_in(times, timezone)
        shift = pl.duration(minutes=pl.lit(of_zone * (is_zoneless & minutes.is_null())))
        times, minutes = pl.select(pl.lit(times) - shift).to_series(), minutes.fill_null(of_zone)
    return [times, minutes.cast(pl.Int16).alias(OFFSET)] if minutes.count() else [times]


def local_times(posts: pl.DataFrame) -> pl.Expr:
    """Return each post's time by its own clock, or in UTC where its zone is unknown."""
    time = pl.col("time") if "time" in posts.columns else pl.lit(None, pl.Datetime)
    if OFFSET in posts.columns:
        time += pl.duration(minutes=pl.col(OFFSET).fill_null(0))
    return time


def _stated(table: Table) -> pl.Series:
    text = table.text(OFFSET)
    minutes = as_numbers(text)
    fault = f"{OFFSET} is {{}}. Write the minutes ahead of UTC"
    table.require(minutes.is_between(-1440, 1440) | (text == ""), fault, text)
    return minutes


def _offsets_in(times: pl.Series, timezone: str) -> pl.Series:
    try:
        local = times.dt.convert_time_zone(timezone).dt.replace_time_zone(None)
    except pl.exceptions.PolarsError:
        raise InputError(
            f"There is no time zone {timezone!r}. Give a name such as Europe/Madrid."
        ) from None
    return (local - times.dt.replace_time_zone(None)).dt.total_minutes()
