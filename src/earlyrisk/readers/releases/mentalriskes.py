"""MentalRiskES: a JSON file of messages for each subject, or the server's rounds as saved."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

from earlyrisk.data.columns.names import names_a_subject
from earlyrisk.readers.archives import Bundle
from earlyrisk.readers.contents import Contents
from earlyrisk.readers.options import ReadOptions
from earlyrisk.readers.releases.items import Layout, read_items, sampled, subjects_in
from earlyrisk.readers.releases.rounds import Item

_KEYS = {"id_message", "message", "date", "platform", "nick", "round"}
_NAME = "MentalRiskES messages"


def read(bundle: Bundle, options: ReadOptions) -> Contents | None:
    """Read DATA if it holds MentalRiskES's messages, and return None otherwise."""
    return read_items(bundle, options, _layout(options))


def read_without_ids(bundle: Bundle, options: ReadOptions) -> Contents | None:
    """Read messages that have no `id_message`.

    Anyone's notes may have the remaining keys, so this is tried after the other formats.
    """

    def is_message(keys: frozenset[str]) -> bool:
        return {"message", "date"} <= keys <= _KEYS

    return read_items(bundle, options, Layout(_NAME, is_message, _as_served))


def files_in(bundle: Bundle) -> Iterator[Path]:
    """Yield some of the files of messages."""
    return sampled(bundle, [_layout(ReadOptions())])


def _layout(options: ReadOptions) -> Layout:
    @cache
    def is_message(keys: frozenset[str]) -> bool:
        is_table = names_a_subject(keys - {"nick"}, options.columns)
        return {"id_message", "message"} <= keys and not is_table

    return Layout(_NAME, is_message, _as_served)


def _as_served(file: Path, messages: list[Item]) -> list[Item]:
    nicks = subjects_in(file, messages, "nick")
    return [
        {
            "nick": nick,
            "round": message.get("round"),
            "id_message": message.get("id_message"),
            "message": message.get("message"),
            "date": message.get("date"),
        }
        for message, nick in zip(messages, nicks, strict=True)
    ]
