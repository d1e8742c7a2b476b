"""What each post's own clock showed: times are kept in UTC, beside an offset where it is known."""

from dataclasses import dataclass, replace

import polars as pl

from earlyrisk.columns.cells import as_numbers
from earlyrisk.columns.names import OFFSET
from earlyrisk.columns.table import Table
from earlyrisk.errors import InputError


@dataclass(frozen=True, eq=False)
class Times:
    """A column of times as it was written. The flags may have one value for all rows."""

    #: A time that names no zone stands as UTC here.
    utc: pl.Series
    #: The minutes ahead of UTC, where they tell the writer's zone. None where none does.
    offsets: pl.Series | None
    is_zoneless: pl.Series
    #: Whether it is a day without an hour.
    is_date: pl.Series

    @classmethod
    def of(cls, clocks: pl.Series, offsets: pl.Series, is_date: pl.Series) -> "Times":
        """Take what each clock showed and, where that is written, its minutes ahead of UTC."""
        utc, known = clocks, None
        if (offsets != 0).any():  # exports give UTC whatever the writer's zone, so 0 says nothing
            utc = clocks.to_physical() - offsets.fill_null(0).cast(pl.Int64) * 60_000_000
            known = offsets.set(offsets == 0, None)
        return cls(utc.cast(pl.Datetime("us", "UTC")), known, offsets.is_null(), is_date)

    @property
    def are_zoneless(self) -> bool | None:
        """Whether none names its zone. None if only some of those with an hour do."""
        if self.is_zoneless.all():
            return True
        return None if (self.is_zoneless & ~self.is_date & self.utc.is_not_null()).any() else False


def with_offsets(table: Table, written: Times, timezone: str | None) -> list[pl.Series]:
    """`in_zone`, for times whose table may give their offsets in a column."""
    if table.find(OFFSET) is not None:
        written = replace(written, offsets=_stated(table))
    return in_zone(written, timezone)


def in_zone(written: Times, timezone: str | None) -> list[pl.Series]:
    """Return the times and, if the zone of any is known, the minutes that each is ahead of UTC.

    `timezone` is for times in UTC, and for ones without a zone, which it takes as already local.
    """
    times, minutes = written.utc.alias("time"), written.offsets
    if timezone:
        minutes = (
            pl.repeat(None, len(times), dtype=pl.Int16, eager=True) if minutes is None else minutes
        )
        is_local = minutes.is_null() & written.is_zoneless & ~written.is_date
        times = from_local(times, timezone).zip_with(is_local, times)
        is_unknown = minutes.is_null() & written.is_date
        minutes = minutes.fill_null(offsets_in(times, timezone)).set(is_unknown, None)
    if minutes is None or not minutes.count():
        return [times]
    return [times, minutes.cast(pl.Int16).alias(OFFSET)]


def local_times(posts: pl.DataFrame) -> pl.Expr:
    """Return each post's time by its own clock, or in UTC where its zone is unknown."""
    time = pl.col("time") if "time" in posts.columns else pl.lit(None, pl.Datetime)
    if OFFSET in posts.columns:
        time += pl.duration(minutes=pl.col(OFFSET).fill_null(0))
    return time


def _stated(table: Table) -> pl.Series:
    column = table.find(OFFSET)
    if column is not None and column.dtype.is_integer() and column.is_between(-1440, 1440).all():
        return column
    text = table.text(OFFSET).str.strip_chars()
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


def offsets_in(times: pl.Series, timezone: str) -> pl.Series:
    local = times.dt.convert_time_zone(timezone).dt.replace_time_zone(None)
    return (local - times.dt.replace_time_zone(None)).dt.total_minutes()
