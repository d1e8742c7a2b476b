"""The pieces of a file of JSON Lines."""

import re
from codecs import BOM_UTF8
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

import polars as pl

from earlyrisk.readers.streaming.pieces import NotStreamableError, TextPieces
from earlyrisk.readers.table import json_rows

_TEXTS = pl.List(pl.String)


class RecordPieces(TextPieces):
    """The pieces of a file of JSON Lines.

    An extra pass finds the keys and their types, so that all pieces have the same columns.
    """

    def __init__(self, path: Path, given: Mapping[str, str]) -> None:
        super().__init__(path, given)
        head = self._head.removeprefix(BOM_UTF8)
        self._offsets[0] = len(self._head) - len(head)
        if not re.match(rb"\s*{[^\n]*}\s*\n{", head):
            raise NotStreamableError("it does not have one record a line")
        kinds, lines = defaultdict[str, set[pl.DataType]](set), 0
        for data in self._cut():
            for column in self._with_own_types(data, lines):
                kinds[column.name].add(column.dtype)
                if column.dtype.is_integer() and (column.abs() >= json_rows.EXACT_FLOATS).any():
                    kinds[column.name].add(pl.String())  # as a float it would be rounded
            lines += data.count(b"\n")
            if len(kinds) > json_rows.MOST_KEYS:
                raise NotStreamableError("its records have too many keys")
        self._types = {name: _common_type(found) for name, found in kinds.items()}

    def _end_of_rows(self, data: bytes) -> int:
        return data.rfind(b"\n{") + 1

    def _parsed(self, data: bytes, number: int) -> pl.DataFrame:
        frame = self._with_own_types(data, 0)
        absent = pl.repeat(None, len(frame), eager=True)
        found = frame.to_dict()
        return pl.DataFrame(
            {name: _cast(found.get(name, absent), kind) for name, kind in self._types.items()}
        )

    def _with_own_types(self, data: bytes, lines_above: int) -> pl.DataFrame:
        """Parse a piece, with only the keys and types that its own records have."""
        if (frame := json_rows.read_with_polars(data)) is not None:
            return frame
        if not data.strip():
            return pl.DataFrame()
        values = json_rows.json_values(self.path, data, lines_above)
        table = json_rows.table_of(values, str(self.path))
        # Empty records count toward the numbers of the rows, so they are put back.
        places = pl.repeat(None, len(values), dtype=pl.UInt32, eager=True)
        places.scatter(table.rows - 1, pl.int_range(len(table.rows), eager=True))
        return table.frame.select(pl.all().gather(places))


def _common_type(kinds: set[pl.DataType]) -> pl.DataType:
    """Return the type that a column has in the whole file, given its types in the pieces.

    As when a file is read whole, what is not a number, text or a list of texts becomes binary.
    """
    kinds = kinds - {pl.Null()} or {pl.Null()}
    if len(kinds) == 1:
        return kinds.pop()
    if all(kind.is_numeric() for kind in kinds):
        return pl.Float64()
    if not any(kind.is_nested() or kind == pl.Binary for kind in kinds):
        return pl.String()
    return _TEXTS if kinds <= {_TEXTS, pl.List(pl.Null), pl.String()} else pl.Binary()


def _cast(column: pl.Series, kind: pl.DataType) -> pl.Series:
    """Give a piece's column the type that it has in the whole file."""
    if kind == pl.Binary or not column.count():
        return pl.repeat(None, len(column), dtype=kind, eager=True)
    if kind == _TEXTS and column.dtype == pl.String:
        return column.reshape((-1, 1)).arr.to_list().list.drop_nulls()
    if kind == pl.String and column.dtype.is_float():
        return column.cast(pl.String).str.strip_suffix(".0")
    return column.cast(kind)
