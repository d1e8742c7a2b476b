"""A chat that WhatsApp exported as text, on Android or an iPhone."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import polars as pl

from earlyrisk.origin import Origin
from earlyrisk.readers.bundle import Bundle
from earlyrisk.readers.exports.export import Export, image_lists
from earlyrisk.readers.exports.whatsapp.bodies import ATTACHMENTS, read_bodies
from earlyrisk.readers.exports.whatsapp.keys import keyed
from earlyrisk.readers.exports.whatsapp.lines import MARKS, is_chat, read_messages
from earlyrisk.readers.exports.whatsapp.times import read_times
from earlyrisk.readers.options import ReadOptions

PLATFORM = "WhatsApp"
#: About how many messages an export stops at, without and with media.
CAP, CAP_WITH_MEDIA = 40_000, 10_000
_TITLE = re.compile(
    r"(?:WhatsApp[ -]Chat (?:with|mit|met|-)|.* WhatsApp (?:con|com|avec|amb)) (.+?)(?: ?\(\d+\))?"
    r"|[与與] ?(.+?) ?的 ?WhatsApp.*"
)
#: Notices name the phone's owner so. Taken for a name, it would vanish from every text.
_YOU = {"You", "Tú", "你", "您"}


def find(bundle: Bundle, options: ReadOptions) -> Iterator[Export]:
    files = bundle.files if bundle.is_one_file else bundle.ending(".txt")
    chats = list(filter(None, (_read(bundle, file, options) for file in filter(is_chat, files))))
    for chat, messages in zip(chats, keyed([one.messages for one in chats]), strict=True):
        yield replace(chat, messages=messages)


def _read(bundle: Bundle, file: Path, options: ReadOptions) -> Export | None:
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
    origin = Origin(Counter(["WhatsApp export"]), +skipped, _notes(file, rows), _names(file, rows))
    messages = rows.filter(pl.col("reason").is_null()).select("author", "text", "time", "image")
    return Export(PLATFORM, file, file.parent, messages, origin)


def _pictures(bundle: Bundle, folder: Path, names: pl.Series) -> pl.Series:
    paths = {name: bundle.find(folder, name) for name in names.drop_nulls().unique()}
    return image_lists(names.replace_strict(paths, default=None, return_dtype=pl.String))


def _notes(file: Path, rows: pl.DataFrame) -> tuple[str, ...]:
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
