"""Keep a second process away from a file."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from earlyrisk._utils.errors import InputError


@contextmanager
def exclusive(path: Path, *, wait: float) -> Iterator[None]:
    """Lock an empty file, or raise sqlite3.Error if it is still locked after `wait` seconds.

    SQLite's lock works on every operating system, and is released when the process ends.
    """
    with closing(sqlite3.connect(path, timeout=wait)) as lock:
        lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        yield


@contextmanager
def locked(file: Path, user: str) -> Iterator[None]:
    """Reserve `file` for this process, by locking an empty file beside it.

    If it is taken, the error calls the other process a `user`, such as "service".
    """
    path = Path(f"{file.resolve()}.lock")
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.touch(mode=0o600)
    with ExitStack() as stack:
        try:
            stack.enter_context(exclusive(path, wait=1))
        except sqlite3.Error as error:
            raise InputError(
                f"{file} cannot be locked ({error}): another {user} seems to be using it. Let "
                "that one go on, or stop it first."
            ) from error
        yield
