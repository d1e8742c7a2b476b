"""Decode an export's JSON into typed records. What has no field in them is never decoded."""

from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

import msgspec
import polars as pl

from earlyrisk.errors import InputError
from earlyrisk.readers.archives import read_bytes

_YEAR_3000 = 32_503_680_000


def json_bytes(file: Path) -> bytes:
    return read_bytes(file).removeprefix(BOM_UTF8)


@contextmanager
def decoding(file: Path, platform: str) -> Iterator[None]:
    """Turn the decoder's faults into ours. Its messages give places and types, and no values."""
    try:
        yield
    except msgspec.ValidationError as error:
        _refuse(file, f"is not laid out as {platform} writes it ({error})", error)
    except msgspec.DecodeError as error:
        fault = "is cut off" if "truncated" in str(error) else f"is damaged ({error})"
        _refuse(file, fault, error)
    except UnicodeError:
        _refuse(file, "is not UTF-8", None)  # the error holds the text
    except RecursionError as error:
        _refuse(file, "is nested too deeply", error)


def refuse_html(file: Path, platform: str) -> NoReturn:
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
