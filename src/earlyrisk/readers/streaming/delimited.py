"""The pieces of a CSV file."""

import re
from codecs import BOM_UTF8
from collections.abc import Mapping
from io import BytesIO
from pathlib import Path

import numpy as np
import polars as pl

from earlyrisk.data.columns.formulas import has_formulas, unescape_formulas
from earlyrisk.data.columns.table import Table
from earlyrisk.readers.streaming.pieces import NotStreamableError, TextPieces, as_text
from earlyrisk.readers.table import delimited


class DelimitedPieces(TextPieces):
    """The pieces of a CSV or TSV file. Each is parsed with the header put before it."""

    def __init__(self, path: Path, given: Mapping[str, str]) -> None:
        super().__init__(path, given)
        head = self._head.removeprefix(BOM_UTF8)
        self._titles, start, self._separator = delimited.find_header(head, given)
        self._header = BytesIO(head[start:]).readline()
        self._offsets[0] = len(self._head) - len(head) + start + len(self._header)
        self.skipped["rows above the header"] = self._titles
        header = as_text(self._header)
        if not header.strip() or header.count('"') % 2:
            raise NotStreamableError("its header is not one line")
        if delimited.is_spaced(header, self._separator):
            raise NotStreamableError("it has a space after each separator")
        self._has_escaped_formulas = False
        if self._head.startswith(delimited.CONVERTED_START):
            self._has_escaped_formulas = not self._has_formulas()

    def _has_formulas(self) -> bool:
        """Whether any cell is an unescaped formula, which `convert` never writes."""
        for frame in self._all_frames():
            self._before.append(self._before[-1] + len(frame))
            if has_formulas(frame):
                return True
        return False

    def _end_of_rows(self, data: bytes) -> int:
        """Return the end of the last line break that is not within quotation marks."""
        data = _without_stray_quotes(data, self._separator.encode())
        end, quotes = len(data), data.count(b'"')
        while (found := data.rfind(b"\n", 0, end)) >= 0:
            quotes -= data.count(b'"', found, end)
            if quotes % 2 == 0:
                return found + 1
            end = found
        return 0

    def _parsed(self, data: bytes, number: int) -> pl.DataFrame:
        data, above = self._header + data, self._titles + self._before[number]
        frame = delimited.parse_rows(self.path, data, self._separator, above)
        return unescape_formulas(frame) if self._has_escaped_formulas else frame

    def _table(self, frame: pl.DataFrame, before: int) -> Table:
        return delimited.without_headers(super()._table(frame, before + self._titles + 1))


def _without_stray_quotes(data: bytes, separator: bytes) -> bytes:
    """Blank the quotation marks within bare cells, as in 5" tall, which have no pair."""
    codes = np.frombuffer(data, np.uint8)
    opening = np.flatnonzero(codes == ord('"'))[::2]
    if np.isin(codes[opening[opening > 0] - 1], list(b'"\n' + separator)).all():
        return data  # Most files have none, and the pattern takes over a second a million rows.
    quoted_or_stray = rb'((?<![^\n%b])(?:"[^"]*"?)+)|"' % re.escape(separator)
    return re.sub(quoted_or_stray, lambda found: found[1] or b" ", data)
