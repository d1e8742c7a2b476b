"""Tell which columns hold dates, and from their names what those dates are of."""

import re
from collections.abc import Iterable, Sequence

import polars as pl

from earlyrisk._utils.errors import InputError
from earlyrisk.data.columns.names import ASSESSED, plain_name
from earlyrisk.data.columns.spellings import tidied
from earlyrisk.data.columns.table import BLANKS, Table
from earlyrisk.data.columns.times import time_columns

# These patterns search a column's name, as `plain_name` gives it.
OF_A_QUESTIONNAIRE = re.compile(
    r"survey|questionnaire|encuesta|cuestionario|问卷|問卷|(?<![a-z])(?:phq|gad|bdi|ces_?d|epds|dass)"
)
OF_A_VISIT = re.compile(
    rf"{OF_A_QUESTIONNAIRE.pattern}|assess|visit|label|interview|complet|diagn[oó]s"
    r"|screen(?:ed|ing)|appointment|(?<![a-z])(?:dx|eval|exam(?!p))"
    r"|[eé]valua[ct]|valoraci|avalia|valutaz|entrevista|consulta"
    r"|untersuch|befrag|erhebung|评估|評估|诊断|診斷|就诊|就診|访视|訪視|評価|診断|평가|진단"
)
OF_A_BIRTH = re.compile(
    r"birth|born|(?<![a-z])d\.?o\.?b(?![a-z])|nacimiento|nascimento|nascita|naissance|geb[ou]"
    r"|出生|生日|生年"
)
OF_JOINING = re.compile(r"consent|enrol|recruit|regist")
OF_AN_ACCOUNT = re.compile(
    r"join|sign_?up|account|member|since|cake|(?:user|author|profile)_?creat|注册|註冊"
)
#: When a row was made or changed. That row may be a post, a profile or a questionnaire.
OF_A_RECORD = re.compile(r"updat|modif|creat|collect")
OF_A_POST = re.compile(
    r"edit|retriev|scrap|crawl|export|download|donat|archiv|delet"
    r"|(?:first|last)_?(?:post|seen|active|login)"
)
OF_A_DATE = re.compile(r"(?:^|_)(?:date|fecha|datum)(?:_|$)|日期")
_OF_A_TIME = re.compile(
    r"(?:^|_)(?:date|time|when|epoch|unix)|(?<!up)(?<!vali)(?<!candi)date(?:_|$)|datum|时间|時間"
)
_OF_A_NUMBER = re.compile(
    r"(?:^|_|visit)(?:ids?|no|nr|number|num|code|score|count|key|pk|index|row)$"
    r"|(?:user|post|tweet|message|comment|thread|chat|[up])id$"
    r"|follow[ei]|income|salary|ingreso|zip|postal|postcode|phone|tel[eé]f|mobile|mrn|nhs|ssn|dni"
    r"|record$|karma|views|likes|steps|duration|elapsed|icd|dsm|snomed"
)
_OF_A_SPAN = re.compile(r"_(?:ms|seconds)$")
#: A name such as response_time, which may be a moment's or a duration's.
_OF_A_TIME_OR_SPAN = re.compile(r"(?!.*(?:date|stamp))(?:.+time|time.+)")
_OF_AN_HOUR = re.compile(r"(?:^|_)(?:hours?|hr|hora|heure|stunde|clock|time_of_day)$|^时$")
_PARTS = {
    "year": "year año ano jahr année anno 年",
    "month": "month mes mês monat mois mese 月",
    "day": "day día dia tag jour giorno 日",
}

