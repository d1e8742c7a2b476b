"""Read one table from a CSV, JSON Lines or Parquet file."""

import csv
import re
from collections.abc import Callable
from pathlib import Path

import polars as pl
from charset_normalizer import from_bytes

from earlyrisk.columns.table import OTHER_NAMES, Table, plain_name
from earlyrisk.errors import InputError

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252", "gb18030", "big5"]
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


def _decode(path: Path) -> str:
    match = from_bytes(path.read_bytes(), cp_isolation=_ENCODINGS, threshold=1).best()
    if match is None:
        raise InputError(f"{path}: this is not text in a known encoding. Save it as UTF-8.")
    return str(match).removeprefix("\ufeff")


def _read_csv(path: Path) -> Table:
    text = _decode(path)
    if "\n" not in text:
        text = text.replace("\r", "\n")
    title_lines, start, separator = _find_header(text)
    try:
        frame = pl.read_csv(text[start:].encode(), separator=separator, infer_schema=False)
    except pl.exceptions.ComputeError:
        _refuse_malformed_row(path, text[start:], separator, title_lines)
        raise
    return Table.of(frame, str(path), first_row=title_lines + 2)


def _find_header(text: str) -> tuple[int, int, str]:
    """Return the number, offset and separator of the first line that names a subject column."""
    names = {"subject", *OTHER_NAMES["subject"]}
    for number, line in zip(range(_HEADER_WITHIN), re.finditer(r"(.*)\n?", text), strict=False):
        for separator in _SEPARATORS:
            cells = [plain_name(cell.strip().strip('"')) for cell in line[1].split(separator)]
            if len(cells) > 1 and names.intersection(cells):
                return number, line.start(), separator
    return 0, 0, max(_SEPARATORS, key=text.partition("\n")[0].count)


def _refuse_malformed_row(path: Path, text: str, separator: str, title_lines: int) -> None:
    """Find the row that polars stopped at, as it does not say."""
    lines = (line[0] for line in re.finditer(r".*\n|.+", text))
    rows = csv.reader(lines, delimiter=separator, strict=True)
    number, fault = title_lines + 1, "has a quotation mark out of place"
    try:
        width = len(next(rows))
        number += 1
        for cells in rows:
            if len(cells) > width:
                fault = f"has {len(cells)} fields, but the header has {width}"
                break
            number += 1
        else:
            return
    except csv.Error:
        pass
    raise InputError(
        f"{path}, row {number}: this row {fault}. Put text between double quotes, and double "
        "any quotation mark inside it."
    )


def _read_json_lines(path: Path) -> Table:
    return Table.of(pl.read_ndjson(_decode(path).encode(), infer_schema_length=None), str(path))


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
