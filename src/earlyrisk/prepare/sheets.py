"""A study's table of labels or of subjects, kept whole with its scores and dates."""

from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cached_property

import polars as pl

from earlyrisk.data.columns.dates import date_columns
from earlyrisk.data.columns.formulas import unescaped
from earlyrisk.data.columns.label_options import names_in
from earlyrisk.data.columns.names import Header
from earlyrisk.data.columns.table import Table, as_numbers
from earlyrisk.data.columns.times import read_times
from earlyrisk.readers.contents import DESCRIPTION, Gold


@dataclass(frozen=True, eq=False)
class Sheet:
    """Rows about subjects, as text. The first column is `subject`."""

    table: Table
    #: The columns that the user has named as the labels or their date.
    needed: tuple[str, ...] = ()
    assessed: str | None = None
    date_order: str | None = None

    @classmethod
    def of(cls, gold: Gold, subjects: list[str], date_order: str | None, *, dated: bool) -> "Sheet":
        """Make a sheet from a table of labels.

        If that is the table of posts, take only the labels and, if they are `dated`, their dates.
        """
        table, options = gold.table, gold.options
        targets = names_in(options.target, table.frame.columns) or ["label"]
        needed = [column for name in [*targets, DESCRIPTION] for column in table.named(name)]
        assessed = Header(table.frame.columns, {"time": options.assessed or ""}).stated("time")
        plain = table.frame.select(~(pl.selectors.nested() | pl.selectors.binary())).columns
        if gold.among_posts:
            dates = set(date_columns(table)).difference(table.named("time")) if dated else ()
            plain = [name for name in plain if name in {*needed, *assessed, *dates}]
        others = [name for name in plain if name not in ("subject", *table.named("subject"))]
        spellings = (table.subjects(), unescaped(table.subjects()))
        ids = max(spellings, key=lambda ids: ids.is_in(subjects).sum())
        frame = pl.DataFrame([ids, *(_as_text(table.frame[name]) for name in others)])
        if not options.target and table.header.stated("label") and "label" not in others:
            frame, needed[0] = frame.rename({needed[0]: "label"}), "label"
        table = Table(frame, table.source, table.rows)
        if gold.among_posts:
            table = table.take(frame.to_struct().is_first_distinct().arg_true())
        return cls(table, (*needed, *assessed), next(iter(assessed), None), date_order)

    @property
    def has_scores(self) -> bool:
        """Whether a column besides the labels and their date holds numbers."""
        others = self.table.frame.drop("subject", *self.needed)
        return any(as_numbers(column).count() for column in others)

    @cached_property
    def dates(self) -> list[str]:
        """The names of the columns that hold dates."""
        found = date_columns(self.table)
        return [name for name in self.table.frame.columns if name in (*found, self.assessed)]

    def in_iso(self, name: str, shifts: pl.Series | timedelta = timedelta(0)) -> pl.Series:
        """Return a column of dates as `Times.in_iso` does."""
        times = read_times(replace(self.table, given={"time": name}), self.date_order)
        if times is None:
            return pl.repeat(None, len(self.table.frame), dtype=pl.String, eager=True).alias(name)
        return times.in_iso(shifts).alias(name)


def _as_text(column: pl.Series) -> pl.Series:
    if getattr(column.dtype, "time_zone", None):
        return column.dt.to_string("%FT%T%.f%:z")
    if column.dtype.is_float():
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return column.dt.to_string("polars") if column.dtype == pl.Duration else column.cast(pl.String)
