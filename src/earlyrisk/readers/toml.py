"""Read a TOML file that a user wrote."""

import tomllib
from pathlib import Path
from typing import Any

from earlyrisk._utils.errors import InputError
from earlyrisk.readers.table.encoding import as_utf8

_MOST_BYTES = 1_000_000


def read_toml(path: Path, what: str, advice: str) -> dict[str, Any]:
    """Read a small TOML file.

    For error messages, `what` names what the file holds and `advice` says how to write one.
    """
    if not path.is_file():
        raise InputError(f"{path}: there is no such file of {what}. Check the path.")
    if path.stat().st_size > _MOST_BYTES:
        raise InputError(f"{path}: a file of {what} has 1 MB at most. {advice}")
    try:
        return tomllib.loads(as_utf8(path).decode())
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path}: this is not TOML: {error}. {advice}") from error
