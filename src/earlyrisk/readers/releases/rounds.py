"""Make posts of the items that a campaign's server sends. Its releases are read the same way."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import polars as pl

from earlyrisk.readers.exports.reddit_text import GONE_TEXTS, is_gone
from earlyrisk.readers.releases.cleaning import as_times, from_reddit, text_columns, text_frame

Item: TypeAlias = Mapping[str, Any]


def posts_of(items: Sequence[Item]) -> pl.DataFrame:
    """Return a row for each item of a round: eRisk's writings or threads, or MentalRiskES's.

    The columns are subject, text, time (in UTC, null where unreadable) and, for eRisk, kind.
    """
    if any("targetSubject" in item for item in items):
        return _of_threads(items)
    if any("content" in item or "title" in item for item in items):
        return from_reddit(
            _fields(items, subject="nick", title="title", body="content", date="date")
        )
    return _of_messages(items)


def left_out(items: Sequence[Item]) -> Counter[str]:
    """Count what `posts_of` leaves out of these items, by the reason."""
    others, texts = 0, list[object]()
    for item in items:
        if "targetSubject" in item:
            own = list(_own_writings(item))
            others += 1 + len(item.get("comments") or ()) - len(own)
            texts += [text for title, body, *_ in own for text in (title, body)]
        else:
            texts += [item.get("title"), item.get("content")]
    gone = text_columns(text=[*filter(None, texts)]).select(is_gone(pl.col("text")).sum()).item()
    return Counter({"other people's messages": others, GONE_TEXTS: gone})


def _of_messages(messages: Sequence[Item]) -> pl.DataFrame:
    raw = _fields(messages, subject="nick", text="message", time="date")
    return raw.with_columns(pl.col("text").str.strip_chars(), time=as_times(raw["time"]))


def _of_threads(threads: Sequence[Item]) -> pl.DataFrame:
    """Make one post of each thread: all that the subject wrote there, dated by the first."""
    rows = (
        (place, thread.get("targetSubject"), *piece)
        for place, thread in enumerate(threads)
        for piece in list(_own_writings(thread)) or [("", "", thread.get("date"), "comment")]
    )
    raw = text_frame(rows, ["thread", "subject", "title", "body", "date", "role"])
    pieces = from_reddit(raw).sort(pl.col("thread").cast(int), "time", maintain_order=True)
    text = pl.col("text")
    posts = pieces.group_by("thread", maintain_order=True).agg(
        pl.first("subject"),
        text.filter(text != "").str.join("\n"),
        pl.min("time"),
        kind=pl.max("role"),  # "post", if there are both
    )
    return posts.drop("thread")


def _fields(items: Sequence[Item], **keys: str) -> pl.DataFrame:
    """Return text columns, each named by a keyword and filled from the items' key that it gives."""
    return text_columns(**{name: [item.get(key) for item in items] for name, key in keys.items()})


def _own_writings(thread: Item) -> Iterator[tuple[object, object, object, str]]:
    """Yield the title, body, date and kind of all that the subject wrote in a thread."""
    target = thread.get("targetSubject")
    if thread.get("author") == target:
        yield thread.get("title"), thread.get("body"), thread.get("date"), "post"
    for comment in thread.get("comments") or ():
        if comment.get("author") == target:
            yield "", comment.get("body"), comment.get("date"), "comment"
