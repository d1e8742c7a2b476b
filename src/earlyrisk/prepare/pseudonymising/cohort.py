"""Replace ids, clean texts and shift dates, by a key. The result is still personal data."""

import logging
from dataclasses import replace
from datetime import UTC, datetime

import polars as pl

from earlyrisk._utils.errors import InputError, counted, examples
from earlyrisk.data.cohort import Cohort
from earlyrisk.data.columns.label_options import Names, names_in
from earlyrisk.data.columns.names import OFFSET
from earlyrisk.data.columns.table import Table
from earlyrisk.data.columns.zones import zoneless_of
from earlyrisk.data.duplicates import PERSON
from earlyrisk.data.read_report import ReadReport
from earlyrisk.prepare.pseudonymising.columns import is_safe_to_keep, names_in_cells
from earlyrisk.prepare.pseudonymising.texts import Identifiers
from earlyrisk.prepare.sheets import Sheet
from earlyrisk.pseudonymising import Key

log = logging.getLogger(__name__)


def pseudonymised(
    cohort: Cohort, labels: Sheet | None, key: Key, keep: Names, date_order: str | None
) -> tuple[Cohort, pl.DataFrame | None]:
    """Return the cohort and its sheet of labels, in the order of the new ids.

    The posts still point to the original pictures, which `copy_pictures` deals with.
    """
    rows = pl.int_range(2, len(cohort.attributes) + 2, eager=True)
    table = Table(cohort.attributes, "The table of subjects", rows, of_subjects=True)
    subjects = Sheet(table, date_order=date_order)
    sheets = [subjects, *filter(None, [labels])]
    columns = [name for sheet in sheets for name in sheet.table.frame.columns]
    kept = names_in(keep, columns)
    if unknown := [name for name in kept if name not in columns]:
        raise InputError(f"--keep names {examples(unknown)}, which no sheet has. Check the name.")
    ids = {*cohort.people, *cohort.labels}.union(
        *(sheet.table.frame["subject"] for sheet in sheets)
    )
    names = cohort.read_report.names.union(*map(names_in_cells, sheets))
    identifiers = Identifiers.of(cohort.posts, ids, replace(cohort.read_report, names=names))
    times = cohort.posts.get_column("time", default=pl.Series([]))
    present = median if isinstance(median := times.median(), datetime) else datetime.now(UTC)

    def cleaned(sheet: Sheet) -> pl.DataFrame:
        frame = sheet.table.frame
        named = ("subject", *sheet.needed, *kept)
        if dropped := [
            name
            for name in frame.columns
            if name not in named and not is_safe_to_keep(sheet, name, identifiers, present)
        ]:
            log.warning(
                "%s: dropped the columns %s, which could identify. --keep lets one pass.",
                "The labels" if sheet is labels else sheet.table.source,
                examples(dropped, 100),
            )
        shifts = _shifts(frame["subject"], key)
        dates = [sheet.in_iso(name, shifts) for name in sheet.dates if name not in dropped]
        return _renamed(frame.drop(dropped).with_columns(dates), key)

    attributes, sheet = cleaned(subjects), cleaned(labels) if labels else None
    new = replace(cohort.labels, subjects=list(map(key.pseudonym, cohort.labels)))
    read_report = ReadReport(zoneless=cohort.read_report.zoneless)
    posts = _posts(cohort.posts, identifiers, key)
    return Cohort(posts, new.of(sorted(new)) if new else new, attributes, read_report), sheet


def _posts(posts: pl.DataFrame, identifiers: Identifiers, key: Key) -> pl.DataFrame:
    texts = identifiers.removed_from(posts["text"], posts.select(PERSON).to_series())
    changed = (texts != posts["text"]).sum()
    log.info(
        "Removed names, addresses or numbers from %d of %s.", changed, counted(len(posts), "post")
    )
    posts = posts.with_columns(texts)
    if "time" in posts.columns:
        posts = posts.with_columns(posts["time"] + _shifts(posts["subject"], key))
    if OFFSET in posts.columns:
        posts = _with_one_offset_each(posts)
    if "platform" in posts.columns:
        platforms = posts["platform"].unique()
        posts = posts.with_columns(
            pl.col("platform").replace(platforms, identifiers.removed_from(platforms))
        )
    return _renamed(posts, key)


def _with_one_offset_each(posts: pl.DataFrame) -> pl.DataFrame:
    """Give all of a person's posts their smallest offset from UTC.

    A change to summer time would reveal the true date. Posts keep their local hour as far as their
    order allows. They only ever move later, so that none comes to precede an assessment.
    """
    offset, time = pl.col(OFFSET), pl.col("time")
    placed = pl.when(zoneless_of(posts, None).is_null()).then(offset)
    least = pl.when(placed.is_not_null()).then(placed.min().over(PERSON))
    moved = time + pl.duration(minutes=offset - pl.col("least"))
    in_order = moved.cum_max().over("subject")
    return (
        posts.with_columns(least=least)
        .with_columns(pl.coalesce("least", offset).alias(OFFSET), time=pl.coalesce(in_order, time))
        .drop("least")
    )


def _shifts(subjects: pl.Series, key: Key) -> pl.Series:
    distinct = subjects.unique()
    shifts = pl.Series(list(map(key.shift, distinct)), dtype=pl.Duration("us"))
    return subjects.replace_strict(distinct, shifts, return_dtype=shifts.dtype)


def _renamed(frame: pl.DataFrame, key: Key) -> pl.DataFrame:
    new = {subject: key.pseudonym(subject) for subject in frame["subject"].unique()}
    return frame.with_columns(pl.col("subject").replace(new)).sort("subject", maintain_order=True)
