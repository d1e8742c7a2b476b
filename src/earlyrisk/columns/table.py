"""A table that knows where it came from, so that a fault can be pointed to."""

import logging
import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NoReturn, Self

import numpy as np
import polars as pl

from earlyrisk.columns.names import OUR_NAMES, Header
from earlyrisk.columns.names import plain_name as plain_name
from earlyrisk.errors import InputError, examples
from earlyrisk.files import PathLike, check_destination, draft_of
from earlyrisk.targets import FLAGS

log = logging.getLogger(__name__)

BLANKS = ["", "na", "n/a", "<na>", "nan", "none", "null", "#n/a", "?", "-", "."]
_NAME_LIKE = re.compile(r"[a-zA-Z0-9_.À-ÿ-]{1,30}|\w{1,4}")
# A spreadsheet would run such a cell as a formula, so it is written behind an apostrophe.
# Cells that already look so guarded get one too, and every cell reads back unchanged.
_FORMULA = r"(?:[=+@\t\r]|-$|-.*[^0-9])"


def as_flags(text: pl.Series) -> pl.Series:
    """Return booleans, with null for what is no spelling of 0 or 1."""
    plain = text.str.to_lowercase().str.replace(r"^([01])[.,]0+$", "$1")
    return plain.replace_strict(FLAGS, default=None, return_dtype=pl.Boolean)


def as_numbers(text: pl.Series) -> pl.Series:
    """Return floats, with null for what is no number. A comma is a decimal point."""
    return (
        text.str.normalize("NFKC")
        .str.replace(",", ".", literal=True)
        .cast(pl.Float64, strict=False)
    )


def on_all_cores(column: pl.Series, expression: pl.Expr) -> pl.Series:
    """Apply an expression of `pl.first()`. A column's own methods use one core."""
    if len(column) < 10_000:
        return column.to_frame().select(expression).to_series()
    return column.to_frame().lazy().select(expression).collect(engine="streaming").to_series()


@contextmanager
def or_ignored() -> Iterator[None]:
    """Read an optional column, whose name a table may well use for something else."""
    try:
        yield
    except InputError as error:
        log.warning("%s That column is ignored.", error)


def write_table(path: PathLike, frame: pl.DataFrame, *, marked: bool = False) -> None:
    """Write a CSV file with no cell that a spreadsheet would take for a formula.

    `marked` starts it with the byte order mark by which Excel knows UTF-8.
    """
    check_destination(Path(path), folder=False)
    with draft_of(Path(path)) as draft:
        with_guards(frame).write_csv(draft, include_bom=marked)


def with_guards(frame: pl.DataFrame) -> pl.DataFrame:
    names = _guarded(pl.Series(frame.columns, dtype=pl.String))
    columns = [_guarded(one) if one.dtype == pl.String else one for one in frame]
    return pl.DataFrame(dict(zip(names, columns, strict=True)))


def _guarded(text: pl.Series) -> pl.Series:
    return text.str.replace(f"(?s)^('*{_FORMULA})", "'$1")


def unguarded(text: pl.Series) -> pl.Series:
    return text.str.replace(f"(?s)^'('*{_FORMULA})", "$1")


def as_before_guarding(frame: pl.DataFrame) -> pl.DataFrame:
    """Undo `write_table` on a frame of text, unless a bare formula shows it to be foreign."""
    has_guards = any(one.str.starts_with("'").any() for one in _texts(frame))
    return without_guards(frame) if has_guards and not has_formulas(frame) else frame


def has_formulas(frame: pl.DataFrame) -> bool:
    return any(one.str.contains(f"(?s)^{_FORMULA}").any() for one in _texts(frame))


def without_guards(frame: pl.DataFrame) -> pl.DataFrame:
    names, *columns = map(unguarded, _texts(frame))
    return pl.DataFrame(dict(zip(names, columns, strict=True)))


def _texts(frame: pl.DataFrame) -> list[pl.Series]:
    return [pl.Series(frame.columns), *frame]


