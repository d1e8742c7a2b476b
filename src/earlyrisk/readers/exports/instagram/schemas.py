"""The parts of Instagram's files that are read. Pictures' metadata, with positions, is not."""

from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

from msgspec import Raw, Struct, field, json

from earlyrisk.readers.exports.export import decoding, json_bytes
from earlyrisk.readers.exports.instagram.layout import PLATFORM

_T = TypeVar("_T")
_WRAPPERS = (
    "ig_stories",
    "ig_reels_media",
    "ig_igtv_media",
    "ig_archived_post_media",
    "comments_media_comments",
    "comments_reels_comments",
    "relationships_followers",
    "relationships_following",
    "profile_user",
)


class Medium(Struct):
    uri: str | None = None
    title: str | None = None
    creation_timestamp: int | None = None


class Entry(Struct):
    label: str | None = None
    value: str | None = None
    href: str | None = None
    timestamp: int | None = None
    timestamp_value: int | None = None
    media: list[Medium] | None = None
    entries: list["Entry"] = field(name="dict", default_factory=list)


class Item(Medium):
    """A post, a story, a comment, a follower or a profile."""

    media: list[Medium] | None = None
    timestamp: int | None = None
    string_map_data: dict[str, Entry] = field(default_factory=dict)
    string_list_data: list[Entry] = field(default_factory=list)
    label_values: list[Entry] = field(default_factory=list)

    def labelled(self) -> list[tuple[str, Entry]]:
        """Return its entries in order, each with its label in lower case."""
        pairs = [
            *self.string_map_data.items(),
            *((entry.label, entry) for entry in _flat(self.label_values)),
            *(("", entry) for entry in self.string_list_data),
        ]
        return [(repaired(label).casefold(), entry) for label, entry in pairs]

    def seconds(self) -> int | None:
        """Return its time in seconds since 1970, from whichever field has one."""
        times = [self.creation_timestamp, self.timestamp]
        times += [medium.creation_timestamp for medium in self.media or []]
        if not any(times):
            times = [entry.timestamp or entry.timestamp_value for _, entry in self.labelled()]
        return next(filter(None, times), None)


def items(file: Path) -> list[Item]:
    """Read a list, be it bare, under a key, or one item alone."""
    data = json_bytes(file)
    with decoding(file, PLATFORM):
        top = json.decode(data, type=list[Item] | dict[str, Raw], strict=False)
        if isinstance(top, list):
            return top
        inner = next((top[key] for key in _WRAPPERS if key in top), data) if top else b"[]"
        found = json.decode(inner, type=list[Item] | Item, strict=False)
    return found if isinstance(found, list) else [found]


def record(file: Path, kind: type[_T]) -> _T:
    """Read a file as one record of this type."""
    with decoding(file, PLATFORM):
        return json.decode(json_bytes(file), type=kind, strict=False)


def repaired(text: str | None) -> str:
    """Undo Instagram's habit of writing each byte of UTF-8 as one character.

    The text is stripped only afterwards, since some of those bytes look like white space.
    """
    try:
        return (text or "").encode("latin-1").decode().strip()
    except UnicodeError:
        return (text or "").strip()


def _flat(entries: list[Entry]) -> Iterator[Entry]:
    """Yield the entries and those nested within them, in order."""
    waiting = entries[::-1]
    while waiting:
        yield (entry := waiting.pop())
        waiting += entry.entries[::-1]
