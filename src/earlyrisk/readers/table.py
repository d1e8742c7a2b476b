"""Read one table from a CSV, JSON Lines or Parquet file."""

import csv
import math
import re
from codecs import BOM_UTF8
from collections.abc import Callable
from io import BytesIO
from itertools import islice
from pathlib import Path

import polars as pl
from charset_normalizer import from_bytes

from earlyrisk.cohort import LONGEST_POST
from earlyrisk.columns.table import OTHER_NAMES, Table, plain_name
from earlyrisk.errors import InputError

_ENCODINGS = ["utf_8", "utf_16", "cp1252", "gb18030", "big5"]
_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 50  # lines


def read_table(path: Path) -> Table:
    if not path.is_file():
        raise InputError(f"{path}: there is no such file. Check the path.")
    reader = FORMATS.get(path.suffix.lower())
    if reader is None:
        raise InputError(f"{path}: this kind of file is not read. Use {', '.join(FORMATS)}.")
    if path.stat().st_size == 0:
        raise InputError(f"{path}: the file is empty. Save it again.")
    try:
        return reader(path)
    except pl.exceptions.PolarsError as error:
        # Polars quotes the faulty field, which may be a post, so its message is not passed on.
        raise InputError(
            f"{path}: this is not a well-formed {path.suffix} file. It may be cut off, or of "
            "another kind. Save it again."
        ) from error


def _as_utf8(path: Path) -> bytes:
    # Posts may look like noise or speak of a "charset", so neither counts against valid UTF-8.
    matches = from_bytes(
        path.read_bytes(), cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False
    )
    match = max(matches, key=lambda one: "utf_8" in one.could_be_from_charset, default=None)
    if match is None:
        raise InputError(f"{path}: this is not text in a known encoding. Save it as UTF-8.")
    return str(match).encode().removeprefix(BOM_UTF8)


def _read_csv(path: Path) -> Table:
    data = _as_utf8(path)
    if re.match(rb"[^\r\n]*\r(?!\r?\n)", data):  # lines end as on an old Mac
        data = data.replace(b"\r", b"\n")
    title_lines, start, separator = _find_header(data)
    data = data[start:]
    try:
        frame = pl.read_csv(data, separator=separator, infer_schema=False)
    except pl.exceptions.ComputeError:
        _refuse_malformed_row(path, data, separator, title_lines)
        raise
    # Polars pads a short row. One with a single field is the tail of a post, or a cut-off file.
    lone = pl.nth(0).is_not_null() & (pl.sum_horizontal(pl.all().is_not_null()) == 1)
    if frame.width > 1 and frame.select(lone.any()).item():
        _refuse_malformed_row(path, data, separator, title_lines)
    return Table.of(frame, str(path), first_row=title_lines + 2)


def _find_header(data: bytes) -> tuple[int, int, str]:
    """Return the number, offset and separator of the first line that names a subject column."""
    names = {"subject", *OTHER_NAMES["subject"]}
    lines = [line.decode() for line in islice(BytesIO(data), _HEADER_WITHIN)] or [""]
    for number, line in enumerate(lines):
        for separator in _SEPARATORS:
            cells = [plain_name(cell.strip().strip('"')) for cell in line.split(separator)]
            if len(cells) > 1 and names.intersection(cells):
                return number, len("".join(lines[:number]).encode()), separator
    return 0, 0, max(_SEPARATORS, key=lines[0].count)


def _refuse_malformed_row(path: Path, data: bytes, separator: str, title_lines: int) -> None:
    """Name the first malformed row, if there is one. Polars does not say where it stopped."""
    csv.field_size_limit(max(csv.field_size_limit(), 2 * LONGEST_POST))
    rows = csv.reader(map(bytes.decode, BytesIO(data)), delimiter=separator, strict=True)
    number, width = title_lines + 1, 0
    try:
        for cells in rows:
            width = width or len(cells)
            if len(cells) > width or (len(cells) == 1 < width and cells[0].strip()):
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


def _read_json_lines(path: Path) -> Table:
    return Table.of(pl.read_ndjson(_as_utf8(path), infer_schema_length=None), str(path))


def _read_parquet(path: Path) -> Table:
    with path.open("rb") as file:  # given a name, polars would take it for a pattern or a URL
        return Table.of(pl.read_parquet(file), str(path))


FORMATS: dict[str, Callable[[Path], Table]] = {
    ".csv": _read_csv,
    ".tsv": _read_csv,
    ".jsonl": _read_json_lines,
    ".ndjson": _read_json_lines,
    ".parquet": _read_parquet,
}
