"""The service's SQLite file as a whole: create, open, migrate, scrub and export it."""

import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import polars as pl

from earlyrisk._utils import output_kinds
from earlyrisk._utils.errors import InputError
from earlyrisk._utils.files import check_destination, draft_of
from earlyrisk._utils.locks import locked
from earlyrisk.data.columns.formulas import write_table

FORMAT_VERSION = 2
_APPLICATION_ID = b"ERsv"
# This is format 1. A new file starts from it too, and `_MIGRATIONS` bring it up to date.
# The columns received, raised, changed, made and reviewed are microseconds since 1970.
_SCHEMA = f"""
PRAGMA application_id = {int.from_bytes(_APPLICATION_ID)};
PRAGMA user_version = 1;
CREATE TABLE facts (
    model TEXT NOT NULL, detector TEXT NOT NULL, secret BLOB NOT NULL, must_scrub INTEGER NOT NULL
);
CREATE TABLE subjects (
    number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE,
    k INTEGER NOT NULL, score REAL NOT NULL, state BLOB NOT NULL
);
CREATE TABLE posts (
    subject INTEGER REFERENCES subjects ON DELETE CASCADE, k INTEGER,
    id_hash BLOB NOT NULL, content_hash BLOB NOT NULL, received INTEGER NOT NULL,
    time TEXT, score REAL NOT NULL, alert INTEGER NOT NULL, PRIMARY KEY (subject, k)
) WITHOUT ROWID;
CREATE UNIQUE INDEX posts_by_id ON posts (subject, id_hash);
CREATE TABLE alerts (
    subject INTEGER PRIMARY KEY REFERENCES subjects ON DELETE CASCADE,
    status TEXT NOT NULL, k INTEGER NOT NULL, raised INTEGER NOT NULL, changed INTEGER NOT NULL,
    score REAL NOT NULL, evidence TEXT NOT NULL
);
CREATE INDEX alerts_by_risk ON alerts (status, score, subject);
CREATE INDEX alerts_by_change ON alerts (changed);
CREATE TABLE reviews (
    subject INTEGER REFERENCES subjects ON DELETE CASCADE, made INTEGER,
    decision TEXT NOT NULL, note TEXT NOT NULL, k INTEGER NOT NULL, PRIMARY KEY (subject, made)
) WITHOUT ROWID;
"""
#: For each later format, the statements that make it from the one before.
_MIGRATIONS = {
    2: """
CREATE TABLE deleted (id_hash BLOB PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE first_views (
    subject INTEGER PRIMARY KEY REFERENCES subjects ON DELETE CASCADE, k INTEGER NOT NULL
);
ALTER TABLE posts ADD COLUMN urgent INTEGER;
CREATE TABLE urgent_posts (
    subject INTEGER REFERENCES subjects ON DELETE CASCADE, k INTEGER,
    received INTEGER NOT NULL, reviewed INTEGER, text TEXT, PRIMARY KEY (subject, k)
) WITHOUT ROWID;
CREATE INDEX urgent_posts_waiting ON urgent_posts (subject, received) WHERE reviewed IS NULL;
"""
}
_SETTINGS = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = FULL;
PRAGMA fullfsync = ON;
PRAGMA foreign_keys = ON;
PRAGMA secure_delete = ON;
PRAGMA temp_store = MEMORY;
"""
# With max(), SQLite takes the other columns from the same row. The note follows the decision in one
# column, because a column of bare notes could look like dates and be read as assessments' dates.
_LATEST_REVIEWS = """
SELECT id, decision = 'confirm', reviews.k, max(made), decision || iif(note = '', '', ': ' || note)
FROM reviews CROSS JOIN subjects ON number = subject CROSS JOIN alerts USING (subject)
WHERE status != 'open' GROUP BY subject ORDER BY id
"""
_LABEL_COLUMNS = {"subject": str, "label": int, "k": int, "made": int, "review": str}
_TEMPORARY_SUFFIX = ".passing"


@contextmanager
def opened(path: Path) -> Iterator[sqlite3.Connection]:
    """Open an existing database without migrating it. A server may be writing it meanwhile."""
    # A URI with mode=rw would check this too, but SQLite refuses the host in that of a UNC path.
    if not path.is_file():
        raise InputError(f"There is no database at {path}. Name the file that serve keeps.")
    try:
        with closing(sqlite3.connect(path.resolve(), 10, check_same_thread=False)) as database:
            (kind,) = database.execute("PRAGMA application_id").fetchone()
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if kind != int.from_bytes(_APPLICATION_ID):
                raise InputError(f"{path} is not a database of earlyrisk serve. Name another file.")
            if version > FORMAT_VERSION:
                raise InputError(
                    f"{path}: this database has format {version}, from a newer earlyrisk; this "
                    f"one reads up to format {FORMAT_VERSION}. Upgrade earlyrisk."
                )
            yield database
    except sqlite3.Error as error:
        raise InputError(
            f"{path} cannot be used as a database of earlyrisk serve ({error}). Check its name, "
            "its permissions, and that the disk has room."
        ) from None


@contextmanager
def claimed(path: Path, model: str, detector_hash: str) -> Iterator[sqlite3.Connection]:
    """Open or create the database of one detector, and keep other servers out."""
    check_destination(path, folder=False)
    with locked(path, "server"):
        if not (path.exists() and path.stat().st_size):
            with (
                draft_of(path, output_kinds.DATABASE) as draft,
                closing(sqlite3.connect(draft)) as new,
                new,
            ):
                new.executescript(f"BEGIN; {_SCHEMA}")
                facts = model, detector_hash, os.urandom(32)
                new.execute("INSERT INTO facts VALUES (?, ?, ?, 0)", facts)
        with opened(path) as database:
            query = "SELECT model, detector FROM facts"
            stored_model, stored_hash = database.execute(query).fetchone()
            if stored_hash != detector_hash:
                raise InputError(
                    f"{path} holds the states of another detector ({stored_model}, "
                    f"{stored_hash[:12]}) than this one ({model}, {detector_hash[:12]}). Serve "
                    "that one, or name a new file."
                )
            database.executescript(_SETTINGS)
            for file in (_beside(path, ending) for ending in ("", "-wal", "-shm")):
                if file.exists():
                    file.chmod(0o600)
            _migrate(database)
            # The last server may have been killed during a deletion, or with pictures on disk.
            scrub(database)
            shutil.rmtree(_beside(path, _TEMPORARY_SUFFIX), ignore_errors=True)
            yield database


def scrub(database: sqlite3.Connection) -> None:
    """After a deletion, write the file anew and empty its log.

    SQLite's secure_delete is not enough: it leaves copies of rows that once moved between pages.
    """
    if database.execute("SELECT must_scrub FROM facts").fetchone()[0]:
        database.execute("VACUUM")
        if database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
            raise sqlite3.OperationalError("another program is reading it")
        with database:
            database.execute("UPDATE facts SET must_scrub = 0")


@contextmanager
def temporary_folder(path: Path) -> Iterator[Path]:
    """Yield a private folder beside a claimed database, for files that last one request."""
    folder = _beside(path, _TEMPORARY_SUFFIX)
    folder.mkdir(mode=0o700, exist_ok=True)
    try:
        yield folder
    finally:
        shutil.rmtree(folder)


def write_labels(database: sqlite3.Connection, path: Path) -> int:
    """Write each subject's latest review as a label, and return how many there are.

    A subject whose alert is open has no label, even if an earlier alert was dismissed.
    """
    rows = database.execute(_LATEST_REVIEWS).fetchall()
    labels = pl.DataFrame(rows, _LABEL_COLUMNS, orient="row").drop("made")
    write_table(path, output_kinds.REVIEWS, labels, marked=True)
    return len(labels)


def _migrate(database: sqlite3.Connection) -> None:
    """Bring the database to the present format, in one transaction."""
    (version,) = database.execute("PRAGMA user_version").fetchone()
    if steps := "".join(step for target, step in _MIGRATIONS.items() if target > version):
        database.executescript(f"BEGIN; {steps} PRAGMA user_version = {FORMAT_VERSION}; COMMIT;")


def _beside(path: Path, ending: str) -> Path:
    return Path(f"{path.resolve()}{ending}")
