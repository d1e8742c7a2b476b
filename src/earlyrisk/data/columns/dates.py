"""Tell which columns hold dates, by their values, and what of, by their names."""

import re
from collections.abc import Iterable, Sequence

import polars as pl

from earlyrisk._utils.errors import InputError
from earlyrisk.data.columns.names import ASSESSED, plain_name
from earlyrisk.data.columns.spellings import tidied
from earlyrisk.data.columns.table import BLANKS, Table

# Of a column's plain name.
OF_A_VISIT = re.compile(
    r"assess|visit|label|survey|questionnaire|interview|complet|diagn[oó]s|screen(?:ed|ing)"
    r"|appointment|(?<![a-z])(?:phq|gad|bdi|ces_?d|epds|dass|dx|eval|exam(?!p))"
    r"|[eé]valua[ct]|valoraci|avalia|valutaz|encuesta|cuestionario|entrevista|consulta"
    r"|untersuch|befrag|erhebung|评估|評估|问卷|問卷|诊断|診斷|就诊|就診|访视|訪視|評価|診断|평가|진단"
)
OF_A_BIRTH = re.compile(
    r"birth|born|(?<![a-z])d\.?o\.?b(?![a-z])|nacimiento|nascimento|nascita|naissance|geb[ou]"
    r"|出生|生日|生年"
)
OF_JOINING = re.compile(r"consent|enrol|recruit|regist")
OF_AN_ACCOUNT = re.compile(
    r"join|sign_?up|account|member|since|cake|(?:user|author|profile)_?creat|注册|註冊"
)
OF_A_POST = re.compile(
    r"edit|updat|modif|creat|retriev|scrap|crawl|collect|export|download|donat|archiv|delet"
    r"|(?:first|last)_?(?:post|seen|active|login)"
)
_OF_A_SUBJECT = (re.compile(f"^{ASSESSED}$"), OF_A_BIRTH, OF_JOINING, OF_AN_ACCOUNT)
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
_PARTS = {
    "year": "year año ano jahr année anno 年",
    "month": "month mes mês monat mois mese 月",
    "day": "day día dia tag jour giorno 日",
}
_OF_A_SPAN = re.compile(r"_(?:ms|seconds)$")

# Of a value. Some of these cannot be read, or name no day, and are refused later.
_YEAR, _MONTH, _DAY = r"(?:19|20)\d\d", r"(?:0?[1-9]|1[0-2])", r"(?:0[1-9]|[12]\d|3[01])"
_DATE = (
    rf"(?i)^(?:\pL{{3,9}}\.? )?(?:(?:{_YEAR}|1[01]\d)[-/.年년 ] ?\d\d?[-/.月월 ] ?\d\d?(?:\D|$)"
    rf"|\d\d?[-/. ] ?\d\d?[-/. ] ?(?:{_YEAR}|\d\d)\b|\d\d?[-/. ]+\pL{{3,12}}[-/. ]+{_YEAR}"
    r"|\d{0,4}[-/. ]?(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\pL{0,6}[-/. ]+\d"
    rf"|\d\d\pL{{3}}(?:{_YEAR}|\d\d$)|{_YEAR}[-/年]{_MONTH}月?$|{_MONTH}/{_YEAR}$"
    rf"|{_YEAR}\d{{4}}[T ]\d\d)"
)
#: Any number that a column of times may hold.
_TIME_AS_NUMBER = r"^(?:[1-5]\d{4}|\d{6,})(?:[.,]\d+)?$"
#: A spreadsheet's days or the seconds since 1970, in this century, or 20240314 or 14032024.
_LIKE_A_DATE = (
    r"^(?:(?:3[6-9]|4\d|5[0-4])\d{3}|1\d{9}(?:\d{3}){0,3}"
    rf"|{_YEAR}(?:0[1-9]|1[0-2]){_DAY}(?:\d{{4}}|\d{{6}})?|[0-3]?\d[0-3]\d20[0-4]\d)(?:[.,]\d+)?$"
)
_SAMPLE, _SHORTEST, _LONGEST = 1000, 3, 60
_BLANKS = [*BLANKS, "nat"]


def date_columns(table: Table) -> list[str]:
    """Return the columns that hold dates, told by their values and, for numbers, their names."""
    return [name for name, cells in _samples(table).items() if _are_dates(name, cells)]