# These patterns match a cell. Some of the dates cannot be read, or name no day. They are found
# all the same, so that they are refused rather than ignored.
_YEAR, _MONTH, _DAY = r"(?:19|20)\d\d", r"(?:0?[1-9]|1[0-2])", r"(?:0[1-9]|[12]\d|3[01])"
_MONTH_NAME = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\pL{0,6}"
_DATE = (
    rf"(?i)^(?:\pL{{3,9}}\.? )?(?:(?:{_YEAR}|1[01]\d)[-/.年년 ] ?\d\d?[-/.月월 ] ?\d\d?(?:\D|$)"
    rf"|\d\d?[-/. ] ?\d\d?[-/. ] ?(?:{_YEAR}|\d\d)\b|\d\d?[-/. ]+\pL{{3,12}}[-/. ]+{_YEAR}"
    rf"|\d{{0,4}}[-/. ]?{_MONTH_NAME}[-/. ]+\d"
    rf"|\d\d\pL{{3}}(?:{_YEAR}|\d\d$)|{_YEAR}[-/年]{_MONTH}月?$|{_MONTH}/{_YEAR}$"
    rf"|{_YEAR}\d{{4}}[T ]\d\d)"
)
#: Any number that a column of times may hold.
_TIME_AS_NUMBER = r"^(?:[1-5]\d{4}|\d{6,})(?:[.,]\d+)?$"
#: A day of this century, in a spreadsheet's days, in seconds since 1970, or as 20240314 or
#: 14032024.
_LIKE_A_DATE = (
    r"^(?:(?:3[6-9]|4\d|5[0-4])\d{3}|1\d{9}(?:\d{3}){0,3}"
    rf"|{_YEAR}(?:0[1-9]|1[0-2]){_DAY}(?:\d{{4}}|\d{{6}})?|[0-3]?\d[0-3]\d20[0-4]\d)(?:[.,]\d+)?$"
)
#: What may be a date in a spelling that is not read: the days or seconds of SPSS, Stata, SAS, R or
#: MATLAB, a year with little else (2024-W11-3), or a day in a named month. The days end before
#: 29000, where the ICD-9 codes of mental disorders begin.
_UNREAD_DATE = (
    r"(?i)^(?:(?:1\d|2[0-8]|73\d)\d{3}|\d{10,})(?:[.,]\d+)?$|^\d[.,]\d+e\+?(?:0?9|1\d)$"
    rf"|^(?:.{{0,10}}[-/ ])?{_YEAR}(?:\d{{2,3}}|\D.{{0,10}})?$"
    rf"|^\d\d?(?:st|nd|rd|th)?[-/. ]*(?:de |of )?{_MONTH_NAME}\.?$|^\d\d?[月월] ?\d"
)
#: A day and a month, in either order. A score such as 12/27 or a band such as 5-9 looks the same.
_DAY_AND_MONTH = (
    rf"^(?:{_MONTH}[-/](?:[1-9]|{_DAY})|(?:[1-9]|{_DAY})(?:[-/]{_MONTH}|\.{_MONTH}\.))$"
)
_CLOCK = r"^(?:1899-12-3[01] )?[012]?\d[:h][0-5]\d"
_HOUR = r"(?i)^[012]?\d(?:\.?\d\d?)? ?(?:[ap]\.?m\.?|h)?$"
#: What a column may hold in place of a date: a word such as "never", or a code for a missing value.
_NO_DATE = r"^(?:\D*|0|-?9+|-1)$"
#: A column with more different words than this holds text, even if one cell is a date.
_MOST_WORDS_FOR_NO_DATE = 5
_SAMPLED_CELLS = 1000
_SHORTEST_DATE, _LONGEST_DATE = 3, 60
_BLANKS = [*BLANKS, "nat"]


def date_columns(table: Table) -> list[str]:
    """Return the columns that hold dates, told by their values and, for numbers, their names."""
    return [column.name for column in _columns_to_search(table) if _holds_dates(column)]


def doubtful_columns(table: Table) -> list[str]:
    """Return the other columns that may hold dates.

    They hold numbers that could all be dates, though their names do not tell, or dates in some
    rows and a word such as "never" in the rest, or what may be dates in a spelling that is not
    read, under a name such as `diagnosed`.
    """
    return [
        column.name
        for column in _columns_to_search(table)
        if _may_hold_dates(column) and not _holds_dates(column)
    ]


