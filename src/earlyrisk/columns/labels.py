"""Read labels of any kind, and join them to subjects by id."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, get_args

import numpy as np
import polars as pl

from earlyrisk.arrays import Floats
from earlyrisk.columns.table import BLANKS, Table, as_flags, as_numbers
from earlyrisk.errors import InputError, examples
from earlyrisk.targets import (
    MOST_CLASSES,
    SEPARATOR,
    Kind,
    Labels,
    Target,
    are_numbers,
    class_key,
    in_order,
)

#: Several names, or one text with commas between them.
Names: TypeAlias = str | Iterable[object] | None

#: How far from 1 the shares of classes may sum, as they are often rounded.
_ROUNDING = 0.025


@dataclass(frozen=True)
class LabelOptions:
    """What the user says of their labels. The rest is told from the values."""

    target: Names = None
    positive: Names = None
    kind: str | None = None
    levels: Names = None
    #: Classes that exist, though no subject here may be in them.
    known: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.kind not in (None, *get_args(Kind)):
            kinds = ", ".join(get_args(Kind))
            raise InputError(f"There is no kind of target {self.kind!r}. Choose from: {kinds}.")
        if self.levels is not None and self.kind not in (None, "levels"):
            raise InputError("--levels makes the classes ordered. Leave out --kind.")

    @property
    def names_classes(self) -> bool:
        return any(one is not None for one in (self.positive, self.kind, self.levels))


def read_labels(table: Table, options: LabelOptions, subjects: Collection[str]) -> Labels:
    """Return each labelled subject's label. `subjects` are those that the labels are meant for."""
    columns = _names(options.target, table.frame.columns) or ["label"]
    if len(columns) == 1 and options.names_classes:
        classes, shares = _one_class_a_row(table, columns[0], options)
    else:
        classes, shares = columns, _a_column_a_class(table, columns)
    ids = table.subjects()
    labelled = np.flatnonzero(~np.isnan(shares[:, 0]))
    if not len(labelled):
        raise InputError(f"{table.source}: the column {columns[0]!r} is blank. Fill in 1 or 0.")
    first = pl.DataFrame({"id": ids[labelled], "row": labelled}).select(
        pl.col("row").first().over("id")
    )["row"]
    for row in labelled[(shares[labelled] != shares[first]).any(axis=1)][:1]:
        fault = "has another label in an earlier row. Keep one label a subject"
        table.refuse(int(row), f"subject {examples([ids[int(row)]])} {fault}")
    rows = first.unique(maintain_order=True)
    found, shares = ids[rows].to_list(), shares[rows]
    if set(found).isdisjoint(subjects):
        raise InputError(
            f"{table.source}: no label matches a subject. The labels are for {examples(found)}; "
            f"the subjects are {examples(subjects)}. Ids are text, so '007' is not '7'."
        )
    soft = bool(((shares > 0) & (shares < 1)).any())
    if len(columns) == 1 and not options.names_classes:
        return Labels(found, shares, Target(soft=soft))
    target = _target(table.source, classes, shares, options, soft)
    return Labels(found, shares / shares.sum(1)[:, None] if target.exclusive else shares, target)


def table_of_labels(labels: Any, target: Names) -> Table:
    """Take a frame, or a mapping or pandas Series from subject to label."""
    is_series = hasattr(labels, "items") and hasattr(labels, "index") and labels.ndim == 1
    if is_series and labels.index.name is None and labels.index.dtype.kind == "i":
        raise InputError(
            "labels: this Series is indexed by row number, and labels join by id. Give a frame "
            "with the columns subject and label, or set the subjects as its index."
        )
    if is_series or isinstance(labels, Mapping):
        rows = [(str(one), "" if label is None else str(label)) for one, label in labels.items()]
        column = target if isinstance(target, str) else "label"
        labels = pl.DataFrame(rows, ["subject", column], orient="row")
    return Table.of(labels, "labels")


def _names(names: Names, known: Iterable[str]) -> list[str]:
    """Split at commas, unless the whole is one of the known names."""
    if isinstance(names, str | int):
        whole = class_key(str(names)) in map(class_key, known)
        names = [names] if whole else str(names).split(",")
    return [name for one in names or [] if (name := str(one).strip())]


