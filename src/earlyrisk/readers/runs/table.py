"""A run as a table of subject, k, score and alert, whichever system wrote it."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np
import polars as pl

from earlyrisk.arrays import Bools, Floats, Ints
from earlyrisk.columns.formulas import unguarded
from earlyrisk.columns.table import Table, or_ignored
from earlyrisk.errors import InputError
from earlyrisk.run import Run, first_decisions
from earlyrisk.targets import MOST_CLASSES, SEPARATOR, class_key
from earlyrisk.timelines import Timelines

Column = TypeVar("Column")


def run_in(table: Table) -> Run:
    """Rows may be in any order, and skip values of k."""
    subjects, k = table.subjects(), _counts(table, "k")
    names = subjects.unique(maintain_order=True)
    if unguarded(names).n_unique() < len(names):  # a spreadsheet kept the guard in some rows
        subjects = unguarded(subjects)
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
        subjects=unguarded(names).to_list(),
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
    )


def _optional(table: Table, name: str, read: Callable[[Table, str], Column]) -> Column | None:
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
    text = unguarded(table.text(column).str.strip_chars())
    distinct = text.unique().sort()
    named = [[one.strip() for one in cell.split(SEPARATOR) if one.strip()] for cell in distinct]
    spelt = {class_key(name): name for names in named for name in names}
    if len(spelt) > MOST_CLASSES:
        raise InputError(
            f"{table.source}: the column {column!r} names over {MOST_CLASSES} classes."
        )
    flags = np.array([[key in map(class_key, names) for key in spelt] for names in named], bool)
    return tuple(spelt.values()), flags[distinct.search_sorted(text)]
