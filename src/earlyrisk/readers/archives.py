"""Open files that may lie in zips, by paths such as `export.zip/media/1.jpg`.

Nothing is unpacked onto the disk.
"""

import os
import stat
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from io import BytesIO
from lzma import LZMAError
from pathlib import Path, PureWindowsPath
from typing import IO
from zipfile import BadZipFile, ZipFile, ZipInfo

from earlyrisk._utils.errors import InputError

#: A limit against zip bombs: data may unpack to `MOST_GROWTH` times its size, or to
#: `ALWAYS_UNPACKED` bytes if that is more.
MOST_GROWTH, ALWAYS_UNPACKED = 100, 256 * 2**20
#: The largest file that is read whole.
LARGEST_FILE = 4 * 2**30
#: The limits on zips within one another, and on the files in them all.
DEEPEST_ZIP, MOST_FILES = 3, 1_000_000
#: Flags of a zip's entries.
_HAS_PASSWORD, _HAS_UTF8_NAME = 0x1, 0x800
#: What `zipfile` raises for a damaged zip.
_DAMAGE: tuple[type[Exception], ...] = (
    BadZipFile,
    EOFError,
    LZMAError,
    NotImplementedError,
    struct.error,
    zlib.error,
)


@dataclass(frozen=True)
class _Archive:
    zip: ZipFile
    members: dict[str, ZipInfo]
    unpacked: int  # bytes


@dataclass(frozen=True, eq=False)
class Bundle:
    """The files of DATA, be it a folder, a zip or one file, as a flat list.

    A zip counts as a folder, so open `files` with this module's functions.
    """

    root: Path

    @property
    def is_one_file(self) -> bool:
        return not (self.root.is_dir() or is_zip(self.root))

    @cached_property
    def files(self) -> list[Path]:
        """Every file at any depth, in order, but for hidden ones and links that lead outside."""
        return sorted(file for path in self._on_disk() for file in self._unzipped(path))

    def ending(self, *suffixes: str) -> list[Path]:
        """Return the files whose names end so, in any case."""
        return [file for file in self.files if file.name.lower().endswith(suffixes)]

    def name_of(self, file: Path) -> str:
        """Return a file's path from the root."""
        return "/".join(file.parts[len(self.root.parts) :] or [file.name])

    def find(self, folder: Path, relative: str) -> str | None:
        """Return the absolute path of a file that an export in `folder` refers to.

        Return None if the file is missing, or lies outside that folder.
        """
        # Work on strings, since a Path is slow to make and an export names thousands of files.
        prefix = os.path.abspath(folder).rstrip(os.sep) + os.sep  # noqa: PTH100 (keeps links)
        file = os.path.normpath(prefix + relative.replace("\\", "/"))
        return file if file.startswith(prefix) and file in self._absolute else None

    @cached_property
    def _absolute(self) -> frozenset[str]:
        return frozenset(map(os.path.abspath, self.files))

    def _on_disk(self) -> Iterator[Path]:
        if not self.root.is_dir():
            yield self.root
            return
        for folder, folders, names in os.walk(self.root, onerror=self._on_error):
            folders[:] = [name for name in folders if not is_system_file(name)]
            for file in (Path(folder, name) for name in names if self._is_wanted(name)):
                try:
                    if file.is_file() and not _leads_outside(file):
                        yield file
                except OSError as error:
                    self._on_error(error)

    def _is_wanted(self, name: str) -> bool:
        return not is_system_file(name)

    def _unzipped(self, path: Path) -> list[Path]:
        return files_in_zip(path) if is_zip(path) else [path]

    def _on_error(self, error: OSError) -> None:
        raise error


def is_zip(path: Path) -> bool:
    """Whether the path names a zip file, and not a folder that is named like one."""
    return path.suffix.lower() == ".zip" and not path.is_dir()


def is_file(path: Path) -> bool:
    """Whether there is such a file, on disk or in a zip."""
    try:
        return _member(path) is not None or path.is_file()
    except FileNotFoundError:
        return False


def can_open(path: Path) -> bool:
    """Whether the user may read a file, and it has no password. The file is not opened."""
    found = _member(path)
    return not found[1].flag_bits & _HAS_PASSWORD if found else os.access(path, os.R_OK)


@contextmanager
def open_file(path: Path) -> Iterator[IO[bytes]]:
    """Open a file, on disk or in a zip, to read bytes."""
    if (found := _member(path)) is None:
        with path.open("rb") as file:
            yield file
        return
    archive, member = found
    if member.flag_bits & _HAS_PASSWORD:
        raise InputError(f"{path}: this zip has a password. Unpack it, and give the folder.")
    with _unpacking(path, OSError, ValueError):
        stream = archive.zip.open(member)
    with _unpacking(path), stream:
        yield stream


def read_bytes(path: Path) -> bytes:
    """Read a whole file, on disk or in a zip."""
    check_size(path, size_of(path))
    with open_file(path) as file:
        return file.read()


def read_head(path: Path, size: int = 8192) -> bytes:
    """Return a file's first bytes, to tell its format by."""
    with open_file(path) as file:
        return file.read(size)


def size_of(path: Path) -> int:
    """Return a file's size once unpacked."""
    found = _member(path)
    return found[1].file_size if found else path.stat().st_size


