"""What one Instagram account wrote, and whom it knows."""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from earlyrisk.readers.exports.instagram.schemas import Item, items, record, repaired

# The labels of fields, which are in the account's language.
_CAPTION = {"caption", "title", "pie de foto", "descripción", "título", "bijschrift", "legenda"}
_COMMENT = {"comment", "comentario", "comentário", "commentaire", "commento", "kommentar"}
_COMMENT |= {"opmerking", "评论", "留言"}
_OWNER = {"media owner", "media-eigenaar", "propietario del contenido multimedia"}
_USERNAME = {"username", "nombre de usuario", "gebruikersnaam", "benutzername", "nome utente"}
_USERNAME |= {"nome de usuário", "nom d’utilisateur", "帐号", "账号", "用户名", "用戶名稱"}
_NAME = {"name", "nombre", "naam", "nome", "nom", "姓名"}
_HANDLE = re.compile(r"[\w.]{1,30}", re.ASCII)

_GUESSED = (
    "Some Instagram comments are labelled in a language that is not known, so the first field of "
    "each was taken as its text. Check a few with `earlyrisk convert`."
)
_UNCAPTIONED = (
    "Some Instagram posts have no field that is known to be a caption, and were read without text."
)


class Writing(NamedTuple):
    """One post, story or comment."""

    #: "post", "story" or "comment".
    kind: str
    seconds: int | None
    text: str
    uris: tuple[str, ...] = ()


@dataclass
class Account:
    """What has been read so far from the files of one export."""

    username: str = ""
    writings: list[Writing] = field(default_factory=list)
    #: For "followers" and "following", the second at which each name joined the list.
    since: dict[str, dict[str, int | None]] = field(default_factory=lambda: defaultdict(dict))
    names: set[str] = field(default_factory=set)
    notes: set[str] = field(default_factory=set)

    def add_posts(self, file: Path) -> None:
        for item in items(file):
            entries = item.labelled()
            labelled = [medium for _, entry in entries for medium in entry.media or []]
            media = [item, *(item.media or []), *labelled]
            captions = [medium.title for medium in media]
            captions += [entry.value for label, entry in entries if label in _CAPTION]
            text = next(filter(None, map(repaired, captions)), "")
            if item.label_values and not text and _CAPTION.isdisjoint(dict(entries)):
                self.notes.add(_UNCAPTIONED)
            uris = tuple(dict.fromkeys(repaired(medium.uri) for medium in media if medium.uri))
            kind = "post" if item.uri is None else "story"
            self.writings.append(Writing(kind, item.seconds(), text, uris))

    def add_comments(self, file: Path) -> None:
        for item in items(file):
            values = _values(item)
            labels = [label for label in values if label not in _OWNER]
            label = next((label for label in labels if label in _COMMENT), None)
            if label is None and labels:
                label = labels[0]
                if label:
                    self.notes.add(_GUESSED)
            text = "" if label is None else values.pop(label)
            self.writings.append(Writing("comment", item.seconds(), text))
            self.names.update([repaired(item.title)], filter(_HANDLE.fullmatch, values.values()))

    def add_people(self, file: Path, column: str) -> None:
        """Add a list of people, and when each joined it. `column` names the list."""
        for item in items(file):
            links = (entry.href.rstrip("/") for _, entry in item.labelled() if entry.href)
            values = _values(item)
            spellings = [
                *(values[label] for label in _USERNAME.intersection(values)),
                *values.values(),
            ]
            spellings += [repaired(item.title), *(link.rpartition("/")[2] for link in links)]
            self.since[column][next(filter(None, spellings), "")] = item.seconds()

    def add_profile(self, file: Path) -> None:
        for item in items(file):
            for label, value in _values(item).items():
                if label in _USERNAME:
                    self.username = value
                elif label in _NAME:
                    self.names.add(value)


class _Medium(Struct):
    caption: str | None = None
    taken_at: str = ""
    path: str = ""


class _Media(Struct):
    """The file media.json. Its list `direct`, of private messages, is not read."""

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
    """Add an export of 2018 to about 2020: media.json, and a few files beside it."""
    media = record(file, _Media)
    carousels: dict[tuple[str, str | None], list[str]] = {}
    for medium in media.photos + media.videos:
        carousels.setdefault((medium.taken_at, medium.caption), []).append(medium.path)
    for (time, caption), paths in carousels.items():
        account.writings.append(Writing("post", _seconds(time), repaired(caption), tuple(paths)))
    for medium in media.stories:
        story = Writing(
            "story", _seconds(medium.taken_at), repaired(medium.caption), (medium.path,)
        )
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


def _values(item: Item) -> dict[str, str]:
    return {label: repaired(entry.value) for label, entry in item.labelled() if entry.value}


def _seconds(text: str) -> int | None:
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        return None
    return int(time.replace(tzinfo=time.tzinfo or UTC).timestamp())
