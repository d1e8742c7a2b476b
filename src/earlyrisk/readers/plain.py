"""A plain cohort: one table of posts, or a folder with tables named posts, labels and subjects."""

import logging
from collections import Counter
from pathlib import Path

from earlyrisk.columns.table import Table
from earlyrisk.errors import InputError, examples
from earlyrisk.origin import Origin
from earlyrisk.readers.bundle import Bundle
from earlyrisk.readers.contents import Contents
from earlyrisk.readers.options import ReadOptions
from earlyrisk.readers.table import FORMATS, read_table

log = logging.getLogger(__name__)


def table_in(path: Path, stem: str) -> Path | None:
    """Return the table of this name, if the path is a folder that holds one."""
    names = {stem + suffix for suffix in FORMATS}
    files = path.iterdir() if path.is_dir() else []
    found = sorted(file for file in files if file.name.lower() in names)
    if len(found) > 1:
        raise InputError(
            f"{path}: {examples(file.name for file in found)} could each be the {stem}. "
            "Keep one in the folder, or give its own path."
        )
    return found[0] if found else None


def read(bundle: Bundle, options: ReadOptions) -> Contents | None:
    file = bundle.root if bundle.is_one_file else table_in(bundle.root, "posts")
    if file is None:
        return None
    posts = read_table(file, options)
    if not posts.named("image"):
        _count_blanks(file, posts)
    return Contents(posts, Origin(Counter(["table"])), file.parent)


def _count_blanks(file: Path, posts: Table) -> None:
    blank = (posts.text("text").str.len_bytes() == 0).sum()
    if blank == len(posts.frame):
        raise InputError(f"{file}: every post is blank. Put the posts in the column 'text'.")
    if blank:
        log.info(
            "%s: %d of %d posts are blank. They count toward k.", file, blank, len(posts.frame)
        )
