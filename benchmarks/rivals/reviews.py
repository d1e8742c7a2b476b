"""A query of the service's database, written as CSV."""

import csv
import sqlite3
from pathlib import Path

LATEST = """
SELECT id, decision = 'confirm', note, max(made) FROM reviews JOIN subjects ON number = subject
GROUP BY subject
"""
with Path("out/labels.csv").open("w", newline="") as file:
    rows = sqlite3.connect("data/live.sqlite").execute(LATEST)
    csv.writer(file).writerows([("subject", "label", "note", "made"), *rows])
