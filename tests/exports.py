"""Write invented Instagram and Telegram exports, as the platforms lay them out."""

import json
import zlib
from collections import Counter
from datetime import UTC, datetime, timedelta
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from hypothesis import strategies as st

import earlyrisk as er

START = datetime(2024, 5, 1, 12, tzinfo=UTC)


def posts_of(texts, start=START, step=timedelta(hours=1)):
    """Return posts as the writers take them: `text`, `time`, and perhaps `image` and `kind`."""
    return [{"text": text, "time": start + number * step} for number, text in enumerate(texts)]


def garbled(text):
    return text.encode().decode("latin-1")


def write_json(path, content, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content, indent=1, **options), "utf-8")
    return path


def write_instagram(
    root, posts, *, username="marta.r", followers=(), layout="your_instagram_activity/media"
):
    """A post's `image` lists files to copy in. `followers` has pairs of a name and a time."""
    root, items, comments = Path(root), [], []
    for post in posts:
        text, seconds = garbled(post["text"]), int(post["time"].timestamp())
        if post.get("kind") == "comment":
            fields = {"Comment": {"value": text}, "Time": {"timestamp": seconds}}
            comments.append({"string_map_data": fields})
            continue
        uris = [_copied(file, root, "media/posts") for file in post.get("image") or []]
        media = [{"uri": uri, "creation_timestamp": seconds, "title": ""} for uri in uris or [""]]
        if len(media) > 1:
            items.append({"media": media, "title": text, "creation_timestamp": seconds})
        else:
            items.append({"media": [media[0] | {"title": text}]})
    write_json(root / layout / "posts_1.json", items[::-1])
    if comments:
        write_json((root / layout).with_name("comments") / "post_comments_1.json", comments)
    if followers:
        listed = [
            {"string_list_data": [{"value": name, "timestamp": int(time.timestamp())}]}
            for name, time in followers
        ]
        write_json(root / "connections/followers_and_following/followers_1.json", listed)
    profile = {"profile_user": [{"string_map_data": {"Username": {"value": username}}}]}
    write_json(root / "personal_information/personal_information.json", profile)
    return root


def telegram_id(name):
    return zlib.crc32(name.encode())


def telegram_message(number, text, sender="Marta", time=None, offset_hours=2, **fields):
    time = time or START + timedelta(minutes=number)
    return {
        "id": number,
        "type": "message",
        "date": f"{time.astimezone(UTC) + timedelta(hours=offset_hours):%Y-%m-%dT%H:%M:%S}",
        "date_unixtime": str(int(time.timestamp())),
        "from": sender,
        "from_id": f"user{telegram_id(sender)}",
        "text": text,
    } | fields


def telegram_chat(messages, number=7, kind="private_group", name="Flatmates"):
    return {"name": name, "type": kind, "id": number, "messages": messages}


def telegram_account(chats, donor="Marta"):
    return {
        "about": "Your data from Telegram.",
        "personal_information": {"user_id": telegram_id(donor), "first_name": donor},
        "chats": {"about": "Your chats.", "list": chats},
    }


def write_telegram(root, posts, *, donor="Marta", whole_account=True, chat=7):
    """Someone else answers each post. One chat alone does not say who its donor is."""
    root, messages, ties = Path(root), [], Counter()
    for post in posts:
        ties[post["time"]] += 1  # ids follow times, so that overlapping exports agree on them
        number = 1000 * int(post["time"].timestamp()) + 2 * ties[post["time"]]
        photo = {"photo": _copied(post["image"][0], root, "photos")} if post.get("image") else {}
        messages.append(telegram_message(number, post["text"], donor, post["time"], **photo))
        messages.append(telegram_message(number + 1, "tell me more", "Iker", post["time"]))
    own_chat = telegram_chat(messages, chat)
    content = telegram_account([own_chat], donor) if whole_account else own_chat
    write_json(root / "result.json", content, ensure_ascii=False)
    return root


def zipped(folder, path, inside=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    with ZipFile(path, "w", ZIP_DEFLATED) as archive:
        for file in sorted(folder.rglob("*")):
            archive.write(file, Path(inside, file.relative_to(folder)))
    return path


def timelines(path, **options):
    posts = er.read(path, **options).posts
    return dict(posts.group_by("subject", maintain_order=True).agg("text").iter_rows())


def _copied(picture, root, folder):
    (root / folder).mkdir(parents=True, exist_ok=True)
    (root / folder / Path(picture).name).write_bytes(Path(picture).read_bytes())
    return f"{folder}/{Path(picture).name}"


_ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=4), inner),
    max_leaves=4,
)


@st.composite
def spoilt(draw, content):
    """Draw a JSON file's bytes with one value replaced or removed, or some bytes changed."""
    content = json.loads(json.dumps(content))
    home, key = draw(st.sampled_from(list(_places(content))))
    way = draw(st.sampled_from(["replace", "replace", "remove", "bytes"]))
    if way == "replace":
        home[key] = draw(_ANY_JSON | st.sampled_from([10**30, -1, "\ud800", "\x00", "9" * 19]))
    elif way == "remove":
        del home[key]
    data = json.dumps(content).encode()
    if way == "bytes":
        start = draw(st.integers(0, len(data)))
        end = start + draw(st.sampled_from([0, 1, len(data)]))
        data = data[:start] + draw(st.binary(max_size=3)) + data[end:]
    return data


def _places(content):
    for key in range(len(content)) if isinstance(content, list) else content:
        yield content, key
        if isinstance(content[key], list | dict):
            yield from _places(content[key])
