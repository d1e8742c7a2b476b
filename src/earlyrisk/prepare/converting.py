"""Turn whatever can be read into a plain cohort, perhaps pseudonymised."""

import json
import logging
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from earlyrisk._utils import output_kinds
from earlyrisk._utils.errors import InputError
from earlyrisk._utils.files import PathLike, check_destination, check_replaceable, draft_of, drafts
from earlyrisk.data.cohort import Cohort, with_facts
from earlyrisk.data.columns.assessments import with_assessments
from earlyrisk.data.columns.formulas import write_csv
from earlyrisk.data.columns.label_options import LabelKeywords, LabelOptions, Names
from earlyrisk.data.columns.labels import check_match
from earlyrisk.data.columns.names import ASSESSED, POSITION, POST_COLUMNS, Header
from earlyrisk.data.columns.table import to_parquet
from earlyrisk.data.columns.zones import as_written
from earlyrisk.data.read_report import ReadReport
from earlyrisk.features.sources import has_pictures
from earlyrisk.prepare.pseudonymising.cohort import pseudonymised
from earlyrisk.prepare.pseudonymising.pictures import copy_pictures
from earlyrisk.prepare.sheets import Sheet
from earlyrisk.pseudonymising import Key
from earlyrisk.readers.archives import is_zip
from earlyrisk.readers.compression import is_compressed
from earlyrisk.readers.contents import Gold, columns_of, described
from earlyrisk.readers.formats import check_not_input, source_files
from earlyrisk.readers.options import ReadOptions
from earlyrisk.readers.reading import Data, paths_in, posts_and_gold, read_cohort
from earlyrisk.readers.table.loading import format_of

log = logging.getLogger(__name__)


# SECTION: Write a cohort as plain tables that read back equal.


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


# SECTION: Turn whatever can be read into a plain cohort, perhaps pseudonymised.


def write(
    cohort: Cohort, path: PathLike, *, pseudonymise: PathLike | None = None, keep: Names = None
) -> None:
    """Write one .csv, .jsonl or .parquet file, in which labels are a column of the posts.

    Any other path is a new or empty folder, for posts.csv, labels.csv and subjects.csv.
    `pseudonymise` names a key's file, and `keep` the columns to let pass though they may identify.
    """
    if cohort.people.is_duplicated().any():
        raise InputError(
            "This cohort is of cases, and one person's would read back as several people. "
            "earlyrisk.convert(data, path) writes the whole timelines with their dated labels."
        )
    Output(Path(path), pseudonymise, keep).write(cohort)


def convert(
    data: Data,
    path: PathLike,
    *,
    pseudonymise: PathLike | None = None,
    keep: Names = None,
    labels: PathLike | None = None,
    **options: Any,
) -> None:
    """Write whole timelines as `write` does, and a dated or scored sheet of labels as a table.

    `labels` and `options` are those of `earlyrisk.read`.
    """
    labelling = {name: options.pop(name) for name in LabelKeywords.__annotations__.keys() & options}
    Output(Path(path), pseudonymise, keep).convert(
        paths_in(data),
        Path(labels) if labels else None,
        LabelOptions(**labelling),
        ReadOptions.of(**options),
    )