def parts_of_dates(columns: Iterable[str]) -> dict[str, str]:
    """Map columns such as visit_year to their part of a date, if there are a year and a month.

    The parts of a date of birth are left out.
    """
    parts = {
        column: part
        for column in columns
        for part, words in _PARTS.items()
        if plain_name(column).rpartition("_")[2] in words.split()
        and not OF_A_BIRTH.search(plain_name(column))
    }
    return parts if {"year", "month"} <= set(parts.values()) else {}


def varies_within_subjects(table: Table, name: str) -> bool:
    """Tell whether some subject has several values in this column."""
    column = table.frame[name]
    return table.share_that_vary(table.ids(), _text(column).set(~_are_filled(column), None)) > 0


def ask_about_times(table: Table, unused: Sequence[str]) -> None:
    """Refuse the table if one of these columns may hold the posts' times, by its first value."""
    unused = [name for name in unused if _is_plain(table.frame[name])]
    parts = parts_of_dates(unused)
    if "day" in parts.values() or any(varies_within_subjects(table, name) for name in parts):
        raise InputError(
            f"{table.source}: if the year, the month and the day date the posts, join them in one "
            "column 'date'. To keep the order of the rows, give --column time="
        )
    instead = next(iter(table.named("time")), " to keep the order of the rows.")
    for name in unused:
        if plain_name(name) == ASSESSED or name in table.header.stated(ASSESSED):
            continue
        first = _first_cell(table, name)
        if not (_are_dates(name, first) or _are_like_dates(name, first)):
            continue
        is_named_for_subjects = any(
            pattern.search(plain_name(name)) for pattern in (OF_A_BIRTH, OF_JOINING, OF_AN_ACCOUNT)
        )
        if not is_named_for_subjects or varies_within_subjects(table, name):
            raise InputError(
                f"{table.source}: the column {name!r} may hold the times of the posts. If it does, "
                f"give --column time={name}. If not, give --column time={instead}"
            )


def ask_about_clocks(table: Table, unused: Sequence[str]) -> None:
    """Refuse a table of posts dated by day if one of these columns may hold their time of day."""
    for name in unused:
        plain = plain_name(name)
        if _OF_A_NUMBER.search(plain) or not _is_plain(table.frame[name]):
            continue
        pattern = f"{_CLOCK}|{_HOUR}" if _OF_AN_HOUR.search(plain) else _CLOCK
        if _first_cell(table, name).str.contains(pattern).any():
            day = time_columns(table)[0]
            raise InputError(
                f"{table.source}: the column {name!r} may hold the posts' time of day. If it does, "
                f"join it to {day!r} in one column, as in 2024-03-31 14:05. If not, give --column "
                f"time={day}"
            )


def _columns_to_search(table: Table) -> list[pl.Series]:
    """Return the plain columns, except the ids and those too short, such as a survey's items."""
    return [
        column
        for column in table.frame.drop(table.named("subject"))
        if _is_plain(column)
        and (column.dtype != pl.String or (column.str.len_bytes() >= _SHORTEST_DATE).any())
    ]


def _holds_dates(column: pl.Series) -> bool:
    cells = _sample(column)
    return _are_dates(column.name, cells) and not _may_be_durations(column.name, cells)


def _may_hold_dates(column: pl.Series) -> bool:
    cells = _sample(column)
    if _may_be_durations(column.name, cells) and _are_dates(column.name, cells):
        return True
    is_word = cells.str.contains(_NO_DATE)
    words = cells.filter(is_word).unique()
    if words.str.to_lowercase().n_unique() > _MOST_WORDS_FOR_NO_DATE:
        return False
    others = cells.filter(~is_word)
    if others.is_empty() and len(column) > _SAMPLED_CELLS:  # The controls may all come first.
        others = _sample(column.filter(~_text(column).is_in(words.implode())))
        others = others.filter(~others.str.contains(_NO_DATE))
    return (
        _are_like_dates(column.name, others)
        or _are_dates(column.name, others)
        or _may_be_unread_dates(column.name, others)
    )


