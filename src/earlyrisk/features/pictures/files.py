"""Read the bytes of a picture's file, or tell why it cannot be used."""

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
    """Why a picture cannot be used, in the words of a message."""

    MISSING = "missing"
    DENIED = "not open to reading"
    NOT_A_FILE = "not a regular file"
    TOO_LARGE = "too large"
    DAMAGED = "damaged or in an unknown format"
    URL = "given as a URL, which is never fetched"


def read_file(path: str) -> bytes | Fault:
    """Return the content of a file, which may lie inside a zip file."""
    if re.match(URL, path):
        return Fault.URL
    try:
        file = Path(path)
        if file.exists() and not file.is_file():  # Opening a pipe would wait for ever.
            return Fault.NOT_A_FILE
        return Fault.TOO_LARGE if size_of(file) > MAX_BYTES else read_bytes(file)
    except InputError:  # The zip file that holds it is damaged.
        return Fault.DAMAGED
    except PermissionError:
        return Fault.DENIED
    except (OSError, ValueError):
        return Fault.MISSING


def describe_faults(faults: Mapping[str, Fault]) -> str:
    """Return a text for a message: how many paths have each fault, and the first such path."""
    first = {fault: path for path, fault in reversed(list(faults.items()))}
    counts = Counter(faults.values()).most_common()
    return "; ".join(f"{count} {fault} (first: {first[fault][:200]!r})" for fault, count in counts)
