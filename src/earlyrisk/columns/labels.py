"""Read labels, and join them to subjects by id."""

from collections.abc import Collection, Mapping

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
    check_overlap(labels, subjects, table.source)
    return labels


def check_overlap(labels: Mapping[str, bool], subjects: Collection[str], source: str) -> None:
    if labels.keys().isdisjoint(subjects):
        raise InputError(
            f"{source}: no label matches a subject. The labels are for {examples(labels)}; "
            f"the subjects are {examples(subjects)}. Ids are text, so '007' is not '7'."
        )
