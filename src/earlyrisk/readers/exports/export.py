"""What every platform's reader returns, and the helpers that they share."""

from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NoReturn

import msgspec
import polars as pl

from earlyrisk._utils.errors import InputError
from earlyrisk.data.read_report import ReadReport
from earlyrisk.readers.archives import Bundle, read_bytes
from earlyrisk.readers.options import ReadOptions

#: The separator of several paths in one string. No path can hold it.
PATH_END = "\0"

_YEAR_3000 = 32_503_680_000


@dataclass(frozen=True, eq=False)
class Export:
    """One export as a platform's reader finds it, before it is known whose words to keep.

    `messages` has a row for each thing that someone wrote, in the order of the file:

    - `author`: their id in this export.
    - `text`: their own words, which may be blank beside a picture.
    - `time`: in UTC or, without a zone, by the donor's own clock.
    - `key`: the same for one message in two exports of this platform, and different for two
      messages of one export.
    - perhaps `utc_offset_minutes`, `kind`, `image` (a list of absolute paths), `followers` and
      `following`.
    """

    platform: str
    #: The file to name in messages.
    file: Path
    #: The folder or zip at which the export starts.
    root: Path
    messages: pl.DataFrame
    read_report: ReadReport
    #: The author who made the export, where it says so.
    donor: str | None = None
    #: By author, the name that they are shown under, where that is not their id.
    shown_as: Mapping[str, str] = field(default_factory=dict)
    #: Whether an id means one person in anyone's export, as a contact's name does not.
    has_global_ids: bool = False


@dataclass(frozen=True)
class Platform:
    """How to read one platform's exports."""

    #: Reads each export in DATA.
    find: Callable[[Bundle, ReadOptions], Iterable[Export]]
    #: Names at least one file of each export, without reading more than it must.
    files_in: Callable[[Bundle], Iterable[Path]]
    #: How the names of those files end, in lower case.
    suffix: str


def image_lists(paths: pl.Series) -> pl.Series:
    """Make the column `image` of paths joined by `PATH_END`, with null for none.

    Polars splits text many times faster than it builds lists.
    """
    return paths.str.split(PATH_END).fill_null([]).alias("image")


def first_lines(head: bytes) -> list[str]:
    """Return the filled lines in a file's first bytes, to tell its format by.

    Only their ASCII characters can be relied on.
    """
    encoding = "utf-16" if head.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) else "utf-8-sig"
    lines = head.decode(encoding, "ignore").replace("\r", "\n").split("\n")
    return list(filter(str.strip, lines))


def json_bytes(file: Path) -> bytes:
    """Read a JSON file without any byte order mark, which msgspec refuses."""
    return read_bytes(file).removeprefix(BOM_UTF8)


@contextmanager
def decoding(file: Path, platform: str) -> Iterator[None]:
    """Turn msgspec's errors into an InputError. They give places and types, and quote no text."""
    try:
        yield
    except msgspec.ValidationError as error:
        _refuse(file, f"is not laid out as {platform} writes it ({error})", error)
    except msgspec.DecodeError as error:
        fault = "is cut off" if "truncated" in str(error) else f"is damaged ({error})"
        _refuse(file, fault, error)
    except UnicodeError:
        _refuse(file, "is not UTF-8", None)  # The error is not chained, as it holds the text.
    except RecursionError as error:
        _refuse(file, "is nested too deeply", error)


def refuse_html(file: Path, platform: str) -> NoReturn:
    """Refuse an export that was made as HTML, and say how to get JSON."""
    raise InputError(
        f"{file}: this {platform} export is in HTML, which is not read. Please export again as "
        "JSON, and put that in its place."
    )


def from_seconds(seconds: list[int | None] | pl.Series) -> pl.Series:
    """Return times in UTC, with null for a count of seconds that is missing or absurd."""
    counts = pl.Series("time", seconds, pl.Int64, strict=False)
    sound = counts.set(~counts.is_between(1, _YEAR_3000).fill_null(False), None)
    return (sound * 10**6).cast(pl.Datetime("us", "UTC"))


def _refuse(file: Path, fault: str, cause: Exception | None) -> NoReturn:
    raise InputError(
        f"{file}: this file {fault}. Export again, and give the file as it comes."
    ) from cause
