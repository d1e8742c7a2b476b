"""Take what people wrote, and their names, from Telegram's chats."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl
from msgspec import UNSET

from earlyrisk.columns.zones import OFFSET
from earlyrisk.readers.exports.json_files import from_seconds
from earlyrisk.readers.exports.telegram.records import Chat, Entity, Message, Person

_NOT_OWN_WORDS = ("blockquote", "pre")
_MENTIONS = ("mention", "mention_name")
_WIDEST_OFFSET = 14 * 60  # minutes


@dataclass
class Messages:
    find_picture: Callable[[str], Path | None]
    skipped: Counter[str] = field(default_factory=Counter)
    names: set[str | None] = field(default_factory=set)
    _written: list[Message] = field(default_factory=list)
    _chats: list[str] = field(default_factory=list)

    def add(self, chat: Chat) -> None:
        if chat.holds_codes:
            self.skipped["chats of verification codes"] += 1
            return
        if chat.type == "personal_chat":
            self.names.add(chat.name)
        rows = chat.decoded()
        self.names.update(_names_in(rows))
        kinds = Counter([row.type for row in rows])
        sent = [row for row in rows if row.type == "message"]
        own = [row for row in sent if row.forwarded_from is UNSET]
        written = [row for row in own if not row.via_bot]
        self.skipped.update(
            {
                "system lines": kinds["service"],
                "messages that Telegram could not export": len(rows) - len(sent) - kinds["service"],
                "forwards": len(sent) - len(own),
                "messages made by bots": len(own) - len(written),
            }
        )
        self._written += written
        self._chats += [str(chat.name if chat.id is None else chat.id)] * len(written)

    def frame(self) -> pl.DataFrame:
        """Return the columns of `Export.messages`, and `shown`, each author's name."""
        rows = self._written
        texts = [self._joined(row.text) if type(row.text) is tuple else row.text for row in rows]
        frame = pl.DataFrame(
            [
                pl.Series("author", [row.from_id for row in rows], pl.String, strict=False),
                pl.Series("shown", [row.sender for row in rows], pl.String),
                pl.Series("text", texts, pl.String).fill_null("").str.strip_chars(),
                pl.Series("chat", self._chats, pl.String),
                pl.Series("id", [row.id for row in rows], pl.Int64, strict=False),
                self._pictures(),
                *_times(rows),
            ]
        ).with_columns(
            # Old exports give a bare number, or only a name.
            pl.col("author").str.replace(r"^(\d+)$", "user$1").fill_null(pl.col("shown")),
            key=pl.concat_str("chat", "id", separator="/", ignore_nulls=True),
        )
        for reason, is_sound in {
            "messages without text or picture": (pl.col("text") != "")
            | pl.col("image").is_not_null(),
            "messages without an author": pl.col("author").str.contains(r"\S"),
            "messages without a time": pl.col("time").is_not_null(),
        }.items():
            before, frame = len(frame), frame.filter(is_sound)
            self.skipped[reason] += before - len(frame)
        return frame.drop("chat", "id").with_columns(pl.concat_list("image").list.drop_nulls())

    def _joined(self, parts: tuple[str | Entity, ...]) -> str:
        texts = []
        for part in parts:
            if isinstance(part, str):
                texts.append(part)
            elif part.type in _NOT_OWN_WORDS:
                self.skipped["quoted passages"] += 1
                texts.append("\n")
            else:
                texts.append(part.text)
        return "".join(texts)

    def _pictures(self) -> pl.Series:
        named = pl.Series("image", [row.photo for row in self._written], pl.String)
        # In place of a path there may be a notice, which is the same every time.
        found = {
            name: str(path)
            for name in named.drop_nulls().unique()
            if (path := self.find_picture(name))
        }
        paths = named.replace_strict(found, default=None, return_dtype=pl.String)
        self.skipped["pictures that are not in the export"] += named.count() - paths.count()
        return paths


def names_of(person: Person) -> list[str | None]:
    return [person.first_name, person.last_name, person.full_name, person.username]


def _names_in(rows: list[Message]) -> Iterator[str | None]:
    yield from {row.sender for row in rows}
    for row in rows:
        if row.actor or row.forwarded_from or row.author or row.saved_from or row.members:
            yield from (row.actor, row.forwarded_from or None, row.author, row.saved_from)
            yield from (row.inviter, *row.members)
        if row.reactions:
            yield from (one.name for reaction in row.reactions for one in reaction.recent)
        if row.contact_information:
            yield from names_of(row.contact_information)
        if type(row.text) is tuple:
            for part in row.text:
                if isinstance(part, Entity) and part.type in _MENTIONS:
                    yield part.text


def _times(rows: list[Message]) -> list[pl.Series]:
    """`date` is by the clock of the computer that exported. Old exports have nothing else."""
    dates = pl.Series("time", [row.date for row in rows], pl.String)
    local = dates.str.to_datetime("%Y-%m-%dT%H:%M:%S", time_unit="us", strict=False, cache=False)
    utc = from_seconds([row.date_unixtime for row in rows])
    if utc.count() < local.count():
        return [local]
    minutes = (local - utc.dt.replace_time_zone(None)).dt.total_minutes().alias(OFFSET)
    return [utc, minutes.set((minutes.abs() > _WIDEST_OFFSET).fill_null(False), None)]
