"""Read labels, and join them to subjects by id."""

from collections.abc import Collection, Mapping
from typing import Any

import polars as pl

from earlyrisk.columns.table import Table
from earlyrisk.errors import InputError, examples


def read_labels(table: Table, target: str | None, subjects: Collection[str]) -> dict[str, bool]:
    """Return each labelled subject's label. `subjects` are those that the labels are meant for."""
    target = target or "label"
    rows = pl.DataFrame({"subject": table.subjects(), "label": table.flags(target)})
    first_label = pl.col("label").drop_nulls().first().over("subject")
    table.require(
        rows.select((pl.col("label") == first_label).fill_null(True)).to_series(),
        "subject {} has the opposite label in an earlier row. Keep one label a subject",
        rows["subject"],
    )
    labels: dict[str, bool] = dict(rows.drop_nulls().unique(maintain_order=True).iter_rows())
    if not labels:
        raise InputError(f"{table.source}: the column {target!r} is blank. Fill in 1 or 0.")
    if labels.keys().isdisjoint(subjects):
        raise InputError(
            f"{table.source}: no label matches a subject. The labels are for {examples(labels)}; "
            f"the subjects are {examples(subjects)}. Ids are text, so '007' is not '7'."
        )
    return labels


def table_of_labels(labels: Any, target: str | None) -> Table:
    """Take a frame, or a mapping or pandas Series from subject to label."""
    is_series = hasattr(labels, "items") and hasattr(labels, "index") and labels.ndim == 1
    if is_series and labels.index.name is None and labels.index.dtype.kind == "i":
        raise InputError(
            "labels: this Series is indexed by row number, and labels join by id. Give a frame "
            "with the columns subject and label, or set the subjects as its index."
        )
    if is_series or isinstance(labels, Mapping):
        rows = [(str(subject), str(label)) for subject, label in labels.items()]
        labels = pl.DataFrame(rows, ["subject", target or "label"], orient="row")
    return Table.of(labels, "labels")
