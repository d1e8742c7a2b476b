"""Files in, cohorts and runs out."""

import logging
from collections.abc import Sequence
from pathlib import Path

from earlyrisk.cohort import Cohort
from earlyrisk.columns.label_options import LabelOptions, Names
from earlyrisk.columns.labels import read_labels
from earlyrisk.columns.posts import Context
from earlyrisk.columns.table import Table
from earlyrisk.errors import InputError, examples
from earlyrisk.files import PathLike
from earlyrisk.readers.table import FORMATS, read_table
from earlyrisk.run import Run
from earlyrisk.targets import Labels

log = logging.getLogger(__name__)


def read(
    path: PathLike,
    *,
    labels: PathLike | None = None,
    target: Names = None,
    positive: Names = None,
    kind: str | None = None,
    levels: Names = None,
    timezone: str | None = None,
) -> Cohort:
    """Read a table of posts, or a folder that holds one named `posts` and perhaps `labels`.

    `labels` names another file of labels, and `target` their column or columns, "label" by
    default. `positive` names the classes that alert, and `levels` gives classes an order. `kind`
    is "classes", "levels" or "labels", where the values would suggest another. `timezone` is
    the writers', for times that do not give it.
    """
    return read_cohort(path, labels, LabelOptions(target, positive, kind, levels), timezone)


def read_cohort(
    path: PathLike, labels: PathLike | None, options: LabelOptions, timezone: str | None = None
) -> Cohort:
    labels = labels or (_find(Path(path), "labels") if Path(path).is_dir() else None)
    return Cohort.from_tables(
        *_posts(Path(path), timezone), read_table(Path(labels)) if labels else None, options
    )


def read_posts(path: PathLike, timezone: str | None = None) -> Cohort:
    """Read posts alone, for a prediction that no fault in the labels should stop."""
    return Cohort.of_posts(*_posts(Path(path), timezone))


def read_with_subjects(path: PathLike, subjects: Table, timezone: str | None) -> Cohort:
    """Read posts alone, with this table of subjects in place of the folder's."""
    return Cohort.of_posts(*_posts(Path(path), timezone, subjects))


def table_in(path: PathLike, stem: str) -> Path | None:
    """Return the table of this name, if the path is a folder that holds one."""
    return _find(Path(path), stem) if Path(path).is_dir() else None


def read_label_file(path: PathLike, options: LabelOptions, subjects: Sequence[str]) -> Labels:
    return read_labels(read_table(Path(path)), options, subjects)


def source_files(path: Path) -> list[Path]:
    """Return the files that `read` would open."""
    found = (
        [_find(path, stem) for stem in ("posts", "labels", "subjects")] if path.is_dir() else [path]
    )
    return [file for file in found if file and file.exists()]


def read_run(path: PathLike) -> Run:
    """Read a table with the columns subject, k, score and alert."""
    return Run.from_table(read_table(Path(path)))


def _posts(
    path: Path, timezone: str | None, subjects: Table | None = None
) -> tuple[Table, Context]:
    file = _find(path, "posts") if path.is_dir() else path
    if file is None:
        raise InputError(
            f"{path}: this folder has no posts.csv, posts.jsonl or posts.parquet. Rename the "
            "table of posts, or give its own path."
        )
    posts = read_table(file)
    if not posts.named("image"):
        _count_blanks(file, posts)
    subjects = subjects or (_subjects(path) if path.is_dir() else None)
    return posts, Context(file.parent, timezone, subjects)


def _subjects(folder: Path) -> Table | None:
    try:
        file = _find(folder, "subjects")
        return read_table(file) if file else None
    except InputError as error:  # few models read it
        log.warning("%s The table of subjects is ignored.", error)
        return None


def _count_blanks(file: Path, posts: Table) -> None:
    blank = (posts.text("text").str.len_bytes() == 0).sum()
    if blank == len(posts.frame):
        raise InputError(f"{file}: every post is blank. Put the posts in the column 'text'.")
    if blank:
        log.info(
            "%s: %d of %d posts are blank. They count toward k.", file, blank, len(posts.frame)
        )


def _find(folder: Path, stem: str) -> Path | None:
    names = {stem + suffix for suffix in FORMATS}
    found = sorted(file for file in folder.iterdir() if file.name.lower() in names)
    if len(found) > 1:
        raise InputError(
            f"{folder}: {examples(file.name for file in found)} could each be the {stem}. "
            "Keep one in the folder, or give its own path."
        )
    return found[0] if found else None
