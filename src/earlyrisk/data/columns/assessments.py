"""Find when each label was given. A missed date lets later posts in, so in doubt it asks."""

import logging
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple, NoReturn

import polars as pl

from earlyrisk._utils.errors import InputError, examples
from earlyrisk.data.columns.dates import (
    OF_A_BIRTH,
    OF_A_DATE,
    OF_A_POST,
    OF_A_VISIT,
    OF_AN_ACCOUNT,
    OF_JOINING,
    date_columns,
    number_columns,
    parts_of_dates,
)
from earlyrisk.data.columns.formulas import unescaped
from earlyrisk.data.columns.label_options import LabelOptions, names_in
from earlyrisk.data.columns.names import ASSESSED, Header, plain_name
from earlyrisk.data.columns.table import Table
from earlyrisk.data.columns.times import read_times, time_columns
from earlyrisk.data.columns.zones import Times

log = logging.getLogger(__name__)

_OF_A_LATER_VISIT = re.compile(r"next|follow|pr[oó]xim|下次")
_REMEDY = f"Name its column with --column {ASSESSED}=NAME, or none with --column {ASSESSED}="


class Candidates(NamedTuple):
    """The columns that probably date the labels, and those to ask about if none does."""

    likely: list[str]
    possible: list[str]


class DatedLabels(NamedTuple):
    table: Table
    options: LabelOptions
    #: The columns of other tables that the dates were taken from.
    columns: Sequence[str] = ()


def assessment_column(table: Table, options: LabelOptions, *, among_posts: bool) -> str | None:
    """Return the column that dates the labels, if one does."""
    if options.assessed is not None:
        return options.assessed
    found = _in_labels(table, options, among_posts)
    is_in_parts = {"year", "month"} <= parts_of_dates(table.frame.columns)
    if is_in_parts and not (any(found) or among_posts or _has_timelines(table)):
        raise InputError(
            f"{table.source}: if the year and the month date the labels, join them and the day in "
            f"one column 'date'. If not, give --column {ASSESSED}="
        )
    return _only(table, found)


def read_assessments(table: Table, column: str, date_order: str | None) -> pl.DataFrame | None:
    """Return each row's time `assessed`, and whether that `is_utc` or by the local clock."""
    if (times := _times(table, column, date_order)) is None:
        return None
    log.info("%s: %r dates the labels, so later posts are not used.", table.source, column)
    return pl.DataFrame(
        {ASSESSED: times.utc, "is_utc": times.utc.is_not_null() & ~times.is_zoneless}
    )


def dates_in(table: Table, columns: Iterable[str], *, of_subjects: bool = False) -> Table | None:
    """Return the subjects with those of these columns that may hold dates, if any may."""
    ids = table.named("subject")
    part = replace(table, frame=table.frame.select(*ids, *(set(columns) - set(ids))))
    names = {*date_columns(part), *number_columns(part), *table.header.stated(ASSESSED), *ids}
    kept = [name for name in table.frame.columns if name in names]
    if len(kept) == len(ids):
        return None
    given = {**table.given, "subject": ids[0], "time": ""}
    return replace(table, frame=table.frame.select(kept), given=given, of_subjects=of_subjects)


def with_prefix(dates: Table, prefix: str) -> Table:
    """Follow the ids of a table that `dates_in` gave, when they get a prefix."""
    ids = (prefix + dates.ids()).alias(dates.given["subject"])
    return replace(dates, frame=dates.frame.with_columns(ids))


def with_assessments(
    labels: Table,
    options: LabelOptions,
    others: Sequence[Table],
    date_order: str | None,
    *,
    among_posts: bool,
) -> DatedLabels:
    """Give labels that have no dates those that the table of subjects or of posts has for them."""
    as_given = DatedLabels(labels, options)
    if options.assessed == "" or _stated(labels, options.assessed):
        return as_given
    others = [table for table in others if table.of_subjects or not among_posts]
    own = Candidates([], []) if options.assessed else _in_labels(labels, options, among_posts)
    if own.likely:
        _check_agreement(labels, own.likely, others, date_order)
        return as_given
    if own.possible:
        others = [table for table in others if _in_other(table, options).likely]
    if (dates := assessments_in(others, options, date_order)) is None:
        if own.possible and not set(own.possible) & set(date_columns(labels)):
            _ask(labels, own.possible)  # now, as pseudonymising would drop such numbers
        return as_given
    ids = unescaped(labels.subjects()).to_frame("subject")
    dates = dates.with_columns(unescaped(dates["subject"])).unique("subject", keep="first")
    column = ids.join(dates, "subject", "left", maintain_order="left")[ASSESSED]
    return DatedLabels(
        replace(labels, frame=labels.frame.with_columns(column)),
        replace(options, assessed=ASSESSED),
        [name for table in others for name in _in_other(table, options).likely],
    )


