"""Operations on polars frames that several readers need."""

import polars as pl


def times_before(*columns: str) -> pl.Expr:
    """Count the earlier rows that have the same values in these columns."""
    return pl.int_range(pl.len()).over(columns)


def compacted(frame: pl.DataFrame) -> pl.DataFrame:
    """Return a copy that holds its own text and no more.

    A filtered frame's strings are views, which keep the text of the dropped rows in memory.
    """
    return pl.read_ipc(frame.write_ipc(None).getvalue())
