"""Write a cohort as plain tables that read back as the same cohort."""

import json
import logging
from pathlib import Path

import polars as pl

from earlyrisk._utils import output_kinds
from earlyrisk._utils.errors import InputError, counted
from earlyrisk._utils.files import check_replaceable, draft_of, drafts
from earlyrisk.data.cohort import Cohort
from earlyrisk.data.columns.formulas import write_csv
from earlyrisk.data.columns.names import ASSESSED, POSITION, POST_COLUMNS
from earlyrisk.data.columns.table import to_parquet
from earlyrisk.data.columns.zones import as_written
from earlyrisk.features.sources import has_pictures
from earlyrisk.prepare.pseudonymising.pictures import copy_pictures
from earlyrisk.pseudonymising import Key
from earlyrisk.readers.archives import is_zip
from earlyrisk.readers.compression import is_compressed
from earlyrisk.readers.contents import columns_of, described
from earlyrisk.readers.table.loading import format_of

log = logging.getLogger(__name__)


_SUFFIXES = (".csv", ".jsonl", ".parquet")
LABELS, PICTURES = "labels.csv", "pictures"


def write_folder(cohort: Cohort, sheet: pl.DataFrame | None, path: Path, key: Key | None) -> None:
    """Write posts.csv and, if there are any, labels.csv and subjects.csv.

    `sheet` is written in place of the cohort's labels. With `key`, pictures are copied too.
    """
    posts, labels = _posts(cohort), cohort.labels
    if sheet is None and labels:
        sheet = described(columns_of(labels), labels.target)
    with draft_of(path, output_kinds.COHORT_FOLDER) as draft:
        draft.mkdir()
        if key and has_pictures(posts):
            posts = copy_pictures(posts, key, draft / PICTURES, PICTURES)
        _write_file(draft / "posts.csv", posts)
        if sheet is not None:
            _write_file(draft / LABELS, sheet)
        if cohort.attributes.width > 1:
            _write_file(draft / "subjects.csv", cohort.attributes)


def write_one_file(cohort: Cohort, sheet: pl.DataFrame | None, path: Path, key: Key | None) -> None:
    """Write the posts with their labels in one file. A sheet and pictures go beside it."""
    posts, labels, facts = _posts(cohort), cohort.labels, cohort.attributes
    # Without these, pooled corpora would read back as one, and labels named later as undated.
    needed = ["corpus", *([] if labels or sheet is not None else [ASSESSED])]
    for name in [name for name in needed if name in facts.columns]:
        values = facts.select("subject", name).drop_nulls().unique("subject", keep="first")
        posts, facts = (
            posts.join(values, "subject", "left", maintain_order="left"),
            facts.drop(name),
        )
    with drafts() as draft:
        if sheet is not None:
            write_csv(draft(beside(path, LABELS), output_kinds.COHORT_LABELS), sheet, marked=True)
        if key and has_pictures(posts):
            folder = beside(path, PICTURES)
            posts = copy_pictures(
                posts, key, draft(folder, output_kinds.COHORT_PICTURES), folder.name
            )
        if labels:
            posts = posts.join(columns_of(labels), "subject", "left", maintain_order="left")
        _write_file(draft(path, output_kinds.COHORT_FILE), described(posts, labels.target))
    if sheet is not None:
        log.warning("The labels are in %s. Name it with --labels.", beside(path, LABELS))
    lost = []
    if silent := len(set(labels) - set(cohort.subjects)):
        lost.append(f"{counted(silent, 'label')} without posts")
    if facts.width > 1:
        lost.append("the table of subjects")
    if lost:
        log.warning("One file has no room for %s. A folder has.", " or ".join(lost))


def beside(file: Path, name: str) -> Path:
    """Return the path of a file's companion, as out.labels.csv is of out.csv."""
    return file.with_name(f"{file.stem}.{name}")


def is_one_file(path: Path) -> bool:
    return path.suffix.lower() in _SUFFIXES


def check_place(path: Path) -> None:
    """Refuse a kind of file that is not written, or a path that holds something else."""
    if not is_one_file(path) and (format_of(path) or is_compressed(path) or is_zip(path)):
        raise InputError(
            f"{path}: this kind of file is not written. Name a folder, or end the name in "
            f"{', '.join(_SUFFIXES)}."
        )
    kind = output_kinds.COHORT_FILE if is_one_file(path) else output_kinds.COHORT_FOLDER
    check_replaceable(path, kind)


def _posts(cohort: Cohort) -> pl.DataFrame:
    """Put the columns in their usual order, and number the posts if their times would mislead."""
    first = [name for name in POST_COLUMNS if name in cohort.posts.columns]
    posts = cohort.posts.select(*first, pl.exclude(*first, "person", "days_before", "group"))
    if "time" in posts.columns:
        time, follows = pl.col("time"), pl.col("subject") == pl.col("subject").shift()
        misleads = (time < time.shift()) | (time.is_null() != time.shift().is_null())
        if posts.select((follows & misleads).any()).item():
            places = pl.int_range(1, pl.len() + 1).over("subject")
            posts = posts.with_columns(places.alias(POSITION))
    return as_written(posts, cohort.read_report.zoneless)


def _write_file(draft: Path, frame: pl.DataFrame) -> None:
    suffix = draft.suffix.lower()
    if suffix == ".parquet":
        draft.write_bytes(to_parquet(frame))
    elif suffix == ".csv":
        write_csv(draft, pl.DataFrame(list(map(_for_csv, map(_for_text, frame)))), marked=True)
    else:
        pl.DataFrame(list(map(_for_text, frame))).write_ndjson(draft)


def _for_text(column: pl.Series) -> pl.Series:
    """Write times in ISO 8601, and whole numbers without a decimal point."""
    if column.dtype == pl.Datetime:
        is_zoneless = column.dtype == pl.Datetime("us", None)
        return column.dt.to_string("%FT%T%.f" if is_zoneless else "%FT%T%.fZ")
    if column.dtype.is_float() and ((column % 1 == 0) & (column.abs() < 2**53)).all():
        return column.cast(pl.Int64)
    return column


def _for_csv(column: pl.Series) -> pl.Series:
    if column.dtype == pl.List:
        cells = [
            json.dumps(paths, ensure_ascii=False) if paths else "" for paths in column.to_list()
        ]
        return pl.Series(column.name, cells, pl.String)
    if column.dtype.is_float():  # Write 1.2340, since 1.234 would be read back as 1234.
        return column.cast(pl.String).str.replace(r"^[1-9]\d*\.\d{3}$", "${0}0")
    return column
