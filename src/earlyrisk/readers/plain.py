"""A plain cohort: one table of posts, or a folder with tables named posts, labels and subjects."""

import logging
import os
import posixpath
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import polars as pl

from earlyrisk._utils.errors import InputError, examples
from earlyrisk.data.columns.names import POST_COLUMNS, plain_name
from earlyrisk.data.columns.posts import read_texts, unused_columns
from earlyrisk.data.columns.summaries import TOTAL
from earlyrisk.data.columns.table import Table
from earlyrisk.data.read_report import ReadReport
from earlyrisk.readers.archives import Bundle, is_system_file, is_zip, names_in_zip
from earlyrisk.readers.compression import stem_of
from earlyrisk.readers.contents import DESCRIPTION, Contents, Gold, gold_of
from earlyrisk.readers.options import ReadOptions
from earlyrisk.readers.table.loading import format_of, pick, read_sheets, sole_table

log = logging.getLogger(__name__)

_OTHER_REMEDY = {
    "posts": ", or give its own path, and that of any labels with --labels",
    "labels": ", or name it with --labels",
}


def read(bundle: Bundle, options: ReadOptions) -> Contents | None:
    """Read a table of posts, or the one in a folder or a zip. Return None if there is none."""
    root = bundle.root
    file = root if bundle.is_one_file else table_in(root, "posts")
    if (file := file or (sole_table(root) if is_zip(root) else None)) is None:
        return None
    if options.authors:
        raise InputError(
            f"{file}: this is no chat or dump that is known, and --author is for those alone. "
            "If it is a plain table, leave that out."
        )
    sheets = read_sheets(file, options)
    posts = _sheet_of_posts(file, sheets, options.sheet)
    others = {name: table for name, table in sheets.items() if table is not posts}
    check_column_options(posts)
    if not posts.named("image"):
        posts = without_totals(posts)
        report_blank_posts(str(file), int((read_texts(posts) == "").sum()), len(posts.frame))
    labels = _sheets_of_labels(others)
    of_subjects = next((name for name in others if plain_name(name) == "subjects"), None)
    unread = others.keys() - {*labels, of_subjects}
    skipped = posts.skipped + Counter({"other sheets or lists": len(unread)})
    formats = Counter(kind.name for kind in [format_of(file)] if kind)
    return Contents(
        posts,
        ReadReport(
            formats, skipped, renamed=tuple(_renamed_columns(posts)), unused=_unused_columns(posts)
        ),
        file.parent,
        partial(_gold, file, posts, labels),
        subjects=others[of_subjects] if of_subjects else None,
        gold_places=lambda: [table.source for table in labels.values()],
    )


def table_in(path: Path, stem: str) -> Path | None:
    """Return the table of this name, if the path is a folder or a zip that holds one."""
    found = tables_in(path, stem)
    check_one_place(path, stem, found)
    return found[0] if found else None


def tables_in(path: Path, stem: str) -> list[Path]:
    """Return the tables of this name at the top of a folder or a zip, in any format."""
    files = _top_files(path, stem)
    return sorted(file for file in files if stem_of(file) == stem and format_of(file))


def check_one_place(path: Path, what: str, places: Iterable[object]) -> None:
    """Refuse DATA in which several places hold `what`: posts, labels or subjects."""
    names = dict.fromkeys(str(place).removeprefix(f"{path}{os.sep}") for place in places)
    if len(names) > 1:
        raise InputError(
            f"{path}: {' and '.join(islice(names, 6))} could each be the {what}, and one may be "
            f"out of date. Keep one in the folder{_OTHER_REMEDY.get(what, '')}."
        )


def has_subjects(path: Path) -> bool:
    """Whether it is a folder or a zip with a table of labels or of subjects."""
    return bool(tables_in(path, "labels") or tables_in(path, "subjects"))


def is_about_subjects(file: Path) -> bool:
    """Whether a file is a table named labels or subjects."""
    return bool(format_of(file)) and stem_of(file) in ("labels", "subjects")


def unwrapped(path: Path) -> Path:
    """Step into a folder that holds nothing but a cohort, as unpacking a zip may leave it."""
    if not path.is_dir():
        return path
    entries = (
        entry for entry in path.iterdir() if not (is_system_file(entry.name) or is_readme(entry))
    )
    match list(islice(entries, 2)):
        case [inner] if not inner.is_symlink() and (
            has_subjects(inner) or (inner.is_dir() and inner.name == path.resolve().name)
        ):
            return unwrapped(inner)
    return path


