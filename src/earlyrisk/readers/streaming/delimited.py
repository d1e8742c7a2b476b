"""The pieces of a CSV file."""

from codecs import BOM_UTF8
from collections.abc import Mapping
from dataclasses import replace
from io import BytesIO
from pathlib import Path

import polars as pl

from earlyrisk.columns.table import _FORMULA, Table, unguarded
from earlyrisk.readers.streaming.pieces import TextPieces, UnfitError, as_text
from earlyrisk.readers.table import delimited


class DelimitedPieces(TextPieces):
    def __init__(self, path: Path, given: Mapping[str, str]) -> None:
        super().__init__(path, given)
        head = self._head.removeprefix(BOM_UTF8)
        self._titles, start, self._separator = delimited._find_header(head, given)
        self._header = BytesIO(head[start:]).readline()
        self._offsets[0] = len(self._head) - len(head) + start + len(self._header)
        self.skipped["rows above the header"] = self._titles
        header = as_text(self._header)
        if not header.strip() or header.count('"') % 2:
            raise UnfitError("its header is not one line")
        if delimited._is_spaced(header, self._separator):
            raise UnfitError("it has a space after each separator")
        self._is_guarded = False
        if self._head.startswith(delimited._OUR_START):
            self._is_guarded = not self._has_formulas()

    def _has_formulas(self) -> bool:
        """A bare one anywhere shows that `convert` did not write the file."""
        for frame in self._all_frames():
            self._before.append(self._before[-1] + len(frame))
            texts = [pl.Series(frame.columns), *frame]
            if any(one.str.contains(f"(?s)^{_FORMULA}").any() for one in texts):
                return True
        return False

    def _end_of_rows(self, data: bytes) -> int:
        """A line break ends a row where the quotation marks before it are paired."""
        end, quotes = len(data), data.count(b'"')
        while (found := data.rfind(b"\n", 0, end)) >= 0:
            quotes -= data.count(b'"', found, end)
            if quotes % 2 == 0:
                return found + 1
            end = found
        return 0

    def _parsed(self, data: bytes, number: int) -> pl.DataFrame:
        data, above = self._header + data, self._titles + self._before[number]
        try:
            frame = pl.read_csv(data, separator=self._separator, infer_schema=False)
        except pl.exceptions.ComputeError:
            delimited._refuse_malformed_row(self.path, data, self._separator, above)
            raise
        if frame[:, -1].has_nulls():
            delimited._refuse_short_row(self.path, frame, data, self._separator, above)
        if self._is_guarded:
            names = unguarded(pl.Series(frame.columns))
            return pl.DataFrame(dict(zip(names, map(unguarded, frame), strict=True)))
        return frame

    def _table(self, frame: pl.DataFrame, before: int) -> Table:
        table = delimited.below_header(frame, str(self.path), 0)
        return replace(table, rows=table.rows + self._titles + before, given=self.given)
