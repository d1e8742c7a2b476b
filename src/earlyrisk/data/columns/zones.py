"""Place times in their zones.

Times are kept in UTC, beside the writer's offset from UTC where that is known.
"""

from dataclasses import dataclass, replace
from datetime import timedelta
from typing import cast

import polars as pl

from earlyrisk._utils.errors import InputError
from earlyrisk.data.columns.names import OFFSET
from earlyrisk.data.columns.table import Table, as_numbers
from earlyrisk.data.read_report import Zoneless

#: The column that holds each post's `Zoneless`, if only some times name a zone or an hour.
ZONELESS = "zoneless"
_FORMS = pl.Enum(["clock", "date"])


@dataclass(frozen=True, eq=False)
class Times:
    """A column of times as it was written. The flags may have one value for all rows."""

    #: A time that names no zone is stored as if it were UTC.
    utc: pl.Series
    #: The minutes that each writer's clock was ahead of UTC, or None if no time tells that.
    offsets: pl.Series | None
    is_zoneless: pl.Series
    #: Whether it is a day without an hour.
    is_date: pl.Series

    @classmethod
    def of(cls, clocks: pl.Series, offsets: pl.Series, is_date: pl.Series) -> "Times":
        """Take what each clock showed and, where that is written, its minutes ahead of UTC."""
        utc, known = clocks, None
        # Exports give UTC whatever the writer's zone, so an offset of 0 says nothing about it.
        if (offsets != 0).any():
            utc = clocks.to_physical() - offsets.fill_null(0).cast(pl.Int64) * 60_000_000
            known = offsets.set(offsets == 0, None)
        return cls(utc.cast(pl.Datetime("us", "UTC")), known, offsets.is_null(), is_date)

    @classmethod
    def of_column(cls, column: pl.Series) -> "Times":
        """Take a column whose type is already a date or a datetime."""
        utc = column.cast(pl.Datetime("us", "UTC"))
        zone = getattr(column.dtype, "time_zone", None)
        offsets = offsets_in(utc, zone) if zone and zone != "UTC" else None
        return cls(utc, offsets, pl.Series([not zone]), pl.Series([column.dtype == pl.Date]))

    def in_iso(self, shifts: pl.Series | timedelta = timedelta(0)) -> pl.Series:
        """Return the times as text. Each keeps its hour, and its zone or its lack of one."""
        zoneless = _form(pl.lit(self.is_date & self.is_zoneless), pl.lit(self.is_zoneless))
        return pl.select(_in_iso(pl.lit(self.utc + shifts), zoneless)).to_series()


def with_stated_offsets(table: Table, written: Times, timezone: str | None) -> Times:
    """Return the times with the offsets from the table's column of them, if it has one."""
    if table.find(OFFSET) is None:
        return written
    is_unplaced = written.is_date
    if timezone:
        is_unplaced = is_unplaced | _are_chat_clocks(table, written)
    stated = pl.when(~pl.lit(is_unplaced)).then(pl.lit(_stated(table)))
    return replace(written, offsets=pl.select(stated).to_series())


def with_zoneless(
    posts: pl.DataFrame, table: Table, written: Times, timezone: str | None
) -> tuple[pl.DataFrame, Zoneless]:
    """Record which times named no zone or no hour.

    If all are alike, return the posts and their one `Zoneless`. Otherwise add the column
    `zoneless`, and return None beside the posts.
    """
    if table.frame.schema.get(ZONELESS) == _FORMS:
        forms = pl.lit(table.frame[ZONELESS])
    else:
        is_clock = pl.lit(written.is_zoneless & (not timezone))
        if OFFSET in posts.columns:
            is_clock &= pl.col(OFFSET).is_null() | pl.lit(_are_chat_clocks(table, written))
        forms = _form(pl.lit(written.is_date), is_clock)
    column = posts.select(forms.alias(ZONELESS)).to_series()
    posts = posts.with_columns(column if len(column) > 1 else zoneless_as(column[0]))
    is_timed = posts["time"].is_not_null()
    found = [
        form
        for form in ("clock", "date", None)
        if table.cite(is_timed & posts[ZONELESS].eq_missing(form)) is not None
    ]
    return (posts, None) if len(found) > 1 else (posts.drop(ZONELESS), cast(Zoneless, found[0]))


def zoneless_as(form: Zoneless) -> pl.Expr:
    """Return the column `zoneless` for posts whose times are all alike."""
    return pl.lit(form, _FORMS).alias(ZONELESS)


def zoneless_of(posts: pl.DataFrame, of_all: Zoneless) -> pl.Expr:
    """Return each post's `Zoneless`. `of_all` is that of the cohort's `ReadReport`."""
    return pl.col(ZONELESS) if ZONELESS in posts.columns else zoneless_as(of_all)


def as_written(posts: pl.DataFrame, of_all: Zoneless) -> pl.DataFrame:
    """Return the posts for writing to a file, with no zone or hour that their times never had."""
    time = pl.col("time")
    if ZONELESS in posts.columns:
        return posts.with_columns(time=_in_iso(time, pl.col(ZONELESS))).drop(ZONELESS)
    if of_all is None or "time" not in posts.columns:
        return posts
    return posts.with_columns(
        time.dt.date() if of_all == "date" else time.dt.replace_time_zone(None)
    )


def is_whatsapp_clock(platform: pl.Expr, offset: pl.Expr) -> pl.Expr:
    """Flag WhatsApp posts of unknown zone, which are stored as local times with an offset of 0."""
    return platform.eq_missing("WhatsApp") & offset.eq_missing(0)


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


def from_local(times: pl.Series, timezone: str) -> pl.Series:
    """Convert local clock times to UTC.

    When clocks change, a time that occurs twice is taken as the first, and one that is skipped is
    taken an hour later.
    """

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
    """Return the minutes by which a zone is ahead of UTC at each of these times."""
    local = times.dt.convert_time_zone(timezone).dt.replace_time_zone(None)
    return (local - times.dt.replace_time_zone(None)).dt.total_minutes()


def _stated(table: Table) -> pl.Series:
    """Return the table's column of offsets, checked."""
    column = table.find(OFFSET)
    if column is not None and column.dtype.is_integer() and column.is_between(-1440, 1440).all():
        return column
    text = table.text(OFFSET).str.strip_chars()
    minutes = as_numbers(text)
    fault = f"{OFFSET} is {{}}. Write the minutes ahead of UTC"
    table.require(minutes.is_between(-1440, 1440) | (text == ""), fault, text)
    return minutes


def _are_chat_clocks(table: Table, written: Times) -> pl.Series:
    """Flag the posts of a converted cohort whose offset of 0 only means that the zone is unknown.

    They are from WhatsApp, or from old exports of Telegram, which give local times alone.
    """
    if table.frame.schema.get("platform") != pl.String or table.find(OFFSET) is None:
        return pl.Series([False])
    is_chat = pl.col("platform").is_in(["WhatsApp", "Telegram"]).fill_null(False)
    flags = is_chat & pl.lit(_stated(table)).eq_missing(0)
    return table.frame.select(flags).to_series() & written.is_zoneless


def _form(is_date: pl.Expr, is_clock: pl.Expr) -> pl.Expr:
    return pl.when(is_date).then(zoneless_as("date")).when(is_clock).then(zoneless_as("clock"))


def _in_iso(time: pl.Expr, zoneless: pl.Expr) -> pl.Expr:
    full = time.dt.strftime("%FT%T%.f")
    with_hour = pl.when(zoneless.is_null()).then(full + "Z").otherwise(full)
    return pl.when(zoneless == "date").then(full.str.head(10)).otherwise(with_hour)
