"""Find the date on which each label was given.

The date may stand in the table of labels, of subjects or of posts. A date that is missed lets later
posts in, and a wrong one removes participants, so wherever there is doubt the user is asked.
"""

import logging
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import NamedTuple, NoReturn

import polars as pl

from earlyrisk._utils.errors import InputError, counted, examples
from earlyrisk.data.columns.dates import (
    OF_A_BIRTH,
    OF_A_DATE,
    OF_A_POST,
    OF_A_QUESTIONNAIRE,
    OF_A_RECORD,
    OF_A_VISIT,
    OF_AN_ACCOUNT,
    OF_JOINING,
    date_columns,
    doubtful_columns,
    parts_of_dates,
)
from earlyrisk.data.columns.formulas import unescaped
from earlyrisk.data.columns.label_options import LabelOptions, names_in
from earlyrisk.data.columns.labels import read_labels
from earlyrisk.data.columns.names import ASSESSED, Header, plain_name
from earlyrisk.data.columns.table import Table, as_numbers
from earlyrisk.data.columns.times import read_times, time_columns
from earlyrisk.data.columns.zones import Times

log = logging.getLogger(__name__)

_OF_A_LATER_VISIT = re.compile(r"next|follow|pr[oó]xim|下次")
REMEDY = f"Name its column with --column {ASSESSED}=NAME, or none with --column {ASSESSED}="
#: A guessed column may leave this share of the subjects without a date or without earlier posts.
_MOST_LOST = 0.2


class Candidates(NamedTuple):
    """The columns that probably date the labels, and those to ask about if none does."""

    likely: list[str]
    possible: list[str]


class DatedLabels(NamedTuple):
    """A table of labels and its options, after any dates from other tables have been added."""

    table: Table
    options: LabelOptions
    #: The columns of other tables that the dates were taken from.
    columns: Sequence[str] = ()


def assessment_column(table: Table, options: LabelOptions, *, among_posts: bool) -> str | None:
    """Return the column that dates the labels, if one does."""
    if options.assessed is not None:
        return options.assessed
    return _only(table, _in_labels(table, options, among_posts))


def read_assessments(table: Table, column: str, date_order: str | None) -> pl.DataFrame | None:
    """Return each row's time `assessed`, and `is_utc`, which is false for a local clock's time.

    Return None if the column is blank.
    """
    if (times := _times(table, column, date_order)) is None:
        return None
    log.info("%s: %r dates the labels, so later posts are not used.", table.source, column)
    return pl.DataFrame(
        {ASSESSED: times.utc, "is_utc": times.utc.is_not_null() & ~times.is_zoneless}
    )


def dates_in(table: Table, columns: Iterable[str], *, of_subjects: bool = False) -> Table | None:
    """Cut a table down to its ids and those of `columns` that may date a label, if any may.

    Columns of a questionnaire's scores stay too, since they tell what a date beside them is of.
    """
    ids = table.named("subject")
    others = [name for name in columns if name not in ids]
    part = replace(table, frame=table.frame.select(*ids, *others))
    dates = {*date_columns(part), *doubtful_columns(part), *parts_of_dates(others)}
    dates.update(table.header.stated(ASSESSED))
    if not dates - set(ids):
        return None
    names = {*ids, *dates, *_matching(others, OF_A_QUESTIONNAIRE)}
    frame = table.frame.select(name for name in table.frame.columns if name in names)
    given = {**table.given, "subject": ids[0], "time": ""}
    return replace(table, frame=frame, given=given, of_subjects=of_subjects)


def with_prefix(dates: Table, prefix: str) -> Table:
    """Put a prefix before the ids of a table that `dates_in` gave."""
    ids = (prefix + dates.ids()).alias(dates.given["subject"])
    return replace(dates, frame=dates.frame.with_columns(ids))


