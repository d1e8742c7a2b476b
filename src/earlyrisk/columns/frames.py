"""Take a user's pandas or polars frame."""

import io
import os
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl

from earlyrisk.errors import InputError


def to_parquet(frame: pl.DataFrame) -> bytes:
    """Return the bytes, because polars hides a full disk behind an error of its own."""
    buffer = io.BytesIO()
    # The default level takes nearly twice as long, to save an eighth.
    frame.write_parquet(buffer, compression_level=1)
    return buffer.getvalue()


def to_polars(frame: Any, source: str) -> pl.DataFrame:
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return frame.lazy().collect()
    if not hasattr(frame, "reset_index"):
        raise InputError(f"{source}: give a pandas or polars frame, not {type(frame).__name__}.")
    # Column by column, because polars' own conversion needs pyarrow for text.
    named_levels = [name for name in frame.index.names if name and name not in frame]
    frame = frame.reset_index(level=named_levels) if named_levels else frame
    columns = [_from_pandas(column).alias(str(name)) for name, column in frame.items()]
    if len({column.name for column in columns}) < len(columns):
        raise InputError(f"{source}: two columns have one name. Rename one of them.")
    return pl.DataFrame(columns)


def _from_pandas(column: Any) -> pl.Series:
    """What is not text, texts or a number becomes a binary column, refused if it is used."""
    is_float = column.dtype.kind == "f"
    sample = column.dropna().head(100)
    with suppress(TypeError, ValueError):
        if any(isinstance(one, list | tuple | np.ndarray) for one in sample):
            cells = column.to_numpy(object, na_value=None)
            lists = [
                one if one is None else [os.fspath(path) for path in np.atleast_1d(one).tolist()]
                for one in cells
            ]
            return pl.Series(lists, dtype=pl.List(pl.String))
        if not any(isinstance(one, bytes | dict) for one in sample):
            typed = column.astype("Float64" if is_float else "string")
            values = typed.to_numpy(object, na_value=None).tolist()
            return pl.Series(values, dtype=pl.Float64 if is_float else pl.String)
    return pl.repeat(None, len(column), dtype=pl.Binary, eager=True)
