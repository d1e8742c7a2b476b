"""Embeddings kept between runs: one SQLite file an encoder, readable by its owner alone."""

import hashlib
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from earlyrisk.arrays import Floats
from earlyrisk.errors import InputError

FORMAT_VERSION = 1


class EmbeddingCache:
    """Maps the hash of a text to its embedding. The text itself is not stored."""

    def __init__(self, folder: Path, fingerprint: str) -> None:
        self._path = folder / f"embeddings-v{FORMAT_VERSION}-{fingerprint[:16]}.sqlite"
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._path.touch(mode=0o600)
        with self._transaction() as database:
            database.execute(
                "CREATE TABLE IF NOT EXISTS embeddings (key BLOB PRIMARY KEY, vector BLOB)"
            )

    def get(self, texts: list[str]) -> dict[str, Floats]:
        """Return the embeddings of those texts that have one here."""
        query = "SELECT vector FROM embeddings WHERE key = ?"
        with self._transaction() as database:
            rows = {text: database.execute(query, [_key(text)]).fetchone() for text in texts}
        return {text: np.frombuffer(row[0], "<f4") for text, row in rows.items() if row}

    def put(self, embeddings: dict[str, Floats]) -> None:
        rows = ((_key(text), row.astype("<f4").tobytes()) for text, row in embeddings.items())
        with self._transaction() as database:
            database.executemany("INSERT OR IGNORE INTO embeddings VALUES (?, ?)", rows)

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self._path, timeout=60)) as database, database:
                yield database
        except sqlite3.Error as error:
            raise InputError(
                f"{self._path}: the cache cannot be used ({error}). Delete this file, or give "
                "--cache another folder."
            ) from error


def _key(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=16).digest()
