"""Read files as a cohort: find the posts, find the labels, and join the two."""

import logging
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias, Unpack

import polars as pl

from earlyrisk._utils.errors import InputError, examples
from earlyrisk._utils.files import PathLike
from earlyrisk.data.cohort import Cohort
from earlyrisk.data.columns.cases import labels_or_cases
from earlyrisk.data.columns.label_options import LabelKeywords, LabelOptions, names_in
from earlyrisk.data.columns.names import ASSESSED
from earlyrisk.data.columns.posts import Context
from earlyrisk.data.columns.summaries import without_summaries
from earlyrisk.data.columns.table import Table, are_blank, as_flags, as_numbers
from earlyrisk.data.read_report import ReadReport
from earlyrisk.data.targets import Labels
from earlyrisk.metrics.tasks.task import Task
from earlyrisk.readers.archives import Bundle, is_zip
from earlyrisk.readers.contents import Contents, Gold, gold_of
from earlyrisk.readers.formats import contents_in, is_plain
from earlyrisk.readers.options import ReadOptions
from earlyrisk.readers.plain import check_one_place, table_in, unwrapped
from earlyrisk.readers.pooling import pool
from earlyrisk.readers.releases import gold
from earlyrisk.readers.releases.labelling import gold_for
from earlyrisk.readers.table.loading import read_table

log = logging.getLogger(__name__)

#: One file or folder, or several to pool.
Data: TypeAlias = PathLike | Sequence[PathLike]


def read(
    path: Data,
    *,
    labels: PathLike | None = None,
    task: Task | PathLike | None = None,
    timezone: str | None = None,
    columns: Mapping[str, str] | None = None,
    date_order: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    author: str | Sequence[str] = (),
    all_authors: bool = False,
    **labelling: Unpack[LabelKeywords],
) -> Cohort:
    """Read posts, and any labels that come with them, as a cohort.

    The format is told from the files. It may be a table of posts, a folder or zip with tables named
    posts, labels and subjects, a campaign's release or journal, platforms' exports, or dumps of
    Reddit.

    Parameters
    ----------
    path : str, path or list of them
        The file or folder to read. A list is pooled into one cohort, and each id then starts
        with the name of its file or folder.
    labels : str or path, optional
        A table of labels, in place of the one in the folder.
    task : str, path or Task, optional
        A campaign's task, which picks among a release's gold files.
    timezone : str, optional
        The writers' time zone, such as "Asia/Taipei", which gives posts their local hour.
    columns : mapping of str to str, optional
        Maps standard names of columns to those in the file, as in ``{"text": "contenido"}``.
    date_order : {"day-first", "month-first", "year-first"}, optional
        How to read dates such as 01/02/2024, where the file does not show it.
    sheet : str, optional
        The sheet of a workbook that holds the posts.
    encoding : str, optional
        The encoding of all the tables, such as "cp1252". By default it is detected.
    author : str or list of str, optional
        Whose words to read in a chat or a dump.
    all_authors : bool, default False
        Read everyone in a chat or a dump as a subject.
    **labelling
        How to read the labels:

        - `target`: the column or columns of labels, "label" by default.
        - `positive`: the classes or levels that count as at risk.
        - `levels`: the order of named levels, lowest first.
        - `kind`: "classes", "levels" or "labels", if the values suggest the wrong one.
        - `cutoff`: the target is a questionnaire's score, and this score or more is at risk.
        - `range`: with `cutoff`, the valid scores, such as "0-27". Others count as missing.
        - `window`: where labels have dates, only earlier posts are read. This limits how far
          back, as in "14d".

    Returns
    -------
    Cohort
        The posts in timeline order, and the labels if there are any.

    Raises
    ------
    InputError
        If a file is damaged or ambiguous. The message gives the place, the cause and the remedy.

    Examples
    --------
    >>> import earlyrisk as er
    >>> cohort = er.read("study")
    >>> cohort.subjects[:3]
    ['p01', 'p02', 'p03']
    >>> cohort.labels["p03"]
    True
    >>> "study/p01" in er.read(["study", "new-study"]).subjects
    True
    """
    options = ReadOptions.of(
        task,
        author,
        columns,
        timezone=timezone,
        date_order=date_order,
        sheet=sheet,
        encoding=encoding,
        all_authors=all_authors,
    )
    return read_cohort(path, labels, LabelOptions(**labelling), options)


