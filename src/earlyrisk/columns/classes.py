"""Read a column of classes, and tell what kind of target some classes make."""

from typing import Any

import numpy as np
import polars as pl

from earlyrisk.arrays import Bools, Floats
from earlyrisk.columns.cells import BLANKS, as_numbers
from earlyrisk.columns.label_options import LabelOptions, names_in
from earlyrisk.columns.table import Table
from earlyrisk.errors import InputError, examples
from earlyrisk.targets import MOST_CLASSES, SEPARATOR, Target, are_numbers, class_key, in_order

#: How far from 1 the shares of classes may sum: thirds, to one decimal, make 0.9.
_ROUNDING = 0.11
#: What statistics packages write for a missing value.
_MISSING_CODES = {-999, -99, -9, 99, 999}


def read_classes(table: Table, column: str, options: LabelOptions) -> tuple[list[str], Floats]:
    """Return the classes, as most often spelt, and a flag for each, with NaN for no label."""
    text = table.text(column).str.strip_chars().str.replace(r"^(-?\d+)[.,]0+$", "$1")
    # "none" is a class in MentalRiskES 2024.
    text = text.set(text.str.to_lowercase().is_in(set(BLANKS) - {"none"}), "")
    numbers = as_numbers(text)
    table.require(
        ~numbers.is_between(0, 1, "none").fill_null(False),
        f"{column!r} is {{}}. For shares of annotators, leave out --positive, --levels and --kind",
        text,
    )
    counts = text.filter(text != "").alias("name").value_counts()
    spellings = counts.sort("count", "name", descending=[True, False])["name"]
    given = names_in(options.levels, spellings)
    spelt = {class_key(one): one for one in [*spellings[::-1], *options.known, *given]}
    if len(spelt) > MOST_CLASSES:
        raise InputError(
            f"{table.source}: the column {column!r} has {len(spelt):,} different values, over the "
            f"limit of {MOST_CLASSES} classes. Check --target, or group the values."
        )
    if not given and options.kind != "classes":
        table.require(
            ~text.is_in(_strays(spellings.to_list())),
            f"{column!r} is {{}}, unlike the other numbers. If it means no label, make it blank; "
            "if not, list the levels in --levels, or give --kind classes",
            text,
        )
    keys = list(dict.fromkeys(map(class_key, given or in_order(list(spelt.values())))))
    places = {one: keys.index(key) if (key := class_key(one)) in keys else -1 for one in spellings}
    place = np.array([places.get(one, np.nan) for one in text], float)[:, None]
    table.require(pl.Series(place[:, 0] != -1), f"{column!r} is {{}}. Add it to --levels", text)
    flags = place == np.arange(max(len(keys), 1))
    return [spelt[key] for key in keys], np.where(np.isnan(place), np.nan, flags)


def target_of(table: Table, classes: list[str], shares: Floats, options: LabelOptions) -> Target:
    """`shares` has a row for each of the table's."""
    keys = [class_key(name) for name in classes]
    if len(set(keys)) < len(keys) or any(SEPARATOR in name for name in classes):
        raise InputError(
            f"{table.source}: a class is named twice, or has {SEPARATOR!r} in its name. For "
            "several labels at once, give each a column of its own, and name each once in --target."
        )
    asked = names_in(options.positive, classes)
    if unknown := [name for name in asked if class_key(name) not in keys]:
        raise InputError(
            f"{table.source}: --positive names {examples(unknown)}, and the classes are "
            f"{examples(classes, 12)}. If no subject here is in it, list all classes in --levels."
        )
    alerting = np.isin(keys, [class_key(name) for name in asked])
    soft = bool(((shares > 0) & (shares < 1)).any())
    sums_to_one = np.abs(shares.sum(axis=1) - 1) <= _ROUNDING
    is_in_order = options.levels or (are_numbers(classes) and _at_one_end(alerting))
    # One odd row of shares is a slip, and must not change what all the others mean.
    exclusive = sums_to_one.mean() > 0.5 if soft else sums_to_one.all()
    kind: Any = options.kind or ("levels" if is_in_order else "classes" if exclusive else "labels")
    if kind == "labels":
        alerting |= not asked
    else:
        table.require(
            pl.Series(sums_to_one),
            f"{examples(classes, 8)} do not sum to 1. Mend or blank the row or, for several "
            "labels at once, give --kind labels",
        )
        _check_alerting(table.source, classes, alerting, ordered=kind == "levels")
    return Target(kind, tuple(classes), tuple(np.compress(alerting, classes).tolist()), soft)


def _check_alerting(source: str, classes: list[str], alerting: Bools, *, ordered: bool) -> None:
    if alerting.all() or not alerting.any():
        raise InputError(
            f"{source}: name the classes that alert with --positive: some, but not all, of "
            f"{examples(classes, 12)}."
        )
    if ordered and not _at_one_end(alerting):
        raise InputError(
            f"{source}: the levels that alert must be at one end of {examples(classes, 12)}. Add "
            "to --positive or, if they have no order, give --kind classes."
        )


def _at_one_end(alerting: Bools) -> bool:
    return bool(np.count_nonzero(np.diff(alerting)) == 1)


def _strays(spellings: list[str]) -> list[str]:
    """Among numbered classes, return the words and the codes that may stand for no label."""
    numbers = {one: int(key) for one in spellings if are_numbers([key := class_key(one)])}
    if sum(are_numbers([one]) for one in spellings) < 2:
        return []
    return [
        one
        for one in spellings
        if one not in numbers
        or (
            numbers[one] in _MISSING_CODES
            and not any(0 < abs(other - numbers[one]) <= 5 for other in numbers.values())
        )
    ]
