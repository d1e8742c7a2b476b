"""Write a cohort as plain tables that read back equal."""

import json
import logging
from pathlib import Path

import polars as pl

from earlyrisk import output_kinds
from earlyrisk.cohort import Cohort
from earlyrisk.columns.formulas import write_csv
from earlyrisk.columns.frames import to_parquet
from earlyrisk.columns.names import ASSESSED, POSITION, POST_COLUMNS
from earlyrisk.columns.zones import as_written
from earlyrisk.errors import InputError
from earlyrisk.features.sources import has_pictures
from earlyrisk.files import check_replaceable, draft_of, drafts
from earlyrisk.pseudonymising import Key, copy_pictures
from earlyrisk.readers.archives import is_zip
from earlyrisk.readers.compression import is_compressed
from earlyrisk.readers.described import columns_of, described
from earlyrisk.readers.table import format_of

log = logging.getLogger(__name__)

_WRITTEN = (".csv", ".jsonl", ".parquet")
LABELS, PICTURES = "labels.csv", "pictures"


def write_folder(cohort: Cohort, sheet: pl.DataFrame | None, path: Path, key: Key | None) -> None:
    """`sheet` stands for the cohort's labels. With `key`, pictures are copied."""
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
    """The sheet and the pictures go beside the file."""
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
    silent = len(set(labels) - set(cohort.subjects))
    lost = [f"{silent} label(s) without posts"] * bool(silent)
    if lost := lost + ["the table of subjects"] * (facts.width > 1):
        log.warning("One file has no room for %s. A folder has.", " or ".join(lost))


def beside(file: Path, name: str) -> Path:
    return file.with_name(f"{file.stem}.{name}")


def is_one_file(path: Path) -> bool:
    return path.suffix.lower() in _WRITTEN


def check_place(path: Path) -> None:
    """Refuse a path that cannot be written, or where what was not named would be replaced."""
    if not is_one_file(path) and (format_of(path) or is_compressed(path) or is_zip(path)):
        raise InputError(
            f"{path}: this kind of file is not written. Name a folder, or end the name in "
            f"{', '.join(_WRITTEN)}."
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
    return as_written(posts, cohort.origin.zoneless)


def _write_file(draft: Path, frame: pl.DataFrame) -> None:
    suffix = draft.suffix.lower()
    if suffix == ".parquet":
        draft.write_bytes(to_parquet(frame))
    elif suffix == ".csv":
        write_csv(draft, pl.DataFrame(list(map(_for_csv, map(_for_text, frame)))), marked=True)
    else:
        pl.DataFrame(list(map(_for_text, frame))).write_ndjson(draft)


def _for_text(column: pl.Series) -> pl.Series:
    if column.dtype == pl.Datetime:
        return column.dt.to_string("%FT%T%.f" + "Z" * (column.dtype != pl.Datetime("us", None)))
    if column.dtype.is_float() and ((column % 1 == 0) & (column.abs() < 2**53)).all():
        return column.cast(pl.Int64)
    return column


def _for_csv(column: pl.Series) -> pl.Series:
    if column.dtype == pl.List:
        cells = [json.dumps(one, ensure_ascii=False) if one else "" for one in column.to_list()]
        return pl.Series(column.name, cells, pl.String)
    if column.dtype.is_float():  # 1.234 would be read as thousands
        return column.cast(pl.String).str.replace(r"^[1-9]\d*\.\d{3}$", "${0}0")
    return column
