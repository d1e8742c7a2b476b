"""A table from a file of any kind that scorers take, JSON included."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from earlyrisk.columns.table import Table
from earlyrisk.errors import InputError
from earlyrisk.readers.table import as_utf8, read_table

_MOST_KEYS = 200


def read_records(file: Path) -> Table:
    """The campaigns' `nick` becomes `subject`."""
    if file.suffix.lower() == ".json":
        records = read_objects(file)
        keys = list(dict.fromkeys(key for record in records for key in record))
        if len(keys) > _MOST_KEYS:
            raise InputError(f"{file}: its entries have over {_MOST_KEYS} keys. Is this a run?")
        cells = {_cell(key): [_cell(record.get(key)) for record in records] for key in keys}
        table = Table.of(pl.DataFrame(cells, dict.fromkeys(cells, pl.String)), str(file))
    else:
        table = read_table(file)
    nick = None if table.named("subject") else table.find("nick")
    return table if nick is None else replace(table, frame=table.frame.with_columns(subject=nick))


def read_objects(file: Path) -> list[dict[str, Any]]:
    """Read a JSON list of objects, or an object of them by subject."""
    try:
        found = json.loads(as_utf8(file))
    except (RecursionError, ValueError) as error:
        raise InputError(f"{file}: this is not well-formed JSON. It may be cut off.") from error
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
