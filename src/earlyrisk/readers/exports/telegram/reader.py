"""Telegram Desktop's JSON export, of one chat or of a whole account."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import polars as pl
from msgspec import UNSET

from earlyrisk.data.columns.cases import WIDEST_OFFSET
from earlyrisk.data.columns.names import OFFSET
from earlyrisk.data.read_report import ReadReport
from earlyrisk.readers.archives import Bundle, read_head
from earlyrisk.readers.exports.export import (
    Export,
    decoding,
    from_seconds,
    image_lists,
    refuse_html,
)
from earlyrisk.readers.exports.instagram.layout import instagram_files
from earlyrisk.readers.exports.telegram.schemas import Chat, Entity, Message, Person, Result, load
from earlyrisk.readers.options import ReadOptions

_NOT_OWN_WORDS = ("blockquote", "pre")
_MENTIONS = ("mention", "mention_name")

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


@dataclass
class Messages:
    """Gathers what people wrote in an export's chats, their names, and what was skipped."""

    find_picture: Callable[[str], str | None]
    skipped: Counter[str] = field(default_factory=Counter)
    names: set[str | None] = field(default_factory=set)
    _chats: list[pl.DataFrame] = field(default_factory=list)

    def add(self, chat: Chat) -> None:
        if chat.holds_codes:
            self.skipped["chats of verification codes"] += 1
            return
        if chat.type == "personal_chat":
            self.names.add(chat.name)
        label = str(chat.name if chat.id is None else chat.id)
        self._chats.append(self._columns(self._written(chat.decoded()), label))

    def frame(self) -> pl.DataFrame:
        """Return the columns of `Export.messages`, and `shown`, each author's name."""
        raw = pl.concat([self._columns([], ""), *self._chats], rechunk=True)
        self.names.update(raw["shown"].unique())
        frame = raw.select(
            "shown",
            self._pictures(raw["photo"]),
            *_times(raw["date"], raw["seconds"]),
            author=_authors(raw["author"]).fill_null(raw["shown"]),
            text=pl.col("text").fill_null("").str.strip_chars(),
            key=pl.concat_str("chat", "id", separator="/", ignore_nulls=True),
        )
        has_content = (pl.col("text") != "") | pl.col("image").is_not_null()
        for reason, is_sound in {
            "messages without text or picture": has_content,
            "messages without an author": pl.col("author").str.strip_chars() != "",
            "messages without a time": pl.col("time").is_not_null(),
        }.items():
            before, frame = len(frame), frame.filter(is_sound)
            self.skipped[reason] += before - len(frame)
        return frame.with_columns(image_lists(frame["image"]))

    def _written(self, rows: list[Message]) -> list[Message]:
        """Return the messages that their senders wrote, with plain text, and note all names."""
        written = []
        for row in rows:
            if row.reactions or row.contact_information or row.author:
                self.names.update(row.names())
            if row.type == "message" and row.forwarded_from is UNSET and not row.via_bot:
                if type(row.text) is tuple:
                    row.text = self._joined(row.text)
                written.append(row)
            else:
                self.skipped[_why_skipped(row)] += 1
                self.names.update(row.names())
        return written

    def _joined(self, parts: tuple[str | Entity, ...]) -> str:
        """Join the parts of a formatted text, without quotations and blocks of code."""
        texts = []
        for part in parts:
            if isinstance(part, str):
                texts.append(part)
            elif part.type in _NOT_OWN_WORDS:
                self.skipped["quoted passages"] += 1
                texts.append("\n")
            else:
                texts.append(part.text)
                if part.type in _MENTIONS:
                    self.names.add(part.text)
        return "".join(texts)

    @staticmethod
    def _columns(rows: list[Message], chat: str) -> pl.DataFrame:
        return pl.DataFrame(
            [
                pl.Series("chat", [chat] * len(rows), pl.String),
                pl.Series("id", [row.id for row in rows], pl.Int64, strict=False),
                pl.Series("author", [row.from_id for row in rows], pl.String, strict=False),
                pl.Series("shown", [row.sender for row in rows], pl.String),
                pl.Series("text", [row.text for row in rows], pl.String),
                pl.Series("photo", [row.photo for row in rows], pl.String),
                pl.Series("date", [row.date for row in rows], pl.String),
                pl.Series("seconds", [row.date_unixtime for row in rows], pl.Int64, strict=False),
            ]
        )

    def _pictures(self, photos: pl.Series) -> pl.Series:
        # In place of a path there may be a notice, which is the same every time.
        found = {name: self.find_picture(name) for name in photos.drop_nulls().unique()}
        paths = photos.replace_strict(found, default=None, return_dtype=pl.String)
        self.skipped["pictures that are not in the export"] += photos.count() - paths.count()
        return paths.alias("image")


def find(bundle: Bundle, options: ReadOptions) -> Iterator[Export]:
    """Read each export."""
    return (_export(bundle, file) for file in files_in(bundle))


def files_in(bundle: Bundle) -> list[Path]:
    """Return the exports' files. Accounts come first, as they tell who the donor is in chats."""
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


def _why_skipped(row: Message) -> str:
    if row.type != "message":
        return "system lines" if row.type == "service" else "unsupported messages"
    return "messages made by bots" if row.forwarded_from is UNSET else "forwards"


def _authors(ids: pl.Series) -> pl.Series:
    """Write every id as "user123", where old exports give a bare number."""
    bare = [number for number in ids.drop_nulls().unique() if number.isdigit()]
    return ids.replace({number: f"user{number}" for number in bare}) if bare else ids


def _times(dates: pl.Series, seconds: pl.Series) -> list[pl.Series]:
    """Return the times in UTC and their offsets or, for an old export, local times alone.

    `dates` are by the clock of the computer that made the export. Old exports have no `seconds`.
    """
    local = dates.str.to_datetime("%Y-%m-%dT%H:%M:%S", time_unit="us", strict=False, cache=False)
    utc = from_seconds(seconds)
    if utc.count() < local.count():
        return [local.alias("time")]
    ahead = local - utc.dt.replace_time_zone(None)
    is_absurd = (ahead.abs() > WIDEST_OFFSET).fill_null(False)
    return [utc, ahead.dt.total_minutes().set(is_absurd, None).alias(OFFSET)]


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
        ReadReport(
            Counter([f"{PLATFORM} export"]),
            +found.skipped,
            names=frozenset(name.strip().removeprefix("@") for name in names),
        ),
        donor,
        ({donor: person.full_name} if donor and person.full_name else {}) | dict(named.rows()),
        has_global_ids=True,
    )


def _read(result: Result, found: Messages) -> tuple[Person, str | None]:
    """Add every chat to `found`, and return the donor and their id."""
    for chat in (result, *result.chats.all, *result.left_chats.all):
        found.add(chat)
    # Personal information can be left out. The chat with oneself has the account's id too.
    own = (chat.id for chat in result.chats.all if chat.type == "saved_messages")
    number = result.personal_information.user_id or next(own, None)
    return result.personal_information, f"user{number}" if number else None
