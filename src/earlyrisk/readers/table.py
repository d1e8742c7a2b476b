"""Read one table from a CSV, JSON Lines or Parquet file."""

import csv
import math
import re
from codecs import BOM_UTF8, iterdecode
from collections.abc import Callable
from io import BytesIO
from itertools import islice
from pathlib import Path

import polars as pl
from charset_normalizer import from_bytes

from earlyrisk.columns.posts import LONGEST_POST
from earlyrisk.columns.table import OTHER_NAMES, Table, plain_name
from earlyrisk.errors import InputError
from earlyrisk.readers.options import ReadOptions

_OLDER_ENCODINGS = ["utf_16", "cp1252", "gb18030", "big5"]
_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 50  # lines


def read_table(path: Path, options: ReadOptions | None = None) -> Table:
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


def as_utf8(path: Path) -> bytes:
    data = path.read_bytes()
    # Counted in pieces: as one string, a single emoji would make it four times as large.
    pieces = (data[start : start + 2**20] for start in range(0, len(data), 2**20))
    valid = sum(len(text.encode()) for text in iterdecode(pieces, "utf-8", "ignore"))
    if valid == len(data):
        return data.removeprefix(BOM_UTF8)
    if len(data) - valid < len(data.translate(None, bytes(range(128)))) / 4:
        raise InputError(
            f"{path}: this is UTF-8 but for {len(data) - valid} byte(s). It may be cut off, or "
            "joined from files in different encodings. Save it again as UTF-8."
        )
    match = from_bytes(
        data, cp_isolation=_OLDER_ENCODINGS, threshold=math.inf, preemptive_behaviour=False
    ).best()
    if match is None:
        raise InputError(f"{path}: this is not text in a known encoding. Save it as UTF-8.")
    return str(match).encode().removeprefix(BOM_UTF8)


def _read_csv(path: Path) -> Table:
    data = as_utf8(path)
    if re.match(rb"[^\r\n]*\r(?!\r?\n)", data):  # lines end as on an old Mac
        data = data.replace(b"\r", b"\n")
    title_lines, start, separator = _find_header(data)
    data = data[start:]
    try:
        frame = pl.read_csv(data, separator=separator, infer_schema=False)
    except pl.exceptions.ComputeError:
        _refuse_malformed_row(path, data, separator, title_lines)
        raise
    if frame[:, -1].has_nulls():  # perhaps a short row, which polars pads
        _refuse_malformed_row(path, data, separator, title_lines)
    return Table.of(frame, str(path), first_row=title_lines + 2)


def _find_header(data: bytes) -> tuple[int, int, str]:
    """Return the number, offset and separator of the first line that names a known column."""
    names = {"subject", "text", *OTHER_NAMES["subject"], *OTHER_NAMES["text"]}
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


def _read_json_lines(path: Path) -> Table:
    return Table.of(pl.read_ndjson(as_utf8(path), infer_schema_length=None), str(path))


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
