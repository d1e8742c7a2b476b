"""Keep embeddings between runs, in a SQLite file for each encoder that only its owner can read."""

import hashlib
import os
import sqlite3
from collections.abc import Container, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Protocol

import numpy as np

from earlyrisk._utils.arrays import Floats
from earlyrisk._utils.errors import InputError

FORMAT_VERSION = 1
_CREATE_TABLE = "CREATE TABLE IF NOT EXISTS embeddings (key BLOB PRIMARY KEY, vector BLOB)"
_INSERT = "INSERT OR IGNORE INTO embeddings VALUES (?, ?)"
_WAIT_SECONDS = 60


class Cache(Protocol):
    """A store of embeddings by text: on disk, or in memory on a cluster's worker."""

    def get(self, texts: list[str]) -> dict[str, Floats]: ...

    def put(self, embeddings: dict[str, Floats]) -> None: ...


class EmbeddingCache:
    """Maps the hash of a text to its embedding. The text itself is not stored."""

    def __init__(self, folder: Path, fingerprint: str) -> None:
        self._path = folder / f"embeddings-v{FORMAT_VERSION}-{fingerprint[:16]}.sqlite"
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._path.touch(mode=0o600)
        with self._transaction() as database:
            database.execute(_CREATE_TABLE)

    def get(self, texts: list[str]) -> dict[str, Floats]:
        """Return the embeddings of those texts that have one here."""
        query = "SELECT vector FROM embeddings WHERE key = ?"
        with self._transaction() as database:
            rows = {text: database.execute(query, [key_of(text)]).fetchone() for text in texts}
        return {text: np.frombuffer(row[0], "<f4") for text, row in rows.items() if row}

    def put(self, embeddings: dict[str, Floats]) -> None:
        """Store these embeddings, all or none."""
        rows = ((key_of(text), row.astype("<f4").tobytes()) for text, row in embeddings.items())
        with self._transaction() as database:
            database.executemany(_INSERT, rows)

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with _connect(self._path) as database, database:
                yield database
        except sqlite3.Error as error:
            raise InputError(
                f"{self._path}: the cache cannot be used ({error}). Delete this file, or give "
                "--cache another folder."
            ) from error


def key_of(text: str) -> bytes:
    """Return the hash under which a text's embedding is stored."""
    return hashlib.blake2b(text.encode(), digest_size=16).digest()


def cache_files(folder: Path) -> list[Path]:
    """Return the path of each encoder's database, even if only its SQLite journal is left."""
    stems = {file.name.partition(".sqlite")[0] for file in folder.glob("embeddings-v*.sqlite*")}
    return [folder / f"{stem}.sqlite" for stem in sorted(stems)]


def keep_only(path: Path, keys: Container[bytes]) -> tuple[int, int] | None:
    """Erase all embeddings but those with these keys, and return how many were removed and kept.

    SQLite leaves deleted rows in free pages and journals. So the rows to keep are copied to a new
    file, and the old files are overwritten. A damaged database is erased whole, and gives None.
    """
    draft = path.with_name(f"{path.name}-draft")
    _shred(draft)
    draft.touch(mode=0o600)
    try:
        counts = _copy_rows(path, draft, keys) if path.exists() else None
        for old in path.parent.iterdir():
            if old.name.startswith(path.name) and old != draft:
                _shred(old)
        if counts:
            draft.replace(path)
        return counts
    finally:
        _shred(draft)


def _copy_rows(path: Path, draft: Path, keys: Container[bytes]) -> tuple[int, int] | None:
    """Copy the rows with these keys to `draft`. Return the same as `keep_only`."""
    try:
        with _connect(path) as old, _connect(draft) as new, new:
            old.execute("BEGIN EXCLUSIVE")
            new.execute("PRAGMA journal_mode = OFF")
            new.execute(_CREATE_TABLE)
            if not old.execute("SELECT 1 FROM sqlite_master WHERE name = 'embeddings'").fetchone():
                return None
            (total,) = old.execute("SELECT count(*) FROM embeddings").fetchone()
            rows = old.execute("SELECT key, vector FROM embeddings")
            kept = new.executemany(_INSERT, (row for row in rows if row[0] in keys)).rowcount
            return total - kept, kept
    except sqlite3.OperationalError as error:
        raise InputError(
            f"{path} was not purged ({error}). End any run that uses this cache, see that it can "
            "be written and that the disk has room, and purge again."
        ) from error
    except sqlite3.DatabaseError:
        return None


def _connect(path: Path) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(path, timeout=_WAIT_SECONDS))


def _shred(path: Path) -> None:
    """Overwrite a file with zeros and delete it, if it exists."""
    if path.is_file():
        with path.open("r+b") as file:
            zeros, size = bytes(2**20), path.stat().st_size
            file.writelines(zeros[: size - start] for start in range(0, size, len(zeros)))
            file.flush()
            os.fsync(file.fileno())
        path.unlink()
