"""Turn whatever can be read into a plain cohort, perhaps pseudonymised."""

import logging
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from earlyrisk._utils.errors import InputError, counted
from earlyrisk._utils.files import PathLike, check_destination
from earlyrisk.data.cohort import Cohort, with_facts
from earlyrisk.data.columns.assessments import with_assessments
from earlyrisk.data.columns.label_options import LabelKeywords, LabelOptions, Names
from earlyrisk.data.columns.labels import check_match
from earlyrisk.data.columns.names import ASSESSED, Header
from earlyrisk.data.read_report import ReadReport
from earlyrisk.prepare.pseudonymising.cohort import pseudonymised
from earlyrisk.prepare.sheets import Sheet
from earlyrisk.prepare.writing import (
    LABELS,
    PICTURES,
    beside,
    check_place,
    is_one_file,
    write_folder,
    write_one_file,
)
from earlyrisk.pseudonymising import Key
from earlyrisk.readers.contents import Gold
from earlyrisk.readers.formats import check_not_input, is_input
from earlyrisk.readers.options import ReadOptions
from earlyrisk.readers.reading import Data, paths_in, posts_and_gold, read_cohort

log = logging.getLogger(__name__)


def write(
    cohort: Cohort, path: PathLike, *, pseudonymise: PathLike | None = None, keep: Names = None
) -> None:
    """Write a cohort as plain tables, which `earlyrisk.read` reads back as the same cohort.

    In a single file, the labels become a column of the posts. A cohort in which one person has
    several cases cannot be written: use `earlyrisk.convert` on its data.

    Parameters
    ----------
    cohort : Cohort
        The cohort to write.
    path : str or Path
        A file that ends in .csv, .jsonl or .parquet, or else a folder, which gets posts.csv,
        labels.csv and subjects.csv. Only an earlier output of the same kind is replaced.
    pseudonymise : str or Path, optional
        The file of a key, which is made if it does not exist. With it, ids are replaced, dates are
        shifted, and names, addresses and numbers are removed from the texts. The result is still
        personal data.
    keep : str or list of str, optional
        Columns of the tables of labels and subjects to keep, though pseudonymising would drop them.

    Examples
    --------
    >>> import earlyrisk as er
    >>> er.write(er.read("study/"), "cohort.parquet")
    >>> er.read("cohort.parquet")
    Cohort(36 subjects, 360 posts, 36 labels)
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
    """Read any data and write it as plain tables, as the command `convert` does.

    Timelines stay whole. Labels with dates or scores stay a table of their own, so that a cut-off
    or a window can be chosen later. Beside a single file, that table is NAME.labels.csv.

    Parameters
    ----------
    data : str, Path or list of them
        What to read, as in `earlyrisk.read`.
    path : str or Path
        A file that ends in .csv, .jsonl or .parquet, or else a folder, which gets posts.csv,
        labels.csv and subjects.csv. Only an earlier output of the same kind is replaced.
    pseudonymise : str or Path, optional
        The file of a key, which is made if it does not exist. With it, ids are replaced, dates are
        shifted, and names, addresses and numbers are removed from the texts. The result is still
        personal data.
    keep : str or list of str, optional
        Columns of the tables of labels and subjects to keep, though pseudonymising would drop them.
    labels : str or Path, optional
        A file of labels, in place of any that come with the data.
    **options
        The other options of `earlyrisk.read`.

    Examples
    --------
    >>> import earlyrisk as er
    >>> er.convert("study/", "shared-study/", pseudonymise="study.key")
    >>> copy = er.read("shared-study/")
    >>> len(copy.subjects), "p01" in copy.subjects
    (36, False)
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
    """Where and how to write a cohort. Making one checks the place, before any long work."""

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
        others = [beside(self.path, name) for name in (LABELS, PICTURES) if is_one_file(self.path)]
        places = [place.resolve() for place in (self.path, *others)]
        if any(map(file.resolve().is_relative_to, places)) or file.resolve() in places[0].parents:
            raise InputError(f"{file}: the key must stay out of the output. Name another place.")
        if file.exists():
            Key.read(file)
        else:
            check_destination(file, folder=False)

    def convert(
        self, data: list[Path], labels: Path | None, labelling: LabelOptions, options: ReadOptions
    ) -> None:
        if is_one_file(self.path):
            for file in (self.path, beside(self.path, LABELS)):
                check_not_input(file, [*data, labels])
        if self.key_file is not None:
            _check_is_no_input(Path(self.key_file), [*data, labels])
        if len(data) == 1:
            cohort, sheet = self._read(data[0], labels, labelling, options)
        else:
            cohort, sheet = read_cohort(data, labels, labelling, options, quiet=True), None
            self._log_notes(cohort.read_report)
            if "person" in cohort.posts.columns:
                raise InputError(
                    "DATA with dated labels are converted one at a time. Convert each, and name "
                    "them all in later commands."
                )
        self.write(cohort, sheet, options.date_order)
        posts, subjects = (
            counted(len(cohort.posts), "post"),
            counted(len(cohort.subjects), "subject"),
        )
        log.info("Wrote %s: %s of %s.", self.path, posts, subjects)
        if sheet:
            log.info(
                "Timelines are whole, and the labels keep their scores and dates. Give --target, "
                "--cutoff, --window and the like to the commands that read them."
            )

    def write(
        self, cohort: Cohort, sheet: Sheet | None = None, date_order: str | None = None
    ) -> None:
        key = None
        # A folder keeps the table of subjects with its dates. Any other dates would be lost.
        loses_dates = is_one_file(self.path) or not all(table.of_subjects for table in cohort.dates)
        if loses_dates and not (sheet or cohort.labels):
            cohort = _with_assessments(cohort, date_order)
        if self.key_file is None:
            table = _with_iso_dates(sheet) if sheet else None
        else:
            file = Path(self.key_file)
            key = Key.read(file) if file.exists() else Key.create(file)
            cohort, table = pseudonymised(cohort, sheet, key, self.keep, date_order)
        writer = write_one_file if is_one_file(self.path) else write_folder
        writer(cohort, table, self.path, key)
        if key:
            log.info("The output is pseudonymised, and is still personal data.")

    def _log_notes(self, read_report: ReadReport) -> None:
        notes = read_report.notes
        if notes and self.key_file:
            notes = (
                f"Hid {counted(len(notes), 'remark')} that may name participants. See `inspect`.",
            )
        for line in filter(None, [*notes, read_report.skipped_in_words]):
            log.warning(line)

    def _read(
        self, path: Path, labels: Path | None, labelling: LabelOptions, options: ReadOptions
    ) -> tuple[Cohort, Sheet | None]:
        """Read whole timelines and their labels.

        Labels with dates or scores would lose those in a cohort, so they are returned as a sheet.
        """
        cohort, gold = posts_and_gold(path, labels, labelling, options)
        self._log_notes(cohort.read_report)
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
    """Refuse an input file as the key, since anyone with the data would then have the key.

    A .txt file is allowed, as a key.txt beside exports is listed among them without being one.
    """
    if key.suffix != ".txt" and is_input(key, inputs):
        raise InputError(f"{key} is part of the input, and no key. Name the key, or a new file.")


def _with_assessments(cohort: Cohort, date_order: str | None) -> Cohort:
    """Add the dates of the assessments to the table of subjects, for labels named later."""
    if (dates := cohort.assessments(date_order)) is None:
        return cohort
    facts = cohort.attributes.drop(Header(cohort.attributes.columns).named(ASSESSED))
    return replace(cohort, attributes=with_facts(facts, dates))


def _with_iso_dates(sheet: Sheet) -> pl.DataFrame:
    frame = sheet.table.frame
    for name in sheet.dates:
        # A column that cannot be read stays as it is. It is refused if it is ever needed.
        with suppress(InputError):
            frame = frame.with_columns(sheet.in_iso(name))
    return frame
