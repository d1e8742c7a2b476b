"""A release, a study's exports or a dump, as the argument says."""

import html
import io
import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from tables import write_posts

DATA = Path("data")
Rows = Iterator[tuple[str, object, str]]


def erisk() -> Rows:
    from lxml import etree

    damaged = re.compile(r" (#\d+;)")
    for file in DATA.glob("data/*.xml"):
        root = etree.parse(file).getroot()
        subject = root.findtext("ID")
        for title, date, _, body in root.iter("WRITING"):
            text = f"{title.text.strip()}\n{body.text.strip()}".strip()
            yield subject, date.text.strip(), html.unescape(damaged.sub(r"&\1", text))


def mentalriskes() -> Rows:
    for file in DATA.glob("subjects/*.json"):
        subject = file.stem
        yield from (
            (subject, post["date"], post["message"]) for post in json.loads(file.read_bytes())
        )


def telegram() -> Rows:
    for file in DATA.glob("*/result.json"):
        account, subject = json.loads(file.read_bytes()), file.parent.name
        donor = f"user{account['personal_information']['user_id']}"
        for message in (
            message for chat in account["chats"]["list"] for message in chat["messages"]
        ):
            if message.get("from_id") == donor and "forwarded_from" not in message:
                parts = [message["text"]] if isinstance(message["text"], str) else message["text"]
                text = "".join(part if isinstance(part, str) else part["text"] for part in parts)
                yield subject, int(message["date_unixtime"]), text


def instagram() -> Rows:
    for file in DATA.glob("*/your_instagram_activity/media/posts_*.json"):
        subject = file.parts[1]
        for media in (post["media"][0] for post in json.loads(file.read_bytes())):
            yield subject, media["creation_timestamp"], media["title"].encode("latin-1").decode()


def whatsapp() -> Rows:
    header = re.compile(r"^(\d\d/\d\d/\d{4}, \d\d:\d\d) - ([^:\n]+): ", re.M)
    for file in DATA.glob("*/*.txt"):
        parts, subject = header.split(file.read_text()), file.parent.name
        for time, author, text in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
            if author == "Person 1" and "<Media omitted>" not in text:
                yield subject, time, text.strip()


def reddit() -> Rows:
    for file in DATA.glob("*/comments.csv"):
        table, subject = pd.read_csv(file, usecols=["date", "body"]), file.parent.name
        for date, body in zip(table["date"].tolist(), table["body"].tolist(), strict=True):
            yield subject, date.removesuffix(" UTC"), html.unescape(body)


def dump() -> Rows:
    import orjson
    import zstandard

    wanted = set(Path("authors.txt").read_text().lower().split())
    with (DATA / "RC.zst").open("rb") as file:
        lines = zstandard.ZstdDecompressor(max_window_size=2**31).stream_reader(file)
        for comment in map(orjson.loads, io.BufferedReader(lines, 2**20)):
            if comment["author"].lower() in wanted:
                yield comment["author"], comment["created_utc"], html.unescape(comment["body"])


posts = pd.DataFrame(globals()[sys.argv[1]](), columns=["subject", "time", "text"])
spelling = {"format": "%d/%m/%Y, %H:%M"} if sys.argv[1] == "whatsapp" else {}
spelling |= {"unit": "s"} if posts["time"].dtype == int else {}
write_posts(posts.assign(time=pd.to_datetime(posts["time"], utc=True, **spelling)))
