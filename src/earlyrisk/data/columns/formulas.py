"""Write CSV that is safe to open in a spreadsheet, and read it back as it was."""

from pathlib import Path

import polars as pl

from earlyrisk._utils.files import PathLike, draft_of
from earlyrisk._utils.output_kinds import OutputKind

# A spreadsheet would run a cell that starts like this, so an apostrophe is written before it. A
# cell that already looks escaped gets another, so that every cell reads back unchanged.
_FORMULA = r"(?:[=+@\t\r]|-$|-.*[^0-9])"


def write_table(
    path: PathLike, kind: OutputKind, frame: pl.DataFrame, *, marked: bool = False
) -> None:
    """Write a CSV file as `write_csv` does, so that it appears whole or not at all."""
    with draft_of(path, kind) as draft:
        write_csv(draft, frame, marked=marked)


def write_csv(draft: Path, frame: pl.DataFrame, *, marked: bool = False) -> None:
    """Write a CSV file with no cell that a spreadsheet would take for a formula.

    `marked` starts it with the byte order mark by which Excel knows UTF-8.
    """
    escape_formulas(frame).write_csv(draft, include_bom=marked)


def escape_formulas(frame: pl.DataFrame) -> pl.DataFrame:
    """Put an apostrophe before each cell and column name that looks like a formula."""
    names = _escaped(pl.Series(frame.columns, dtype=pl.String))
    columns = [_escaped(column) if column.dtype == pl.String else column for column in frame]
    return pl.DataFrame(dict(zip(names, columns, strict=True)))


def unescaped(text: pl.Series) -> pl.Series:
    """Remove the apostrophes that `escape_formulas` adds."""
    return text.str.replace(f"(?s)^'('*{_FORMULA})", "$1")


def as_before_guarding(frame: pl.DataFrame) -> pl.DataFrame:
    """Undo `escape_formulas` on a frame of text.

    A frame with an unescaped formula was written by another program, and is left as it is.
    """
    has_apostrophes = any(column.str.starts_with("'").any() for column in _texts(frame))
    return unescape_formulas(frame) if has_apostrophes and not has_formulas(frame) else frame


def has_formulas(frame: pl.DataFrame) -> bool:
    return any(column.str.contains(f"(?s)^{_FORMULA}").any() for column in _texts(frame))


def unescape_formulas(frame: pl.DataFrame) -> pl.DataFrame:
    names, *columns = map(unescaped, _texts(frame))
    return pl.DataFrame(dict(zip(names, columns, strict=True)))


def _escaped(text: pl.Series) -> pl.Series:
    return text.str.replace(f"(?s)^('*{_FORMULA})", "'$1")


def _texts(frame: pl.DataFrame) -> list[pl.Series]:
    """Return the column names, and then each column."""
    return [pl.Series(frame.columns), *frame]
