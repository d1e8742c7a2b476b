"""Turn a file of text into UTF-8."""

import re
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from contextlib import suppress
from io import BytesIO
from itertools import filterfalse, islice
from pathlib import Path

import polars as pl

from earlyrisk.errors import InputError
from earlyrisk.readers.compression import read_unpacked

_OLDER_ENCODINGS = ["cp1252", "gb18030", "big5"]
_ASCII = bytes(range(128))
#: It never cuts a character of these encodings.
_WORD = re.compile(rb"[0-9@-\xff]+")
_SAMPLE_LINES = 5000
_FEW_BYTES = 20
#: With less confidence, the detector takes "Íñigo" for Chinese, or one Chinese for the other.
_SURELY_CHINESE = 0.03


def as_utf8(path: Path) -> bytes:
    """Valid UTF-8 is never shown to the detector, which takes some for another encoding."""
    data = read_unpacked(path)
    with suppress(pl.exceptions.ComputeError):
        pl.Series([data], dtype=pl.Binary).cast(pl.String)  # a check, far quicker than decoding
        return data.removeprefix(BOM_UTF8)
    encoding = "utf-16" if data.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) else _guessed(path, data)
    with suppress(UnicodeError):
        if encoding:
            return data.decode(encoding).encode().removeprefix(BOM_UTF8)
    raise InputError(
        f"{path}: this is not text in a known encoding, or is damaged. Save it again as UTF-8."
    )


def _guessed(path: Path, data: bytes) -> str | None:
    # Any bytes are some Windows-1252, so damaged UTF-8 would be garbled throughout.
    invalid = len(data) - len(data.decode(errors="ignore").encode())
    if invalid < len(data.translate(None, _ASCII)) / 4:
        raise InputError(
            f"{path}: this is UTF-8 but for {invalid} byte(s). It may be cut off, or joined from "
            "files in different encodings. Save it again as UTF-8."
        )
    if b"\0" in data[:100]:
        return None
    import chardet

    # Only words outside ASCII are shown: among ids, links or English, Chinese passes for Western.
    lines = islice(filterfalse(bytes.isascii, BytesIO(data)), _SAMPLE_LINES)
    words = dict.fromkeys(filterfalse(bytes.isascii, _WORD.findall(b"".join(lines))))
    sample = b" ".join([*words, b""])
    found = chardet.detect(sample, include_encodings=_OLDER_ENCODINGS, no_match_encoding=None)
    if found["encoding"] == "Windows-1252":
        # It is also the answer for damaged Chinese and for other scripts, which have few of A to Z.
        is_foreign = len(sample.translate(None, _ASCII)) > max(len(sample) / 2, _FEW_BYTES)
        return None if is_foreign else "cp1252"
    if found["encoding"] and found["confidence"] < _SURELY_CHINESE:
        raise InputError(
            f"{path}: this is not UTF-8, and has too few words to tell whether it is Windows-1252, "
            "GB18030 or Big5. Save it as UTF-8."
        )
    return found["encoding"]