def packed_size_of(path: Path) -> int:
    """Return the room that a file takes, on disk or in its zip."""
    found = _member(path)
    return found[1].compress_size if found else path.stat().st_size


def files_in_zip(path: Path) -> list[Path]:
    """Return the files in a zip, with those of the zips inside it in their place."""
    files: list[Path] = []
    count, unpacked, waiting = 0, 0, [(path, 1)]
    while waiting:
        archive, depth = waiting.pop()
        if depth > DEEPEST_ZIP or (count := count + len(_archive(archive).members)) > MOST_FILES:
            raise InputError(
                f"{path}: this is over the limit of {DEEPEST_ZIP} zips within one another, or of "
                f"{MOST_FILES:,} files. Unpack the part that is needed."
            )
        unpacked += _archive(archive).unpacked
        check_growth(path, packed_size_of(path), unpacked)
        inside = [archive / name for name in names_in_zip(archive)]
        waiting += [(file, depth + 1) for file in inside if is_zip(file)]
        files += [file for file in inside if not is_zip(file)]
    return files


def names_in_zip(path: Path) -> list[str]:
    """Return the names of a zip's own files, with slashes. Zips within it are not opened."""
    return list(_archive(path).members)


def is_system_file(name: str) -> bool:
    """Whether a file or folder of this name is hidden, or left by a system or an editor."""
    return name.startswith((".", "~$")) or name == "__MACOSX"


def check_growth(
    path: Path, packed: int, unpacked: int, remedy: str = "If you trust it, unpack it yourself"
) -> None:
    """Refuse data that unpacks past the limit. Both sizes are in bytes."""
    if unpacked > max(ALWAYS_UNPACKED, MOST_GROWTH * packed):
        raise InputError(
            f"{path}: this unpacks to over {MOST_GROWTH} times its size, and over "
            f"{ALWAYS_UNPACKED >> 20} MB, which is the limit. {remedy}."
        )


def check_cells(path: Path, unpacked: int) -> None:
    """Refuse a table whose cells, including empty ones, would take memory past the limit."""
    remedy = "If you trust it, save it as CSV. In a sheet, look for a stray cell far away"
    check_growth(path, packed_size_of(path), unpacked, remedy)


def check_zipped(path: Path, data: bytes) -> None:
    """Refuse a document that is really a zip, such as a workbook, if it unpacks too large."""
    with _unpacking(path, ValueError), ZipFile(BytesIO(data)) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
    check_growth(path, packed_size_of(path), unpacked)


def check_size(path: Path, size: int) -> None:
    """Refuse a file that is too large to read whole."""
    if size > LARGEST_FILE:
        raise InputError(f"{path}: this is over the limit of {LARGEST_FILE >> 30} GB. Split it.")


def _member(path: Path) -> tuple[_Archive, ZipInfo] | None:
    """Return the zip that holds a file, and its entry there. None for a file on disk."""
    if ".zip" not in str(path).lower():
        return None
    # A folder, on disk or in a zip, may be named like one.
    if (
        zip_path := next(
            (parent for parent in path.parents if is_zip(parent) and is_file(parent)), None
        )
    ) is None:
        return None
    archive = _archive(zip_path)
    if (member := archive.members.get(path.relative_to(zip_path).as_posix())) is None:
        raise FileNotFoundError(2, "No such file in the zip", str(path))
    return archive, member


def _archive(path: Path) -> _Archive:
    """Return an open zip. It is opened again only if the file on disk has changed."""
    status = next(place for place in (path, *path.parents) if place.exists()).stat()
    return _open_archive(path.absolute(), status.st_mtime_ns, status.st_size)


@lru_cache(maxsize=8)
def _open_archive(path: Path, _changed: int, _size: int) -> _Archive:
    """Open a zip and list its files. The last two arguments serve only as the cache's key."""
    source = path if path.exists() else BytesIO(read_bytes(path))
    with _unpacking(path, ValueError):
        archive = ZipFile(source)
    members = {}
    for member in archive.infolist():
        name = PureWindowsPath(_name_of(member))  # This takes either kind of slash.
        is_plain = not (
            member.filename.endswith(("/", "\\")) or stat.S_ISLNK(member.external_attr >> 16)
        )
        # ".." counts as a hidden name too, so no name can lead outside the zip.
        if is_plain and not (name.anchor or any(map(is_system_file, name.parts or ["."]))):
            members[name.as_posix()] = member
    unpacked = sum(member.file_size for member in members.values())
    check_growth(path, packed_size_of(path), unpacked)
    return _Archive(archive, members, unpacked)


def _name_of(member: ZipInfo) -> str:
    """Return an entry's name. Some programs write UTF-8 without the flag that says so."""
    if not member.flag_bits & _HAS_UTF8_NAME:
        with suppress(UnicodeError):
            return member.filename.encode("cp437").decode()
    return member.filename


@contextmanager
def _unpacking(path: Path, *also: type[Exception]) -> Iterator[None]:
    """Turn the errors of a damaged zip, and those in `also`, into an InputError."""
    try:
        yield
    except (*_DAMAGE, *also) as error:
        raise InputError(
            f"{path}: this zip is damaged, cut off, or packed in a way that is not read. Get it "
            "again, or unpack it and give the folder."
        ) from error


def _leads_outside(file: Path) -> bool:
    """Whether this is a link to a file outside its own folder."""
    return file.is_symlink() and not file.resolve().is_relative_to(file.parent.resolve())
