"""The export of 2018 to about 2020: media.json, with a few other files beside it."""

from collections.abc import Collection
from datetime import UTC, datetime
from pathlib import Path

from msgspec import Struct

from earlyrisk.readers.exports.instagram.account import Account, Writing
from earlyrisk.readers.exports.instagram.records import record, repaired


class _Medium(Struct):
    caption: str | None = None
    taken_at: str = ""
    path: str = ""


class _Media(Struct):
    """Its list `direct`, of private messages, is not read."""

    photos: tuple[_Medium, ...] = ()
    videos: tuple[_Medium, ...] = ()
    stories: tuple[_Medium, ...] = ()


class _Comments(Struct):
    #: The time, the text, and the owner of what was commented on.
    media_comments: tuple[tuple[str, str, str | None], ...] = ()


class _Connections(Struct):
    followers: dict[str, str] = {}
    following: dict[str, str] = {}


class _Profile(Struct):
    username: str | None = None
    name: str | None = None


def add_first_layout(account: Account, file: Path, files: Collection[Path]) -> None:
    media = record(file, _Media)
    carousels: dict[tuple[str, str | None], list[str]] = {}
    for one in media.photos + media.videos:
        carousels.setdefault((one.taken_at, one.caption), []).append(one.path)
    for (time, caption), paths in carousels.items():
        account.writings.append(Writing("post", _seconds(time), repaired(caption), tuple(paths)))
    for one in media.stories:
        story = Writing("story", _seconds(one.taken_at), repaired(one.caption), (one.path,))
        account.writings.append(story)
    if (comments := file.with_name("comments.json")) in files:
        for time, text, owner in record(comments, _Comments).media_comments:
            account.writings.append(Writing("comment", _seconds(time), repaired(text)))
            account.names.add(repaired(owner))
    if (connections := file.with_name("connections.json")) in files:
        people = record(connections, _Connections)
        for column, since in (("followers", people.followers), ("following", people.following)):
            account.since[column] = {name: _seconds(time) for name, time in since.items()}
    if (profile := file.with_name("profile.json")) in files:
        donor = record(profile, _Profile)
        account.username = repaired(donor.username)
        account.names.add(repaired(donor.name))


def _seconds(text: str) -> int | None:
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        return None
    return int(time.replace(tzinfo=time.tzinfo or UTC).timestamp())
