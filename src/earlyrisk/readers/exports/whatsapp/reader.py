"""A chat that WhatsApp exported as text, on Android or an iPhone."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import polars as pl

from earlyrisk.data.read_report import ReadReport
from earlyrisk.readers.archives import Bundle
from earlyrisk.readers.exports.export import Export, image_lists
from earlyrisk.readers.exports.whatsapp.bodies import ATTACHMENTS, read_bodies
from earlyrisk.readers.exports.whatsapp.lines import MARKS, is_chat, read_messages, read_times
from earlyrisk.readers.frames import times_before
from earlyrisk.readers.options import ReadOptions

PLATFORM = "WhatsApp"
#: About how many messages an export stops at, without and with media.
CAP, CAP_WITH_MEDIA = 40_000, 10_000
_TITLE = re.compile(
    r"(?:WhatsApp[ -]Chat (?:with|mit|met|-)|.* WhatsApp (?:con|com|avec|amb)) (.+?)(?: ?\(\d+\))?"
    r"|[与與] ?(.+?) ?的 ?WhatsApp.*"
)
#: What notices call the phone's owner. If it counted as a name, redaction would remove the word
#: from every text.
_YOU = {"You", "Tú", "你", "您"}


def find(bundle: Bundle, options: ReadOptions) -> Iterator[Export]:
    """Read each chat."""
    files = bundle.files if bundle.is_one_file else bundle.ending(".txt")
    chats = list(filter(None, (_read(bundle, file, options) for file in filter(is_chat, files))))
    for chat, messages in zip(chats, _with_keys([chat.messages for chat in chats]), strict=True):
        yield replace(chat, messages=messages)


def files_in(bundle: Bundle) -> Iterator[Path]:
    """Yield the chats. Dated notes start as a chat does, but have no senders."""
    for file in filter(is_chat, bundle.ending(".txt")):
        if read_messages(file)[0]["author"].count():
            yield file


def _with_keys(exports: list[pl.DataFrame]) -> list[pl.DataFrame]:
    """Add `key`, by which a message is recognised in two exports. WhatsApp exports no ids.

    The key is the chat, the minute, the words, and how often that minute had those words before.
    Android gives no seconds, and each phone has its own names for people, so neither is used.
    """
    words = pl.col("text").str.replace_all(r"\s{2,}|[^\S ]", " ").hash()  # a lone space stays
    said = pl.format("{} {}", pl.col("time").dt.epoch("s") // 60, words)
    key = pl.format("{} {}", "key", times_before("key"))
    exports = [messages.with_columns(key=said).with_columns(key=key) for messages in exports]
    return [
        messages.with_columns(key=f"{chat} " + pl.col("key"))
        for messages, chat in zip(exports, _chats(exports), strict=True)
    ]


def _chats(exports: list[pl.DataFrame]) -> list[int]:
    """Return a number for each export's chat, so that words sent to two chats count twice.

    Two exports are of one chat if they share the words of two people, or of one while all the
    senders of one export are in the other.
    """
    chats = list(range(len(exports)))
    if len(exports) < 2:
        return chats
    senders = [set(messages["author"].unique()) for messages in exports]
    rows = pl.concat(
        messages.select("key", "author", export=pl.lit(number))
        for number, messages in enumerate(exports)
    ).filter(pl.col("key").is_duplicated())
    pairs = (
        rows.join(rows, "key")
        .filter(pl.col("export") < pl.col("export_right"))
        .group_by("export", "export_right")
        .agg(pl.col("author").n_unique())
    )
    for left, right, people in pairs.iter_rows():
        if people > 1 or senders[left] <= senders[right] or senders[right] <= senders[left]:
            kept, merged = sorted([chats[left], chats[right]])
            chats = [kept if chat == merged else chat for chat in chats]
    return chats


def _read(bundle: Bundle, file: Path, options: ReadOptions) -> Export | None:
    """Read one chat. Return None for a file in which no message has a sender."""
    # In a study, --encoding is meant for the tables, since WhatsApp itself writes UTF-8.
    rows, skipped = read_messages(file, options.encoding if bundle.is_one_file else None)
    if not rows["author"].count():  # dated notes, say
        return None
    rows = read_bodies(rows)
    is_notice = (rows["reason"] == "system lines").fill_null(False)
    rows = rows.with_columns(
        time=read_times(file, rows, ~is_notice, options.date_order),
        image=_pictures(bundle, file.parent, rows["picture"]),
    )
    is_empty = (pl.col("text") == "") & (pl.col("image").list.len() == 0)
    lack = (
        pl.when(pl.col("picture").is_not_null())
        .then(pl.lit("pictures whose file is missing"))
        .when("has_media")
        .then(pl.lit(ATTACHMENTS))
        .otherwise(pl.lit("blank messages"))
    )
    rows = rows.with_columns(pl.col("reason").fill_null(pl.when(is_empty).then(lack)))
    skipped.update(dict(rows["reason"].drop_nulls().value_counts().iter_rows()))
    if pasted := rows["has_paste"].sum():
        skipped["chats pasted into a message"] += int(pasted)
    read_report = ReadReport(
        Counter(["WhatsApp export"]), +skipped, _notes(file, rows), _names(file, rows)
    )
    messages = rows.filter(pl.col("reason").is_null()).select("author", "text", "time", "image")
    return Export(PLATFORM, file, file.parent, messages, read_report)


def _pictures(bundle: Bundle, folder: Path, names: pl.Series) -> pl.Series:
    paths = {name: bundle.find(folder, name) for name in names.drop_nulls().unique()}
    return image_lists(names.replace_strict(paths, default=None, return_dtype=pl.String))


def _notes(file: Path, rows: pl.DataFrame) -> tuple[str, ...]:
    """Warn if the chat is about as long as WhatsApp's limit, and so may be cut short."""
    caps = [CAP, CAP_WITH_MEDIA] if rows["attachment"].count() else [CAP]
    return tuple(
        f"{file}: WhatsApp exports only about the newest {cap:,} messages"
        f"{' with media' if cap == CAP_WITH_MEDIA else ''}, and this has {len(rows):,}. Its first "
        "may not be the start of the chat."
        for cap in caps
        if abs(len(rows) - cap) <= cap / 20
    )


def _names(file: Path, rows: pl.DataFrame) -> frozenset[str]:
    """Return the senders, those whom they mention, and the chat's titles."""
    notices = rows.filter(reason="system lines")["body"]
    found = pl.concat(
        [
            rows["author"].unique(),
            rows["body"].str.extract_all("\u2068[^\u2069\n]+\u2069").explode().drop_nulls(),
            notices.str.extract_all('"[^"\n]+"|[“«「][^”»」\n]+[”»」]').explode().drop_nulls(),
        ]
    )
    names = set(found.drop_nulls().str.replace_all(MARKS, "").str.strip_chars('~ "“”«»「」'))
    for name in (file.stem, file.parent.name.removesuffix(".zip")):
        if title := _TITLE.fullmatch(re.sub(MARKS, "", name)):
            names.add(title[1] or title[2])
    return frozenset(names - _YOU - {""})
