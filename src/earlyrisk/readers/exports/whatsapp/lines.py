"""Cut a chat into messages, each of which starts with a header, and read the headers' times."""

import re
from collections import Counter
from pathlib import Path

import polars as pl

from earlyrisk._utils.errors import InputError
from earlyrisk.readers.archives import read_head
from earlyrisk.readers.exports.export import first_lines
from earlyrisk.readers.options import DATE_ORDERS
from earlyrisk.readers.table.encoding import as_utf8

#: Invisible marks of direction. The joiner that emoji need is not among them.
MARKS = "[\u200e\u200f\u202a-\u202e\u2066-\u2069\ufeff]"
_SPACES = "[\u00a0\u2009\u202f]"
_DATE = r"(?P<a>[0-9]{1,4})(?P<mark>[/.-]) ?(?P<b>[0-9]{1,2})[/.-] ?(?P<c>[0-9]{1,4})\.?"
_CLOCK = r"(?P<hour>[01]?[0-9]|2[0-4])[:.](?P<minute>[0-5][0-9])(?:[:.](?P<second>[0-5][0-9]))?"
_WORD = r"[^\x00-@\[\]–][^\x00-,/-@\[\]–]*(?: [mM]\.?)?"  # such as "klo", "下午" or "p. m."
_HEADER = (
    rf"^(?P<bracket>\[)?{_DATE}(?P<comma>,)? (?:(?P<before>{_WORD}) ?)?{_CLOCK}"
    rf"(?: ?(?P<after>{_WORD}))?(?P<end>\]:? | [-–] )"
)
_IS_HEADER = re.compile(_HEADER).match
#: An Android notice, cut at a colon inside a group's quoted title, leaves a quotation mark open.
_OPEN_QUOTE = r'^[^"]*(?:"[^"]*"[^"]*)*"[^"]*$|^[^„]*“[^”]*$|„[^“”]*$|«[^»]*$|「[^」]*$'

_MORNING = ["am", "上午", "凌晨", "清晨", "早上", "午前", "오전"]
_AFTERNOON = ["pm", "下午", "傍晚", "晚上", "午後", "오후"]
_NOON = "中午"  # from 11 to 1
_NIGHT = "晚上"  # whose 12 is midnight
_OCLOCK = ["klo", "kl", "à", "às", "um", "uhr", "h"]
#: Which of a date's three numbers are the year, the month and the day.
_FIELDS = {"day-first": "cba", "month-first": "cab", "year-first": "abc"}


def is_chat(file: Path) -> bool:
    """Whether a file starts with a message's header or, if its top was cut, most lines do."""
    lines = first_lines(read_head(file, 4096))
    plain = [re.sub(_SPACES, " ", re.sub(MARKS, "", line)) for line in lines]
    headers = [bool(_IS_HEADER(line)) for line in plain]
    may_be_cut = file.suffix.lower() == ".txt" and 2 * sum(headers) > len(headers)
    return any(headers) and (headers[0] or (may_be_cut and "\t" not in lines[0]))


def read_messages(file: Path, encoding: str | None = None) -> tuple[pl.DataFrame, Counter[str]]:
    """Return each message's `line`, header fields, `author` (null for a notice) and `body`."""
    data = re.sub(rb"\r+\n?", b"\n", as_utf8(file, encoding))
    raw = pl.Series("raw", [data.decode()]).str.split("\n").explode()
    plain = pl.col("raw").str.replace_all(MARKS, "").str.replace_all(_SPACES, " ")
    lines = (
        raw.to_frame()
        .with_row_index("line", 1)
        .with_columns(plain.str.extract_groups(_HEADER).struct.unnest())
        .with_columns(starts=_is_in_main_style())
        .with_columns(message=pl.col("starts").cum_sum())
    )
    stray = lines.filter(pl.col("raw").str.contains(r"\S"), message=0)
    tails = lines.filter(~pl.col("starts")).group_by("message").agg(tail=pl.col("raw"))
    # No header holds a bracket or a spaced dash before its end.
    end = f"^.*?(?:\\]:?|(?: |{_SPACES}){MARKS}*[-–]){MARKS}*(?: |{_SPACES})"
    first = pl.col("raw").str.replace(end, "")
    messages = (
        lines.filter("starts")
        .join(tails, "message", "left", maintain_order="left")
        .with_columns(
            rest=pl.concat_str(
                first, pl.col("tail").list.join("\n"), separator="\n", ignore_nulls=True
            )
        )
    )
    return _with_authors(messages), Counter({"lines before the first message": len(stray)})


