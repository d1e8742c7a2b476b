"""Find when each label was given."""

import logging
import re

import polars as pl

from earlyrisk.columns.names import ASSESSED, plain_name
from earlyrisk.columns.table import BLANKS, Table
from earlyrisk.columns.times import read_times
from earlyrisk.errors import InputError, examples

log = logging.getLogger(__name__)

_OF_A_VISIT = re.compile(r"assess|visit|label|evaluaci|评估|評估")
_OF_A_DATE = re.compile(
    r"(?:^|_)(?:fecha|timestamp|time)(?:_|$)|(?<!up)(?<!vali)date(?:_|$)|日期|时间"
)
_OF_ANOTHER_DAY = re.compile(r"birth|born|^dob$|nacimiento|出生|consent|enrol|recruit|regist")
_DATE = r"^\d{1,4}[-/.年 ](?:\d{1,2}|\p{L}{3,9})[-/.月 ]\d{1,4}|^\p{L}{3,9} \d{1,2},? \d{4}"
_LARGE_NUMBER = r"^\d{5,}(?:\.\d+)?$"


def read_assessments(
    table: Table, column: str | None, date_order: str | None, *, among_posts: bool
) -> pl.DataFrame | None:
    """Return each row's time `assessed`, and whether that `is_utc` or by the local clock.

    `column` is the user's name for it, or "" for none. Among posts, a mere date is the post's.
    """
    column = _find(table, among_posts) if column is None else column
    if not column:
        return None
    table = Table(table.frame, table.source, table.rows, given={"time": column})
    if not table.header.stated("time"):
        table.refuse_missing(column, f"Check --column {ASSESSED}=NAME")
    times = read_times(table, date_order)
    if times is None:
        return None
    log.info("%s: %r dates the labels, so later posts are not used.", table.source, column)
    return pl.DataFrame(
        {ASSESSED: times.utc, "is_utc": times.utc.is_not_null() & ~times.is_zoneless}
    )


def date_columns(table: Table) -> list[str]:
    """Return the columns that hold dates, told by their values or, for numbers, their names."""

    def holds_dates(column: pl.Series) -> bool:
        if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Object):
            return False
        text = column.head(10_000).cast(pl.String).str.strip_chars()
        text = text.filter(~text.str.to_lowercase().is_in(BLANKS))
        is_named = _OF_A_DATE.search(plain_name(column.name)) or column.name == ASSESSED
        fitting = text.str.contains(f"{_DATE}|{_LARGE_NUMBER}" if is_named else _DATE).sum()
        return fitting > len(text) / 2

    return [
        column.name for column in table.frame.drop(table.named("subject")) if holds_dates(column)
    ]


def _find(table: Table, among_posts: bool) -> str | None:
    dated = [name for name in date_columns(table) if not _OF_ANOTHER_DAY.search(name.lower())]
    of_visits = [name for name in dated if _OF_A_VISIT.search(name.lower())]
    found = of_visits if of_visits or among_posts else dated
    if len(found) > 1:
        raise InputError(
            f"{table.source}: the columns {examples(found)} could each be the date of the label. "
            f"Name one with --column {ASSESSED}=NAME, or none with --column {ASSESSED}="
        )
    return found[0] if found else None
