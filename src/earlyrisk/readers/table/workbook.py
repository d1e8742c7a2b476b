"""Read the sheets of an Excel or OpenDocument workbook. Every cell is taken as text."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

import fastexcel
import polars as pl

from earlyrisk._utils.errors import InputError
from earlyrisk.data.columns.names import Header, likeness_to_header
from earlyrisk.data.columns.table import Table
from earlyrisk.readers.archives import check_cells, check_zipped
from earlyrisk.readers.compression import read_unpacked
from earlyrisk.readers.options import ReadOptions
from earlyrisk.readers.table.delimited import HEADER_WITHIN, below_header

#: The memory that fastexcel takes for a cell, even an empty one.
_CELL_BYTES = 32
#: These match the tags of cells that hold something. An empty cell's tag ends in "/>".
_COLUMNS = re.compile(rb' r="([A-Z]{1,3})\d+"[^>/]*>')
_LAST_ROW = re.compile(rb'(?s).* r="[A-Z]+(\d{1,9})"[^>/]*>')


def read_workbook(path: Path, options: ReadOptions) -> dict[str, Table]:
    """Return the sheets that are shown, and hold data."""
    data = read_unpacked(path)
    if data.startswith(b"PK"):
        check_zipped(path, data)
    try:
        check_cells(path, _CELL_BYTES * _cell_count(data))
        book = fastexcel.read_excel(data)
        sheets = (
            book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            for name in book.sheet_names
        )
        frames = {sheet.name: sheet.to_polars() for sheet in sheets if sheet.visible == "visible"}
    except (InputError, KeyboardInterrupt, MemoryError):
        raise
    except BaseException as error:  # A panic in fastexcel is not an Exception.
        raise InputError(
            f"{path}: this workbook cannot be opened. It may be cut off, have a password, or be "
            "of another kind. Save it again."
        ) from error
    tables = {}
    for name, cells in frames.items():
        with suppress(InputError):  # an empty sheet
            source = f"{path}, sheet {name!r}" if len(frames) > 1 else str(path)
            table = _table(cells.cast(pl.String), source, options.columns)
            tables[name] = _with_ids_as_stored(table, book, name, options.columns)
    if not tables:
        raise InputError(f"{path}: there are no rows of data. Is this the right workbook?")
    return tables


def _with_ids_as_stored(
    table: Table, book: fastexcel.ExcelReader, sheet: str, given: Mapping[str, str]
) -> Table:
    """If a long id is stored as a number, write it with an exponent.

    The spreadsheet has rounded such an id, and the exponent lets the check of ids refuse it.
    """
    for name in Header(table.frame.columns, given).named("subject"):
        ids = table.frame[name]
        for index in ids.str.contains(r"^\d{16,}$").arg_true().head(1):
            cell = book.load_sheet(
                sheet, header_row=None, skip_rows=table.rows[index] - 1, n_rows=1
            ).to_polars()[0, table.frame.get_column_index(name)]
            if isinstance(cell, int | float):
                ids = ids.clone().scatter(index, f"{cell:.14E}")
                table = replace(table, frame=table.frame.with_columns(ids))
    return table


def _cell_count(data: bytes) -> int:
    """Count an .xlsx file's cells up to each sheet's last, as fastexcel allocates them all."""
    if not data.startswith(b"PK"):
        return 0
    cells = 0
    with ZipFile(BytesIO(data)) as book:
        for xml in (book.read(name) for name in book.namelist() if "worksheets/" in name):
            if last := _LAST_ROW.match(xml):
                width = max(map(_column_number, set(_COLUMNS.findall(xml))), default=0)
                cells += int(last[1]) * width
    return cells


def _column_number(column: bytes) -> int:
    """Return 1 for A, and 27 for AA."""
    return reduce(lambda place, letter: 26 * place + letter - ord("A") + 1, column, 0)


def _table(cells: pl.DataFrame, source: str, given: Mapping[str, str]) -> Table:
    """Find the header among a sheet's first rows, and make a table of the rows below it."""
    rows = cells.head(HEADER_WITHIN).fill_null("").rows() or [()]
    likeness = [(likeness_to_header(row, given), any(row)) for row in rows]
    header = likeness.index(max(likeness))
    names = [
        f"{name}_duplicated_{place}" if name in rows[header][:place] else name
        for place, name in enumerate(rows[header])
    ]
    frame = pl.DataFrame(dict(zip(names, cells[header + 1 :], strict=True)))
    return below_header(frame, source, header)
