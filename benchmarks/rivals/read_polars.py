"""The floor for a reader that is built on polars."""

import sys

import polars as pl

posts = pl.read_csv(sys.argv[1], try_parse_dates=True)
posts.sort("subject", "time").write_parquet("out/posts.parquet")