def with_assessments(
    labels: Table,
    options: LabelOptions,
    others: Sequence[Table],
    posts: pl.DataFrame,
    date_order: str | None,
    *,
    among_posts: bool,
) -> DatedLabels:
    """Add to labels without dates those that the table of subjects or of posts has for them.

    `others` are those tables, as `dates_in` gave them. `posts` are the cohort's.
    """
    as_given = DatedLabels(labels, options)
    if options.assessed == "" or _stated(labels, options.assessed):
        return as_given
    others = [table for table in others if table.of_subjects or not among_posts]
    own = Candidates([], []) if options.assessed else _in_labels(labels, options, among_posts)
    if own.likely:
        _check_agreement(labels, own.likely, options, others, date_order)
        return as_given
    if own.possible:
        others = [table for table in others if _in_other(table, options).likely]
    if (dates := assessments_in(others, options, posts, date_order, labels)) is None:
        if own.possible and not set(own.possible) & set(date_columns(labels)):
            _ask(labels, own.possible)  # Pseudonymising would drop such a column unasked.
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
    tables: Sequence[Table],
    options: LabelOptions,
    posts: pl.DataFrame,
    date_order: str | None,
    labels: Table | None = None,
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
    if options.assessed is None and any(plain_name(name) != ASSESSED for _, name in chosen):
        _check_losses(places, dates, posts, labels, options)
    log.info("%s: these are the dates of the assessments.", places)
    return dates


def _check_losses(
    places: str,
    dates: pl.DataFrame,
    posts: pl.DataFrame,
    labels: Table | None,
    options: LabelOptions,
) -> None:
    """Refuse guessed dates that would remove many subjects, or most of a class.

    Such a column is more likely a date of diagnosis, which controls lack and which may be years
    old, than the date of the label.
    """
    if "time" not in posts.columns:
        return
    first_posts = posts.group_by("subject").agg(first=pl.min("time").dt.strftime("%FT%T"))
    dates = dates.with_columns(unescaped(dates["subject"]))
    is_lost = pl.col(ASSESSED).is_null() | (pl.col(ASSESSED) <= pl.col("first"))
    people = first_posts.join(dates, "subject", "left").with_columns(is_lost=is_lost, at_risk=None)
    if not people["is_lost"].any():
        return
    if labels is not None:
        people = people.filter(pl.col("subject").is_in(unescaped(labels.ids()).implode()))
        with suppress(InputError):  # `convert` takes a sheet of scores that names no target.
            at_risk = dict(read_labels(labels, options, people["subject"].to_list()))
            people = people.filter(pl.col("subject").is_in(list(at_risk)))
            people = people.with_columns(at_risk=pl.col("subject").replace_strict(at_risk))
    lost, by_class = people["is_lost"].sum(), people.group_by("at_risk").agg(pl.mean("is_lost"))
    if lost > _MOST_LOST * len(people) or (by_class["is_lost"] > 0.5).any():
        raise InputError(
            f"{places} could be the date of the label, but would leave {lost:,} of "
            f"{counted(len(people), 'subject')} without a date or without earlier posts. {REMEDY}"
        )


def _check_agreement(
    labels: Table,
    columns: list[str],
    options: LabelOptions,
    others: Sequence[Table],
    date_order: str | None,
) -> None:
    """Refuse a guessed column of the labels if another table gives the labels other dates."""
    if len(columns) > 1 or plain_name(columns[0]) == ASSESSED:
        return
    is_named_as_a_date = _matching(columns, OF_A_VISIT, OF_A_DATE) and _without(
        columns, OF_A_RECORD, OF_A_POST
    )
    for table in others:
        found = _in_other(table, options)
        for name in found.likely or ([] if is_named_as_a_date else found.possible):
            own = _days(labels, columns[0], date_order)
            with suppress(InputError):  # Dates that cannot be read do not agree either.
                other = _days(table, name, date_order).join(own, "subject", "semi")
                if other.join(own, own.columns, "anti").is_empty():
                    continue
            raise InputError(
                f"{labels.source}: its column {columns[0]!r} and the column {name!r} of "
                f"{table.source} differ, and each could be the date of the label. {REMEDY}"
            )


def _days(table: Table, column: str, date_order: str | None) -> pl.DataFrame:
    return _as_text(table, column, date_order).with_columns(pl.col(ASSESSED).str.head(10))


def _stated(table: Table, column: str | None) -> list[str]:
    return Header(table.frame.columns, {ASSESSED: column or ""}).stated(ASSESSED)


def _times(table: Table, column: str, date_order: str | None) -> Times | None:
    if not _stated(table, column):
        table.refuse_missing(column, f"Check --column {ASSESSED}=NAME")
    table = replace(table, given={"time": column})
    if (times := read_times(table, date_order)) is None:
        return None
    # SPSS, Stata and SAS count from before 1970, so their seconds would be read as years ahead.
    is_ahead = (times.utc > datetime.now(UTC) + timedelta(days=365)).fill_null(False)
    if is_ahead.any():
        text = table.text("time").str.strip_chars()
        table.require(
            ~is_ahead | as_numbers(text).is_null(),
            f"{column!r} is {{}}, which as a date lies years ahead. Write dates as 2024-03-31 or, "
            f"if they date no label, give --column {ASSESSED}=",
            text,
        )
    return times


