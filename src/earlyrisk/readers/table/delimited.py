"""Read CSV, with any usual separator."""

import csv
import re
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from io import BytesIO, StringIO
from itertools import islice
from pathlib import Path

import polars as pl

from earlyrisk._utils.errors import InputError, counted
from earlyrisk.data.columns.formulas import as_before_guarding
from earlyrisk.data.columns.names import likeness_to_header
from earlyrisk.data.columns.posts import LONGEST_POST
from earlyrisk.data.columns.table import Table
from earlyrisk.readers.compression import open_unpacked
from earlyrisk.readers.options import ReadOptions
from earlyrisk.readers.table.encoding import as_utf8
from earlyrisk.readers.table.stray_quotes import find_joined_rows

HEADER_WITHIN = 50  # lines
_SEPARATORS = ",;\t|"
_LONGEST_HEADER = 2**16  # bytes
#: A stand-in for a carriage return within a line. It is half a surrogate pair, which no decoded
#: text can hold.
_INNER_RETURN = "\ud800"
#: The first bytes of a file that `convert` wrote, and in which it escaped formulas.
CONVERTED_START = BOM_UTF8 + b"subject,"


def read_delimited(path: Path, options: ReadOptions) -> dict[str, Table]:
    """Read a CSV or TSV file. Its one table has the name ""."""
    data = as_utf8(path, options.encoding)
    if has_old_mac_lines(data):
        data = data.replace(b"\r", b"\n")
    title_lines, start, separator = find_header(data, options.columns)
    data = data[start:]
    if is_spaced(BytesIO(data).readline().decode(), separator):
        quoted_or_spaced = rb'("[^"]*")|(%b) ' % re.escape(separator.encode())
        data = re.sub(quoted_or_spaced, rb"\1\2", data)
    frame = parse_rows(path, data, separator, title_lines)
    with open_unpacked(path) as file:
        if file.read(len(CONVERTED_START)) == CONVERTED_START:
            frame = as_before_guarding(frame)
    return {"": below_header(frame, str(path), title_lines)}


def parse_rows(path: Path, data: bytes, separator: str, title_lines: int) -> pl.DataFrame:
    """Parse UTF-8 that starts at its header. `title_lines` serves to number rows in errors."""
    try:
        frame = pl.read_csv(data, separator=separator, infer_schema=False)
    except pl.exceptions.ComputeError:
        if (unquoted := _read_unquoted(data, separator)) is not None:
            return unquoted
        _refuse_malformed_row(path, data, separator, title_lines)
        # Polars stumbles on a quotation mark within a bare cell, such as 5" tall.
        rows = csv.reader(_lines(data), delimiter=separator)
        csv.writer(quoted := StringIO(), delimiter=separator).writerows(rows)
        text = quoted.getvalue().replace(_INNER_RETURN, "\r")
        frame = pl.read_csv(text.encode(), separator=separator, infer_schema=False)
    if frame[:, -1].has_nulls():
        _refuse_short_row(path, frame, data, separator, title_lines)
    if (joined := find_joined_rows(frame, separator)) is None:
        return frame
    row, is_sure = joined
    if is_sure and (unquoted := _read_unquoted(data, separator)) is not None:
        return unquoted
    raise InputError(
        f"{path}, row {title_lines + row + 2}: a quotation mark opens here and closes on a later "
        "line, and the lines between look like rows of their own. If they are, put each such text "
        "between double quotes, and double the quotation marks inside it. If they are one text, "
        "save the table as a workbook or as JSON Lines."
    )


def has_old_mac_lines(data: bytes) -> bool:
    """Whether lines end in a carriage return alone."""
    return re.match(rb"[^\r\n]*\r(?!\r?\n)", data) is not None


def is_spaced(header: str, separator: str) -> bool:
    """Whether a space follows every separator, as in "subject, text"."""
    return 0 < header.count(separator) == header.count(separator + " ")


def below_header(frame: pl.DataFrame, source: str, title_rows: int) -> Table:
    """Make a table of the rows below a header, less any repeats of that header."""
    table = Table.of(frame, source, first_row=title_rows + 2)
    table = replace(table, skipped=table.skipped + Counter({"rows above the header": title_rows}))
    rest = without_headers(table)
    return rest if len(rest.frame) else table


def without_headers(table: Table) -> Table:
    """Drop the rows that repeat the header, as joining several files leaves them."""
    if table.frame.width == 1:
        return table
    rows = (table.frame[:, -1] == table.frame.columns[-1]).arg_true()
    if rows.is_empty():
        return table
    for column in table.frame:
        rows = rows.filter(column[rows].fill_null("").str.strip_prefix("\ufeff") == column.name)
    return table.without(rows, "repeated headers")


def find_header(data: bytes, given: Mapping[str, str]) -> tuple[int, int, str]:
    """Return the number, offset and separator of the first line that is most like a header."""
    lines = list(islice(BytesIO(data), HEADER_WITHIN)) or [b""]
    best, best_likeness = (
        (0, 0, max(_SEPARATORS, key=lambda mark: lines[0].count(mark.encode()))),
        0,
    )
    for number, line in enumerate(lines):
        for separator in _SEPARATORS:
            cells = line[:_LONGEST_HEADER].decode(errors="ignore").split(separator)
            likeness = likeness_to_header([cell.strip().strip('"') for cell in cells], given)
            if likeness > best_likeness:
                best, best_likeness = (number, sum(map(len, lines[:number])), separator), likeness
        if best_likeness > 1:
            break
    return best


def _read_unquoted(data: bytes, separator: str) -> pl.DataFrame | None:
    """Read TSV that has a row on each line, and in which quotation marks are only text.

    Many programs write it so, as few texts hold a tab. Return None for any other table.
    """
    if separator != "\t" or b'"' in BytesIO(data).readline():
        return None
    if len({line.count(b"\t") for line in BytesIO(data) if line.strip()}) > 1:
        return None
    return pl.read_csv(data, separator=separator, infer_schema=False, quote_char=None)


def _lines(data: bytes) -> Iterator[str]:
    """Yield lines for the `csv` module, which would refuse a carriage return in a bare cell."""
    for line in map(bytes.decode, BytesIO(data)):
        yield line.replace("\r", _INNER_RETURN, line.rstrip("\r\n").count("\r"))


def _refuse_short_row(
    path: Path, frame: pl.DataFrame, data: bytes, separator: str, title_lines: int
) -> None:
    """Refuse a row with too few fields, which polars pads without a word.

    The slow search for it is needed only if the file has fewer separators than full rows would.
    """
    in_cells = frame.select(pl.all().str.count_matches(separator, literal=True).sum()).row(0)
    between = (frame.width - 1) * (len(frame) + 1)
    in_header = "".join(frame.columns).count(separator)
    if data.count(separator.encode()) != sum(in_cells) + between + in_header:
        _refuse_malformed_row(path, data, separator, title_lines)


def _refuse_malformed_row(path: Path, data: bytes, separator: str, title_lines: int) -> None:
    """Name the first malformed row, if there is one. Polars does not say where it stopped."""
    csv.field_size_limit(max(csv.field_size_limit(), 2 * LONGEST_POST))
    rows = csv.reader(_lines(data), delimiter=separator, strict=True)
    number, width = title_lines + 1, 0
    try:
        for cells in rows:
            width = width or len(cells)
            if len(cells) != width and "".join(cells).strip():
                fault = f"has {counted(len(cells), 'field')}, but the header has {width}"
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
