"""Reviews as a table of labels."""

import sqlite3
from pathlib import Path

import polars as pl

from earlyrisk._utils import output_kinds
from earlyrisk.data.columns.formulas import write_table

# With max(), SQLite takes the other columns from the same row. No column may look like dates, as
# a bare note could: the labels would then be read as assessments.
_LATEST = """
SELECT id, decision = 'confirm', reviews.k, max(made), decision || iif(note = '', '', ': ' || note)
FROM reviews CROSS JOIN subjects ON number = subject CROSS JOIN alerts USING (subject)
WHERE status != 'open' GROUP BY subject ORDER BY id
"""
_COLUMNS = {"subject": str, "label": int, "k": int, "made": int, "review": str}


def write_labels(database: sqlite3.Connection, path: Path) -> int:
    """Write each subject's latest review, and return how many there are.

    Someone who has alerted again since a dismissal has no label until that alert is reviewed.
    """
    labels = pl.DataFrame(database.execute(_LATEST).fetchall(), _COLUMNS, orient="row")
    write_table(path, output_kinds.REVIEWS, labels.drop("made"), marked=True)
    return len(labels)
