"""The parts of Telegram Desktop's result.json that are read."""

import re
from pathlib import Path

from msgspec import UNSET, DecodeError, Raw, Struct, UnsetType, ValidationError, field, json

from earlyrisk.readers.exports.export import json_bytes

_LOGIN_CODES = 777000  # the id of Telegram's own account, which sends them
_UNQUOTED_PATH = re.compile(rb'"document_id": *[^"\s][^"}\r\n]{0,300}?(?=,?\s*["}])')


class Entity(Struct, gc=False):
    type: str = ""
    text: str = ""


class Person(Struct, gc=False):
    user_id: int | None = None
    first_name: str | None = None
    last_name: str | None = None
    username: str | None = None

    @property
    def full_name(self) -> str:
        return " ".join(filter(None, [self.first_name, self.last_name]))

    def names(self) -> list[str | None]:
        return [self.first_name, self.last_name, self.full_name, self.username]


class Reactor(Struct, gc=False):
    name: str | None = field(name="from", default=None)


class Reaction(Struct, gc=False):
    recent: tuple[Reactor, ...] = ()


class Message(Struct, gc=False):
    id: int
    type: str = ""
    date: str | None = None
    date_unixtime: int | None = None
    sender: str | None = field(name="from", default=None)
    from_id: str | int | None = None
    text: str | tuple[str | Entity, ...] | None = None
    photo: str | None = None
    #: Null is a forward too, from a deleted account.
    forwarded_from: str | UnsetType | None = UNSET
    via_bot: str | None = None
    # The rest are read for their names alone.
    actor: str | None = None
    author: str | None = None
    inviter: str | None = None
    saved_from: str | None = None
    members: tuple[str | None, ...] = ()
    reactions: tuple[Reaction, ...] = ()
    contact_information: Person | None = None

    def names(self) -> list[str | None]:
        names = [self.sender, self.actor, self.author, self.inviter, self.saved_from, *self.members]
        names += [self.forwarded_from or None]
        names += [reactor.name for reaction in self.reactions for reactor in reaction.recent]
        return names + (self.contact_information.names() if self.contact_information else [])


class Chat(Struct):
    """One chat. Its messages are decoded on request, so that only one chat's are held at a time."""

    id: int | None = None
    type: str = ""
    name: str | None = None
    messages: Raw = Raw(b"[]")

    @property
    def holds_codes(self) -> bool:
        is_service = self.type == "personal_chat" and self.id == _LOGIN_CODES
        return is_service or self.type == "verification_codes"

    def decoded(self) -> list[Message]:
        return _MESSAGES.decode(self.messages)


class Chats(Struct):
    all: tuple[Chat, ...] = field(name="list", default=())


class Result(Chat):
    """One chat, or an account with many."""

    personal_information: Person = field(default_factory=Person)
    chats: Chats = field(default_factory=Chats)
    left_chats: Chats = field(default_factory=Chats)


_MESSAGES = json.Decoder(list[Message], strict=False)  # as date_unixtime is a string
_RESULT = json.Decoder(Result, strict=False)


def load(file: Path) -> Result:
    """Decode result.json, after repairs if Telegram wrote it as invalid JSON."""
    data = json_bytes(file)
    try:
        return _RESULT.decode(data)
    except ValidationError:
        raise
    except DecodeError:
        # Telegram writes control characters as \x01. An escaped backslash starts no escape.
        data = data.replace(rb"\\", rb"\u005c").replace(rb"\x", rb"\u00")
    return _RESULT.decode(_UNQUOTED_PATH.sub(b'"document_id": ""', data))
