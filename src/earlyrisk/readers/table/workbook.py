"""Read the sheets of an Excel or OpenDocument workbook. Every cell is taken as text."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import polars as pl

from earlyrisk.columns.names import likeness_to_header
from earlyrisk.columns.table import Table
from earlyrisk.errors import InputError
from earlyrisk.readers.archives import check_zipped
from earlyrisk.readers.compression import read_unpacked
from earlyrisk.readers.table.delimited import HEADER_WITHIN, below_header


def read_workbook(path: Path, given: Mapping[str, str]) -> dict[str, Table]:
    """Return the sheets that are shown, and hold data."""
    import fastexcel

    data = read_unpacked(path)
    if data.startswith(b"PK"):
        check_zipped(path, data)
    try:
        book = fastexcel.read_excel(data)
        sheets = (
            book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            for name in book.sheet_names
        )
        frames = {one.name: one.to_polars() for one in sheets if one.visible == "visible"}
    except (KeyboardInterrupt, MemoryError):
        raise
    except BaseException as error:  # the library's panics are no Exception
        raise InputError(
            f"{path}: this workbook cannot be opened. It may be cut off, have a password, or be "
            "of another kind. Save it again."
        ) from error
    tables = {}
    for name, cells in frames.items():
        with suppress(InputError):  # an empty sheet
            source = f"{path}, sheet {name!r}" if len(frames) > 1 else str(path)
            tables[name] = _table(cells.cast(pl.String), source, given)
    if not tables:
        raise InputError(f"{path}: there are no rows of data. Is this the right workbook?")
    return tables


def _table(cells: pl.DataFrame, source: str, given: Mapping[str, str]) -> Table:
    rows = cells.head(HEADER_WITHIN).fill_null("").rows() or [()]
    likeness = [(likeness_to_header(row, given), any(row)) for row in rows]
    header = likeness.index(max(likeness))
    names = [
        f"{name}_duplicated_{place}" if name in rows[header][:place] else name
        for place, name in enumerate(rows[header])
    ]
    frame = pl.DataFrame(dict(zip(names, cells[header + 1 :], strict=True)))
    return below_header(frame, source, header)
