"""Turn a file of text into UTF-8."""

from codecs import BOM_UTF8
from contextlib import suppress
from pathlib import Path

import polars as pl

from earlyrisk.errors import InputError
from earlyrisk.readers.compression import read_unpacked

_OLDER_ENCODINGS = ["utf-16", "cp1252", "gb18030", "big5"]
_ASCII = bytes(range(128))


def as_utf8(path: Path) -> bytes:
    """Valid UTF-8 is never shown to the detector, which takes some for another encoding."""
    data = read_unpacked(path)
    with suppress(pl.exceptions.ComputeError):
        pl.Series([data], dtype=pl.Binary).cast(pl.String)  # a check, far quicker than decoding
        return data.removeprefix(BOM_UTF8)
    # Any bytes are some Windows-1252, so damaged UTF-8 would be garbled throughout.
    invalid = len(data) - len(data.decode(errors="ignore").encode())
    if invalid < len(data.translate(None, _ASCII)) / 4:
        raise InputError(
            f"{path}: this is UTF-8 but for {invalid} byte(s). It may be cut off, or joined from "
            "files in different encodings. Save it again as UTF-8."
        )
    import chardet

    rest = data.lstrip(_ASCII)  # which is alike in them all, and might fill the detector's sample
    found = chardet.detect(
        rest, max_bytes=len(rest), include_encodings=_OLDER_ENCODINGS, no_match_encoding=None
    )
    with suppress(UnicodeError):
        if encoding := found["encoding"]:
            return data.decode(encoding).encode().removeprefix(BOM_UTF8)
    raise InputError(f"{path}: this is not text in a known encoding. Save it as UTF-8.")
