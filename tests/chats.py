"""Write invented WhatsApp and Reddit exports."""

import csv
import json
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import zstandard

NOTICE = "Messages and calls are end-to-end encrypted. Tap to learn more."


class Said(NamedTuple):
    """A time without a zone is written as it is. `picture` is a file to attach, in a chat."""

    author: str
    time: datetime
    text: str
    picture: Path | None = None


def write_whatsapp(folder, posts, *, iphone=False, title="Bo"):
    """Write a chat with the day first, and return its file."""
    folder.mkdir(parents=True, exist_ok=True)
    posts = [Said(*post) for post in posts]

    def header(time):
        return f"[{time:%d/%m/%Y, %H:%M:%S}] " if iphone else f"{time:%d/%m/%Y, %H:%M} - "

    lines = [header(posts[0].time) + (f"{title}: \u200e" if iphone else "") + NOTICE]
    for number, (author, time, text, picture) in enumerate(posts):
        if picture:
            name = f"{number:08}-PHOTO" if iphone else f"IMG-{time:%Y%m%d}-WA{number:04}"
            name += picture.suffix
            (folder / name).write_bytes(picture.read_bytes())
            attached = f"{text} \u200e<attached: {name}>".lstrip()
            text = attached if iphone else f"{name} (file attached)\n{text}"
        lines.append(f"{header(time)}{author}: {text}")
    file = folder / ("_chat.txt" if iphone else f"WhatsApp Chat with {title}.txt")
    file.write_bytes(("\r\n" if iphone else "\n").join([*lines, ""]).encode())
    return file


def write_reddit(folder, posts=(), comments=()):
    """Write an account's own export. A post's first line is its title. Times are in UTC."""
    folder.mkdir(parents=True, exist_ok=True)

    def start(said):
        name, date = f"x{_seconds(said.time):x}", f"{said.time:%Y-%m-%d %H:%M:%S} UTC"
        return [name, f"https://reddit.invalid/{name}/", date, "192.0.2.7", "ferns", 0]

    common = ["id", "permalink", "date", "ip", "subreddit", "gildings"]
    tables = {
        "posts.csv": [[*common, "title", "url", "body"]],
        "comments.csv": [[*common, "link", "parent", "body", "media"]],
    }
    for said in (Said(*post) for post in posts):
        title, _, body = said.text.partition("\n")
        tables["posts.csv"].append([*start(said), title, "", body])
    for said in (Said(*comment) for comment in comments):
        tables["comments.csv"].append([*start(said), "", "", said.text, ""])
    for name, rows in tables.items():
        with (folder / name).open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(rows)
    return folder


def write_dump(file, comments):
    """Write a dump of comments, in zstd if the name ends so."""
    lines = [
        json.dumps(
            {
                "id": f"x{number}",
                "author": author,
                "created_utc": _seconds(time),
                "subreddit": "ferns",
                "link_id": "t3_x",
                "body": text,
            }
        )
        for number, (author, time, text, *_) in enumerate(comments)
    ]
    data = "\n".join([*lines, ""]).encode()
    file.write_bytes(zstandard.compress(data) if file.suffix == ".zst" else data)
    return file


def _seconds(time):
    return int(time.replace(tzinfo=time.tzinfo or UTC).timestamp())
