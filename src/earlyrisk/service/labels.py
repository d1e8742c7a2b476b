"""Reviews as a table of labels."""

import sqlite3
from pathlib import Path

import polars as pl

from earlyrisk.columns.table import write_table

# With max(), SQLite takes the other columns from the same row.
_LATEST = """
SELECT id, decision = 'confirm', reviews.k, max(made), note
FROM reviews CROSS JOIN subjects ON number = subject GROUP BY subject ORDER BY id
"""
_COLUMNS = {"subject": str, "label": int, "k": int, "reviewed": int, "note": str}


def write_labels(database: sqlite3.Connection, path: Path) -> int:
    """Write each reviewed subject's latest review, and return how many there are."""
    labels = pl.DataFrame(database.execute(_LATEST).fetchall(), _COLUMNS, orient="row")
    reviewed = pl.from_epoch("reviewed", "us").dt.strftime("%Y-%m-%dT%H:%M:%SZ")
    write_table(path, labels.with_columns(reviewed), marked=True)
    return len(labels)
