"""The time to read a CSV file into a cohort, beside that of `polars.read_csv` alone."""

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from common import print_header, print_row

import earlyrisk as er

WORDS = [
    "I",
    "slept",
    "badly",
    "again,",
    "and",
    "the",
    "day",
    "was",
    "long",
    "but",
    "the",
    "café’s",
    "music",
    "helped",
    "a",
    "little",
]
POSTS_A_SUBJECT = 200
#: The order of the rows, and how times are spelt.
LAYOUTS = [
    ("by subject", "%Y-%m-%d %H:%M:%S"),
    ("by time", "%Y-%m-%dT%H:%M:%SZ"),
    ("shuffled", "%Y-%m-%d %H:%M:%S"),
    ("by subject", "%Y-%m-%dT%H:%M:%S+08:00"),
    ("by subject", "%d/%m/%Y %H:%M"),
    ("by subject", "%s"),
]


def invented(rows: int) -> pl.DataFrame:
    """Posts of 3 to 60 words, in no order."""
    random = np.random.default_rng(0)
    texts = pl.Series([" ".join(random.choice(WORDS, n)) for n in random.integers(3, 60, 20_000)])
    seconds = pl.Series(random.integers(1_500_000_000, 1_700_000_000, rows))
    return pl.DataFrame(
        {
            "subject": "user"
            + pl.Series(random.integers(0, rows // POSTS_A_SUBJECT, rows)).cast(str),
            "time": pl.from_epoch(seconds),
            "text": texts[random.integers(0, len(texts), rows)],
        }
    )


def quickest(works: list[Callable[[], object]], repeats: int) -> list[float]:
    """The works take turns, so that a busy moment falls on both."""
    seconds = np.empty((repeats, len(works)))
    for repeat, work in np.ndindex(seconds.shape):
        start = time.perf_counter()
        works[work]()
        seconds[repeat, work] = time.perf_counter() - start
    return seconds.min(axis=0).tolist()


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--rows", type=int, nargs="+", default=[100_000, 1_000_000])
    print_header("Rows", "MB", "Order", "Times", "polars, s", "earlyrisk, s", "Ratio")
    for rows in arguments.parse_args().rows:
        posts = invented(rows)
        for order, spelling in LAYOUTS:
            keys = {"by subject": ["subject", "time"], "by time": ["time"]}.get(order)
            laid = posts.sort(keys) if keys else posts
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, "posts.csv")
                laid.with_columns(pl.col("time").dt.to_string(spelling)).write_csv(path)
                bare, ours = quickest([partial(pl.read_csv, path), partial(er.read, path)], 5)
                size = path.stat().st_size >> 20
            print_row([f"{rows:,}", size, order, f"`{spelling}`", bare, ours, f"{ours / bare:.1f}"])


if __name__ == "__main__":
    main()
