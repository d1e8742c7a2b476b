"""Read Parquet, which is compressed within, and so is held to the limit on growth."""

from pathlib import Path

import polars as pl

from earlyrisk.columns.table import Table
from earlyrisk.readers.archives import check_cells
from earlyrisk.readers.compression import read_unpacked
from earlyrisk.readers.options import ReadOptions

CELL_BYTES = 8  # bytes, beside any text


def read_parquet(path: Path, _: ReadOptions) -> dict[str, Table]:
    scan = pl.scan_parquet(read_unpacked(path))  # given a name, polars would take it for a pattern
    size = CELL_BYTES * scan.select(pl.len()).collect().item() * len(scan.collect_schema())
    check_cells(path, size)
    batches = [scan.clear().collect()]
    for batch in scan.collect_batches(lazy=True):
        check_cells(path, size := size + sum(map(bytes_in, batch)))
        batches.append(batch)
    return {"": Table.of(pl.concat(batches), str(path))}


def bytes_in(column: pl.Series) -> int:
    """Polars keeps a repeated text once, but every use of it will be read."""
    if column.dtype in (pl.String, pl.Categorical, pl.Enum):
        return int(column.cast(pl.String).str.len_bytes().cast(pl.Int64).sum())
    return int(column.estimated_size()) if column.dtype.is_nested() else 0
