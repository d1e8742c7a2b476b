"""What each post's own clock showed: times are kept in UTC, beside an offset where it is known."""

import polars as pl

from earlyrisk.columns.table import Table, as_numbers
from earlyrisk.errors import InputError

OFFSET = "utc_offset_minutes"
_OFFSET = r":\d\d(?:\.\d+)?(?: ?[AaPp][Mm])? ?(?<sign>[+-])(?<hours>\d\d):?(?<minutes>\d\d)?$"
_IN_UTC = r"(?i)(?:z|utc)$|^\d{6,}(?:\.\d+)?$|e\+?\d+$"  # or a count of seconds


def with_offsets(table: Table, times: pl.Series, timezone: str | None) -> list[pl.Series]:
    """Return the times and, if the zone of any is known, the minutes that each is ahead of UTC.

    Exports give UTC whatever the writer's zone, so an offset of 0 says nothing of it. `timezone`
    is for those times, and for ones without a zone, which it takes as already local.
    """
    text = table.text("time").str.strip_chars()  # a typed column is written with its offset too
    parts = text.str.extract_groups(_OFFSET).struct.unnest()
    written = 60 * pl.col("hours").cast(pl.Int16) + pl.col("minutes").cast(pl.Int16).fill_null(0)
    minutes = parts.select(written * pl.when(sign="-").then(-1).otherwise(1)).to_series()
    is_zoneless = minutes.is_null() & ~text.str.contains(_IN_UTC)
    if table.find(OFFSET) is not None:
        minutes = _stated(table)
    elif getattr(getattr(table.find("time"), "dtype", None), "time_zone", None) in (None, "UTC"):
        minutes = minutes.replace(0, None)
    if timezone:
        is_date = is_zoneless & ~text.str.contains(":") & (times == times.dt.truncate("1d"))
        is_local = (is_zoneless & ~is_date & minutes.is_null()).fill_null(False)
        times = from_local(times, timezone).zip_with(is_local, times)
        minutes = minutes.fill_null(_offsets_in(times, timezone).set(is_date, None))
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


def from_local(times: pl.Series, timezone: str) -> pl.Series:
    """A clock time that came twice is its first. One that was skipped is taken an hour later."""

    def placed(clock: pl.Series) -> pl.Series:
        return clock.dt.replace_time_zone(timezone, ambiguous="earliest", non_existent="null")

    try:
        local = placed(times).fill_null(placed(times.dt.offset_by("1h")))
    except pl.exceptions.PolarsError:
        raise InputError(
            f"There is no time zone {timezone!r}. Give a name such as Europe/Madrid."
        ) from None
    return local.dt.convert_time_zone("UTC")


def _offsets_in(times: pl.Series, timezone: str) -> pl.Series:
    local = times.dt.convert_time_zone(timezone).dt.replace_time_zone(None)
    return (local - times.dt.replace_time_zone(None)).dt.total_minutes()
