"""A table that knows where it came from, so that a fault can be pointed to."""

import logging
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn, Self

import numpy as np
import polars as pl

from earlyrisk.errors import InputError, examples
from earlyrisk.files import PathLike, check_destination, draft_of
from earlyrisk.targets import FLAGS

log = logging.getLogger(__name__)

#: Other names that a column goes by. They count only where the proper name is absent.
OTHER_NAMES = {
    "subject": {"subject_id", "user", "user_id", "author", "participant", "participant_id"},
    "text": {"body", "message"},
    "image": {"images", "picture", "pictures", "photo", "photos"},
    "time": {
        "date",
        "datetime",
        "timestamp",
        "created",
        "created_at",
        "created_utc",
        "posted_at",
        "sent_at",
    },
}
BLANKS = ["", "na", "n/a", "<na>", "nan", "none", "null", "#n/a", "?", "-", "."]
_NAME_LIKE = re.compile(r"[\w.-]{1,30}", re.ASCII)
# A spreadsheet would run such a cell as a formula, so it is written behind an apostrophe.
# Cells that already look so guarded get one too, and every cell reads back unchanged.
_FORMULA = r"'*(?:[=+@]|-$|-.*[^0-9])"


def plain_name(name: str) -> str:
    """Return a column's name regardless of case, spaces and hyphens."""
    return re.sub(r"[\s-]+", "_", name.strip().lower())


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


@contextmanager
def or_ignored() -> Iterator[None]:
    """Read an optional column, whose name a table may well use for something else."""
    try:
        yield
    except InputError as error:
        log.warning("%s That column is ignored.", error)


def write_table(path: PathLike, frame: pl.DataFrame) -> None:
    """Write a CSV file with no cell that a spreadsheet would take for a formula."""
    check_destination(Path(path), folder=False)
    with draft_of(Path(path)) as draft:
        guarded = pl.col(pl.String).str.replace(f"(?s)^({_FORMULA})", "'$1")
        frame.with_columns(guarded).write_csv(draft)


def unguarded(text: pl.Series) -> pl.Series:
    return text.str.replace(f"(?s)^'({_FORMULA})", "$1")


@dataclass(frozen=True, eq=False)
class Table:
    """`rows` holds the number that each row has in `source`, for messages."""

    frame: pl.DataFrame
    source: str
    rows: pl.Series

    @classmethod
    def of(cls, frame: Any, source: str, first_row: int = 1) -> Self:
        """Take a polars or pandas frame, less its empty rows."""
        frame = _to_polars(frame, source)
        blank = [
            pl.col(name).str.contains(r"\S").not_().fill_null(True)
            if kind == pl.String
            else pl.col(name).is_null()
            for name, kind in frame.schema.items()
        ]
        filled = frame.select(~pl.all_horizontal(blank)).to_series() if blank else pl.Series([])
        if not filled.len() or not filled.any():
            raise InputError(f"{source}: there are no rows of data. Is this the right table?")
        return cls(frame.filter(filled), source, filled.arg_true() + first_row)

    def take(self, indices: pl.Series) -> "Table":
        return Table(self.frame[indices], self.source, self.rows[indices])

    def named(self, name: str) -> list[str]:
        """Return the columns that go by this name."""
        proper, others = (
            [column for column in self.frame.columns if _base_name(column) in names]
            for names in ({plain_name(name)}, OTHER_NAMES.get(name, set()))
        )
        return proper or others

    def find(self, name: str) -> pl.Series | None:
        """Return the column that goes by this name, if there is one."""
        found = self.named(name)
        if len(found) > 1:
            raise InputError(
                f"{self.source}: the columns {examples(found)} could each be {name!r}. "
                f"Give that name to one column only."
            )
        return self.frame[found[0]] if found else None

    def text(self, name: str) -> pl.Series:
        """Return a column that must be there, as text with "" for blanks."""
        column = self.find(name)
        if column is None:
            # Without a header the "names" are someone's post, so only name-like ones are quoted.
            names = [one if _NAME_LIKE.fullmatch(one) else "..." for one in self.frame.columns]
            raise InputError(
                f"{self.source}: there is no column {name!r}; its columns are "
                f"{examples(names, 8)}. Name the right one {name!r}."
            )
        if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Object):
            raise InputError(
                f"{self.source}: the column {name!r} must hold plain values, in valid Unicode."
            )
        text = column.cast(pl.String)
        if column.dtype.is_float():  # whole numbers with a gap among them are stored as floats
            text = column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
        return text.fill_null("").alias(name)

    def subjects(self) -> pl.Series:
        subjects = self.text("subject").str.strip_chars().str.normalize("NFC")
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


def _base_name(column: str) -> str:
    """Undo the suffix that polars gives to a repeated name, so that the clash is seen."""
    return plain_name(re.sub(r"_duplicated_\d+$", "", column))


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
