"""Write CSV that is safe to open in a spreadsheet, and read it back as it was."""

from pathlib import Path

import polars as pl

from earlyrisk._utils.files import PathLike, draft_of
from earlyrisk._utils.output_kinds import OutputKind

# A spreadsheet would run such a cell as a formula, so it is written behind an apostrophe.
# Cells that already look so guarded get one too, and every cell reads back unchanged.
_FORMULA = r"(?:[=+@\t\r]|-$|-.*[^0-9])"


def write_table(
    path: PathLike, kind: OutputKind, frame: pl.DataFrame, *, marked: bool = False
) -> None:
    with draft_of(path, kind) as draft:
        write_csv(draft, frame, marked=marked)


def write_csv(draft: Path, frame: pl.DataFrame, *, marked: bool = False) -> None:
    """Write a CSV file with no cell that a spreadsheet would take for a formula.

    `marked` starts it with the byte order mark by which Excel knows UTF-8.
    """
    escape_formulas(frame).write_csv(draft, include_bom=marked)


def escape_formulas(frame: pl.DataFrame) -> pl.DataFrame:
    names = _guarded(pl.Series(frame.columns, dtype=pl.String))
    columns = [_guarded(one) if one.dtype == pl.String else one for one in frame]
    return pl.DataFrame(dict(zip(names, columns, strict=True)))


def _guarded(text: pl.Series) -> pl.Series:
    return text.str.replace(f"(?s)^('*{_FORMULA})", "'$1")


def unescaped(text: pl.Series) -> pl.Series:
    return text.str.replace(f"(?s)^'('*{_FORMULA})", "$1")


def as_before_guarding(frame: pl.DataFrame) -> pl.DataFrame:
    """Undo `write_table` on a frame of text, unless a bare formula shows it to be foreign."""
    has_guards = any(one.str.starts_with("'").any() for one in _texts(frame))
    return unescape_formulas(frame) if has_guards and not has_formulas(frame) else frame


def has_formulas(frame: pl.DataFrame) -> bool:
    return any(one.str.contains(f"(?s)^{_FORMULA}").any() for one in _texts(frame))


def unescape_formulas(frame: pl.DataFrame) -> pl.DataFrame:
    names, *columns = map(unescaped, _texts(frame))
    return pl.DataFrame(dict(zip(names, columns, strict=True)))


def _texts(frame: pl.DataFrame) -> list[pl.Series]:
    return [pl.Series(frame.columns), *frame]
