"""A table that knows its file and row numbers, so that an error can point to the faulty row.

The functions beside it read a cell's text as a blank, a flag or a number.
"""

import io
import logging
import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NoReturn, Self

import numpy as np
import polars as pl

from earlyrisk._utils.errors import InputError, examples
from earlyrisk.data.columns.names import OUR_NAMES, Header
from earlyrisk.data.targets import FLAGS

log = logging.getLogger(__name__)


BLANKS = ["", "na", "n/a", "<na>", "nan", "none", "null", "#n/a", "?", "-", "."]
_NAME_LIKE = re.compile(r"[a-zA-Z0-9_.À-ÿ-]{1,30}|\w{1,4}")
#: An id such as 1.23457E+18. R's 1e+05 for 100000 does not match, because it has lost nothing.
_WITH_EXPONENT = r"(?i)^\d(?:[.,]\d+e\+?\d\d?|e\+[1-9]\d)$"
#: Long ids count as rounded if all their digits after the 15th are zeros, and are this many.
_FEWEST_ROUNDED_DIGITS = 3
_SAMPLED_KEYS = 1000


@dataclass(frozen=True, eq=False)
class Table:
    """A frame, with the name of its `source` and, in `rows`, each row's number there."""

    frame: pl.DataFrame
    source: str
    rows: pl.Series
    #: How many rows were left out, by the reason.
    skipped: Counter[str] = field(default_factory=Counter)
    #: As in `Header`.
    given: Mapping[str, str] = field(default_factory=dict)
    of_subjects: bool = False
    #: The numbers of the rows that have decided an error, or a choice for a whole column such as
    #: the order of day and month. Each part of a large table is read together with these rows, to
    #: reach the same choices. So a choice must record every row that it rests on, as `cite` does.
    cited: set[int] = field(default_factory=set)

    @classmethod
    def of(cls, frame: Any, source: str, first_row: int = 1) -> Self:
        """Make a table from a polars or pandas frame, without its empty rows."""
        frame = to_polars(frame, source)
        if any(name.startswith("^") or name == "*" for name in frame.columns):
            frame = frame.clone()  # Polars would take such a name for a pattern.
            frame.columns = [re.sub(r"^(?=\^|\*$)", " ", name) for name in frame.columns]
        rows = pl.int_range(first_row, first_row + len(frame), dtype=pl.UInt32, eager=True)
        empty = _empty_rows(frame)
        if len(empty) == len(frame):
            raise InputError(f"{source}: there are no rows of data. Is this the right table?")
        return cls(frame, source, rows).without(empty, "empty rows")

    def without(self, indices: pl.Series, reason: str) -> Self:
        """Leave out these rows, and count them as skipped for this reason."""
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
        has_header = bool(self.named("subject"))
        names = [
            name if has_header or _NAME_LIKE.fullmatch(name) else "..."
            for name in self.frame.columns
        ]
        raise InputError(
            f"{self.source}: there is no column {column!r}; its columns are "
            f"{examples(names, 12)}. {remedy}."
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
        if column.dtype.is_float():  # Whole numbers are stored as floats if some are missing.
            text = column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
        return text.fill_null("").alias(name)

    @cached_property
    def _distinct_ids(self) -> pl.Series:
        return on_all_cores(self.text("subject"), pl.first().unique())

    def ids(self) -> pl.Series:
        """Return the subjects, trimmed and in Unicode's composed form, without checking them."""
        subjects, distinct = self.text("subject"), self._distinct_ids
        tidy = distinct.str.strip_chars().str.normalize("NFC")
        return subjects if tidy.equals(distinct) else subjects.replace_strict(distinct, tidy)

    def subjects(self) -> pl.Series:
        """Return the subjects as `ids` does, but refuse a blank or rounded one."""
        ids = self.ids()
        self.require(ids != "", "the subject is blank. Fill it in, or delete the row")
        self.refuse_rounded_ids()
        return ids

    def refuse_rounded_ids(self) -> None:
        """Refuse ids that a spreadsheet has cut to 15 digits, which may merge different people."""
        distinct = self._distinct_ids.str.strip_chars()
        rounded = distinct.filter(distinct.str.contains(_WITH_EXPONENT))
        long = distinct.filter(distinct.str.contains(r"^[1-9]\d{15,}$"))
        if rounded.is_empty() and long.is_empty():
            return
        ids, lost = self.ids(), long.str.slice(15)
        is_whole = ids.is_in(long.filter(lost.str.contains("[1-9]")).implode())
        if self.cite(is_whole) is None:
            firsts = self.rows.filter(ids.is_in(long.implode()) & ids.is_first_distinct())
            self.cited.update(firsts.head(_FEWEST_ROUNDED_DIGITS))
            if lost.str.len_bytes().sum() >= _FEWEST_ROUNDED_DIGITS:
                rounded = pl.concat([rounded, long])
        self.require(
            ~ids.is_in(rounded.implode()),
            "the id {} is a long number that a spreadsheet has rounded, so different people may "
            "share it. Take the ids from their source again, into a column of text",
            ids,
        )

    def flags(self, name: str) -> pl.Series:
        """Return a column of 0 and 1, however spelt, as booleans with null for blanks."""
        text = self.text(name).str.strip_chars()
        flags = as_flags(text)
        if flags.has_nulls():
            fault = f"{name!r} is {{}}. Write 1 or 0 (or yes or no, true or false)"
            self.require(flags.is_not_null() | are_blank(text), fault, text)
        return flags

    def numbers(self, name: str) -> pl.Series:
        """Return a column of finite numbers."""
        text = self.text(name).str.strip_chars()
        numbers = as_numbers(text)
        self.require(numbers.is_finite(), f"{name!r} is {{}}. Write a number", text)
        return numbers

    def require(self, sound: pl.Series, fault: str, values: pl.Series | None = None) -> None:
        """Refuse the first row that is not sound. `{}` in `fault` stands for its value."""
        if (index := self.cite(~sound.fill_null(False))) is not None:
            value = "" if values is None else examples([values[index]])
            self.refuse(index, fault.replace("{}", value))

    def refuse(self, index: int, fault: str) -> NoReturn:
        self.cited.add(self.rows[index])
        raise InputError(f"{self.source}, row {self.rows[index]}: {fault}.")

    def cite(self, flags: pl.Series) -> int | None:
        """Return the index of the first flagged row, if any, and add that row to `cited`."""
        if not flags.any():
            return None
        index = flags.arg_max() or 0
        self.cited.add(self.rows[index])
        return index

    def share_that_vary(self, keys: pl.Series, values: pl.Series) -> float:
        """Return the share of the distinct keys that come with more than one value.

        Rows with a null are passed over. Of many keys, those with the lowest hashes are a sample
        that is the same however the table is cut into parts.
        """
        rows = pl.DataFrame({"key": keys.hash(), "value": values, "row": self.rows})
        rows = rows.filter(keys.is_not_null() & values.is_not_null())
        sample = rows["key"].unique().bottom_k(_SAMPLED_KEYS)
        rows = rows.filter(pl.col("key").is_in(sample.implode()))
        rows = rows.unique(["key", "value"], keep="first", maintain_order=True)
        rows = rows.group_by("key").head(2)
        self.cited.update(rows["row"])
        return (len(rows) - len(sample)) / max(len(sample), 1)

    def cite_head(self, count: int) -> pl.DataFrame:
        """Return the first rows, and add them to `cited`."""
        self.cited.update(self.rows.head(count))
        return self.frame.head(count)


@contextmanager
def or_ignored() -> Iterator[None]:
    """Turn an error in reading an optional column into a warning.

    A table may well use a name such as `comments` for something else.
    """
    try:
        yield
    except InputError as error:
        log.warning("%s That column is ignored.", error)


def are_blank(text: pl.Series) -> pl.Series:
    """Flag the cells that stand for no value."""
    return text.str.to_lowercase().is_in(BLANKS)


def as_flags(text: pl.Series) -> pl.Series:
    """Return booleans, with null for what is no spelling of 0 or 1."""
    distinct = text.unique()
    plain = distinct.str.to_lowercase().str.replace(r"^([01])[.,]0+$", "$1")
    flags = plain.replace_strict(FLAGS, default=None, return_dtype=pl.Boolean)
    return text.replace_strict(distinct, flags, default=None, return_dtype=pl.Boolean)


def as_numbers(text: pl.Series) -> pl.Series:
    """Return floats, with null for what is no number. A comma is a decimal point."""
    numbers = text.cast(pl.Float64, strict=False)
    odd = numbers.is_null().arg_true()
    plain = text[odd].str.normalize("NFKC").str.replace(",", ".", literal=True)
    return numbers.scatter(odd, plain.cast(pl.Float64, strict=False))


def on_all_cores(column: pl.Series, expression: pl.Expr) -> pl.Series:
    """Apply an expression of `pl.first()` to a column in parallel, as its own methods do not."""
    if len(column) < 10_000:
        return column.to_frame().select(expression).to_series()
    return column.to_frame().lazy().select(expression).collect(engine="streaming").to_series()


def to_parquet(frame: pl.DataFrame) -> bytes:
    """Return a frame as the bytes of a Parquet file.

    The caller writes them, because polars reports a full disk with an error of its own.
    """
    buffer = io.BytesIO()
    # The default level takes nearly twice as long, to save an eighth.
    frame.write_parquet(buffer, compression_level=1)
    return buffer.getvalue()


def to_polars(frame: Any, source: str) -> pl.DataFrame:
    """Return a user's pandas or polars frame as a polars frame."""
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return frame.lazy().collect()
    if not hasattr(frame, "reset_index"):
        raise InputError(f"{source}: give a pandas or polars frame, not {type(frame).__name__}.")
    # Convert column by column, because polars' own conversion needs pyarrow for text.
    named_levels = [name for name in frame.index.names if name and name not in frame]
    frame = frame.reset_index(level=named_levels) if named_levels else frame
    columns = [_from_pandas(column).alias(str(name)) for name, column in frame.items()]
    if len({column.name for column in columns}) < len(columns):
        raise InputError(f"{source}: two columns have one name. Rename one of them.")
    return pl.DataFrame(columns)


def _from_pandas(column: Any) -> pl.Series:
    """Convert a column of text, numbers or lists of paths.

    Any other column becomes a blank binary one, which is refused only if it is used.
    """
    is_float = column.dtype.kind == "f"
    sample = column.dropna().head(100)
    with suppress(TypeError, ValueError):
        if any(isinstance(cell, list | tuple | np.ndarray) for cell in sample):
            cells = column.to_numpy(object, na_value=None)
            lists = [
                cell if cell is None else [os.fspath(path) for path in np.atleast_1d(cell).tolist()]
                for cell in cells
            ]
            return pl.Series(lists, dtype=pl.List(pl.String))
        if not any(isinstance(cell, bytes | dict) for cell in sample):
            typed = column.astype("Float64" if is_float else "string")
            values = typed.to_numpy(object, na_value=None).tolist()
            return pl.Series(values, dtype=pl.Float64 if is_float else pl.String)
    return pl.repeat(None, len(column), dtype=pl.Binary, eager=True)


def _or_flag(name: str) -> str:
    return f", or give --column {name}=NAME" if name in OUR_NAMES else ""


def _empty_rows(frame: pl.DataFrame) -> pl.Series:
    """Return the indices of empty rows.

    Each column is searched only where the earlier were blank.
    """
    rows = pl.int_range(len(frame), dtype=pl.UInt32, eager=True)
    for column in frame:
        if rows.is_empty():
            break
        cells = column if len(rows) == len(frame) else column[rows]
        if cells.dtype == pl.String:
            unsure = ((cells < "!") | (cells > "~")).fill_null(True)  # This is quicker than \S.
            rows, cells = rows.filter(unsure), cells.filter(unsure)
            rows = rows.filter(~cells.str.contains(r"\S").fill_null(False))
        else:
            rows = rows.filter(cells.is_null())
    return rows