@dataclass(frozen=True, eq=False)
class Table:
    """`rows` holds the number that each row has in `source`, for messages."""

    frame: pl.DataFrame
    source: str
    rows: pl.Series
    #: How many rows were left out, by the reason.
    skipped: Counter[str] = field(default_factory=Counter)
    #: As in `Header`.
    given: Mapping[str, str] = field(default_factory=dict)
    of_subjects: bool = False

    @classmethod
    def of(cls, frame: Any, source: str, first_row: int = 1) -> Self:
        """Take a polars or pandas frame, less its empty rows."""
        frame = _to_polars(frame, source)
        if any(name.startswith("^") or name == "*" for name in frame.columns):
            frame = frame.clone()  # polars would take such a name for a pattern
            frame.columns = [re.sub(r"^(?=\^|\*$)", " ", name) for name in frame.columns]
        rows = pl.int_range(first_row, first_row + len(frame), dtype=pl.UInt32, eager=True)
        empty = _empty_rows(frame)
        if len(empty) == len(frame):
            raise InputError(f"{source}: there are no rows of data. Is this the right table?")
        return cls(frame, source, rows).without(empty, "empty rows")

    def without(self, indices: pl.Series, reason: str) -> Self:
        if indices.is_empty():
            return self
        kept = pl.repeat(True, len(self.frame), eager=True).scatter(indices, False)
        skipped = self.skipped + Counter({reason: len(indices)})
        return replace(
            self, frame=self.frame.filter(kept), rows=self.rows.filter(kept), skipped=skipped
        )

    def take(self, indices: pl.Series) -> "Table":
        return replace(self, frame=self.frame[indices], rows=self.rows[indices])

    @cached_property
    def header(self) -> Header:
        return Header(self.frame.columns, self.given, self.of_subjects)

    def named(self, name: str) -> list[str]:
        """Return the columns that go by this name."""
        return self.header.named(name)

    def find(self, name: str) -> pl.Series | None:
        """Return the column that goes by this name, if there is one."""
        found = self.named(name)
        if len(found) > 1:
            raise InputError(
                f"{self.source}: the columns {examples(found)} could each be {name!r}. "
                f"Give that name to one column only{_or_flag(name)}."
            )
        return self.frame[found[0]] if found else None

    def refuse_missing(self, column: str, remedy: str) -> NoReturn:
        # Without a header the "names" are someone's post, so only name-like ones are quoted.
        names = [one if _NAME_LIKE.fullmatch(one) else "..." for one in self.frame.columns]
        raise InputError(
            f"{self.source}: there is no column {column!r}; its columns are "
            f"{examples(names, 8)}. {remedy}."
        )

    def text(self, name: str) -> pl.Series:
        """Return a column that must be there, as text with "" for blanks."""
        column = self.find(name)
        if column is None:
            self.refuse_missing(name, f"Name the right one {name!r}{_or_flag(name)}")
        if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Object):
            raise InputError(
                f"{self.source}: the column {name!r} must hold plain values, in valid Unicode."
            )
        text = column.cast(pl.String)
        if column.dtype.is_float():  # whole numbers with a gap among them are stored as floats
            text = column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
        return text.fill_null("").alias(name)

    def subjects(self) -> pl.Series:
        subjects = self.text("subject")
        distinct = on_all_cores(subjects, pl.first().unique())
        tidy = distinct.str.strip_chars().str.normalize("NFC")
        if not tidy.equals(distinct):
            subjects = subjects.replace_strict(distinct, tidy)
        if "" in tidy:
            self.require(subjects != "", "the subject is blank. Fill it in, or delete the row")
        return subjects

    def flags(self, name: str) -> pl.Series:
        """Return a column of 0 and 1, however spelt, as booleans with null for blanks."""
        text = self.text(name).str.strip_chars()
        flags = as_flags(text)
        self.require(
            flags.is_not_null() | text.str.to_lowercase().is_in(BLANKS),
            f"{name!r} is {{}}. Write 1 or 0 (or yes or no, true or false)",
            text,
        )
        return flags

    def numbers(self, name: str) -> pl.Series:
        """Return a column of finite numbers."""
        text = self.text(name).str.strip_chars()
        numbers = as_numbers(text)
        self.require(numbers.is_finite(), f"{name!r} is {{}}. Write a number", text)
        return numbers

    def require(self, sound: pl.Series, fault: str, values: pl.Series | None = None) -> None:
        """Refuse the first row that is not sound. `{}` in `fault` stands for its value."""
        faulty = sound.fill_null(False).not_().arg_true()
        if faulty.len():
            value = "" if values is None else examples([values[faulty[0]]])
            self.refuse(faulty[0], fault.replace("{}", value))

    def refuse(self, index: int, fault: str) -> NoReturn:
        raise InputError(f"{self.source}, row {self.rows[index]}: {fault}.")


def _or_flag(name: str) -> str:
    return f", or give --column {name}=NAME" if name in OUR_NAMES else ""


def _empty_rows(frame: pl.DataFrame) -> pl.Series:
    """Each column is looked at only in the rows that are empty so far."""
    rows = pl.int_range(len(frame), dtype=pl.UInt32, eager=True)
    for column in frame:
        cells = column if len(rows) == len(frame) else column[rows]
        if cells.dtype == pl.String:
            unsure = ((cells < "!") | (cells > "~")).fill_null(True)  # quicker than the pattern
            rows, cells = rows.filter(unsure), cells.filter(unsure)
            rows = rows.filter(~cells.str.contains(r"\S").fill_null(False))
        else:
            rows = rows.filter(cells.is_null())
    return rows


def _to_polars(frame: Any, source: str) -> pl.DataFrame:
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return frame.lazy().collect()
    if not hasattr(frame, "reset_index"):
        raise InputError(f"{source}: give a pandas or polars frame, not {type(frame).__name__}.")
    # Column by column, because polars' own conversion needs pyarrow for text.
    named_levels = [name for name in frame.index.names if name and name not in frame]
    frame = frame.reset_index(level=named_levels) if named_levels else frame
    columns = [_from_pandas(column).alias(str(name)) for name, column in frame.items()]
    if len({column.name for column in columns}) < len(columns):
        raise InputError(f"{source}: two columns have one name. Rename one of them.")
    return pl.DataFrame(columns)


def _from_pandas(column: Any) -> pl.Series:
    """What is not text, texts or a number becomes a binary column, refused if it is used."""
    is_float = column.dtype.kind == "f"
    sample = column.dropna().head(100)
    with suppress(TypeError, ValueError):
        if any(isinstance(one, list | tuple | np.ndarray) for one in sample):
            cells = column.to_numpy(object, na_value=None)
            lists = [
                one if one is None else [os.fspath(path) for path in np.atleast_1d(one).tolist()]
                for one in cells
            ]
            return pl.Series(lists, dtype=pl.List(pl.String))
        if not any(isinstance(one, bytes | dict) for one in sample):
            typed = column.astype("Float64" if is_float else "string")
            values = typed.to_numpy(object, na_value=None).tolist()
            return pl.Series(values, dtype=pl.Float64 if is_float else pl.String)
    return pl.repeat(None, len(column), dtype=pl.Binary, eager=True)