def read_cohort(
    data: Data,
    labels: PathLike | None,
    labelling: LabelOptions,
    options: ReadOptions,
    *,
    needs_labels: bool = True,
    quiet: bool = False,
) -> Cohort:
    """Do the work of `read`, with its keywords gathered into options.

    If `needs_labels` is false, a table of labels without the target's column gives a note and no
    error. If `quiet` is true, the caller logs the notes and what was skipped.
    """
    paths = paths_in(data)
    cohorts = [
        _with_labels(
            *posts_and_gold(path, labels, labelling, options), options, needed=needs_labels
        )
        for path in paths
    ]
    if labels and len(cohorts) > 1:
        _check_ids_differ(cohorts, labels)
    cohort = cohorts[0] if len(paths) == 1 else pool(paths, cohorts)
    return cohort if quiet else reported(cohort)


def paths_in(data: Data) -> list[Path]:
    """Return DATA as a list of one or more paths."""
    paths = [Path(path) for path in ([data] if isinstance(data, str | os.PathLike) else data)]
    if not paths:
        raise InputError("No DATA is named. Name a file or a folder.")
    return paths


def read_posts(
    path: PathLike, options: ReadOptions | None = None, subjects: Table | None = None
) -> Cohort:
    """Read posts alone, so that no fault in the labels can stop a prediction.

    `subjects` is a table of subjects to use in place of the folder's.
    """
    path, options = unwrapped(Path(path)), options or ReadOptions()
    return reported(_cohort(path, contents_in(path, options), options, subjects))


def read_label_file(
    path: PathLike, labelling: LabelOptions, subjects: Sequence[str], options: ReadOptions
) -> Labels:
    """Read a table of labels, a campaign's gold file, or the labels in a folder."""
    path = unwrapped(Path(path))
    file = table_in(path, "labels") or path
    found = _gold_in(file, options, subjects)
    if found is None:
        raise InputError(f"{path}: this folder holds no labels. Name their file.")
    labelling = _merged_options(labelling, found, options)
    return labels_or_cases(
        without_summaries(found.table, subjects), labelling, subjects, options.date_order
    )


def posts_and_gold(
    path: Path, labels: PathLike | None, labelling: LabelOptions, options: ReadOptions
) -> tuple[Cohort, Gold | None]:
    """Return the whole timelines, and any table of labels with the options to read it by."""
    path = unwrapped(path)
    contents = contents_in(path, options)
    cohort = _cohort(path, contents, options)
    file = Path(labels) if labels else table_in(path, "labels")
    if file and not labels:
        check_one_place(path, "labels", [file, *contents.gold_places()])
    found = _gold(file, options) if file else contents.gold()
    column, *_ = names_in(labelling.target, contents.posts.frame.columns) or ["label"]
    if found and not labels and _disagree(found.table, contents.posts, column):
        check_one_place(path, "labels", [found.table.source, f"the posts' column {column!r}"])
    if found is None and not contents.posts.named(column):
        if labelling == LabelOptions():
            return cohort, None
        raise InputError(
            f"{path}: there is no table named labels here, and the posts have no column "
            f"{column!r}. Name the table with --labels, or the column with --target."
        )
    found = found or Gold(contents.posts)
    among_posts = found.table is contents.posts
    table, read_report = found.table, cohort.read_report
    if not among_posts:
        table, read_report = _drop_summaries(table, cohort.subjects, read_report)
    labelling = _merged_options(labelling, found, options)
    return replace(cohort, read_report=read_report), Gold(table, labelling, among_posts)


def subjects_table(folder: Path, options: ReadOptions) -> Table | None:
    """Return the folder's table of subjects, if it has one.

    A fault in it is an error and no mere warning, since the table may date the labels.
    """
    if (file := table_in(folder, "subjects")) is None:
        return None
    table = read_table(file, options)
    if table.named("subject"):
        table.refuse_rounded_ids()
    return table


def reported(cohort: Cohort) -> Cohort:
    """Log the cohort's notes and what was skipped, and return the cohort."""
    for line in filter(None, [*cohort.read_report.notes, cohort.read_report.skipped_in_words]):
        log.warning(line)
    return cohort


