"""Read the rounds in a campaign's journal as posts."""

from collections import Counter
from collections.abc import Iterator

import polars as pl

from earlyrisk._utils.errors import InputError
from earlyrisk.data.columns.table import Table
from earlyrisk.data.read_report import ReadReport
from earlyrisk.readers.archives import Bundle
from earlyrisk.readers.contents import Contents
from earlyrisk.readers.journal_file import Journal, is_journal
from earlyrisk.readers.options import ReadOptions
from earlyrisk.readers.releases.rounds import Item, left_out, posts_of

_ROUNDS_AT_ONCE = 50


def read(bundle: Bundle, options: ReadOptions) -> Contents | None:
    """Read DATA if it is a journal, and return None otherwise."""
    path = bundle.root
    if not (path.is_file() and is_journal(path)):
        return None
    frames, skipped = [], Counter[str]()
    with Journal.opened(path) as journal:
        for items in _batches(journal):
            frames.append(posts_of(items))
            skipped += left_out(items)
    posts = Table.of(pl.concat(frames), str(path))
    return Contents(posts, ReadReport(Counter(["campaign journal"]), skipped), in_order=True)


def posts_in(journal: Journal) -> pl.DataFrame:
    """Return the posts in the order that they came in."""
    return pl.concat(map(posts_of, _batches(journal)))


def _batches(journal: Journal) -> Iterator[list[Item]]:
    """Yield the items of a few rounds at a time, in order."""
    if not (ks := list(journal.numbers())):
        raise InputError(
            f"{journal.path}: this journal holds no round yet. Run the campaign first."
        )
    for start in range(0, len(ks), _ROUNDS_AT_ONCE):
        yield [item for k in ks[start : start + _ROUNDS_AT_ONCE] for item in journal.items(k)]
