"""Make a campaign's raw fields into text and times, alike for releases and for live rounds."""

import html
import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

import polars as pl

from earlyrisk.readers.exports.reddit_text import is_gone

_UTC = pl.Datetime("us", "UTC")
#: eRisk's entities have a space where the ampersand was, and Reddit escapes some twice.
_ENTITY = r"[ &](?:amp;)*(?:amp|lt|gt|quot|apos|nbsp|#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6});"


def text_frame(rows: Iterable[Sequence[object]], names: Sequence[str]) -> pl.DataFrame:
    """Return rows of JSON values as columns of text, with "" for null."""
    columns = list(zip(*rows, strict=True)) or [()] * len(names)
    return text_columns(**dict(zip(names, columns, strict=True)))


def text_columns(**columns: Sequence[object]) -> pl.DataFrame:
    """Return lists of JSON values as columns of text, with "" for null."""
    return pl.DataFrame([_text_column(values).alias(name) for name, values in columns.items()])


def from_reddit(raw: pl.DataFrame) -> pl.DataFrame:
    """Put text, time and kind in place of the columns title, body and date."""
    title, body = pl.lit(_unescaped(raw["title"])), pl.lit(_unescaped(raw["body"]))
    left = [pl.when(~is_gone(text)).then(text) for text in (title, body)]
    return raw.drop("title", "body", "date").with_columns(
        text=pl.concat_str(left, separator="\n", ignore_nulls=True),
        time=as_times(raw["date"]),
        kind=pl.when(title.is_null()).then(pl.lit("comment")).otherwise(pl.lit("post")),
    )


def as_times(dates: pl.Series) -> pl.Series:
    """Read ISO 8601 or seconds since 1970, as UTC unless a zone is named. Anything else is null."""
    dates = dates.str.strip_chars().str.strip_suffix(" UTC")
    times = dates.str.to_datetime(
        "%Y-%m-%d %H:%M:%S", time_unit="us", strict=False, cache=False
    ).cast(_UTC)
    # Python parses the other formats, and years of two digits, which %Y misreads. It is too slow
    # for all the dates, at 1.5 seconds a million.
    others = (times.dt.year() >= 1000).fill_null(False).not_().arg_true()
    return times.scatter(others, pl.Series([*map(_time, dates[others])], dtype=_UTC))


def _text_column(values: Sequence[object]) -> pl.Series:
    texts = ["" if value is None else str(value) for value in values]
    try:
        return pl.Series(texts, dtype=pl.String)
    except UnicodeError:
        # JSON can spell half of an emoji. Encoding every text would cost a second a million.
        return pl.Series([text.encode(errors="replace").decode() for text in texts])


def _unescaped(text: pl.Series) -> pl.Series:
    """Return the text with its entities made characters, stripped, and null if there is none."""
    rows = text.str.contains(";", literal=True).arg_true()
    damaged = " " + text[rows]  # the space of a first entity may have been stripped
    if entities := damaged.str.extract_all(_ENTITY).explode().drop_nulls().unique().to_list():
        entities.sort(key=len, reverse=True)
        replaced = damaged.str.replace_many(entities, [*map(_character, entities)], leftmost=True)
        text = text.clone().scatter(rows, replaced)
    text = text.str.strip_chars()
    return text.set((text == "").fill_null(False), None)


def _character(entity: str) -> str:
    """Return the character that an entity stands for."""
    character = html.unescape("&" + re.sub(r"^(?:amp;)+(?=.)", "", entity[1:]))
    # Nobody escapes a letter or a control character, so "my #1; my #100;" is as it was written.
    is_prose = entity[0] == " " and (character < " " or re.fullmatch("[0-9A-Za-z]", character))
    return entity if is_prose else character


def _time(date: str) -> datetime | None:
    try:
        if re.fullmatch(r"\d{9,10}(?:\.\d+)?", date):
            return datetime.fromtimestamp(float(date), UTC)
        time = datetime.fromisoformat(date)
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return None
