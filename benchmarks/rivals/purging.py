"""Delete one subject's sentences from a cache, and write the file anew."""

import csv
import hashlib
import re
import sqlite3
from pathlib import Path

with Path("data/posts.csv").open() as file:
    texts = [row["text"] for row in csv.DictReader(file) if row["subject"] == "subject0x1"]
sentences = [sentence for text in texts for sentence in re.split(r"(?<=[.!?])\s+", text)]
cache = sqlite3.connect(next(Path("out").glob("*.sqlite")))
cache.execute("PRAGMA secure_delete = ON")
with cache:
    keys = [
        (hashlib.blake2b(sentence.encode(), digest_size=16).digest(),) for sentence in sentences
    ]
    if not cache.executemany("DELETE FROM embeddings WHERE key = ?", keys).rowcount:
        raise SystemExit("Nothing was deleted.")
cache.execute("VACUUM")
