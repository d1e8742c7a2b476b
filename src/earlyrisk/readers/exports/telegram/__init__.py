"""Telegram Desktop's JSON export, of one chat or of a whole account."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import polars as pl

from earlyrisk.origin import Origin
from earlyrisk.readers.archives import read_head
from earlyrisk.readers.bundle import Bundle
from earlyrisk.readers.exports.export import Export
from earlyrisk.readers.exports.instagram.layout import instagram_files
from earlyrisk.readers.exports.json_files import decoding, refuse_html
from earlyrisk.readers.exports.telegram.messages import Messages
from earlyrisk.readers.exports.telegram.records import Person, Result, load
from earlyrisk.readers.options import ReadOptions

PLATFORM = "Telegram"

_ACCOUNT = re.compile(
    rb"""(?x) ^\W*about"\s*:\s*"[^"]*Telegram
    | "personal_information"\s*:\s*\{[^{}]*"user_id"
    | "(?:left_)?chats"\s*:\s*\{\s*"(?:about|list)"
    """
)
_MESSAGES = re.compile(rb'"messages"\s*:\s*\[')
_OF_A_CHAT = re.compile(
    rb"""(?x) "(?:date_unixtime|from_id|actor_id)"
    | "type"\s*:\s*"(?:\w+_(?:chat|group|supergroup|channel)|saved_messages|verification_codes)"
    """
)


def find(bundle: Bundle, options: ReadOptions) -> Iterator[Export]:
    return (_export(bundle, file) for file in files_in(bundle))


def files_in(bundle: Bundle) -> list[Path]:
    """Accounts come first, as they tell who the donor is in single chats."""
    accounts, chats = [], []
    for file in sorted(set(bundle.ending(".json")) - instagram_files(bundle)):
        head = read_head(file)
        if _ACCOUNT.search(head):
            accounts.append(file)
        elif _MESSAGES.search(head) and _OF_A_CHAT.search(head):
            chats.append(file)
    folders = {file.parent for file in accounts + chats}
    for page in bundle.ending("messages.html", "export_results.html"):
        if folders.isdisjoint(page.parents) and b"Exported Data" in read_head(page):
            refuse_html(page, PLATFORM)
    return accounts + chats


def _export(bundle: Bundle, file: Path) -> Export:
    found = Messages(partial(bundle.find, file.parent))
    with decoding(file, PLATFORM):
        person, donor = _read(load(file), found)
    messages = found.frame()
    named = messages.filter(pl.col("shown").is_not_null()).group_by("author").agg(pl.last("shown"))
    names = filter(None, [*found.names, *person.names()])
    return Export(
        PLATFORM,
        file,
        file if bundle.is_one_file else file.parent,
        messages.drop("shown"),
        Origin(
            Counter([f"{PLATFORM} export"]),
            +found.skipped,
            names=frozenset(name.strip().removeprefix("@") for name in names),
        ),
        donor,
        ({donor: person.full_name} if donor and person.full_name else {}) | dict(named.rows()),
        has_global_ids=True,
    )


def _read(result: Result, found: Messages) -> tuple[Person, str | None]:
    """Add every chat, and return the donor and their id. The file's bytes are then let go."""
    for chat in (result, *result.chats.all, *result.left_chats.all):
        found.add(chat)
    # Personal information can be left out. The chat with oneself has the account's id too.
    own = (chat.id for chat in result.chats.all if chat.type == "saved_messages")
    number = result.personal_information.user_id or next(own, None)
    return result.personal_information, f"user{number}" if number else None
