"""The export that Reddit gives an account of its own data."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

import polars as pl

from earlyrisk.data.columns.names import names_a_subject, plain_name
from earlyrisk.data.columns.times import read_times
from earlyrisk.data.read_report import ReadReport
from earlyrisk.readers.archives import Bundle, read_head
from earlyrisk.readers.exports.export import Export, first_lines
from earlyrisk.readers.exports.reddit_text import own_words
from earlyrisk.readers.options import ReadOptions
from earlyrisk.readers.table.loading import read_table

#: Of the export's files, only those of posts and of comments have all these columns.
_COLUMNS = {"id", "permalink", "date", "subreddit", "body"}
PLATFORM = "Reddit"
_DONOR = "donor"


def find(bundle: Bundle, options: ReadOptions) -> Iterator[Export]:
    """Read the posts and the comments of each export."""
    for file in (file for file in bundle.ending(".csv") if is_own_export(file, options.columns)):
        messages, skipped = own_words(_rows(file, options))
        read_report = ReadReport(Counter(["Reddit export"]), skipped)
        messages = messages.with_columns(author=pl.lit(_DONOR))
        yield Export(PLATFORM, file, file.parent, messages, read_report, _DONOR)


def files_in(bundle: Bundle) -> Iterator[Path]:
    """Yield the files of posts and of comments."""
    return filter(is_own_export, bundle.ending(".csv"))


def is_own_export(file: Path, given: Mapping[str, str] | None = None) -> bool:
    """Whether this is the posts.csv or comments.csv of an account's own export."""
    return _header_and_rest(file, given or {}) is not None


def _header_and_rest(file: Path, given: Mapping[str, str]) -> list[str] | None:
    """Return a file's first lines from its header on, or None if it is not Reddit's."""
    lines = first_lines(read_head(file)) if file.suffix.lower() == ".csv" else []
    for number, line in enumerate(lines[:5]):  # a title may stand above the header
        names = {plain_name(cell.strip('" ')) for cell in re.split(r"[,;\t|]", line)}
        if names >= _COLUMNS:
            # The export names no author. A table that does is someone's cohort.
            return None if names_a_subject(names, given) else lines[number:]
    return None


def _rows(file: Path, options: ReadOptions) -> pl.DataFrame:
    if len(_header_and_rest(file, {}) or []) == 1:  # an account may have no posts, or no comments
        schema = dict.fromkeys(["title", "body", "kind", "key"], pl.String)
        return pl.DataFrame(schema=schema).with_columns(time=pl.lit(None, pl.Datetime("us", "UTC")))
    table = read_table(file)
    times = read_times(table, options.date_order)
    if times is None or times.utc.has_nulls():
        table.refuse(
            times.utc.is_null().arg_true()[0] if times else 0, "the date is blank. Fill it in"
        )
    kind = "post" if table.named("title") else "comment"
    ids = table.text("id").str.strip_chars()
    table.require(ids != "", "the id is blank. Fill it in, or delete the row")
    return pl.DataFrame([table.text("body")]).with_columns(
        title=table.text("title") if kind == "post" else pl.lit(""),
        kind=pl.lit(kind),
        key=f"{kind} " + ids,
        time=times.utc,
    )
