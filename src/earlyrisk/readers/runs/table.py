"""A run as a table of subject, k, score and alert, whichever system wrote it."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import polars as pl

from earlyrisk._utils.arrays import Bools, Floats, Ints
from earlyrisk._utils.errors import InputError
from earlyrisk.data.columns.formulas import unescaped
from earlyrisk.data.columns.table import Table, or_ignored
from earlyrisk.data.run import Run, first_decisions
from earlyrisk.data.targets import MOST_CLASSES, SEPARATOR, class_key
from earlyrisk.data.timelines import Timelines
from earlyrisk.readers.table.encoding import as_utf8
from earlyrisk.readers.table.json_rows import MOST_KEYS, json_values
from earlyrisk.readers.table.loading import read_table

Column = TypeVar("Column")


def run_in(table: Table) -> Run:
    """Make a run of a table. Its rows may be in any order, and may skip values of k."""
    subjects, k = table.subjects(), _counts(table, "k")
    names = subjects.unique(maintain_order=True)
    if unescaped(names).n_unique() < len(names):  # An id is escaped in only some rows.
        subjects = unescaped(subjects)
        names = subjects.unique(maintain_order=True)
    owner = subjects.cast(pl.Enum(names)).to_physical().to_numpy().astype(np.int64)
    if (np.diff(place := (owner << 32) + k) <= 0).any():
        fault = "subject {} has this k twice. Keep one row for each subject and k"
        table.require(pl.Series(place).is_first_distinct(), fault, subjects)
        order = np.argsort(place)
        table, k = table.take(pl.Series(order)), k[order]
    timelines = Timelines.of(np.bincount(owner))
    alert, closed = timelines.ever(_flags(table, "alert")), _optional(table, "closed", _flags)
    if closed is not None:
        alert, closed = first_decisions(timelines, alert, closed)
    classes: tuple[str, ...] = ()
    prediction = probabilities = None
    with or_ignored():
        classes, prediction, probabilities = _classes(table)
    context_names, contexts = _optional(table, "contexts", _named) or ((), None)
    return Run(
        subjects=unescaped(names).to_list(),
        timelines=timelines,
        k=k,
        score=table.numbers("score").to_numpy(),
        alert=alert,
        answer=_optional(table, "answer", _flags),
        chunk=_optional(table, "chunk", _counts),
        closed=closed,
        classes=classes,
        prediction=prediction,
        probabilities=probabilities,
        context_names=context_names,
        contexts=contexts,
        days_before=_optional(table, "days_before", _days),
        trained_on=timelines.ever(_flags(table, "trained_on"))
        if table.named("trained_on")
        else None,
        urgent=_optional(table, "urgent", _flags),
    )


def read_records(file: Path) -> Table:
    """Read a table, or a scorer's JSON, which may be keyed by subject and hold lists."""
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
    if not (isinstance(entries, list) and all(isinstance(entry, dict) for entry in entries)):
        raise InputError(
            f"{file}: this must be a list of objects, or an object such as "
            '{"subject7": {"pred": 1, "round": 0}}.'
        )
    if isinstance(found, dict):
        return [entry | {"subject": subject} for subject, entry in found.items()]
    return entries


def _cell(value: Any) -> str:
    """Return a JSON value as the text of a cell."""
    if isinstance(value, str):
        return value.encode(errors="replace").decode()  # JSON allows half a surrogate pair
    return "" if value is None else json.dumps(value)


def _optional(table: Table, name: str, read: Callable[[Table, str], Column]) -> Column | None:
    """Read a column that a run need not have. If it is faulty, warn and ignore it."""
    with or_ignored():
        if table.find(name) is not None:
            return read(table, name)
    return None


def _counts(table: Table, name: str) -> Ints:
    what = "the posts read" if name == "k" else f"the {name}s"
    counts = table.numbers(name)
    is_count = counts.is_between(1, 2**31) & (counts == counts.floor())
    table.require(is_count, f"{name} is {{}}. It counts {what}, from 1", table.text(name))
    return counts.cast(pl.Int64).to_numpy()


def _days(table: Table, name: str) -> Floats:
    return table.numbers(name).to_numpy()


def _flags(table: Table, name: str) -> Bools:
    flags = table.flags(name)
    table.require(flags.is_not_null(), f"the {name} is blank. Write 1 or 0")
    return flags.to_numpy()


def _classes(table: Table) -> tuple[tuple[str, ...], Bools | None, Floats | None]:
    """Return the classes that a run names, its predictions and its probabilities."""
    columns = [name for name in table.frame.columns if name.strip().lower().startswith("p_")]
    columns = columns if len(columns) > 1 else []
    spelt = {class_key(name.strip()[2:]): name.strip()[2:] for name in columns}
    probabilities = np.column_stack([table.numbers(name) for name in columns]) if columns else None
    if table.find("prediction") is None:
        return tuple(spelt.values()), None, probabilities

    predicted, flags = _named(table, "prediction")
    if not columns:
        return predicted, flags, None
    keys = np.array([class_key(name) for name in predicted], str)
    if not spelt.keys() >= set(keys):
        raise InputError(
            f"{table.source}: the column 'prediction' names a class without a p_ column."
        )
    return tuple(spelt.values()), flags @ np.equal.outer(keys, list(spelt)), probabilities


def _named(table: Table, column: str) -> tuple[tuple[str, ...], Bools]:
    """Return the names in a column's cells, and a column of flags for each."""
    text = unescaped(table.text(column).str.strip_chars())
    distinct = text.unique().sort()
    named = [[name.strip() for name in cell.split(SEPARATOR) if name.strip()] for cell in distinct]
    spelt = {class_key(name): name for names in named for name in names}
    if len(spelt) > MOST_CLASSES:
        raise InputError(
            f"{table.source}: the column {column!r} names over {MOST_CLASSES} classes."
        )
    flags = np.array([[key in map(class_key, names) for key in spelt] for names in named], bool)
    return tuple(spelt.values()), flags[distinct.search_sorted(text)]