def is_readme(file: Path) -> bool:
    return stem_of(file) == "readme"


def check_column_options(posts: Table) -> None:
    """Refuse a --column that names a column that the posts lack.

    If the posts have that column under its standard name, the option may be meant for another
    table, and is accepted.
    """
    for name in POST_COLUMNS:
        is_missing = posts.given.get(name) and not posts.header.stated(name)
        if is_missing and name not in map(plain_name, posts.named(name)):
            posts.refuse_missing(posts.given[name], f"Check --column {name}=NAME")


def without_totals(posts: Table) -> Table:
    """Drop a spreadsheet's last row if it sums up the others."""
    last = posts.take(pl.Series([len(posts.frame) - 1]))
    is_total = last.text("subject").str.contains(TOTAL)[0]
    if is_total and len(posts.frame) > 1 and last.text("text")[0] == "":
        return posts.without(pl.Series([len(posts.frame) - 1]), "rows of totals")
    return posts


def report_blank_posts(source: str, blank: int, posts: int) -> None:
    """Log how many posts are blank, and refuse the table if all are."""
    if blank == posts:
        raise InputError(f"{source}: every post is blank. Put the posts in the column 'text'.")
    if blank:
        log.info("%s: %d of %d posts are blank. They count toward k.", source, blank, posts)


def _top_files(path: Path, start: str) -> list[Path]:
    """Return the files at the top of a folder or a zip whose names start so, in any case.

    A zip of one folder stands for that folder.
    """
    if path.is_dir():
        with os.scandir(path) as entries:
            names = [entry.name for entry in entries if entry.name.lower().startswith(start)]
        return [path / name for name in names if not (path / name).is_dir()]
    if not (is_zip(path) and path.exists() and (names := names_in_zip(path))):
        return []
    top = posixpath.commonpath(list(map(posixpath.dirname, names)))
    return [
        path / folder / name
        for folder, name in map(posixpath.split, names)
        if folder == top and name.lower().startswith(start)
    ]


def _sheet_of_posts(file: Path, sheets: dict[str, Table], asked: str | None) -> Table:
    """Return the sheet that the user asked for, or else the one with ids and text."""
    if asked is not None and "" not in sheets:
        if not (found := [name for name in sheets if plain_name(name) == plain_name(asked)]):
            raise InputError(
                f"{file}: no sheet {asked!r} is shown and holds data. Give --sheet one of "
                f"{examples(sheets, 8)}."
            )
        return sheets[asked if asked in sheets else found[0]]
    return pick(
        file,
        sheets,
        "Name that of the posts with --sheet",
        lambda _, table: bool(table.named("subject")),
        lambda _, table: bool(table.named("text")),
        lambda name, _: plain_name(name) == "posts",
    )


def _sheets_of_labels(sheets: dict[str, Table]) -> dict[str, Table]:
    """Return the sheets named labels, or else those with ids and a label but no text."""
    named = {name: table for name, table in sheets.items() if plain_name(name) == "labels"}
    return named or {
        name: table
        for name, table in sheets.items()
        if table.named("subject") and table.named("label") and not table.named("text")
    }


def _gold(file: Path, posts: Table, labels: dict[str, Table]) -> Gold | None:
    """Return the labels in the file of posts: a sheet, or the columns that `convert` wrote."""
    if labels:
        return gold_of(pick(file, labels, "Call that of the labels 'labels'"))
    return gold_of(posts) if DESCRIPTION in posts.frame.columns else None


def _renamed_columns(posts: Table) -> Iterator[tuple[str, str]]:
    """Yield each column that is read under a standard name, with that name."""
    for name in (*POST_COLUMNS, "label"):
        if len(found := posts.named(name)) == 1 and plain_name(found[0]) != name:
            yield found[0], name


def _unused_columns(posts: Table) -> tuple[str, ...]:
    """Return the columns that are not read, other than the labels that `convert` wrote."""
    is_described = DESCRIPTION in posts.frame.columns
    return tuple(
        name
        for name in unused_columns(posts)
        if not (is_described and name.startswith((DESCRIPTION, "label:")))
    )
