"""Stream a file that is compressed with gzip, bzip2, xz or zstd. Its suffix tells which."""

import bz2
import gzip
import lzma
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from io import BufferedReader, BytesIO, RawIOBase
from pathlib import Path
from typing import IO, Any

import zstandard

from earlyrisk._utils.errors import InputError
from earlyrisk.readers.archives import (
    check_growth,
    check_size,
    open_file,
    packed_size_of,
    read_bytes,
)

_PIECE_BYTES = 2**20
_ZSTD_WINDOW = 2**31  # as in Reddit's dumps
#: zstd unpacks all its input at once, to as much as 32,768 times the size, so it is fed little.
_ZSTD_FEED = 2**12


def is_compressed(path: Path) -> bool:
    """Whether the file's suffix is that of a known compression."""
    return path.suffix.lower() in COMPRESSIONS


def plain_name_of(path: Path) -> str:
    """Return a file's name without the suffix of its compression."""
    return path.stem if is_compressed(path) else path.name


def stem_of(path: Path) -> str:
    """Return "posts" for `Posts.csv.gz`."""
    return Path(plain_name_of(path)).stem.lower()


@contextmanager
def open_unpacked(path: Path) -> Iterator[IO[bytes]]:
    """Open a file, compressed or not, to read from start to end."""
    with open_file(path) as file:
        if not is_compressed(path):
            yield file
            return
        pieces = _checked(path, COMPRESSIONS[path.suffix.lower()](file))
        with BufferedReader(_Stream(pieces), 2**16) as stream:
            yield stream


def read_unpacked(path: Path) -> bytes:
    """Read a whole file, compressed or not."""
    if not is_compressed(path):
        return read_bytes(path)
    whole = BytesIO()
    with open_unpacked(path) as stream:
        while whole.write(stream.read(_PIECE_BYTES)):
            check_size(path, whole.tell())
    return whole.getvalue()


def _checked(path: Path, pieces: Iterator[bytes]) -> Iterator[bytes]:
    """Pass unpacked pieces on, and refuse a file that is damaged or unpacks too large."""
    packed, unpacked = packed_size_of(path), 0
    try:
        for piece in pieces:
            unpacked += len(piece)
            check_growth(path, packed, unpacked)
            yield piece
    except (EOFError, OSError, lzma.LZMAError, zlib.error, zstandard.ZstdError) as error:
        if getattr(error, "errno", None):  # The disk failed, and the file may be sound.
            raise
        fault = "cut off" if isinstance(error, EOFError) else "damaged, or of another kind"
        raise InputError(f"{path}: this {path.suffix} file is {fault}. Get it again.") from error


def _pieces(opener: Callable[[IO[bytes]], Any], file: IO[bytes]) -> Iterator[bytes]:
    with opener(file) as stream:
        yield from iter(partial(stream.read, _PIECE_BYTES), b"")


def _zstd_pieces(file: IO[bytes]) -> Iterator[bytes]:
    """Unpack zstd frame by frame, as the library's stream does not report a cut-off file."""
    unpacker = zstandard.ZstdDecompressor(max_window_size=_ZSTD_WINDOW)
    rest = b""
    while data := rest or file.read(_ZSTD_FEED):
        frame = unpacker.decompressobj()
        yield frame.decompress(data)
        while not frame.eof:
            if not (data := file.read(_ZSTD_FEED)):
                raise EOFError
            yield frame.decompress(data)
        rest = frame.unused_data


class _Stream(RawIOBase):
    """A readable file made of an iterator's pieces."""

    def __init__(self, pieces: Iterator[bytes]) -> None:
        self._pieces, self._rest = filter(None, pieces), memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        rest = self._rest or memoryview(next(self._pieces, b""))
        size = min(len(buffer), len(rest))
        buffer[:size], self._rest = rest[:size], rest[size:]
        return size


COMPRESSIONS: dict[str, Callable[[IO[bytes]], Iterator[bytes]]] = {
    ".gz": partial(_pieces, gzip.open),
    ".bz2": partial(_pieces, bz2.open),
    ".xz": partial(_pieces, lzma.open),
    ".zst": _zstd_pieces,
}
