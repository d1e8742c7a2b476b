"""What a reader returns: the posts and the labels, before they are checked and made a cohort."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

import polars as pl

from earlyrisk._utils.errors import InputError
from earlyrisk.data.columns.label_options import LabelOptions
from earlyrisk.data.columns.table import Table
from earlyrisk.data.read_report import ReadReport
from earlyrisk.data.targets import Labels, Target

#: The column that describes the target as JSON, so that a table that `convert` wrote reads back
#: without options.
DESCRIPTION = "earlyrisk_target"
_VERSION = 1
#: A class's column of shares is named with this prefix.
_SHARE = "label:"


@dataclass(frozen=True)
class Gold:
    """A table of labels, and how to read it where the user does not say."""

    table: Table
    options: LabelOptions = field(default_factory=LabelOptions)
    #: Whether the table is that of the posts.
    among_posts: bool = False


@dataclass(frozen=True)
class Contents:
    """The posts that a reader found, and what comes with them."""

    #: The columns that `read_post_columns` takes. Without times, rows are in timeline order.
    posts: Table
    read_report: ReadReport
    #: Where the paths of pictures start from.
    folder: Path = field(default_factory=Path)
    #: Finds the labels that come with the posts. It is called only if labels are wanted.
    gold: Callable[[], Gold | None] = lambda: None
    #: Whether the rows are in timeline order whatever their times say, as a server's rounds are.
    in_order: bool = False
    #: The table of subjects that comes in one file with the posts.
    subjects: Table | None = None
    #: Names the sheets or gold files that `gold` would look into.
    gold_places: Callable[[], Iterable[object]] = list


def columns_of(labels: Labels) -> pl.DataFrame:
    """Return labels as a table. Shares of classes, and several labels, get a column each."""
    target = labels.target
    subjects = pl.Series("subject", list(labels.subjects), pl.String)
    if target.has_classes and target.exclusive and not target.soft:
        return pl.DataFrame([subjects, pl.Series("label", target.classes)[labels.shares.argmax(1)]])
    names = [_SHARE + name for name in target.classes] if target.has_classes else ["label"]
    shares = labels.shares if target.soft else labels.shares.astype("int8")
    return pl.DataFrame([subjects, *map(pl.Series, names, shares.T)])


def described(frame: pl.DataFrame, target: Target) -> pl.DataFrame:
    """Add the column that describes the target, if the target has classes."""
    if not target.has_classes:
        return frame
    meaning = {"format": _VERSION, "kind": target.kind}
    text = json.dumps(
        meaning | {"classes": target.classes, "positive": target.positive}, ensure_ascii=False
    )
    # It goes in each subject's first row, so that it survives when the user deletes subjects.
    return frame.with_columns(
        pl.when(pl.col("subject").is_first_distinct()).then(pl.lit(text)).alias(DESCRIPTION)
    )


def gold_of(table: Table) -> Gold:
    """Return a table of labels, with any options that its column of descriptions gives."""
    if DESCRIPTION not in table.frame.columns:
        return Gold(table)
    try:
        (meaning,) = map(json.loads, set(table.text(DESCRIPTION).unique()) - {""})
        options = LabelOptions(None, meaning["positive"], meaning["kind"], meaning["classes"])
        is_known = meaning["format"] == _VERSION
    except (KeyError, RecursionError, TypeError, ValueError):
        is_known = False
    if not is_known:
        raise InputError(
            f"{table.source}: the column {DESCRIPTION!r} is damaged, differs between rows, or is "
            "from a later release. Delete it, and give --positive."
        )
    shares = {
        column.name.removeprefix(_SHARE): column
        for column in table.frame
        if column.name.startswith(_SHARE)
    }
    if not shares:
        return Gold(table, options)
    frame = pl.DataFrame({"subject": table.subjects()} | shares)
    return Gold(replace(table, frame=frame), replace(options, target=list(shares), levels=None))