def number_columns(table: Table) -> list[str]:
    """Return the other columns whose numbers could all be dates, though their names do not tell."""
    return [
        name
        for name, cells in _samples(table).items()
        if _are_like_dates(name, cells) and not _are_dates(name, cells)
    ]


def parts_of_dates(columns: Iterable[str]) -> set[str]:
    """Return which of year, month and day have a column of their own, other than a birth's."""
    names = [name for name in map(plain_name, columns) if not OF_A_BIRTH.search(name)]
    last_words = {name.rpartition("_")[2] for name in names}
    return {part for part, words in _PARTS.items() if last_words.intersection(words.split())}


def ask_about_times(table: Table, unused: Sequence[str]) -> None:
    """Refuse the table if one of these columns may hold the posts' times, by its first value."""
    if {"year", "month", "day"} <= parts_of_dates(unused):
        raise InputError(
            f"{table.source}: if the year, the month and the day date the posts, join them in one "
            "column 'date'. To keep the order of the rows, give --column time="
        )
    instead = next(iter(table.named("time")), " to keep the order of the rows.")
    for name in unused:
        if any(pattern.search(plain_name(name)) for pattern in _OF_A_SUBJECT):
            continue
        if not _is_plain(column := table.frame[name]) or name in table.header.stated(ASSESSED):
            continue
        index = table.cite(_are_filled(column.head(1)))
        index = table.cite(_are_filled(column)) if index is None else index
        first = _text(column.slice(index or 0, index is not None))
        if _are_dates(name, first) or _are_like_dates(name, first):
            raise InputError(
                f"{table.source}: the column {name!r} may hold the times of the posts. If it does, "
                f"give --column time={name}. If not, give --column time={instead}"
            )


def _samples(table: Table) -> dict[str, pl.Series]:
    others = filter(_is_plain, table.frame.drop(table.named("subject")))
    return {column.name: _sample(column) for column in others}


def _sample(column: pl.Series) -> pl.Series:
    """Return the first cells that are filled in, as text."""
    cells = column.head(_SAMPLE)
    if not _are_filled(cells).any():
        cells = column
    return _text(cells.filter(_are_filled(cells)).head(_SAMPLE))


def _is_plain(column: pl.Series) -> bool:
    return not (column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Object, pl.Duration))


def _text(column: pl.Series) -> pl.Series:
    return column.cast(pl.String).str.strip_chars()


def _are_filled(column: pl.Series) -> pl.Series:
    if column.dtype != pl.String:
        return (column.fill_nan(None) if column.dtype.is_float() else column).is_not_null()
    return ~_text(column).str.to_lowercase().is_in(_BLANKS).fill_null(True)


def _are_dates(name: str, cells: pl.Series) -> bool:
    name, pattern, too_few = plain_name(name), _DATE, len(cells) / 2
    is_number = _OF_A_NUMBER.search(name) or _OF_A_SPAN.search(name)
    if OF_A_DATE.search(name) or name == ASSESSED:
        pattern, too_few = r"(?:\d.*){3}", 0
    elif _OF_A_TIME.search(name) and not is_number:
        pattern += f"|{_TIME_AS_NUMBER}"
    elif OF_A_VISIT.search(name) and not is_number:
        pattern, too_few = rf"{pattern}|{_LIKE_A_DATE}|^[0-3]\d[0-3]\d[0-3]\d$", 0
    sized = cells.filter((cells.str.len_bytes() >= _SHORTEST) & (cells.str.len_chars() <= _LONGEST))
    sized = sized.filter(sized.str.contains(r"\d"))
    # Tidying is slow, and changes no plain number.
    if sized.cast(pl.Float64, strict=False).has_nulls():
        sized = tidied(sized)
    return sized.str.contains(pattern).sum() > too_few


def _are_like_dates(name: str, cells: pl.Series) -> bool:
    """A few cells may hold a code for a missing date."""
    if _OF_A_NUMBER.search(plain_name(name)):
        return False
    dated = cells.filter(~cells.str.contains(r"^(?:0|-?9+|-1)$"))
    return not dated.is_empty() and dated.str.contains(_LIKE_A_DATE).all()