@dataclass(frozen=True)
class Output:
    """Where and how to write. It is checked before any long work."""

    path: Path
    key_file: PathLike | None = None
    keep: Names = None

    def __post_init__(self) -> None:
        if self.key_file is not None:
            self._check_key(Path(self.key_file))
        elif self.keep:
            raise InputError("--keep goes with --pseudonymise. Give that too.")
        check_place(self.path)

    def _check_key(self, file: Path) -> None:
        others = [beside(self.path, one) for one in (LABELS, PICTURES) if is_one_file(self.path)]
        places = [one.resolve() for one in (self.path, *others)]
        if any(map(file.resolve().is_relative_to, places)) or file.resolve() in places[0].parents:
            raise InputError(f"{file}: the key must stay out of the output. Name another place.")
        if file.exists():
            Key.read(file)
        else:
            check_destination(file, folder=False)

    def convert(
        self, data: list[Path], labels: Path | None, labelling: LabelOptions, options: ReadOptions
    ) -> None:
        for file in (self.path, beside(self.path, LABELS)) if is_one_file(self.path) else ():
            check_not_input(file, [*data, labels])
        if self.key_file is not None:
            _check_is_no_input(Path(self.key_file), [*data, labels])
        if len(data) == 1:
            cohort, sheet = self._read(data[0], labels, labelling, options)
        else:
            cohort, sheet = read_cohort(data, labels, labelling, options, quiet=True), None
            self._tell_of(cohort.read_report)
            if "person" in cohort.posts.columns:
                raise InputError(
                    "DATA with dated labels are converted one at a time. Convert each, and name "
                    "them all in later commands."
                )
        self.write(cohort, sheet, options.date_order)
        posts, subjects = len(cohort.posts), len(cohort.subjects)
        log.info("Wrote %s: %d posts of %d subjects.", self.path, posts, subjects)
        if sheet:
            log.info(
                "Timelines are whole, and the labels keep their scores and dates. Give --target, "
                "--cutoff, --window and the like to the commands that read them."
            )

    def write(
        self, cohort: Cohort, sheet: Sheet | None = None, date_order: str | None = None
    ) -> None:
        key = None
        # A folder has room for the table of subjects, with whatever dates that holds.
        loses_dates = is_one_file(self.path) or not all(table.of_subjects for table in cohort.dates)
        if loses_dates and not (sheet or cohort.labels):
            cohort = _with_assessments(cohort, date_order)
        if self.key_file is None:
            table = _with_iso_dates(sheet) if sheet else None
        else:
            file = Path(self.key_file)
            key = Key.read(file) if file.exists() else Key.create(file)
            cohort, table = pseudonymised(cohort, sheet, key, self.keep, date_order)
        (write_one_file if is_one_file(self.path) else write_folder)(cohort, table, self.path, key)
        if key:
            log.info("The output is pseudonymised, and is still personal data.")

    def _tell_of(self, read_report: ReadReport) -> None:
        notes = read_report.notes
        if notes and self.key_file:
            notes = (f"{len(notes)} remark(s) may name participants. `inspect` shows them.",)
        for line in filter(None, [*notes, read_report.skipped_in_words]):
            log.warning(line)

    def _read(
        self, path: Path, labels: Path | None, labelling: LabelOptions, options: ReadOptions
    ) -> tuple[Cohort, Sheet | None]:
        """Return whole timelines with their labels or, if those would lose something, a sheet."""
        cohort, gold = posts_and_gold(path, labels, labelling, options)
        self._tell_of(cohort.read_report)
        if gold is None:
            return cohort, None
        table, settled, _ = with_assessments(
            gold.table,
            gold.options,
            cohort.dates,
            cohort.posts,
            options.date_order,
            among_posts=gold.among_posts,
        )
        gold = Gold(table, settled, gold.among_posts)
        if not (gold.options.target or gold.table.named("label")):
            sheet = Sheet.of(gold, cohort.subjects, options.date_order, dated=True)
            check_match(gold.table.source, sheet.table.frame["subject"], cohort.subjects)
            return cohort, sheet
        labelled = cohort.with_labels(
            gold.table, gold.options, options.date_order, among_posts=gold.among_posts
        )
        dated = "person" in labelled.posts.columns
        sheet = Sheet.of(gold, cohort.subjects, options.date_order, dated=dated)
        is_as_it_stands = replace(gold.options, assessed=None) == LabelOptions()
        has_more = is_as_it_stands and sheet.has_scores and not is_one_file(self.path)
        if dated or gold.options.cutoff is not None or has_more:
            return cohort, sheet
        return labelled, None


def _check_is_no_input(key: Path, inputs: list[Path | None]) -> None:
    """Anyone with the data could guess such a key. A key.txt beside exports is none of them."""
    sources = (file for path in inputs if path for file in source_files(path))
    if key.is_file() and key.suffix != ".txt" and any(map(key.samefile, sources)):
        raise InputError(f"{key} is part of the input, and no key. Name the key, or a new file.")


def _with_assessments(cohort: Cohort, date_order: str | None) -> Cohort:
    """Keep their dates among the facts of the subjects, for labels that are named later."""
    if (dates := cohort.assessments(date_order)) is None:
        return cohort
    facts = cohort.attributes.drop(Header(cohort.attributes.columns).named(ASSESSED))
    return replace(cohort, attributes=with_facts(facts, dates))


def _with_iso_dates(sheet: Sheet) -> pl.DataFrame:
    frame = sheet.table.frame
    for name in sheet.dates:
        with suppress(InputError):  # it stays as it is, for whoever needs it to refuse
            frame = frame.with_columns(sheet.in_iso(name))
    return frame