def assessments_in(
    tables: Sequence[Table], options: LabelOptions, date_order: str | None
) -> pl.DataFrame | None:
    """Return each subject's one date of assessment, as text, from tables that `dates_in` gave."""
    found = [(table, _in_other(table, options)) for table in tables]
    found = [(table, names) for table, names in found if names.likely] or found
    chosen = [(table, name) for table, names in found if (name := _only(table, names))]
    if not chosen:
        return None
    dates = pl.concat(_as_text(table, name, date_order) for table, name in chosen)
    dates = dates.unique(maintain_order=True)
    places = " and ".join(f"{table.source}, column {name!r}" for table, name in chosen)
    if len(repeated := dates.filter(pl.col("subject").is_duplicated())):
        raise InputError(
            f"{places}: subject {examples(repeated['subject'].head(1))} has several dates, and no "
            f"label says which is its own. Put each beside its label, in a column {ASSESSED!r}. "
            f"If they date no label, give --column {ASSESSED}="
        )
    log.info("%s: these are the dates of the assessments.", places)
    return dates


def _check_agreement(
    labels: Table, columns: list[str], others: Sequence[Table], date_order: str | None
) -> None:
    """A column named `assessed` elsewhere must not lose unseen to a date that was only guessed."""
    if len(columns) > 1 or plain_name(columns[0]) == ASSESSED:
        return
    day = pl.col(ASSESSED).str.head(10)
    for table in others:
        for name in table.named(ASSESSED):
            own = _as_text(labels, columns[0], date_order).with_columns(day)
            other = _as_text(table, name, date_order).with_columns(day).join(own, "subject", "semi")
            if len(other.join(own, own.columns, "anti")):
                raise InputError(
                    f"{labels.source}: its column {columns[0]!r} and the column {name!r} of "
                    f"{table.source} differ, and each could be the date of the label. {_REMEDY}"
                )


def _stated(table: Table, column: str | None) -> list[str]:
    return Header(table.frame.columns, {ASSESSED: column or ""}).stated(ASSESSED)


def _times(table: Table, column: str, date_order: str | None) -> Times | None:
    if not _stated(table, column):
        table.refuse_missing(column, f"Check --column {ASSESSED}=NAME")
    return read_times(replace(table, given={"time": column}), date_order)


def _as_text(table: Table, column: str, date_order: str | None) -> pl.DataFrame:
    """Return the distinct pairs of subject and date."""
    rows = pl.DataFrame({"subject": table.ids(), ASSESSED: table.frame[column]})
    table = table.take(rows.to_struct().is_first_distinct().arg_true())
    times = _times(table, column, date_order)
    dates = times.in_iso() if times else pl.repeat(None, len(table.frame), eager=True)
    return pl.DataFrame({"subject": table.ids(), ASSESSED: dates.cast(pl.String)}).drop_nulls()


def _only(table: Table, found: Candidates) -> str | None:
    if len(found.likely) != 1 and any(found):
        _ask(table, found.likely or found.possible)
    return found.likely[0] if found.likely else None


def _ask(table: Table, columns: list[str]) -> NoReturn:
    raise InputError(
        f"{table.source}: {examples(columns)} could be the date of the label. {_REMEDY}"
    )


def _in_labels(table: Table, options: LabelOptions, among_posts: bool) -> Candidates:
    if among_posts or (options.cutoff is None and _has_timelines(table)):
        return _in_other(replace(table, of_subjects=False), options, has_labels=True)
    dates = _without(date_columns(table), OF_A_BIRTH)
    if ours := [name for name in dates if plain_name(name) == ASSESSED]:
        return Candidates(ours[:1], [])
    likely, numbers = _without(dates, OF_JOINING), _without(number_columns(table), OF_A_BIRTH)
    if numbers and likely == _without(likely, OF_A_VISIT, OF_A_DATE):  # no name tells them apart
        likely = []
    return Candidates(likely, [*dates, *numbers])


def _in_other(table: Table, options: LabelOptions, *, has_labels: bool = False) -> Candidates:
    """In a table of posts or of subjects, most dates are of a post or an account."""
    if options.assessed is not None:
        return Candidates(_stated(table, options.assessed), [])
    times = time_columns(table)
    dates = [name for name in _without(date_columns(table), OF_A_BIRTH) if name not in times]
    if ours := [name for name in dates if plain_name(name) == ASSESSED]:
        return Candidates(ours[:1], [])
    targets = [plain_name(name) for name in names_in(options.target, table.frame.columns)]
    likely = [
        name
        for name in _without(dates, _OF_A_LATER_VISIT)
        if OF_A_VISIT.search(plain_name(name)) or any(part in plain_name(name) for part in targets)
    ]
    others = [*dates, *(name for name in number_columns(table) if name not in times)]
    others = _without(others, OF_A_BIRTH, OF_A_POST)
    if has_labels and options.cutoff is not None:  # scores are of some day
        return Candidates(likely, others)
    others = _without(others, OF_JOINING, OF_AN_ACCOUNT)
    return Candidates(likely, [name for name in others if _is_of_subjects(table, name)])


def _without(columns: list[str], *patterns: re.Pattern[str]) -> list[str]:
    return [
        name for name in columns if not any(found.search(plain_name(name)) for found in patterns)
    ]


def _is_of_subjects(table: Table, column: str) -> bool:
    """Whether it tells of a subject and not of a post, as it is the same in all of their rows."""
    if table.of_subjects:
        return True
    rows = pl.DataFrame({"subject": table.ids(), "value": table.frame[column]})
    return rows.n_unique() == rows["subject"].n_unique() < len(rows)


def _has_timelines(table: Table) -> bool:
    """Whether a table that is given for its labels is one of posts."""
    return bool(table.named("text")) and table.subjects().is_duplicated().any()
