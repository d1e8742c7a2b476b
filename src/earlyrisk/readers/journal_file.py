"""A campaign on disk: one SQLite file with every round received and every answer given."""

import json
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Literal, TypeAlias

from earlyrisk._utils import output_kinds
from earlyrisk._utils.errors import InputError
from earlyrisk._utils.files import check_destination, draft_of
from earlyrisk._utils.locks import locked

FORMAT_VERSION = 1
_APPLICATION_ID = b"ERjn"
_SCHEMA = f"""
PRAGMA application_id = {int.from_bytes(_APPLICATION_ID)};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE rounds (k INTEGER PRIMARY KEY, number INTEGER NOT NULL, items TEXT NOT NULL);
CREATE TABLE emissions (k INTEGER PRIMARY KEY, reading TEXT NOT NULL);
CREATE TABLE answers (
    k INTEGER, run TEXT, status TEXT NOT NULL, answers TEXT NOT NULL, PRIMARY KEY (k, run)
);
CREATE TABLE states (name TEXT PRIMARY KEY, state BLOB NOT NULL);
"""

#: An answer that is "sent" may or may not have reached the server.
Status: TypeAlias = Literal["unsent", "sent", "accepted"]


def is_journal(path: Path) -> bool:
    """Whether a file's header is that of an SQLite database with the journal's id."""
    with path.open("rb") as file:
        header = file.read(72)
    return header.startswith(b"SQLite format 3\0") and header.endswith(_APPLICATION_ID)


class Journal:
    """The record of a campaign, from which a client can resume.

    Each method that writes is one transaction, and is on the disk when it returns.
    """

    def __init__(self, path: Path, database: sqlite3.Connection) -> None:
        self.path, self._database = path, database

    @classmethod
    @contextmanager
    def opened(cls, path: Path) -> Iterator["Journal"]:
        """Open a journal that exists. A client may be writing it meanwhile."""
        if not is_journal(path):
            raise InputError(f"{path} is not a campaign's journal. Name another file.")
        with closing(sqlite3.connect(path, timeout=60)) as database:
            journal = cls(path, database)
            ((version,),) = journal._query("PRAGMA user_version")
            if version > FORMAT_VERSION:
                raise InputError(
                    f"{path}: this journal has format {version}, from a newer earlyrisk; this one "
                    f"reads up to format {FORMAT_VERSION}. Upgrade earlyrisk."
                )
            yield journal

    @classmethod
    @contextmanager
    def claimed(cls, path: Path) -> Iterator["Journal"]:
        """Open or start a journal, and keep every other client out."""
        check_destination(path, folder=False)
        with locked(path, "client"):
            if not (path.exists() and path.stat().st_size):
                with (
                    draft_of(path, output_kinds.DATABASE) as draft,
                    closing(sqlite3.connect(draft)) as database,
                ):
                    database.executescript(_SCHEMA)
            with cls.opened(path) as journal:
                # Reusing SQLite's rollback file is as safe as making it anew, and quicker.
                journal._query("PRAGMA journal_mode = PERSIST")
                try:
                    yield journal
                finally:
                    journal._query("PRAGMA journal_mode = DELETE")

    def fact(self, name: str) -> Any:
        """Return a stored fact about the campaign, or None if there is none of this name."""
        return self._json("SELECT value FROM facts WHERE name = ?", name)

    def set_fact(self, name: str, value: Any) -> None:
        self._query("REPLACE INTO facts VALUES (?, ?)", name, json.dumps(value))

    def numbers(self) -> dict[int, int]:
        """Return the server's number for each round, by k and in order."""
        return dict(self._query("SELECT k, number FROM rounds ORDER BY k"))

    def items(self, k: int) -> Any:
        """Return what the server sent in round k."""
        return self._json("SELECT items FROM rounds WHERE k = ?", k)

    def add_round(self, k: int, number: int, items: object) -> None:
        self._query("INSERT INTO rounds VALUES (?, ?, ?)", k, number, json.dumps(items))

    def answers(self, k: int, run: str) -> Any:
        """Return one run's answers for round k, or None if it has none yet."""
        return self._json("SELECT answers FROM answers WHERE k = ? AND run = ?", k, run)

    def emissions(self) -> Any:
        """Return the latest reading of energy use, if there is one."""
        return self._json("SELECT reading FROM emissions ORDER BY k DESC LIMIT 1")

    def add_answers(self, k: int, by_run: Mapping[str, object], emissions: object) -> None:
        """Store every run's answers for round k as unsent, with any reading of energy use."""
        rows = [(k, run, json.dumps(answers)) for run, answers in by_run.items()]
        with self._transaction() as database:
            database.executemany("INSERT INTO answers VALUES (?, ?, 'unsent', ?)", rows)
            if emissions is not None:
                database.execute("REPLACE INTO emissions VALUES (?, ?)", (k, json.dumps(emissions)))

    def statuses(self, k: int) -> dict[str, Status]:
        """Return, by run, how far the answers for round k have got."""
        return dict(self._query("SELECT run, status FROM answers WHERE k = ?", k))

    def mark(self, k: int, run: str, status: Status) -> None:
        self._query("UPDATE answers SET status = ? WHERE k = ? AND run = ?", status, k, run)

    def drop_unsent(self) -> None:
        self._query("DELETE FROM answers WHERE status = 'unsent'")

    def states(self) -> dict[str, bytes]:
        """Return the detectors' stored states by name."""
        return dict(self._query("SELECT name, state FROM states"))

    def set_states(self, states: Mapping[str, bytes]) -> None:
        """Replace all the stored states."""
        with self._transaction() as database:
            database.execute("DELETE FROM states")
            database.executemany("INSERT INTO states VALUES (?, ?)", states.items())

    def _json(self, query: str, *values: object) -> Any:
        with self._transaction() as database:
            rows = database.execute(query, values).fetchall()
            return json.loads(rows[0][0]) if rows else None

    def _query(self, query: str, *values: object) -> list[Any]:
        with self._transaction() as database:
            return database.execute(query, values).fetchall()

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._database:
                yield self._database
        except (sqlite3.Error, json.JSONDecodeError) as error:
            # Give the error's name alone, since its message may quote a post.
            cause = getattr(error, "sqlite_errorname", "a damaged row")
            raise InputError(
                f"{self.path}: the journal cannot be used ({cause}). Check that the disk has room "
                "and that the file is whole. Do not delete it: no server gives a past round again."
            ) from None
