"""Keep a second process away from a file."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from earlyrisk.errors import InputError


@contextmanager
def locked(file: Path, user: str) -> Iterator[None]:
    """SQLite's lock on an empty file beside it serves every system, and ends with the process."""
    path = Path(f"{file.resolve()}.lock")
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.touch(mode=0o600)
    with closing(sqlite3.connect(path, timeout=1)) as lock:
        try:
            lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        except sqlite3.Error as error:
            raise InputError(
                f"{file} cannot be locked ({error}): another {user} seems to be using it. Let "
                "that one go on, or stop it first."
            ) from error
        yield
