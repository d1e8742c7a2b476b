"""Read CSV, with any usual separator."""

import csv
import re
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from io import BytesIO
from itertools import islice
from pathlib import Path

import polars as pl

from earlyrisk.columns.names import likeness_to_header
from earlyrisk.columns.posts import LONGEST_POST
from earlyrisk.columns.table import Table, as_before_guarding
from earlyrisk.errors import InputError
from earlyrisk.readers.compression import open_unpacked
from earlyrisk.readers.table.encoding import as_utf8

HEADER_WITHIN = 50  # lines
_SEPARATORS = ",;\t|"
_LONGEST_HEADER = 2**16  # bytes
#: How the files that `convert` writes begin.
_OUR_START = BOM_UTF8 + b"subject,"


def read_delimited(path: Path, given: Mapping[str, str]) -> dict[str, Table]:
    data = as_utf8(path)
    if re.match(rb"[^\r\n]*\r(?!\r?\n)", data):  # lines end as on an old Mac
        data = data.replace(b"\r", b"\n")
    title_lines, start, separator = _find_header(data, given)
    data = data[start:]
    try:
        frame = pl.read_csv(data, separator=separator, infer_schema=False)
    except pl.exceptions.ComputeError:
        _refuse_malformed_row(path, data, separator, title_lines)
        raise
    if _may_have_short_rows(frame, data, separator):
        _refuse_malformed_row(path, data, separator, title_lines)
    with open_unpacked(path) as file:
        if file.read(len(_OUR_START)) == _OUR_START:
            frame = as_before_guarding(frame)
    return {"": below_header(frame, str(path), title_lines)}


def below_header(frame: pl.DataFrame, source: str, title_rows: int) -> Table:
    """Return a frame of text as a table, less the headers of any files that were joined on."""
    table = Table.of(frame, source, first_row=title_rows + 2)
    table = replace(table, skipped=table.skipped + Counter({"rows above the header": title_rows}))
    if frame.width == 1:
        return table
    rows = (table.frame[:, -1] == frame.columns[-1]).arg_true()
    for column in table.frame:
        rows = rows.filter(column[rows].fill_null("").str.strip_prefix("\ufeff") == column.name)
    return table.without(rows, "repeated headers") if len(rows) < len(table.frame) else table


def _find_header(data: bytes, given: Mapping[str, str]) -> tuple[int, int, str]:
    """Return the number, offset and separator of the first line that is most like a header."""
    lines = list(islice(BytesIO(data), HEADER_WITHIN)) or [b""]
    best, most = (0, 0, max(_SEPARATORS, key=lambda one: lines[0].count(one.encode()))), 0
    for number, line in enumerate(lines):
        for separator in _SEPARATORS:
            cells = line[:_LONGEST_HEADER].decode(errors="ignore").split(separator)
            likeness = likeness_to_header([one.strip().strip('"') for one in cells], given)
            if likeness > most:
                best, most = (number, sum(map(len, lines[:number])), separator), likeness
        if most > 1:
            break
    return best


def _may_have_short_rows(frame: pl.DataFrame, data: bytes, separator: str) -> bool:
    """Polars pads a short row. If every separator is accounted for, there was none."""
    if not frame[:, -1].has_nulls():
        return False
    in_cells = frame.select(pl.all().str.count_matches(separator, literal=True).sum()).row(0)
    between = (frame.width - 1) * (len(frame) + 1)
    in_header = "".join(frame.columns).count(separator)
    return bool(data.count(separator.encode()) != sum(in_cells) + between + in_header)


def _refuse_malformed_row(path: Path, data: bytes, separator: str, title_lines: int) -> None:
    """Name the first malformed row, if there is one. Polars does not say where it stopped."""
    csv.field_size_limit(max(csv.field_size_limit(), 2 * LONGEST_POST))
    rows = csv.reader(map(bytes.decode, BytesIO(data)), delimiter=separator, strict=True)
    number, width = title_lines + 1, 0
    try:
        for cells in rows:
            width = width or len(cells)
            if len(cells) != width and "".join(cells).strip():
                fault = f"has {len(cells)} field(s), but the header has {width}"
                break
            number += 1
        else:
            return
    except csv.Error:
        fault = "has a quotation mark out of place"
    raise InputError(
        f"{path}, row {number}: this row {fault}. Put text between double quotes, and double "
        "any quotation mark inside it."
    )
