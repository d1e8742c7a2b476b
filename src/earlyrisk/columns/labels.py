"""Read labels of any kind, and join them to subjects by id."""

import logging
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import polars as pl

from earlyrisk.arrays import Floats
from earlyrisk.columns.cells import are_blank, as_flags, as_numbers
from earlyrisk.columns.classes import read_classes, target_of
from earlyrisk.columns.formulas import unguarded
from earlyrisk.columns.label_options import LabelOptions, Names, names_in
from earlyrisk.columns.scores import read_scores
from earlyrisk.columns.table import Table
from earlyrisk.errors import InputError, examples
from earlyrisk.targets import Labels, Target

log = logging.getLogger(__name__)


def read_labels(table: Table, options: LabelOptions, subjects: Collection[str]) -> Labels:
    """Return each labelled subject's label. `subjects` are those that the labels are meant for."""
    columns = names_in(options.target, table.frame.columns) or ["label"]
    for column in columns:
        if options.target and not table.named(column):
            table.refuse_missing(column, "Give one of them as --target")
    if options.cutoff is not None:
        if len(columns) > 1:
            raise InputError("--cutoff is for one column of scores. Name one in --target.")
        classes, shares = columns, read_scores(table, columns[0], options.cutoff, options.limits)
    elif len(columns) == 1 and options.names_classes:
        classes, shares = read_classes(table, columns[0], options)
    else:
        classes, shares = columns, _a_column_a_class(table, columns)
    if np.isnan(shares).all():
        raise InputError(f"{table.source}: the column {columns[0]!r} is blank. Fill in the labels.")
    table, shares = _a_row_a_subject(table, shares)
    # earlyrisk writes an id such as @name behind an apostrophe.
    spellings, known = (table.subjects(), unguarded(table.subjects())), set(subjects)
    found = max((ids.to_list() for ids in spellings), key=lambda ids: len(known.intersection(ids)))
    check_match(table.source, found, subjects)
    if len(columns) == 1 and not options.names_classes:
        return Labels(found, shares, Target(soft=bool((shares % 1).any())))

    target = target_of(table, classes, shares, options)
    sizes = zip(classes, target.likeliest(shares).sum(axis=0), target.alerting, strict=True)
    counts = (f"{name} ({size}{', alerts' * int(alerts)})" for name, size, alerts in sizes)
    log.info("%s: %s.", table.source, "; ".join(counts))
    return Labels(found, shares / shares.sum(1)[:, None] if target.exclusive else shares, target)


def check_match(source: str, labelled: Collection[str], subjects: Collection[str]) -> None:
    if set(labelled).isdisjoint(subjects):
        raise InputError(
            f"{source}: no label matches a subject. The labels are for {examples(labelled)}; "
            f"the subjects are {examples(subjects)}. Ids are text, so '007' is not '7'."
        )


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


def _a_row_a_subject(table: Table, shares: Floats) -> tuple[Table, Floats]:
    """Keep each subject's first row that has a label."""
    rows = np.flatnonzero(~np.isnan(shares[:, 0]))
    ids = table.subjects()[rows]
    table, shares = table.take(pl.Series(rows)), shares[rows]
    first = ids.to_frame().with_row_index().select(pl.first("index").over("subject")).to_series()
    table.require(
        pl.Series((shares == shares[first]).all(axis=1).tolist()),
        "subject {} has another label in an earlier row. Keep one label a subject, or give each "
        "its date in a column 'assessed'",
        ids,
    )
    kept = first.unique(maintain_order=True)
    return table.take(kept), shares[kept]


def _a_column_a_class(table: Table, columns: list[str]) -> Floats:
    """Return flags or shares, with NaN in the rows that have no label."""
    shares = []
    for name in columns:
        text = table.text(name).str.strip_chars()
        share = as_flags(text).cast(pl.Float64).fill_null(as_numbers(text))
        blank = are_blank(text)
        table.require(
            share.is_between(0, 1) | blank,
            f"{name!r} is {{}}. Write 1 or 0 (or yes or no, true or false), or a share between "
            "them. For scores, give --cutoff; for classes or levels, name those that alert with "
            "--positive",
            text,
        )
        shares.append(share.to_numpy())
    table.require(
        pl.Series(np.isin(np.isnan(shares).sum(axis=0), [0, len(columns)])),
        f"some of {examples(columns, 8)} are blank. Write 0 for a label that does not apply",
    )
    return np.column_stack(shares)
