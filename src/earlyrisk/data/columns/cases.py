"""Make a case of each dated label: one person's posts before one assessment."""

import logging
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import timedelta

import polars as pl

from earlyrisk._utils.errors import InputError, counted
from earlyrisk.data.columns.assessments import REMEDY, assessment_column, read_assessments
from earlyrisk.data.columns.formulas import unescaped
from earlyrisk.data.columns.label_options import LabelOptions
from earlyrisk.data.columns.labels import check_match, read_labels
from earlyrisk.data.columns.names import ASSESSED, OFFSET, plain_name
from earlyrisk.data.columns.table import Table
from earlyrisk.data.columns.zones import is_whatsapp_clock, local_times, zoneless_of
from earlyrisk.data.read_report import Zoneless
from earlyrisk.data.targets import Labels

log = logging.getLogger(__name__)

#: The furthest that any clock is from UTC.
WIDEST_OFFSET = timedelta(hours=14)


@dataclass(frozen=True, eq=False)
class Cases:
    """The cases of a table of labels.

    Each has its person's id or, if anyone has several, `id@date`.
    """

    labels: Labels
    #: A row for each label, with `subject` (the case), `person`, `assessed`, `is_utc`, and its
    #: `index` in the table.
    visits: pl.DataFrame
    window: timedelta | None
    #: How many labels had no date, and so are left out.
    undated: int
    #: The column that holds the dates.
    column: str

    @classmethod
    def of(
        cls,
        table: Table,
        options: LabelOptions,
        people: Collection[str],
        date_order: str | None = None,
        *,
        among_posts: bool = False,
    ) -> "Cases | None":
        """Return the cases, or None if the labels carry no dates. `people` are those with posts."""
        column = assessment_column(table, options, among_posts=among_posts)
        if not column or (dates := read_assessments(table, column, date_order)) is None:
            if options.window:
                raise InputError(
                    f"{table.source}: --window counts back from each label's date, and there is "
                    f"none. Add a column 'date', or name it with --column {ASSESSED}=NAME."
                )
            return None
        day = pl.col(ASSESSED).dt.strftime("%FT%T").str.strip_suffix("T00:00:00")
        rows = dates.with_columns(person=unescaped(table.subjects())).with_columns(
            subject=pl.concat_str("person", day.fill_null(pl.row_index()), separator="@")
        )
        frame = table.frame.drop(table.named("subject")).with_columns(rows["subject"])
        given = {**table.given, "subject": "subject"}
        with_posts = rows.filter(pl.col("person").is_in(list(people)))
        subjects = (rows if with_posts.is_empty() else with_posts)["subject"].to_list()
        labels = read_labels(replace(table, frame=frame, given=given), options, subjects)
        visits = rows.with_row_index().drop_nulls().unique("subject", maintain_order=True)
        visits = visits.filter(pl.col("subject").is_in(list(labels)))
        dated = labels.of(visits["subject"].to_list())
        is_guessed = options.assessed is None and plain_name(column) != ASSESSED
        if is_guessed and len(set(dated.at_risk)) < len(set(labels.at_risk)):
            raise InputError(
                f"{table.source}: {column!r} could be the date of the label, but would leave a "
                f"whole class without a date. {REMEDY}"
            )
        if visits["person"].is_unique().all():
            visits = visits.with_columns(subject="person")
        groups = visits["person"].rank("dense").cast(pl.Int64).to_numpy()
        named = replace(dated, subjects=visits["subject"].to_list(), groups=groups, dated=True)
        return cls(named, visits, options.span, len(labels) - len(dated), column)

    def posts_of(self, posts: pl.DataFrame, source: str, *, zoneless: Zoneless) -> pl.DataFrame:
        """Return each case's posts, with the columns person and days_before.

        A post that may follow the assessment, for want of an hour or a zone, is left out.
        `zoneless` is as in `ReadReport`.
        """
        check_match(source, self.visits["person"], posts["subject"].unique(maintain_order=True))
        if "time" not in posts.columns:
            raise InputError(
                f"{source}: the labels carry dates, but the posts have no times, so later posts "
                f"cannot be left out. Add a column 'time' or, if all are earlier, give --column "
                f"{ASSESSED}="
            )
        written = pl.when("is_utc").then("time").otherwise(local_times(posts))
        lead = pl.col(ASSESSED) - written
        has_no_hour = local_times(posts) == local_times(posts).dt.truncate("1d")
        is_before = (
            pl.when(has_no_hour).then(lead >= timedelta(days=1)).otherwise(lead > timedelta(0))
        )
        form = zoneless_of(posts, zoneless)
        least_lead = pl.when(form == "date").then(lead - timedelta(days=1)).otherwise(lead)
        earlier = (
            posts.rename({"subject": "person"})
            .lazy()
            .join(self.visits.lazy().drop("index"), "person", maintain_order="left")
            .filter(is_before & (lead <= self.window if self.window else True))
            .select(
                *posts.columns,
                "person",
                days_before=(lead / timedelta(days=1)).round(5),
                in_doubt=_cannot_be_compared(posts, form) & (least_lead <= WIDEST_OFFSET),
            )
            .sort("subject", maintain_order=True)
            .collect()
        )
        if in_doubt := earlier["in_doubt"].sum():
            log.warning(
                "Left out %s of the %d hours before an assessment, which in some time zones would "
                "follow it. To keep the earlier ones, give the writers' zone with --timezone.",
                counted(int(in_doubt), "post"),
                WIDEST_OFFSET // timedelta(hours=1),
            )
        return earlier.filter(in_doubt=False).drop("in_doubt")


def labels_or_cases(
    table: Table, options: LabelOptions, subjects: Collection[str], date_order: str | None = None
) -> Labels:
    """Read labels for a run, whose posts are not at hand."""
    people = {*subjects, *(subject.rpartition("@")[0] for subject in subjects)}
    cases = Cases.of(table, options, people, date_order)
    return cases.labels if cases else read_labels(table, options, subjects)


def _cannot_be_compared(posts: pl.DataFrame, zoneless: pl.Expr) -> pl.Expr:
    """Flag where a post's time or its assessment's is in UTC, and the other in an unknown zone."""
    offset, platform = (
        pl.col(name) if name in posts.columns else pl.lit(None) for name in (OFFSET, "platform")
    )
    is_local = zoneless.is_not_null() | is_whatsapp_clock(platform, offset)
    return pl.when("is_utc").then(is_local).otherwise(~is_local & offset.is_null())
