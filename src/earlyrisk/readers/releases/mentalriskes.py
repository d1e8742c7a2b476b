"""MentalRiskES: a JSON file of messages for each subject, or the server's rounds as saved."""

from collections.abc import Collection
from pathlib import Path

from earlyrisk.columns.names import OTHER_NAMES, plain_name
from earlyrisk.readers.bundle import Bundle
from earlyrisk.readers.contents import Contents
from earlyrisk.readers.options import ReadOptions
from earlyrisk.readers.releases.items import Layout, read_items, subjects_in
from earlyrisk.readers.releases.rounds import Item

_KEYS = {"id_message", "message", "date", "platform", "nick", "round"}
_OF_A_TABLE = {"subject", *OTHER_NAMES["subject"]}


def read(bundle: Bundle, options: ReadOptions) -> Contents | None:
    return read_items(bundle, options, Layout("MentalRiskES messages", _is_message, _as_served))


def _is_message(keys: Collection[str]) -> bool:
    if "id_message" in keys:
        return "message" in keys and _OF_A_TABLE.isdisjoint(map(plain_name, keys))
    return {"message", "date"} <= set(keys) <= _KEYS


def _as_served(file: Path, messages: list[Item]) -> list[Item]:
    nicks = subjects_in(file, messages, "nick")
    return [
        {key: message.get(key) for key in _KEYS} | {"nick": nick}
        for message, nick in zip(messages, nicks, strict=True)
    ]