def _as_text(table: Table, column: str, date_order: str | None) -> pl.DataFrame:
    """Return the distinct pairs of subject and date."""
    rows = pl.DataFrame({"subject": table.ids(), ASSESSED: table.frame[column]})
    table = table.take(rows.to_struct().is_first_distinct().arg_true())
    times = _times(table, column, date_order)
    dates = times.in_iso() if times else pl.repeat(None, len(table.frame), eager=True)
    return pl.DataFrame({"subject": table.ids(), ASSESSED: dates.cast(pl.String)}).drop_nulls()


def _only(table: Table, found: Candidates) -> str | None:
    """Return the one likely column, or None if there is no candidate. Otherwise ask."""
    if len(found.likely) != 1 and any(found):
        _ask(table, found.likely or found.possible)
    return found.likely[0] if found.likely else None


def _ask(table: Table, columns: list[str]) -> NoReturn:
    if parts := parts_of_dates(columns):
        raise InputError(
            f"{table.source}: if {examples(parts)} date the labels, join the year, the month and "
            f"the day in one column 'date'. If not, give --column {ASSESSED}="
        )
    raise InputError(
        f"{table.source}: {examples(columns)} could be the date of the label. {REMEDY}"
    )


def _in_labels(table: Table, options: LabelOptions, among_posts: bool) -> Candidates:
    """Return the candidates in the table of labels, where any date is probably the label's."""
    if among_posts or (options.cutoff is None and _has_timelines(table)):
        return _in_other(replace(table, of_subjects=False), options, has_labels=True)
    dates = _without(date_columns(table), OF_A_BIRTH)
    if ours := [name for name in dates if plain_name(name) == ASSESSED]:
        return Candidates(ours[:1], [])
    likely = _without(dates, OF_JOINING)
    doubtful = _without(doubtful_columns(table), OF_A_BIRTH)
    doubtful += parts_of_dates(table.frame.columns)
    if doubtful and not _matching(likely, OF_A_VISIT, OF_A_DATE):  # No name tells them apart.
        likely = []
    return Candidates(likely, [*dates, *doubtful])


def _in_other(table: Table, options: LabelOptions, *, has_labels: bool = False) -> Candidates:
    """Return the candidates in a table of posts or of subjects.

    Most dates there are of a post or an account, so only a name makes a column likely.
    """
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
    parts = list(parts_of_dates(table.frame.columns))
    if not table.of_subjects:  # Among posts, other parts are those of the post's own time.
        parts = _matching(parts, OF_A_VISIT)
    others = [*dates, *(name for name in doubtful_columns(table) if name not in times), *parts]
    others = _without(others, OF_A_BIRTH, OF_A_POST)
    if not _matching(table.frame.columns, OF_A_QUESTIONNAIRE):
        others = _without(others, OF_A_RECORD)
    if has_labels and options.cutoff is not None:  # A score is always of some day.
        records = _matching(others, OF_A_RECORD)
        of_posts = [name for name in records if not _is_of_subjects(table, name)]
        return Candidates(likely, [name for name in others if name not in of_posts])
    others = _without(others, OF_JOINING, OF_AN_ACCOUNT)
    return Candidates(likely, [name for name in others if _is_of_subjects(table, name)])


def _matching(columns: Iterable[str], *patterns: re.Pattern[str]) -> list[str]:
    return [
        name for name in columns if any(pattern.search(plain_name(name)) for pattern in patterns)
    ]


def _without(columns: list[str], *patterns: re.Pattern[str]) -> list[str]:
    matching = _matching(columns, *patterns)
    return [name for name in columns if name not in matching]


def _is_of_subjects(table: Table, column: str) -> bool:
    """Tell whether a column describes subjects, by being the same in all of each one's rows."""
    if table.of_subjects:
        return True
    rows = pl.DataFrame({"subject": table.ids(), "value": table.frame[column]})
    return rows.n_unique() == rows["subject"].n_unique() < len(rows)


def _has_timelines(table: Table) -> bool:
    """Tell whether a table that was given for its labels is a table of posts."""
    return bool(table.named("text")) and table.subjects().is_duplicated().any()
