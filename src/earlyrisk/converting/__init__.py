"""Turn whatever can be read into a plain cohort, perhaps pseudonymised."""

import logging
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from earlyrisk.cohort import Cohort, with_facts
from earlyrisk.columns.assessments import with_assessments
from earlyrisk.columns.label_options import LabelKeywords, LabelOptions, Names
from earlyrisk.columns.labels import check_match
from earlyrisk.columns.names import ASSESSED, Header
from earlyrisk.converting.writing import (
    LABELS,
    PICTURES,
    beside,
    check_place,
    is_one_file,
    write_folder,
    write_one_file,
)
from earlyrisk.errors import InputError
from earlyrisk.files import PathLike, check_destination
from earlyrisk.origin import Origin
from earlyrisk.pseudonymising import Key, pseudonymised
from earlyrisk.readers import Data, paths_in, posts_and_gold, read_cohort
from earlyrisk.readers.contents import Gold
from earlyrisk.readers.formats import check_not_input, source_files
from earlyrisk.readers.options import ReadOptions
from earlyrisk.sheets import Sheet

log = logging.getLogger(__name__)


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
            self._tell_of(cohort.origin)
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

    def _tell_of(self, origin: Origin) -> None:
        notes = origin.notes
        if notes and self.key_file:
            notes = (f"{len(notes)} remark(s) may name participants. `inspect` shows them.",)
        for line in filter(None, [*notes, origin.skipped_in_words]):
            log.warning(line)

    def _read(
        self, path: Path, labels: Path | None, labelling: LabelOptions, options: ReadOptions
    ) -> tuple[Cohort, Sheet | None]:
        """Return whole timelines with their labels or, if those would lose something, a sheet."""
        cohort, gold = posts_and_gold(path, labels, labelling, options)
        self._tell_of(cohort.origin)
        if gold is None:
            return cohort, None
        table, settled, _ = with_assessments(
            gold.table, gold.options, cohort.dates, options.date_order, among_posts=gold.among_posts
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
