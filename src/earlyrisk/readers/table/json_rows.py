"""Read JSON and JSON Lines whose records are rows."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import Any

import polars as pl

from earlyrisk._utils.errors import InputError
from earlyrisk.data.columns.names import Header
from earlyrisk.data.columns.table import Table
from earlyrisk.readers.options import ReadOptions
from earlyrisk.readers.table.encoding import as_utf8

MOST_KEYS = 2_000
EXACT_FLOATS = 2**53
_FILLED = re.compile(r"\S")


def read_json(path: Path, options: ReadOptions) -> dict[str, Table]:
    return _tables(path, json_values(path, as_utf8(path, options.encoding)), options.columns)


def read_json_lines(path: Path, options: ReadOptions) -> dict[str, Table]:
    data = as_utf8(path, options.encoding)
    has_several = re.search(rb"}\s*\n\s*{", data)  # one value alone may be a wrapper
    if has_several and (frame := read_quickly(data)) is not None:
        return {"": Table.of(frame, str(path))}
    return _tables(path, json_values(path, data), options.columns)


def read_quickly(data: bytes) -> pl.DataFrame | None:
    """Polars is quick, but refuses some sound JSON, and rounds large integers among floats."""
    if _is_flat(data):
        with suppress(pl.exceptions.PolarsError, pl.exceptions.PanicException):
            frame = pl.read_ndjson(data, infer_schema_length=None)
            if not any((one.abs() >= EXACT_FLOATS).any() for one in frame if one.dtype.is_float()):
                return frame
    return None


def _is_flat(data: bytes) -> bool:
    """Whether no line can be nested so deeply as to exhaust polars' stack."""
    brackets = data.translate(None, bytes(set(range(256)) - set(b"[{\n")))
    return max(map(len, BytesIO(brackets)), default=0) < 200


def json_values(path: Path, data: bytes, lines_above: int = 0) -> list[Any]:
    """Return a file's one value, or its several, however they are spread over lines."""
    text, decoder = data.decode(), json.JSONDecoder(strict=False)
    values, end = [], 0
    try:
        while start := _FILLED.search(text, end):
            value, end = decoder.raw_decode(text, start.start())
            values.append(value)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path}, line {lines_above + error.lineno}: this is not well-formed JSON, at "
            f"character {error.colno}. The file may be cut off. Mend it, or save it again."
        ) from None
    except (RecursionError, ValueError):
        raise InputError(
            f"{path}: this is nested too deeply, or has a number of thousands of digits. Give a "
            "list of flat records."
        ) from None
    return values


def _tables(path: Path, values: list[Any], given: Mapping[str, str]) -> dict[str, Table]:
    whole = values[0] if len(values) == 1 else values
    if not isinstance(whole, dict):
        return {"": table_of(whole, str(path))}
    if ids := Header(list(whole), given).named("subject"):
        if all(isinstance(one, dict) for one in whole.values()):  # by column, as pandas writes
            rows = [{name: one.get(row) for name, one in whole.items()} for row in whole[ids[0]]]
            return {"": table_of(rows, str(path))}
        lengths = {len(one) if isinstance(one, list) else None for one in whole.values()}
        if len(lengths) == 1 and None not in lengths and not _lists_in(whole):
            rows = [dict(zip(whole, row, strict=True)) for row in zip(*whole.values(), strict=True)]
            return {"": table_of(rows, str(path))}
        if Header(list(whole), given).named("text") or not _lists_in(whole):
            return {"": table_of([whole], str(path))}
    if lists := _lists_in(whole):
        return {
            _valid(name): table_of(one, f"{path}, list {name[:40]!r}")
            for name, one in lists.items()
        }
    if whole and not any(isinstance(one, dict | list) for one in whole.values()):
        return {
            "": table_of([{"subject": key, "label": one} for key, one in whole.items()], str(path))
        }
    return {"": table_of(None, str(path))}


def _lists_in(wrapper: dict[str, Any], depth: int = 3) -> dict[str, Any]:
    """Return the lists of records in an object or, if it has none, in the objects within it."""
    lists = {
        name: one
        for name, one in wrapper.items()
        if isinstance(one, list) and one and isinstance(one[0], dict)
    }
    if lists or depth == 1:
        return lists
    return {
        f"{outer}.{name}": one
        for outer, inner in wrapper.items()
        if isinstance(inner, dict)
        for name, one in _lists_in(inner, depth - 1).items()
    }


def table_of(records: Any, source: str) -> Table:
    if not isinstance(records, list) or not all(isinstance(one, dict) for one in records):
        raise InputError(
            f"{source}: this is neither a list of records nor an export that is known. Write "
            '[{"subject": "a", "text": "..."}, ...].'
        )
    names = dict.fromkeys(name for record in records for name in record)
    if len(names) > MOST_KEYS:
        raise InputError(
            f"{source}: the records have over {MOST_KEYS:,} different keys, which is the limit. "
            "Give every record the same keys."
        )
    columns = {_valid(name): _column([one.get(name) for one in records]) for name in names}
    return Table.of(pl.DataFrame(columns), source)


def _column(cells: list[Any]) -> pl.Series:
    """What is not text, texts or a number becomes a binary column, refused if it is used."""
    kinds = set(map(type, cells)) - {type(None)}
    if kinds <= {int, float} and not any(abs(one or 0) >= EXACT_FLOATS for one in cells):
        return pl.Series(cells, dtype=pl.Float64 if float in kinds else pl.Int64)
    if kinds.isdisjoint({list, dict}):
        return pl.Series(list(map(_text, cells)), dtype=pl.String)
    lists = [one if isinstance(one, list) else [] if one is None else [one] for one in cells]
    if all(isinstance(item, str) for one in lists for item in one):
        return pl.Series([list(map(_valid, one)) for one in lists], dtype=pl.List(pl.String))
    return pl.repeat(None, len(cells), dtype=pl.Binary, eager=True)


def _text(cell: Any) -> str | None:
    if isinstance(cell, str):
        return _valid(cell)
    if cell is None or cell != cell:  # NaN
        return None
    return str(cell).lower().removesuffix(".0")


def _valid(text: str) -> str:
    """Half an emoji, as a cut text may end in, becomes the replacement character."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
