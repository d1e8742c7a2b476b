"""Read a picture's file, and say why some cannot be used."""

import re
from collections import Counter
from collections.abc import Mapping
from enum import StrEnum
from pathlib import Path

from earlyrisk._utils.errors import InputError
from earlyrisk.data.columns.pictures import URL
from earlyrisk.readers.archives import read_bytes, size_of

MAX_BYTES = 128 * 2**20


class Fault(StrEnum):
    MISSING = "missing"
    DENIED = "not open to reading"
    NOT_A_FILE = "not a regular file"
    TOO_LARGE = "too large"
    DAMAGED = "damaged or in an unknown format"
    URL = "given as a URL, which is never fetched"


def read_file(path: str) -> bytes | Fault:
    if re.match(URL, path):
        return Fault.URL
    try:
        file = Path(path)
        if file.exists() and not file.is_file():  # opening a pipe would wait for ever
            return Fault.NOT_A_FILE
        return Fault.TOO_LARGE if size_of(file) > MAX_BYTES else read_bytes(file)
    except InputError:  # its zip
        return Fault.DAMAGED
    except PermissionError:
        return Fault.DENIED
    except (OSError, ValueError):
        return Fault.MISSING


def describe(faults: Mapping[str, Fault]) -> str:
    """Count the paths by cause, and give the first of each."""
    first = {fault: path for path, fault in reversed(list(faults.items()))}
    counts = Counter(faults.values()).most_common()
    return "; ".join(f"{count} {fault} (first: {first[fault][:200]!r})" for fault, count in counts)