def _a_column_a_class(table: Table, columns: list[str]) -> Floats:
    """Return flags or shares, with NaN in the rows that have no label."""
    shares = []
    for name in columns:
        text = table.text(name).str.strip_chars()
        share = as_flags(text).cast(pl.Float64).fill_null(as_numbers(text))
        blank = text.str.to_lowercase().is_in(BLANKS)
        table.require(
            share.is_between(0, 1) | blank,
            f"{name!r} is {{}}. Write 1 or 0 (or yes or no, true or false), or a share between "
            "them. For classes or levels, name those that alert with --positive",
            text,
        )
        shares.append(share.to_numpy())
    table.require(
        pl.Series(np.isin(np.isnan(shares).sum(axis=0), [0, len(columns)])),
        f"some of {examples(columns, 8)} are blank. Write 0 for a label that does not apply",
    )
    return np.column_stack(shares)


def _one_class_a_row(table: Table, column: str, options: LabelOptions) -> tuple[list[str], Floats]:
    """Return the classes, as most often spelt, and a flag for each, with NaN for no label."""
    text = table.text(column).str.strip_chars().str.replace(r"^(-?\d+)[.,]0+$", "$1")
    spellings = text.value_counts(name="_").sort("_", column, descending=[True, False])[column]
    numbers = as_numbers(text)
    table.require(
        (numbers == numbers.round()) | ~numbers.is_between(0, 1) | numbers.is_null(),
        f"{column!r} is {{}}. For shares of annotators, leave out --positive, --levels and --kind",
        text,
    )
    given = _names(options.levels, spellings)
    spelt = {class_key(one): one for one in [*spellings[::-1], *options.known, *given]}
    for blank in set(BLANKS) - {"none"}:  # "none" is a class in MentalRiskES 2024
        spelt.pop(blank, None)
    if len(spelt) > MOST_CLASSES:
        raise InputError(
            f"{table.source}: the column {column!r} has {len(spelt):,} different values, over the "
            f"limit of {MOST_CLASSES} classes. Check --target, or group the values."
        )
    keys = list(dict.fromkeys(map(class_key, given))) or list(in_order(list(spelt)))
    places = {key: keys.index(key) if key in keys else -1 for key in spelt}
    by_spelling = {one: places.get(class_key(one), np.nan) for one in spellings}
    place = np.array([by_spelling[one] for one in text], float)
    table.require(pl.Series(place != -1), f"{column!r} is {{}}. Add it to --levels", text)
    shares = np.where(np.isnan(place[:, None]), np.nan, place[:, None] == np.arange(len(keys)))
    return [spelt.get(key, key) for key in keys], shares


def _target(
    source: str, classes: list[str], shares: Floats, options: LabelOptions, soft: bool
) -> Target:
    keys = [class_key(name) for name in classes]
    if len(set(keys)) < len(keys) or any(SEPARATOR in name for name in classes):
        raise InputError(
            f"{source}: a class is named twice, or has {SEPARATOR!r} in its name. For several "
            "labels at once, give each a column of its own, and name each once in --target."
        )
    asked = _names(options.positive, classes)
    if unknown := [name for name in asked if class_key(name) not in keys]:
        raise InputError(
            f"{source}: --positive names {examples(unknown)}, and the classes are "
            f"{examples(classes, 12)}."
        )
    alerting = np.isin(keys, [class_key(name) for name in asked])
    sum_to_one = np.abs(shares.sum(axis=1) - 1).max() <= _ROUNDING
    ordered = options.levels or (are_numbers(classes) and np.count_nonzero(np.diff(alerting)) == 1)
    kind: Any = options.kind or ("levels" if ordered else "classes" if sum_to_one else "labels")
    if kind == "labels":
        alerting |= not asked
    elif not sum_to_one:
        raise InputError(f"{source}: each subject's {kind} must sum to 1. Try --kind labels.")
    elif alerting.all() or not alerting.any():
        raise InputError(
            f"{source}: name the classes that alert with --positive: some, but not all, of "
            f"{examples(classes, 12)}."
        )
    positive = tuple(name for name, alerts in zip(classes, alerting, strict=True) if alerts)
    return Target(kind, tuple(classes), positive, soft)
