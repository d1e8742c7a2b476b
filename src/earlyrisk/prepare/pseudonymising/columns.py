"""Decide which columns of a study's sheets are safe to keep.

Scores, dates, age and categories that people share are kept. Anything else could identify.
"""

import re
import unicodedata
from collections.abc import Iterator
from datetime import datetime, timedelta

import polars as pl

from earlyrisk._utils.errors import InputError
from earlyrisk.data.columns.table import are_blank, as_numbers
from earlyrisk.prepare.pseudonymising.texts import Identifiers
from earlyrisk.prepare.sheets import Sheet


def _any_word(words: str, unspaced: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(words.split())})\b|{'|'.join(unspaced.split())}")


_OF_A_BIRTH = _any_word(r"\w*birth\w* born dob d\so\sb bday nacimiento nac cumpleanos", "出生 生日")
_IDENTIFYING = _any_word(
    r"""\w*names? author initials handle user account \w*mail \w*phone tel mobile contact bio notes?
    comments? remarks? address street city town zip\w* post\s?code postal lat lon lng latitude
    longitude ip url link ids? uid pid no nr num number code record mrn nhs ssn passport subject
    participant patient row index year month nombres? apellidos? autor iniciales usuario correo
    telefono movil celular notas? comentarios? observaciones direccion ciudad cp dni nif nie nhc
    curp rut numero codigo historia expediente paciente participante ano mes""",
    "名 电话 電話 手机 手機 邮 郵 址 备注 備註 号 號 身份 身分 简介 簡介",
)
#: Columns with these names are kept even if few people share a value.
_USUAL = _any_word(
    "age edad sex sexo gender genero score total phq gad bdi cesd dass epds hads ham madrs",
    "年龄 年齡 性别 性別 总分 總分",
)
_OF_A_PERSON = re.compile(
    r"(?:(?:first|last|full|real|given|family|sur|nick|user|screen|participant|patient|contact) ?)?"
    r"name|author|handle|autor|nombres?(?: completo)?|apellidos?|姓名|名字"
)
_MONTH = "(?:jan|ene|feb|mar|apr|abr|may|jun|jul|aug|ago|sep|oct|nov|dec|dic)"
#: Dates that cannot be shifted, such as 3-May. A band, such as 18-24, is none.
_DATE = (
    r"(?i)\d{4}|\d[-/.]\d+[-/.]\d|\d/\d|\b0\d[-.]\d|\d[-.]0\d|\d\s*月"
    rf"|\d(?:st|nd|rd|th)?\W*(?:of |de )?{_MONTH}|\b{_MONTH}[a-z]*\W*\d"
)
#: A larger number is a year, a date or a record number, unless it is the code for a missing score.
_LARGEST_SCORE, _MISSING = 999, 9999
_MOST_CATEGORIES, _LONGEST_CATEGORY = 12, 30
#: Dates so long before the posts are probably birthdays, and a shift of weeks would not hide them.
_CHILDHOOD = timedelta(days=10 * 365)


def names_in_cells(sheet: Sheet) -> Iterator[str]:
    """Yield the people's names in a sheet, so that they can be removed from the posts."""
    for column in sheet.table.frame:
        if _OF_A_PERSON.fullmatch(_words(column.name)):
            names = column.str.split("|").explode().drop_nulls().str.strip_chars()
            yield from names.filter(~are_blank(names))


def is_safe_to_keep(sheet: Sheet, name: str, identifiers: Identifiers, present: datetime) -> bool:
    """Tell whether a column is safe to keep. `present` is a time when the subjects were writing."""
    words = _words(name)
    if _OF_A_BIRTH.search(words):
        return False
    if name in sheet.dates:
        try:
            days = sheet.in_iso(name).drop_nulls()
        except InputError:
            if sheet.table.of_subjects or _IDENTIFYING.search(words):  # It may be a phone number.
                return False
            raise  # Dropping the labels' dates would let later posts in.
        return (days < f"{present - _CHILDHOOD:%Y-%m-%d}").sum() <= len(days) / 2
    cells = sheet.table.frame.select("subject", value=pl.col(name).str.strip_chars())
    cells = cells.filter(~are_blank(cells["value"]))
    numbers, is_usual = as_numbers(cells["value"]), bool(_USUAL.search(words))
    if _IDENTIFYING.search(words) and not (is_usual and not numbers.has_nulls()):
        return False
    if not numbers.has_nulls():
        are_small = ((numbers.abs() <= _LARGEST_SCORE) | (numbers.abs() == _MISSING)).all()
        return are_small and (is_usual or not _are_serial(cells, numbers))
    values = cells["value"].unique()
    holders = cells.group_by(pl.col("value").str.to_lowercase()).agg(pl.n_unique("subject"))
    return (
        len(holders) <= _MOST_CATEGORIES
        and (values.str.len_chars() <= _LONGEST_CATEGORY).all()
        and not values.str.contains(_DATE).any()
        and (is_usual or (holders["subject"] > 1).all())
        and identifiers.removed_from(values).equals(values)
    )


def _are_serial(cells: pl.DataFrame, numbers: pl.Series) -> bool:
    """Tell whether these are serial numbers of people or rows, rather than scores."""
    distinct, people = numbers.unique(), cells["subject"].n_unique()
    if len(distinct) < 2 or (distinct % 1 != 0).any():
        return False
    in_id = cells["subject"].str.extract(r"(\d+)\D*$").cast(pl.Float64, strict=False)
    is_unshared = len(distinct) == cells.n_unique() and people > 1
    is_dense = bool((distinct.sort().diff().drop_nulls() == 1).all())
    return numbers.eq_missing(in_id).all() or (is_unshared and (is_dense or people >= 10))


def _words(name: str) -> str:
    """Return a column's name as lower-case words without accents, with spaces between."""
    plain = re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFKD", name))
    return " ".join(re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", plain))).lower()
