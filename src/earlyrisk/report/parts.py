"""Cut posts into the parts that a page shows, with what identifies people masked."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from io import BytesIO
from itertools import accumulate

import polars as pl

from earlyrisk.data.columns.names import OFFSET
from earlyrisk.data.columns.zones import local_times
from earlyrisk.data.read_report import ReadReport
from earlyrisk.data.redaction.redact import redact_posts
from earlyrisk.features.pictures.files import Fault
from earlyrisk.features.sentences import SPLITTING, split_sentences

#: The size of a thumbnail, in pixels.
_THUMBNAIL = 200
_TOKEN = re.compile(r"(?P<mask>\[(?:link|email|user|phone|card|number|name)\])|[A-Za-z]+|\S")


def masked_sentences(
    texts: pl.Series,
    writers: pl.Series | None = None,
    read_report: ReadReport | None = None,
    splitting: int = SPLITTING,
) -> list[list[str]]:
    """Return each post's sentences, one for each that a model reads.

    Whole posts are masked, as an address or a name may lie across the end of a sentence.
    """
    read_report = read_report or ReadReport()
    sentences_of = [split_sentences(text, splitting) for text in texts]
    masked = redact_posts(texts, writers, read_report)
    if not (changed := (masked != texts).arg_true().to_list()):
        return sentences_of
    sentences = pl.Series([text for row in changed for text in sentences_of[row]], dtype=pl.String)
    rows = [row for row in changed for _ in sentences_of[row]]
    alone = iter(
        redact_posts(sentences, None if writers is None else writers.gather(rows), read_report)
    )
    # Prefer the sentences masked one by one, whose ends are exact, if they hide just as much.
    for row in changed:
        each = [next(alone) for _ in sentences_of[row]]
        agree = _without_spaces("".join(each)) == _without_spaces(masked[row])
        sentences_of[row] = each if agree else _split_like(masked[row], sentences_of[row])
    return sentences_of


def thumbnail(path: str) -> bytes | None:
    """Return a small JPEG of a picture's pixels alone, if it can be read."""
    from earlyrisk.features.pictures.decoding import read_picture

    if isinstance(picture := read_picture(path, _THUMBNAIL, squeeze=False), Fault):
        return None
    picture.info.clear()
    picture.save(content := BytesIO(), "JPEG", quality=70)
    return content.getvalue()


def behaviour_in_words(posts: pl.DataFrame) -> list[str]:
    """Say for each post what a model knows of its behaviour."""
    facts: list[pl.Expr] = []
    if OFFSET in posts.columns:
        clock = local_times(posts).dt.strftime("%A at %H:%M")
        facts.append(pl.when(pl.col(OFFSET).is_not_null()).then(clock))
    for name in ("like", "comment"):
        if f"{name}s" in posts.columns:
            count = pl.col(f"{name}s").cast(pl.Int64)
            plural = pl.when(count == 1).then(pl.lit("")).otherwise(pl.lit("s"))
            facts.append(pl.format(f"{{}} {name}{{}}", count, plural))
    return posts.select(pl.concat_str(facts, separator=", ", ignore_nulls=True))[:, 0].to_list()


def _split_like(masked: str, sentences: Sequence[str]) -> list[str]:
    """Cut a masked post about where its sentences end. A sentence masked whole becomes "…"."""
    original = _without_spaces("".join(sentences))
    ends = list(accumulate(len(_without_spaces(sentence)) for sentence in sentences))
    pieces, start, place = [""] * len(sentences), 0, 0
    for token in _TOKEN.finditer(masked):
        found = -1 if token["mask"] else original.find(token[0], place)
        sentence = min(bisect_right(ends, max(found, place)), len(ends) - 1)
        pieces[sentence] += masked[start : token.end()]
        start, place = token.end(), place if found < 0 else found + len(token[0])
    return [" ".join(piece.split()) or "…" for piece in pieces]


def _without_spaces(text: str) -> str:
    return "".join(text.split())
