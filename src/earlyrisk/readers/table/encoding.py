"""Turn a file of text into UTF-8."""

import logging
from codecs import BOM_UTF8
from functools import cache
from io import BytesIO, TextIOWrapper
from pathlib import Path

import chardet

from earlyrisk._utils.errors import InputError, counted
from earlyrisk.readers.compression import read_unpacked

log = logging.getLogger(__name__)

#: Encodings that are never detected, since they would change plain ASCII: chardet takes a post
#: such as "+AGEAYgBj-" for UTF-7.
_UNLIKE_ASCII = "utf-7 hz iso2022_jp_2 iso2022_jp_2004 iso2022_jp_ext iso2022_kr cp864".split()  # noqa: SIM905
_REMEDY = "Save it again as UTF-8 or, if it holds posts or labels, give --encoding."


def as_utf8(path: Path, encoding: str | None = None) -> bytes:
    """Return a file's text as UTF-8. Without `encoding`, chardet detects it from the whole file."""
    data = read_unpacked(path)
    name = (
        encoding
        or chardet.detect(
            data, max_bytes=len(data) + 1, prefer_superset=True, exclude_encodings=_UNLIKE_ASCII
        )["encoding"]
        or "utf-8"  # chardet names no encoding for a short text with control characters
    )
    try:
        text = _recoded(data, name)
    except UnicodeError:  # It is not chained, since it holds the text.
        _refuse_damaged_utf8(path, data)
        raise InputError(
            f"{path}: this cannot be read as {name}. It is in another encoding, or is damaged. "
            f"{_REMEDY}"
        ) from None
    if not encoding and not data.endswith(text):
        _refuse_damaged_utf8(path, data)
        _warn_once(path, name)
    return text


def _refuse_damaged_utf8(path: Path, data: bytes) -> None:
    """Refuse UTF-8 with a few bad bytes, which another encoding would garble throughout."""
    damaged = len(data) - len(data.decode(errors="ignore").encode())
    if 0 < damaged < len(data.translate(None, bytes(range(128)))) / 4:
        line = data.decode(errors="replace").partition("\ufffd")[0].count("\n") + 1
        raise InputError(
            f"{path}, line {line}: this is UTF-8 but for {counted(damaged, 'byte')}. It may be "
            "cut off, or joined from files in different encodings. Save it again as UTF-8."
        )


def _recoded(data: bytes, encoding: str) -> bytes:
    """Convert to UTF-8 a part at a time, as one string may take four times the memory."""
    source, text = TextIOWrapper(BytesIO(data), encoding, newline=""), BytesIO()
    while part := source.read(2**16):
        text.write(part.encode())
    return text.getvalue().removeprefix(BOM_UTF8)


@cache  # Several readers may look into one file, and the user is told once.
def _warn_once(path: Path, encoding: str) -> None:
    log.warning("%s is not UTF-8, and was read as %s. Is that wrong? %s", path, encoding, _REMEDY)
