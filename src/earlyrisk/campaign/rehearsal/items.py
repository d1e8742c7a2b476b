"""A cohort's posts as a campaign's server would send them."""

from datetime import UTC, datetime, timedelta
from typing import Any

import polars as pl

from earlyrisk.cohort import Cohort
from earlyrisk.scoring.tasks import Server

#: Posts without a time are sent a minute apart from here on, as clients expect a date.
_MADE_UP_START = datetime(2000, 1, 1, tzinfo=UTC)


def items_of(cohort: Cohort, server: Server, k: int) -> list[dict[str, Any]]:
    """Return the k-th post of each subject who has one."""
    (writers,) = (cohort.timelines.lengths >= k).nonzero()
    rows = cohort.timelines.first[writers] + k - 1
    posts = cohort.posts[rows].select(pl.selectors.matches("^(subject|text|time|kind)$"))
    return [
        _item(server, k, post, row + 1, writer + 1)
        for post, row, writer in zip(posts.to_dicts(), rows.tolist(), writers.tolist(), strict=True)
    ]


def _item(server: Server, k: int, post: dict[str, Any], row: int, writer: int) -> dict[str, Any]:
    subject, text = post["subject"], post["text"]
    time = post.get("time") or _MADE_UP_START + timedelta(minutes=k)
    if server.protocol == "mentalriskes":
        date = f"{time:%Y-%m-%d %H:%M:%S}"
        return {"id_message": row, "round": k, "nick": subject, "message": text, "date": date}
    is_post = post.get("kind") == "post"
    title, _, body = text.partition("\n") if is_post else ("", "", text)
    shared = {"number": k - 1, "date": time.isoformat(timespec="milliseconds"), "title": title}
    if server.fetch != "getdiscussions":
        return {"id": row, "nick": subject, "redditor": writer, "content": body} | shared
    thread = {"submissionId": f"s{row}", "targetSubject": subject} | shared
    if is_post:
        return thread | {"author": subject, "body": body, "comments": []}
    comment = {"commentId": f"c{row}", "author": subject, "body": body, "parent": f"s{row}"}
    comments = [comment | {"date": shared["date"]}]
    return thread | {"author": f"other-than-{subject}", "body": "", "comments": comments}
