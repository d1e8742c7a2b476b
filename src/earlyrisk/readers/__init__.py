"""Files in, cohorts and runs out."""

from collections.abc import Sequence
from pathlib import Path

from earlyrisk.cohort import Cohort
from earlyrisk.columns.labels import read_labels
from earlyrisk.errors import InputError, examples
from earlyrisk.files import PathLike
from earlyrisk.readers.table import FORMATS, read_table
from earlyrisk.run import Run


def read(path: PathLike, *, labels: PathLike | None = None, target: str | None = None) -> Cohort:
    """Read a table of posts, or a folder that holds one named `posts` and perhaps `labels`.

    `labels` names another file of labels, and `target` their column, "label" by default.
    """
    labels = labels or (_find(Path(path), "labels") if Path(path).is_dir() else None)
    posts = read_table(_posts_file(Path(path)))
    return Cohort.from_tables(posts, read_table(Path(labels)) if labels else None, target)


def read_posts(path: PathLike) -> Cohort:
    """Read posts alone, for a prediction that no fault in the labels should stop."""
    return Cohort.of_posts(read_table(_posts_file(Path(path))))


def read_label_file(path: PathLike, target: str | None, subjects: Sequence[str]) -> dict[str, bool]:
    return read_labels(read_table(Path(path)), target, subjects)


def source_files(path: Path) -> list[Path]:
    """Return the files that `read` would open."""
    found = [_find(path, "posts"), _find(path, "labels")] if path.is_dir() else [path]
    return [file for file in found if file and file.exists()]


def read_run(path: PathLike) -> Run:
    """Read a table with the columns subject, k, score and alert."""
    return Run.from_table(read_table(Path(path)))


def _posts_file(path: Path) -> Path:
    posts = _find(path, "posts") if path.is_dir() else path
    if posts is None:
        raise InputError(
            f"{path}: this folder has no posts.csv, posts.jsonl or posts.parquet. Rename the "
            "table of posts, or give its own path."
        )
    return posts


def _find(folder: Path, stem: str) -> Path | None:
    names = {stem + suffix for suffix in FORMATS}
    found = sorted(file for file in folder.iterdir() if file.name.lower() in names)
    if len(found) > 1:
        raise InputError(
            f"{folder}: {examples(file.name for file in found)} could each be the {stem}. "
            "Keep one in the folder, or give its own path."
        )
    return found[0] if found else None
