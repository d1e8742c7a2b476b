"""Paths that run through zip files, as `export.zip/media/1.jpg` does. Nothing is put on disk."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from io import BytesIO
from lzma import LZMAError
from pathlib import Path, PureWindowsPath
from typing import IO
from zipfile import BadZipFile, ZipFile, ZipInfo

from earlyrisk.errors import InputError

#: Compressed data may unpack to so many times its size, or to `ALWAYS_UNPACKED` bytes if more.
MOST_GROWTH, ALWAYS_UNPACKED = 100, 256 * 2**20
#: The largest file that is read whole.
LARGEST_FILE = 4 * 2**30
DEEPEST_ZIP, MOST_FILES = 3, 1_000_000


@dataclass(frozen=True)
class _Archive:
    zip: ZipFile
    members: dict[str, ZipInfo]


def is_zip(path: Path) -> bool:
    return path.suffix.lower() == ".zip" and not path.is_dir()


def check_growth(path: Path, packed: int, unpacked: int) -> None:
    if unpacked > max(ALWAYS_UNPACKED, MOST_GROWTH * packed):
        raise InputError(
            f"{path}: this unpacks to over {MOST_GROWTH} times its size, and over "
            f"{ALWAYS_UNPACKED >> 20} MB, which is the limit. If you trust it, unpack it yourself."
        )


def files_in_zip(path: Path) -> list[Path]:
    """Return the files in a zip, with those of the zips inside it in their place."""
    files: list[Path] = []
    unpacked, waiting = 0, [(path, 1)]
    while waiting:
        archive, depth = waiting.pop()
        members = _archive(archive).members
        unpacked += sum(member.file_size for member in members.values())
        check_growth(path, path.stat().st_size, unpacked)
        if depth > DEEPEST_ZIP or len(files) + len(members) > MOST_FILES:
            raise InputError(
                f"{path}: this is over the limit of {DEEPEST_ZIP} zips within one another, or of "
                f"{MOST_FILES:,} files. Unpack the part that is needed."
            )
        inside = [archive / name for name in members]
        waiting += [(file, depth + 1) for file in inside if is_zip(file)]
        files += [file for file in inside if not is_zip(file)]
    return files


def is_litter(name: str) -> bool:
    """Whether a file or folder of this name is an operating system's, or an editor's."""
    return name.startswith((".", "~$")) or name == "__MACOSX"


def size_of(path: Path) -> int:
    """Return a file's size once unpacked."""
    found = _member(path)
    return found[1].file_size if found else path.stat().st_size


def packed_size_of(path: Path) -> int:
    """Return the room that a file takes, on disk or in its zip."""
    found = _member(path)
    return found[1].compress_size if found else path.stat().st_size


@contextmanager
def open_file(path: Path) -> Iterator[IO[bytes]]:
    if (found := _member(path)) is None:
        with path.open("rb") as file:
            yield file
        return
    archive, member = found
    if member.flag_bits & 1:
        raise InputError(f"{path}: this zip has a password. Unpack it, and give the folder.")
    with _unpacking(path), archive.zip.open(member) as file:
        yield file


def read_bytes(path: Path) -> bytes:
    if size_of(path) > LARGEST_FILE:
        raise InputError(f"{path}: this is over the limit of {LARGEST_FILE >> 30} GB. Split it.")
    with open_file(path) as file:
        return file.read()


def read_head(path: Path, size: int = 8192) -> bytes:
    """Return a file's first bytes, to tell its format by."""
    with open_file(path) as file:
        return file.read(size)


def _member(path: Path) -> tuple[_Archive, ZipInfo] | None:
    """Return the zip that holds a file, and its entry there. None for a file on disk."""
    home = next(filter(is_zip, path.parents), None) if ".zip" in str(path).lower() else None
    if home is None:
        return None
    archive = _archive(home)
    if (member := archive.members.get(path.relative_to(home).as_posix())) is None:
        raise FileNotFoundError(2, "No such file in the zip", str(path))
    return archive, member


def _archive(path: Path) -> _Archive:
    status = next(one for one in (path, *path.parents) if one.exists()).stat()
    return _opened(path.absolute(), status.st_mtime_ns, status.st_size)


@lru_cache(maxsize=8)
def _opened(path: Path, _changed: int, _size: int) -> _Archive:
    with _unpacking(path):
        archive = ZipFile(path if path.exists() else BytesIO(read_bytes(path)))
    members = {}
    for member in archive.infolist():
        name = PureWindowsPath(member.filename)  # which takes either kind of slash
        # ".." is litter too, so no name leads outside.
        if not (member.is_dir() or name.anchor or any(map(is_litter, name.parts or ["."]))):
            members[name.as_posix()] = member
    return _Archive(archive, members)


@contextmanager
def _unpacking(path: Path) -> Iterator[None]:
    try:
        yield
    except (BadZipFile, EOFError, LZMAError, NotImplementedError, zlib.error) as error:
        raise InputError(
            f"{path}: this zip is damaged, cut off, or packed in a way that is not read. Get it "
            "again, or unpack it and give the folder."
        ) from error