def _check_ids_differ(cohorts: Sequence[Cohort], labels: PathLike) -> None:
    """Refuse one file of labels for pooled cohorts that share an id."""
    ids = Counter(person for cohort in cohorts for person in set(cohort.people))
    if shared := [person for person, count in ids.items() if count > 1]:
        raise InputError(
            f"{labels}: several of the pooled DATA have the id {examples(shared)}, and one file "
            "cannot label them apart. Put each one's labels in its own folder."
        )


def _cohort(
    path: Path, contents: Contents, options: ReadOptions, subjects: Table | None = None
) -> Cohort:
    """Make an unlabelled cohort of the posts and the table of subjects."""
    if subjects is None:
        subjects = subjects_table(path, options)
        check_one_place(
            path, "subjects", [table.source for table in (subjects, contents.subjects) if table]
        )
    read_report = contents.read_report
    if subjects := subjects or contents.subjects:
        subjects, read_report = _drop_summaries(subjects, _ids_in(contents.posts), read_report)
    context = Context(
        folder=contents.folder,
        timezone=options.timezone,
        subjects=subjects,
        date_order=options.date_order,
        in_order=contents.in_order,
    )
    cohort = Cohort.from_table(contents.posts, context)
    return replace(cohort, read_report=replace(read_report, zoneless=cohort.read_report.zoneless))


def _ids_in(posts: Table) -> Iterator[str]:
    """Yield the subjects' ids. They are read lazily, since few tables of subjects need them."""
    yield from posts.ids().unique()


def _drop_summaries(
    table: Table, subjects: Iterable[str], read_report: ReadReport
) -> tuple[Table, ReadReport]:
    """Drop rows such as "Total" or "Mean", and count them in the report."""
    rest = without_summaries(table, subjects)
    return rest, replace(read_report, skipped=read_report.skipped + (rest.skipped - table.skipped))


def _disagree(labels: Table, posts: Table, column: str) -> bool:
    """Whether the posts have this column too, and give someone a label that the table does not."""
    if labels is posts or not all(table.named(column) for table in (labels, posts)):
        return False

    def pairs(table: Table) -> pl.DataFrame:
        found = pl.DataFrame([table.ids(), table.text(column).alias("label")]).unique()
        text = found["label"].str.strip_chars().str.to_lowercase()
        number = as_flags(text).cast(pl.Float64).fill_null(as_numbers(text))
        return found.with_columns(label=number.cast(pl.String).fill_null(text)).filter(
            ~are_blank(text)
        )

    return not pairs(posts).join(pairs(labels), ["subject", "label"], "anti").is_empty()


def _with_labels(
    cohort: Cohort, found: Gold | None, options: ReadOptions, *, needed: bool
) -> Cohort:
    """Add the labels to the cohort, if any were found."""
    if found is None:
        return cohort
    if not (needed or found.options.target or found.table.named("label")):
        note = f"{found.table.source} has no column 'label'. Name the labels' with --target."
        return replace(
            cohort, read_report=ReadReport.joined([cohort.read_report, ReadReport(notes=(note,))])
        )
    return cohort.with_labels(
        found.table, found.options, options.date_order, among_posts=found.among_posts
    )


def _gold_in(path: Path, options: ReadOptions, subjects: Sequence[str]) -> Gold | None:
    """Return the labels in a file or a folder.

    A release's posts are read only if its gold files alone cannot label these subjects.
    """
    bundle = Bundle(path)
    if not (path.is_dir() or (is_zip(path) and len(bundle.ending(".xml", ".json")) > 1)):
        return _gold(path, options)
    listed = None if is_plain(path, options) else gold_for(bundle, options, subjects)
    return listed or contents_in(path, options).gold()


def _gold(file: Path, options: ReadOptions) -> Gold:
    """Read a campaign's gold file, or else an ordinary table of labels."""
    return gold.read(file, options) or gold_of(read_table(file, options))


def _merged_options(labelling: LabelOptions, found: Gold, options: ReadOptions) -> LabelOptions:
    """Take each option from the user, or else from the task, or else from the gold file."""
    if options.task:
        labelling = labelling.or_else(options.task.labels)
    return replace(labelling.or_else(found.options), assessed=options.columns.get(ASSESSED))
