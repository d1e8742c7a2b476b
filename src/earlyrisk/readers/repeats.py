"""Number the rows that are alike."""

import polars as pl


def times_before(*columns: str) -> pl.Expr:
    """Count the earlier rows that have the same values in these columns."""
    values = pl.struct(columns)
    # Most rows are alone, and polars is slow to go through a group for each.
    is_repeated = values.is_duplicated()
    place = pl.int_range(pl.len()).over(pl.when(is_repeated).then(values))
    return pl.when(is_repeated).then(place).otherwise(0)
