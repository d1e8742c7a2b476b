"""Put several exports' messages on one clock and under one set of ids, each once."""

import polars as pl

from earlyrisk.columns.names import OFFSET
from earlyrisk.columns.zones import from_local, offsets_in, zoneless_as
from earlyrisk.readers.exports.export import Export
from earlyrisk.readers.repeats import times_before


def author_as_subject(giver: str, export: Export, *, is_study: bool) -> pl.Expr:
    """A name in one participant's phone is not the same person as in another's."""
    author = pl.col("author")
    if export.has_global_ids:
        return author
    other = pl.lit(f"{giver}/") + author if is_study else author
    return pl.when(author.eq_missing(export.donor)).then(pl.lit(giver)).otherwise(other)


def in_utc(export: Export, timezone: str | None) -> pl.DataFrame:
    """Without a zone, a time by the donor's clock stands as UTC, and so keeps its hour."""
    times, is_local = export.messages["time"].dt.cast_time_unit("us"), has_local_times(export)
    if timezone:  # the user's word counts over the clock of an exporting computer
        times = from_local(times, timezone) if is_local else times
        return export.messages.with_columns(times, offsets_in(times, timezone).alias(OFFSET))
    if is_local:
        return export.messages.with_columns(
            times.dt.replace_time_zone("UTC"), zoneless_as("clock"), **{OFFSET: 0}
        )
    return export.messages.with_columns(times)


def has_local_times(export: Export) -> bool:
    return not getattr(export.messages["time"].dtype, "time_zone", None)


def once_each(messages: pl.DataFrame) -> pl.DataFrame:
    """Of two copies of a message, keep the one that has more of its pictures."""
    rows = messages.with_row_index()
    if "image" in rows.columns:
        rows = rows.sort(pl.col("image").list.len().fill_null(0), "index", descending=[True, False])
    rows = rows.filter(pl.struct("giver", "subject", "platform", "key").is_first_distinct())
    if rows["subject"].n_unique() < rows.select("giver", "subject").n_unique():
        # Two people's exports of one chat may number its messages differently.
        same = ("subject", "platform", "time", "text")
        repeat = times_before("giver", *same)
        rows = rows.filter(pl.struct(*same, repeat=repeat).is_first_distinct())
    return rows.sort("index").drop("index")
