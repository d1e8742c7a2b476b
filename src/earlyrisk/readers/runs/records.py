"""Read tables, and the scorers' JSON, which may go by subject and hold lists of numbers."""

import json
from pathlib import Path
from typing import Any

import polars as pl

from earlyrisk.columns.table import Table
from earlyrisk.errors import InputError
from earlyrisk.readers.table import as_utf8, read_table
from earlyrisk.readers.table.records import MOST_KEYS, json_values


def read_records(file: Path) -> Table:
    if file.suffix.lower() != ".json":
        return read_table(file)
    records = read_objects(file)
    keys = list(dict.fromkeys(key for record in records for key in record))
    if len(keys) > MOST_KEYS:
        raise InputError(f"{file}: its entries have over {MOST_KEYS:,} keys. Is this a run?")
    cells = {_cell(key): [_cell(record.get(key)) for record in records] for key in keys}
    return Table.of(pl.DataFrame(cells, dict.fromkeys(cells, pl.String)), str(file))


def read_objects(file: Path) -> list[dict[str, Any]]:
    """Read a JSON list of objects, or an object of them by subject."""
    values = json_values(file, as_utf8(file))
    found = values[0] if len(values) == 1 else values
    entries = list(found.values()) if isinstance(found, dict) else found
    if not (isinstance(entries, list) and all(isinstance(one, dict) for one in entries)):
        raise InputError(
            f"{file}: this must be a list of objects, or an object such as "
            '{"subject7": {"pred": 1, "round": 0}}.'
        )
    if isinstance(found, dict):
        return [entry | {"subject": subject} for subject, entry in found.items()]
    return entries


def _cell(value: Any) -> str:
    if isinstance(value, str):
        return value.encode(errors="replace").decode()  # JSON allows half a surrogate pair
    return "" if value is None else json.dumps(value)