def read_times(file: Path, rows: pl.DataFrame, is_sent: pl.Series, order: str | None) -> pl.Series:
    """Return the messages' times by the phone's own clock.

    `order` applies only if the file does not show the order of day and month, since a study mixes
    phones. Notices, for which `is_sent` is false, may be out of chronological order.
    """
    numbers = rows.select("line", pl.col("a", "b", "c", "hour", "minute", "second").cast(pl.Int64))
    orders = ["year-first"] if len(rows["a"][0]) > 2 else DATE_ORDERS
    readings = {name: _dates(numbers, _FIELDS[name]) for name in orders}
    possible = {name: dates for name, dates in readings.items() if not dates.has_nulls()}
    if not possible:
        likeliest = max(readings, key=lambda name: readings[name].count())
        line = rows["line"].filter(readings[likeliest].is_null())[0]
        raise InputError(
            f"{file}, line {line}: there is no such date when read {likeliest}, as the others are. "
            "Mend it or, if the line was pasted from another chat, delete it."
        )
    forward = {name: dates for name, dates in possible.items() if dates.filter(is_sent).is_sorted()}
    likely = forward or possible
    # Few phones put a year of two digits first. So that order is taken only if the user gives it,
    # or if no other fits.
    likely = {
        name: likely[name] for name in likely if name != "year-first" or name == order
    } or likely
    dates, *others = likely.values()
    if others := [other for other in others if not other.equals(dates)]:
        if order not in likely:
            raise InputError(
                f"{file}, line {rows['line'].filter(dates != others[0])[0]}: day and month cannot "
                "be told apart here, nor in any other line. Give --date-order day-first or "
                "--date-order month-first."
            )
        dates = likely[order]
    clock = pl.duration(
        hours=_hours(file, rows, numbers["hour"]),
        minutes="minute",
        seconds=pl.col("second").fill_null(0),
    )
    return numbers.select(dates.cast(pl.Datetime("us")) + clock).to_series()


def _is_in_main_style() -> pl.Expr:
    """Whether a line has a header in the style of the file's first.

    The first is WhatsApp's own, so one in another style was pasted into a message.
    """
    is_header = pl.col("hour").is_not_null()
    traits = [
        pl.col("bracket", "comma", "second").is_null(),
        pl.col("mark"),
        pl.col("end").str.starts_with("]"),
        pl.col("a", "c").str.len_bytes() > 2,
        pl.coalesce("before", "after").is_null(),
    ]
    same = [trait.eq_missing(trait.filter(is_header).first()) for trait in traits]
    return pl.all_horizontal(is_header, *same)


def _with_authors(messages: pl.DataFrame) -> pl.DataFrame:
    """Split what follows each header into `author` and `body`."""
    sender = r"^[^\n]*?:(?:\s|$)"
    name = pl.col("rest").str.extract(sender, 0).str.replace_all(MARKS, "")
    name = name.str.replace_all(_SPACES, " ").str.replace(r":\s?$", "").str.strip_chars()
    is_cut = pl.col("name").str.contains(_OPEN_QUOTE) & pl.col("rest").str.contains('["”“»」]\\W*$')
    author = pl.when((pl.col("name") != "") & ~is_cut).then("name")
    body = pl.col("rest").str.replace(sender, "")
    return (
        messages.with_columns(name=name)
        .with_columns(author=author)
        .with_columns(
            body=pl.when(pl.col("author").is_null()).then("rest").otherwise(body),
            is_iphone=pl.col("bracket").is_not_null(),
        )
        .drop("raw", "tail", "rest", "name")
    )


def _dates(numbers: pl.DataFrame, fields: str) -> pl.Series:
    """Return the dates in one order of the fields, with null for a date that does not exist."""
    year, month, day = map(pl.col, fields)
    text = pl.format("{}-{}-{}", pl.when(year < 100).then(year + 2000).otherwise(year), month, day)
    return numbers.select(text.str.to_date("%Y-%m-%d", strict=False)).to_series()


def _hours(file: Path, rows: pl.DataFrame, hours: pl.Series) -> pl.Expr:
    """Return the hours on the 24-hour clock."""
    word = pl.coalesce("after", "before").str.to_lowercase().str.replace_all(r"[. ]", "")
    words = rows.select(word.fill_null("")).to_series()
    is_unknown = ~words.is_in([*_MORNING, *_AFTERNOON, _NOON, *_OCLOCK, ""])
    if is_unknown.any() and hours.is_between(1, 12).all():
        raise InputError(
            f"{file}, line {rows['line'].filter(is_unknown)[0]}: the word beside this time may "
            "mean morning or afternoon, and is not known. Set the phone to the 24-hour clock, and "
            "export the chat again."
        )
    word, hour = pl.lit(words), pl.lit(hours)
    is_later = word.is_in(_AFTERNOON) | ((word == _NOON) & (hour < 10))
    is_midnight = (word.is_in([*_MORNING, _NIGHT]) & (hour == 12)) | (hour == 24)
    return pl.when(is_midnight).then(0).when(is_later).then(hour % 12 + 12).otherwise(hour)
