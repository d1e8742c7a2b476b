"""Replace what identifies people in a text: addresses, numbers and given names."""

from collections.abc import Collection

import polars as pl

from earlyrisk.redaction.addresses import without_addresses
from earlyrisk.redaction.names import Names
from earlyrisk.redaction.numbers import without_numbers

_POSTS_AT_ONCE = 50_000
#: A placeholder can lay bare what it touched, so changed texts are read again. Two or three
#: readings settle a text; the limit keeps a contrived one from taking quadratic time.
_MOST_READINGS = 8


def redact(
    texts: pl.Series, names: Collection[str] = (), common: Collection[str] = ()
) -> pl.Series:
    """Put [link], [email], [user], [phone], [card], [number] or [name] in the place of each.

    `names` are display names, as exports give them, and `common` are further ordinary words, from
    `common_words`. A text's result hangs on no other text.
    """
    known = Names.of([names] if isinstance(names, str) else names, common) if len(names) else None
    texts = texts.cast(pl.String)
    starts = range(0, len(texts) or 1, _POSTS_AT_ONCE)
    blocks = [_settled(texts.slice(start, _POSTS_AT_ONCE), known) for start in starts]
    return pl.concat(blocks).alias(texts.name)


def _settled(texts: pl.Series, names: Names | None) -> pl.Series:
    texts, rows = texts.clone(), texts.is_not_null().arg_true()
    for _ in range(_MOST_READINGS):
        if rows.is_empty():
            break
        before = texts[rows]
        after = without_numbers(without_addresses(before))
        after = names.removed_from(after) if names else after
        texts.scatter(rows, after)
        rows = rows.filter(after != before)
    return texts
