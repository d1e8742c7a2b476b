"""Read a large table a piece at a time, each as the reader of whole files would give its rows."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import polars as pl

from earlyrisk._utils.errors import InputError
from earlyrisk.data.columns.table import Table
from earlyrisk.readers.archives import check_cells
from earlyrisk.readers.compression import is_compressed, open_unpacked
from earlyrisk.readers.table.delimited import has_old_mac_lines
from earlyrisk.readers.table.loading import CELL_BYTES, bytes_in

PIECE_BYTES = 4 * 2**20
#: No valid row is this long, so a piece is cut here even if no row has ended.
_LONGEST_PIECE = 64 * 2**20


class NotStreamableError(Exception):
    """The file can only be read whole. The message says why."""


def as_text(data: bytes) -> str:
    """Decode UTF-8. A file in any other encoding cannot be read in pieces."""
    try:
        return data.decode()
    except UnicodeError:
        raise NotStreamableError("it is not UTF-8") from None


class Pieces(ABC):
    """A table on disk, cut into pieces. Rows keep the numbers that they have in the file."""

    def __init__(self, path: Path, given: Mapping[str, str]) -> None:
        self.path, self.given = path, given
        #: The rows left out, once `first_pass` is through.
        self.skipped = Counter[str]()
        #: How many rows come before each piece.
        self._before = [0]

    def first_pass(self) -> Iterator[tuple[int, Table]]:
        """Go through the file for the first time. Yield the pieces that have rows, numbered."""
        self._before = [0]
        for number, frame in enumerate(self._all_frames()):
            self._before.append(self._before[-1] + len(frame))
            try:
                table = self._table(frame, self._before[number])
            except InputError:
                self.skipped["empty rows"] += len(frame)
            else:
                self.skipped += table.skipped
                if len(table.frame):
                    yield number, table

    def reread(self, numbers: list[int]) -> Iterator[Table]:
        """Read again the pieces that `first_pass` gave these numbers."""
        for number, frame in zip(numbers, self._frames(numbers), strict=True):
            yield self._table(frame, self._before[number])

    def _table(self, frame: pl.DataFrame, before: int) -> Table:
        return replace(Table.of(frame, str(self.path), before + 1), given=self.given)

    @abstractmethod
    def _all_frames(self) -> Iterator[pl.DataFrame]:
        """Cut the file into pieces, and yield the rows of each."""

    @abstractmethod
    def _frames(self, numbers: Iterable[int]) -> Iterator[pl.DataFrame]:
        """Yield the rows of these pieces, as `_all_frames` cut them."""


class ParquetPieces(Pieces):
    """The pieces of a Parquet file, each with as many rows as fill about `PIECE_BYTES`."""

    def __init__(self, path: Path, given: Mapping[str, str]) -> None:
        super().__init__(path, given)
        if is_compressed(path):
            raise NotStreamableError("it is Parquet within another compression")
        self._rows = pl.scan_parquet(path.resolve(), glob=False, hive_partitioning=False)

    def _all_frames(self) -> Iterator[pl.DataFrame]:
        count, step, total = self._rows.select(pl.len()).collect().item(), 16, 0
        while (start := self._before[-1]) < count:
            frame = self._rows.slice(start, step).collect()
            size = CELL_BYTES * frame.width * len(frame) + sum(map(bytes_in, frame))
            check_cells(self.path, total := total + size)
            yield frame
            step = min(PIECE_BYTES * len(frame) // size + 1, 8 * step)

    def _frames(self, numbers: Iterable[int]) -> Iterator[pl.DataFrame]:
        for number in numbers:
            start, end = self._before[number : number + 2]
            yield self._rows.slice(start, end - start).collect()


class TextPieces(Pieces):
    """The pieces of a file of UTF-8 lines, which may be compressed."""

    def __init__(self, path: Path, given: Mapping[str, str]) -> None:
        super().__init__(path, given)
        with open_unpacked(path) as file:
            self._head = file.read(2**22)
        #: Where the rows start, and then where each piece ends.
        self._offsets = [0]
        if b"\0" in self._head[:100] or has_old_mac_lines(self._head):
            raise NotStreamableError("it is not UTF-8 with usual ends of lines")

    def _all_frames(self) -> Iterator[pl.DataFrame]:
        for number, data in enumerate(self._cut()):
            yield self._parsed(data, number)

    def _cut(self) -> Iterator[bytes]:
        """Yield the file's bytes in pieces that end where a row does, and note the offsets."""
        del self._offsets[1:]
        with open_unpacked(self.path) as file:
            file.read(self._offsets[0])
            rest = b""
            while (more := file.read(PIECE_BYTES)) or rest:
                rest += more
                end = self._end_of_rows(rest) if more else len(rest)
                if not end and len(rest) > _LONGEST_PIECE:  # The parser will name the fault.
                    end = rest.rfind(b"\n") + 1 or len(rest)
                if end:
                    data, rest = rest[:end], rest[end:]
                    as_text(data)  # This raises unless it is UTF-8.
                    self._offsets.append(self._offsets[-1] + end)
                    yield data

    def _frames(self, numbers: Iterable[int]) -> Iterator[pl.DataFrame]:
        """Read these pieces. A compressed file cannot seek, so it is reopened to go back."""
        with ExitStack() as opened:
            file, place = opened.enter_context(open_unpacked(self.path)), 0
            for number in numbers:
                start, end = self._offsets[number : number + 2]
                if file.seekable():
                    place = file.seek(start)
                elif start < place:
                    opened.close()
                    file, place = opened.enter_context(open_unpacked(self.path)), 0
                while passed := len(file.read(min(start - place, PIECE_BYTES))):
                    place += passed
                yield self._parsed(file.read(end - start), number)
                place = end

    @abstractmethod
    def _end_of_rows(self, data: bytes) -> int:
        """Return where the last whole row ends, or 0."""

    @abstractmethod
    def _parsed(self, data: bytes, number: int) -> pl.DataFrame:
        """Return the rows in the bytes of the piece with this number."""
