"""Tell a post of several lines from rows that two stray quotation marks have joined.

Both are well-formed CSV. In the second, every line has the header's number of fields, and those
fields look like the cells above and below them.
"""

import re
from itertools import chain

import polars as pl

#: How many rows above and below show what a column's cells look like.
_NEIGHBOURS = 20


def swallowing_row(frame: pl.DataFrame, separator: str) -> tuple[int, bool] | None:
    """Return the first row that may hold other rows in one cell, and whether it surely does."""
    if frame.width == 1:
        return None
    for place, column in enumerate(frame):
        rows = column.str.contains("\n", literal=True).arg_true()
        # In prose a space follows a comma, and in a row it does not.
        between = "\t" if separator == "\t" else f"[{separator}](?:[^ ]|$)"
        suspects = rows.filter(column[rows].str.contains(between))
        doubtful = []
        for row, cells in zip(suspects, frame[suspects].iter_rows(), strict=True):
            if not (fields := _fields_within(cells, place, separator)):
                continue
            near = frame[max(row - _NEIGHBOURS, 0) : row + _NEIGHBOURS]
            shapes = [{_shape(cell or "") for cell in other} for other in near.drop(column.name)]
            if any(_is_telling(field, shapes[other], separator) for other, field in fields):
                return row, True
            if all(_could_be(field, shapes[other]) for other, field in fields):
                doubtful.append(row)
        # A program that quoted other cells for good reason has quoted these for one too.
        if doubtful and len(doubtful) == column.str.contains(f"[\n{separator}]").sum():
            return doubtful[0], False
    return None


def _fields_within(
    cells: tuple[str | None, ...], place: int, separator: str
) -> list[tuple[int, str]]:
    """Return what would be other columns' fields, if each line of the cell at `place` were a row.

    Each comes with its column's number among those others.
    """
    lines = filter(str.strip, separator.join(cell or "" for cell in cells).split("\n"))
    rows = [line.split(separator) for line in lines]
    if len(rows) < 2 or any(len(fields) < len(cells) for fields in rows):
        return []
    if separator != "\t" and any(fields[max(place, 1)].startswith(" ") for fields in rows[1:]):
        return []
    after = len(cells) - place - 1
    leading = (enumerate(fields[:place]) for fields in rows[1:])
    trailing = (enumerate(fields[len(fields) - after :], place) for fields in rows[:-1])
    return [*chain(*leading, *trailing)]


def _shape(cell: str) -> str:
    """Return "p9" for both "p1" and "p27"."""
    return re.sub(r"\d+", "9", cell.strip())


def _is_telling(field: str, shapes: set[str], separator: str) -> bool:
    """A bare number before a comma is common in prose, as in "1,000"."""
    return _shape(field) in shapes - {"", "" if separator == "\t" else "9"}


def _could_be(field: str, shapes: set[str]) -> bool:
    """Whether some neighbour is like it in being blank or a number, and in digits and spaces."""

    def traits(shape: str) -> tuple[bool, ...]:
        return shape == "", shape == "9", "9" in shape, " " in shape

    return traits(_shape(field)) in map(traits, shapes)
