"""Read the rounds in a campaign's journal as posts."""

from collections import Counter

import polars as pl

from earlyrisk.columns.table import Table
from earlyrisk.errors import InputError
from earlyrisk.journal import Journal, is_journal
from earlyrisk.origin import Origin
from earlyrisk.readers.bundle import Bundle
from earlyrisk.readers.contents import Contents
from earlyrisk.readers.options import ReadOptions
from earlyrisk.readers.releases.rounds import left_out, posts_of

_ROUNDS_AT_ONCE = 50


def read(bundle: Bundle, options: ReadOptions) -> Contents | None:
    path = bundle.root
    if not (path.is_file() and is_journal(path)):
        return None
    with Journal.opened(path) as journal:
        posts = Table.of(posts_in(journal), str(path))
        skipped = sum((left_out(journal.items(k)) for k in journal.numbers()), Counter[str]())
    return Contents(posts, Origin(Counter(["campaign journal"]), skipped), in_order=True)


def posts_in(journal: Journal) -> pl.DataFrame:
    """Return the posts in the order that they came in."""
    if not (ks := list(journal.numbers())):
        raise InputError(
            f"{journal.path}: this journal holds no round yet. Run the campaign first."
        )
    return pl.concat(
        posts_of([item for k in ks[at : at + _ROUNDS_AT_ONCE] for item in journal.items(k)])
        for at in range(0, len(ks), _ROUNDS_AT_ONCE)
    )
