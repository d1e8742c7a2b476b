"""Study folders of exports, and a Reddit dump. The size counts everyone's messages."""

import json
from collections.abc import Iterator
from datetime import UTC, timedelta
from pathlib import Path
from typing import Any

import polars as pl
import zstandard

from inputs.posts import CHAT, invented

DONOR = 1
#: With these, a comment in a dump has some 50 fields and 1.2 kB.
_FILLERS = {f"field_number_{n}": [None, False, 0, "text", []][n % 5] for n in range(40)}


def _participants(folder: Path, size: int) -> Iterator[tuple[Path, list[dict[str, Any]]]]:
    posts = invented(size, words=CHAT, each=size).with_row_index("id")
    posts = posts.with_columns(seconds=pl.col("time").dt.epoch("s"))
    for (subject,), own in posts.group_by("subject"):
        (folder / subject).mkdir()
        yield folder / subject, own.to_dicts()


def telegram(folder: Path, size: int) -> None:
    def message(post: dict[str, Any]) -> dict[str, Any]:
        sender, entities = post["id"] % 3, [{"type": "plain", "text": post["text"]}]
        is_formatted = post["id"] % 10 == 0
        entities += [{"type": "bold", "text": "!"}] * is_formatted
        return {
            "id": post["id"],
            "type": "message",
            "date": (post["time"] + timedelta(hours=1)).isoformat(),
            "date_unixtime": str(post["seconds"]),
            "from": f"Person {sender}",
            "from_id": f"user{sender}",
            "text": [post["text"], entities[1]] if is_formatted else post["text"],
            "text_entities": entities,
        }

    for own, posts in _participants(folder, size):
        chat = {"type": "private_group", "id": 7, "messages": list(map(message, posts))}
        account = {"personal_information": {"user_id": DONOR}, "chats": {"list": [chat]}}
        (own / "result.json").write_text(json.dumps(account, indent=1))


def whatsapp(folder: Path, size: int) -> None:
    for own, posts in _participants(folder, size):
        lines = [
            f"{post['time']:%d/%m/%Y, %H:%M} - Person {post['id'] % 2}: {post['text']}\n"
            + "and a second line\n" * (post["id"] % 21 == 0)
            for post in posts
        ]
        (own / "WhatsApp Chat with Person 0.txt").write_text("".join(lines))


def instagram(folder: Path, size: int) -> None:
    """Captions of videos that were left out. Accents are garbled, as Instagram writes them."""
    accent = " café".encode().decode("latin-1")
    for own, posts in _participants(folder, size):
        media = (
            {
                "uri": f"media/posts/{post['id']}.mp4",
                "creation_timestamp": post["seconds"],
                "title": post["text"] + accent * (post["id"] % 4 == 0),
            }
            for post in reversed(posts)
        )
        (home := own / "your_instagram_activity" / "media").mkdir(parents=True)
        (home / "posts_1.json").write_text(
            json.dumps([{"media": [video]} for video in media], indent=2)
        )


def reddit(folder: Path, size: int) -> None:
    for own, posts in _participants(folder, size):
        name = pl.format("x{}", "id")
        pl.DataFrame(posts).select(
            id=name,
            permalink="https://reddit.invalid/" + name,
            date=pl.col("time").dt.to_string("%F %T UTC"),
            ip=pl.lit("192.0.2.7"),
            subreddit=pl.lit("ferns"),
            gildings=0,
            link=None,
            parent=None,
            body="text",
            media=None,
        ).write_csv(own / "comments.csv")


def dump(folder: Path, size: int) -> None:
    """One author in a hundred is wanted."""
    posts = invented(size, each=10).sort("time")
    wanted = posts["subject"].unique(maintain_order=True).gather_every(100)
    (folder.parent / "authors.txt").write_text("\n".join(wanted))
    fillers = json.dumps(_FILLERS, separators=(",", ":"))[1:]
    with zstandard.open(folder / "RC.zst", "wt") as out:
        for number, (author, time, body) in enumerate(posts.iter_rows()):
            fields = {
                "author": author,
                "body": body,
                "created_utc": int(time.replace(tzinfo=UTC).timestamp()),
                "id": f"{number:x}",
                "link_id": f"t3_{number * 7919:x}",
                "subreddit": "ferns",
            }
            out.write(f"{json.dumps(fields, separators=(',', ':'))[:-1]},{fillers}\n")