def _may_be_unread_dates(name: str, cells: pl.Series) -> bool:
    """Tell whether a name suggests a date, and the cells are unlike counts, scores or codes."""
    name = plain_name(name)
    is_number = _OF_A_NUMBER.search(name) or _OF_A_SPAN.search(name)
    if is_number or cells.is_empty() or not (OF_A_VISIT.search(name) or _OF_A_TIME.search(name)):
        return False
    are_unread = cells.str.contains(_UNREAD_DATE)
    return (
        are_unread.sum() > len(cells) / 2 or (are_unread | cells.str.contains(_DAY_AND_MONTH)).all()
    )


def _may_be_durations(name: str, cells: pl.Series) -> bool:
    """Tell whether these may be milliseconds or the like, though they could be spreadsheet days."""
    is_named_so = _OF_A_TIME_OR_SPAN.fullmatch(plain_name(name))
    return bool(is_named_so) and cells.str.contains(r"^\d{1,7}(?:[.,]\d+)?$").all()


def _first_cell(table: Table, name: str) -> pl.Series:
    """Return a column's first cell that is filled in, as text, or no cell."""
    column = table.frame[name]
    index = table.cite(_are_filled(column.head(1)))  # This nearly always spares the whole column.
    if index is None:
        index = table.cite(_are_filled(column))
    return _text(column.clear() if index is None else column.slice(index, 1))


def _sample(column: pl.Series) -> pl.Series:
    """Return the first cells that are filled in, as text."""
    cells = column.head(_SAMPLED_CELLS)
    if not _are_filled(cells).any():
        cells = column
    return _text(cells.filter(_are_filled(cells)).head(_SAMPLED_CELLS))


def _is_plain(column: pl.Series) -> bool:
    """Tell whether a column's values can be written as text."""
    return not (column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Object, pl.Duration))


def _text(column: pl.Series) -> pl.Series:
    return column.cast(pl.String).str.strip_chars()


def _are_filled(column: pl.Series) -> pl.Series:
    if column.dtype != pl.String:
        return (column.fill_nan(None) if column.dtype.is_float() else column).is_not_null()
    return ~_text(column).str.to_lowercase().is_in(_BLANKS).fill_null(True)


def _are_dates(name: str, cells: pl.Series) -> bool:
    """Tell whether these cells are dates. The more a name suggests it, the less proof is needed."""
    name, pattern, too_few = plain_name(name), _DATE, len(cells) / 2
    is_number = _OF_A_NUMBER.search(name) or _OF_A_SPAN.search(name)
    if OF_A_DATE.search(name) or name == ASSESSED:
        pattern, too_few = r"(?:\d.*){3}", 0
    elif _OF_A_TIME.search(name) and not is_number:
        pattern += f"|{_TIME_AS_NUMBER}"
    elif OF_A_VISIT.search(name) and not is_number:
        pattern, too_few = rf"{pattern}|{_LIKE_A_DATE}|^[0-3]\d[0-3]\d[0-3]\d$", 0
    sized = cells.filter(
        (cells.str.len_bytes() >= _SHORTEST_DATE) & (cells.str.len_chars() <= _LONGEST_DATE)
    )
    sized = sized.filter(sized.str.contains(r"\d"))
    # Tidying is slow, and changes no plain number.
    if sized.cast(pl.Float64, strict=False).has_nulls():
        sized = tidied(sized)
    return sized.str.contains(pattern).sum() > too_few


def _are_like_dates(name: str, cells: pl.Series) -> bool:
    """Tell whether these cells are numbers that could all be dates."""
    if _OF_A_NUMBER.search(plain_name(name)):
        return False
    return not cells.is_empty() and cells.str.contains(_LIKE_A_DATE).all()
