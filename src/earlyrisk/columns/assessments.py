"""Find when each label was given. A missed date lets later posts in, so in doubt it asks."""

import logging
import re
from dataclasses import replace

import polars as pl

from earlyrisk.columns.cells import BLANKS
from earlyrisk.columns.label_options import LabelOptions, names_in
from earlyrisk.columns.names import ASSESSED, plain_name
from earlyrisk.columns.spellings import tidied
from earlyrisk.columns.table import Table
from earlyrisk.columns.times import read_times
from earlyrisk.errors import InputError, examples

log = logging.getLogger(__name__)

# Of a column's plain name.
_OF_A_VISIT = re.compile(
    r"assess|visit|label|survey|questionnaire|interview|complet|evaluaci|encuesta|cuestionario"
    r"|评估|評估|问卷|問卷"
)
_OF_A_DATE = re.compile(r"(?:^|_)(?:date|fecha)(?:_|$)|日期")
_OF_A_TIME = re.compile(
    r"(?:^|_)(?:date|time|when)|(?<!up)(?<!vali)(?<!candi)date(?:_|$)|时间|時間"
)
_OF_A_NUMBER = re.compile(r"(?:_|visit)(?:id|no|number|code|ms|seconds|score)$")
_OF_A_BIRTH = re.compile(r"birth|born|^d\.?o\.?b\.?$|nacimiento|出生")
_OF_JOINING = re.compile(r"consent|enrol|recruit|regist")
_OF_A_POST = re.compile(r"edit|updat|modif|creat|retriev|scrap|crawl")

# Of a value. Some of these cannot be read, or name no day, and are refused later.
_YEAR, _MONTH = r"(?:19|20)\d\d", r"(?:0?[1-9]|1[0-2])"
_DATE = (
    rf"(?i)^(?:\pL{{3,9}}\.? )?(?:{_YEAR}[-/.年 ] ?\d\d?[-/.月 ] ?\d"
    rf"|\d\d?[-/. ] ?\d\d?[-/. ] ?(?:{_YEAR}|\d\d)\b|\d\d?[-/. ]\pL{{3,9}}[-/. ]{_YEAR}"
    r"|\d{0,4}[-/. ]?(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\pL{0,6}[-/. ]+\d"
    rf"|\d\d\pL{{3}}{_YEAR}|{_YEAR}[-/年]{_MONTH}月?$|{_MONTH}/{_YEAR}$)"
)
#: A spreadsheet's days, 20240314, or seconds since 1970.
_DATE_AS_NUMBER = rf"^(?:[1-5]\d{{4}}|{_YEAR}\d{{4}}|\d{{9,}})(?:[.,]\d+)?$"
_SAMPLE, _SHORTEST, _LONGEST = 1000, 3, 60


def assessment_column(table: Table, options: LabelOptions, *, among_posts: bool) -> str | None:
    """Return the column that dates the labels, if one does."""
    return _find(table, options, among_posts) if options.assessed is None else options.assessed


def read_assessments(table: Table, column: str, date_order: str | None) -> pl.DataFrame | None:
    """Return each row's time `assessed`, and whether that `is_utc` or by the local clock."""
    table = replace(table, given={"time": column})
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
    """Return the columns that hold dates, told by their values and, for numbers, their names."""

    def holds_dates(column: pl.Series) -> bool:
        if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Object):
            return False
        text = column.drop_nulls().head(100 * _SAMPLE).cast(pl.String).str.strip_chars()
        text = text.filter(~text.str.to_lowercase().is_in([*BLANKS, "nat"])).head(_SAMPLE)
        name, pattern, too_few = plain_name(column.name), _DATE, len(text) / 2
        if _OF_A_DATE.search(name) or name == ASSESSED:
            pattern, too_few = r"(?:\d.*){3}", 0
        elif (_OF_A_TIME.search(name) or _OF_A_VISIT.search(name)) and not _OF_A_NUMBER.search(
            name
        ):
            pattern += f"|{_DATE_AS_NUMBER}"
        sized = text.filter(
            (text.str.len_bytes() >= _SHORTEST) & (text.str.len_chars() <= _LONGEST)
        )
        return not sized.is_empty() and tidied(sized).str.contains(pattern).sum() > too_few

    others = table.frame.drop(table.named("subject"))
    return [column.name for column in others if holds_dates(column)]


def _find(table: Table, options: LabelOptions, among_posts: bool) -> str | None:
    names = {name: plain_name(name) for name in date_columns(table)}
    if ours := [name for name, plain in names.items() if plain == ASSESSED]:
        return ours[0]
    dated = [name for name, plain in names.items() if not _OF_A_BIRTH.search(plain)]
    likely = [name for name in dated if not _OF_JOINING.search(names[name])]
    if among_posts or (options.cutoff is None and _has_timelines(table)):
        # Most dates here are of a post or an account. Scores, though, are of some day.
        others = [name for name in dated if name not in table.named("time")]
        targets = [plain_name(one) for one in names_in(options.target, table.frame.columns)]
        likely = [
            name
            for name in others
            if _OF_A_VISIT.search(names[name]) or any(one in names[name] for one in targets)
        ]
        dated = [
            name
            for name in others
            if options.cutoff is not None and not _OF_A_POST.search(names[name])
        ]
    elif not dated and {"year", "month"} <= set(map(plain_name, table.frame.columns)):
        raise InputError(
            f"{table.source}: if the year and the month date the labels, join them and the day in "
            f"one column 'date'. If not, give --column {ASSESSED}="
        )
    if len(likely) != 1 and (doubtful := likely or dated):
        raise InputError(
            f"{table.source}: {examples(doubtful)} could be the date of the label. Name its column "
            f"with --column {ASSESSED}=NAME, or none with --column {ASSESSED}="
        )
    return likely[0] if likely else None


def _has_timelines(table: Table) -> bool:
    """Whether a table that is given for its labels is one of posts."""
    return bool(table.named("text")) and table.subjects().is_duplicated().any()
