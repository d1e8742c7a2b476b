"""Tell a post of several lines from rows that two stray quotation marks have joined.

Both are well-formed CSV. In the second, every line has the header's number of fields, and those
fields look like the cells above and below them.
"""

import re
from itertools import chain

import polars as pl

#: How many rows above and below show what a column's cells look like.
_NEIGHBOURS = 20


def find_joined_rows(frame: pl.DataFrame, separator: str) -> tuple[int, bool] | None:
    """Return the first row that may hold other rows in one cell, and whether it surely does."""
    if frame.width == 1:
        return None
    for place, column in enumerate(frame):
        multiline = column.str.contains("\n", literal=True).arg_true()
        # In prose a space follows a comma, and in a row it does not.
        between = "\t" if separator == "\t" else f"[{separator}](?:[^ ]|$)"
        suspects = multiline.filter(column[multiline].str.contains(between))
        doubtful = []
        for row, cells in zip(suspects, frame[suspects].iter_rows(), strict=True):
            if not (lines := _lines_as_rows(cells, place, separator)):
                continue
            fields = _other_fields(lines, place, frame.width)
            near = frame[max(row - _NEIGHBOURS, 0) : row + _NEIGHBOURS]
            shapes = [{_shape(cell or "") for cell in other} for other in near.drop(column.name)]
            if any(_has_same_shape(field, shapes[other], separator) for other, field in fields):
                return row, True
            if separator == "," and _is_cut_within_numbers(lines, place, frame.width):
                continue
            if all(_has_similar_shape(field, shapes[other]) for other, field in fields):
                doubtful.append(row)
        # If other cells of the column are properly quoted, the program that wrote the file knows
        # how to quote, and the doubtful cells are taken to be posts too.
        if doubtful and len(doubtful) == column.str.contains(f"[\n{separator}]").sum():
            return doubtful[0], False
    return None


def _lines_as_rows(cells: tuple[str | None, ...], place: int, separator: str) -> list[list[str]]:
    """Split each line of a row into fields. Return nothing if any line cannot be a row."""
    lines = filter(str.strip, separator.join(cell or "" for cell in cells).split("\n"))
    rows = [line.split(separator) for line in lines]
    if len(rows) < 2 or any(len(fields) < len(cells) for fields in rows):
        return []
    if separator != "\t" and any(fields[max(place, 1)].startswith(" ") for fields in rows[1:]):
        return []
    return rows


def _other_fields(lines: list[list[str]], place: int, width: int) -> list[tuple[int, str]]:
    """Return the parts of the cell at `place` that would be other columns' fields.

    Each comes with its column's number among those other columns.
    """
    after = width - place - 1
    leading = (enumerate(fields[:place]) for fields in lines[1:])
    trailing = (enumerate(fields[len(fields) - after :], place) for fields in lines[:-1])
    return [*chain(*leading, *trailing)]


def _is_cut_within_numbers(lines: list[list[str]], place: int, width: int) -> bool:
    """Whether each line's text would start or end within a number, such as "1,200" or "1,5"."""
    if place:
        cuts = [fields[place - 1 : place + 1] for fields in lines[1:]]
    else:
        cuts = [fields[-width:][:2] for fields in lines[:-1]]
    return all(left[-1:].isdigit() and right[:1].isdigit() for left, right in cuts)


def _shape(cell: str) -> str:
    """Return "p9" for both "p1" and "p27"."""
    return re.sub(r"\d+", "9", cell.strip())


def _has_same_shape(field: str, shapes: set[str], separator: str) -> bool:
    """Whether a neighbouring cell has this field's shape.

    A bare number counts only before a tab, since before a comma it is common in prose.
    """
    return _shape(field) in shapes - {"", "" if separator == "\t" else "9"}


def _has_similar_shape(field: str, shapes: set[str]) -> bool:
    """Whether some neighbour is like it in being blank or a number, and in digits and spaces."""

    def traits(shape: str) -> tuple[bool, ...]:
        return shape == "", shape == "9", "9" in shape, " " in shape

    return traits(_shape(field)) in map(traits, shapes)
