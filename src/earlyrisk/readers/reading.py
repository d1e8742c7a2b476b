"""Files in, cohorts and runs out."""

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
from earlyrisk.readers.plain import check_one, table_in, unwrapped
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
    """Read a table of posts, a campaign's release or journal, or exports. A list is pooled.

    `labels` names another file of labels, and `target` their column or columns, "label" by
    default. `positive` names the classes that alert, and `levels` gives classes an order. `kind`
    is "classes", "levels" or "labels", where the values would suggest another. `cutoff` makes
    labels from scores, of which those outside `range` are missing. Where labels carry dates, only
    earlier posts are read, as far back as `window`.

    `task` picks among gold files. `timezone` is the writers', for times that do not give it.
    `columns` maps our names of columns to the file's, and `date_order` is "day-first",
    "month-first" or "year-first". `author` says whose words to read in a chat or a dump.
    `encoding` is that of the tables, where it would be misjudged.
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
    """Without `needs_labels`, a sheet of scores that no target is named in is passed over.

    `quiet` leaves it to the caller to tell of the notes and of what was skipped.
    """
    paths = paths_in(data)
    cohorts = [
        _labelled(*posts_and_gold(path, labels, labelling, options), options, needed=needs_labels)
        for path in paths
    ]
    if labels and len(cohorts) > 1:
        _check_ids_differ(cohorts, labels)
    cohort = cohorts[0] if len(paths) == 1 else pool(paths, cohorts)
    return cohort if quiet else reported(cohort)


def paths_in(data: Data) -> list[Path]:
    paths = [Path(one) for one in ([data] if isinstance(data, str | os.PathLike) else data)]
    if not paths:
        raise InputError("No DATA is named. Name a file or a folder.")
    return paths


def _check_ids_differ(cohorts: Sequence[Cohort], labels: PathLike) -> None:
    ids = Counter(person for one in cohorts for person in set(one.people))
    if shared := [person for person, count in ids.items() if count > 1]:
        raise InputError(
            f"{labels}: several of the pooled DATA have the id {examples(shared)}, and one file "
            "cannot label them apart. Put each one's labels in its own folder."
        )


def read_posts(
    path: PathLike, options: ReadOptions | None = None, subjects: Table | None = None
) -> Cohort:
    """Read posts alone, for a prediction that no fault in the labels should stop.

    `subjects` is a table in place of the folder's.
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
    labelling = _settled(labelling, found, options)
    return labels_or_cases(
        without_summaries(found.table, subjects), labelling, subjects, options.date_order
    )


def _cohort(
    path: Path, contents: Contents, options: ReadOptions, subjects: Table | None = None
) -> Cohort:
    if subjects is None:
        subjects = subjects_table(path, options)
        check_one(
            path, "subjects", [table.source for table in (subjects, contents.subjects) if table]
        )
    read_report = contents.read_report
    if subjects := subjects or contents.subjects:
        subjects, read_report = _less_summaries(subjects, _ids_in(contents.posts), read_report)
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
    """It is a generator, since few tables of subjects need the ids to be read."""
    yield from posts.ids().unique()


def _less_summaries(
    table: Table, subjects: Iterable[str], read_report: ReadReport
) -> tuple[Table, ReadReport]:
    rest = without_summaries(table, subjects)
    return rest, replace(read_report, skipped=read_report.skipped + (rest.skipped - table.skipped))


def posts_and_gold(
    path: Path, labels: PathLike | None, labelling: LabelOptions, options: ReadOptions
) -> tuple[Cohort, Gold | None]:
    """Return the whole timelines, and any table of labels with its options settled."""
    path = unwrapped(path)
    contents = contents_in(path, options)
    cohort = _cohort(path, contents, options)
    file = Path(labels) if labels else table_in(path, "labels")
    if file and not labels:
        check_one(path, "labels", [file, *contents.gold_places()])
    found = _gold(file, options) if file else contents.gold()
    column, *_ = names_in(labelling.target, contents.posts.frame.columns) or ["label"]
    if found and not labels and _disagree(found.table, contents.posts, column):
        check_one(path, "labels", [found.table.source, f"the posts' column {column!r}"])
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
        table, read_report = _less_summaries(table, cohort.subjects, read_report)
    labelling = _settled(labelling, found, options)
    return replace(cohort, read_report=read_report), Gold(table, labelling, among_posts)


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


def _labelled(cohort: Cohort, found: Gold | None, options: ReadOptions, *, needed: bool) -> Cohort:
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
    """A release's posts are read only where its gold files alone do not label these subjects."""
    bundle = Bundle(path)
    if not (path.is_dir() or (is_zip(path) and len(bundle.ending(".xml", ".json")) > 1)):
        return _gold(path, options)
    listed = None if is_plain(path, options) else gold_for(bundle, options, subjects)
    return listed or contents_in(path, options).gold()


def _gold(file: Path, options: ReadOptions) -> Gold:
    return gold.read(file, options) or gold_of(read_table(file, options))


def _settled(labelling: LabelOptions, found: Gold, options: ReadOptions) -> LabelOptions:
    """What the user says comes first, then their task, and then the gold file."""
    if options.task:
        labelling = labelling.or_else(options.task.labels)
    return replace(labelling.or_else(found.options), assessed=options.columns.get(ASSESSED))


def subjects_table(folder: Path, options: ReadOptions) -> Table | None:
    """Return the folder's table of subjects. A fault in it stops, as it may date the labels."""
    if (file := table_in(folder, "subjects")) is None:
        return None
    table = read_table(file, options)
    if table.named("subject"):
        table.refuse_rounded_ids()
    return table


def reported(cohort: Cohort) -> Cohort:
    for line in filter(None, [*cohort.read_report.notes, cohort.read_report.skipped_in_words]):
        log.warning(line)
    return cohort
