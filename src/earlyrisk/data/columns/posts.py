"""Check and type the columns of a table of posts."""

import logging
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import polars as pl

from earlyrisk._utils.errors import InputError, counted
from earlyrisk.data.columns.dates import ask_about_clocks, ask_about_times
from earlyrisk.data.columns.names import POSITION, POST_COLUMNS, Header
from earlyrisk.data.columns.pictures import picture_paths
from earlyrisk.data.columns.table import Table, are_blank, as_numbers, or_ignored
from earlyrisk.data.columns.times import read_times, time_columns
from earlyrisk.data.columns.zones import (
    ZONELESS,
    Times,
    in_zone,
    with_stated_offsets,
    with_zoneless,
)
from earlyrisk.data.read_report import Zoneless

log = logging.getLogger(__name__)

LONGEST_POST = 1_000_000  # characters
#: The spellings of a post's kind. Any other leaves it unknown.
_KINDS = dict.fromkeys(["post", "submission", "t3"], "post")
_KINDS |= dict.fromkeys(["comment", "reply", "t1"], "comment")
_OF_POSTS, _OF_SUBJECTS = ("likes", "comments"), ("followers", "following")
#: What programs write for a title that is missing.
_NO_TITLE = ["", "NA", "N/A", "NaN", "nan", "None", "NULL", "null"]
#: People choose this share of titles alike by chance, such as "Help".
_MOST_SHARED_TITLES = 0.1


@dataclass(frozen=True)
class Context:
    """What is known of posts besides their own table."""

    #: Where the paths of pictures start from.
    folder: Path = field(default_factory=Path)
    timezone: str | None = None
    #: A row a subject, perhaps with counts of followers.
    subjects: Table | None = None
    #: "day-first", "month-first" or "year-first", for dates that do not tell.
    date_order: str | None = None
    #: Whether the rows are in timeline order whatever their times say.
    in_order: bool = False


class Posts(NamedTuple):
    """Posts with typed and normalised values, still in the order in which they came."""

    frame: pl.DataFrame
    #: The values that order each timeline, or None to keep the order of the rows.
    places: pl.Series | None = None
    #: As in `ReadReport`.
    zoneless: Zoneless = None
    #: Each post's row number in its table. It is needed only beside `places`.
    rows: pl.Series | None = None

    @classmethod
    def of(
        cls, frame: pl.DataFrame, times: Times | None = None, timezone: str | None = None
    ) -> "Posts":
        """Normalise typed columns, whether they come from a file, a campaign or a request.

        `times` are the times as they were written; by default, the frame's column `time`. They
        are put in UTC, beside the writer's offset where they or `timezone` tell it. A negative
        count becomes null, because platforms write one for a count that is hidden.
        """
        if times is None and "time" in frame.columns:
            times = Times.of_column(frame["time"])
        columns = [] if times is None else in_zone(times, timezone)
        counts = (frame[name] for name in _OF_POSTS + _OF_SUBJECTS if name in frame.columns)
        columns += [count.set(count < 0, None) for count in counts if (count < 0).any()]
        return cls(frame.with_columns(columns) if columns else frame)

    def between(self, first: str, last: str) -> "Posts":
        """Return the posts of this range of subjects."""
        kept = self.frame["subject"].is_between(pl.lit(first), pl.lit(last))
        places = None if self.places is None else self.places.filter(kept)
        rows = None if self.rows is None else self.rows.filter(kept)
        return Posts(self.frame.filter(kept), places, self.zoneless, rows)


def read_post_columns(table: Table, context: Context) -> Posts:
    """Read every column of posts that earlyrisk knows, and refuse what is faulty or ambiguous."""
    pictures = []
    with or_ignored():
        pictures = picture_paths(table, context.folder)
    posts = pl.DataFrame([table.subjects(), _texts(table, has_pictures=bool(pictures))])
    if (posts["text"].str.len_bytes() > LONGEST_POST).any():
        table.require(
            posts["text"].str.len_chars() <= LONGEST_POST,
            f"this post is over the limit of {LONGEST_POST:,} characters. Check its quotation "
            "marks, or split it",
        )
    posts = posts.with_columns(*_kinds(table), *pictures, *_counts(table, _OF_POSTS + _OF_SUBJECTS))
    with or_ignored():
        if table.find("platform") is not None:
            posts = posts.with_columns(table.text("platform").str.strip_chars().replace("", None))
    if context.subjects:
        with or_ignored():
            posts = _with_followers(posts, context.subjects)
    times, timezone, zoneless = read_times(table, context.date_order), context.timezone, None
    posts = Posts.of(posts, times and with_stated_offsets(table, times, timezone), timezone).frame
    if times is not None:
        posts, zoneless = with_zoneless(posts, table, times, timezone)
    if not (context.in_order or "time" in table.given or table.named(POSITION)):
        if times is None:
            ask_about_times(table, unused_columns(table))
        elif zoneless == "date":  # Another column may give the order within each day.
            ask_about_times(table, Header(unused_columns(table)).named("time"))
            ask_about_clocks(table, unused_columns(table))
    _ask_about_titles(table)
    return Posts(posts, _places(table, posts, context), zoneless, table.rows)


def unused_columns(table: Table) -> tuple[str, ...]:
    """Return the columns of a table of posts that `read_post_columns` does not look at."""
    names = [*POST_COLUMNS, *_OF_SUBJECTS, POSITION, ZONELESS, "title", "selftext", "corpus"]
    if not table.named("text"):
        names.append("caption")
    if table.named("title"):
        names.append("parent_id")
    used = {column for name in names for column in table.named(name)}.union(time_columns(table))
    return tuple(column for column in table.frame.columns if column not in used)


def read_texts(table: Table, body_name: str = "text") -> pl.Series:
    """Return each post's body, below its title if it has one."""
    body = table.text(body_name).alias("text")
    if table.named("selftext") not in ([], table.named(body_name)):
        # Reddit's submissions and comments keep their bodies in different columns.
        body = body.zip_with(body != "", table.text("selftext"))
    if not table.named("title"):
        return body
    title = _own_titles(table)
    rest = pl.col("text").str.strip_prefix(pl.col("title"))
    is_in_body = (rest != pl.col("text")) & ~rest.str.contains(r"^\w")
    lines = ["title", pl.col("text").replace("", None)]
    joined = pl.concat_str(lines, separator="\n", ignore_nulls=True)
    text = pl.when(is_in_body | pl.col("title").is_null()).then("text").otherwise(joined)
    return pl.DataFrame([body, title]).select(text).to_series()


def read_kinds(table: Table) -> tuple[pl.Series, int]:
    """Return the kinds, and how many are filled in but unknown."""
    column = table.find("kind")
    if column is None or column.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return pl.Series(dtype=pl.String), 0
    text = table.text("kind").str.strip_chars().str.to_lowercase()
    kinds = text.replace_strict(_KINDS, default=None, return_dtype=pl.String)
    return kinds, int((kinds.is_null() & (text != "")).sum())


def tell_of_unknown_kinds(source: str, count: int) -> None:
    if count:
        log.warning(
            "%s: the kind of %s is neither post nor comment.", source, counted(count, "post")
        )


def _places(table: Table, posts: pl.DataFrame, context: Context) -> pl.Series | None:
    """Return the values that order each timeline, or None to keep the order of the rows."""
    if table.find(POSITION) is not None:
        return table.numbers(POSITION)
    if "time" not in posts.columns or context.in_order:
        return None
    if posts["time"].has_nulls():
        untimed = pl.col("time").is_null()
        table.require(
            posts.select(~untimed | untimed.all().over("subject")).to_series(),
            "this post has no time, though the subject's others do, so its place is unknown. "
            "Fill it in, or give --column time= to use the order of the rows",
        )
    return posts["time"].to_physical().fill_null(0)


def _own_titles(table: Table) -> pl.Series:
    """Return each post's title, or null. A comment has none, as its thread's is another's."""
    title = table.text("title").str.strip_chars()
    return title.set(title.is_in(_NO_TITLE) | _are_comments(table).fill_null(False), None)


def _are_comments(table: Table) -> pl.Series:
    """Flag comments by their kind, or else by having a parent. Null is for a post of no kind."""
    flags = pl.repeat(None, len(table.frame), dtype=pl.Boolean, eager=True)
    if len(kinds := read_kinds(table)[0]):
        flags = kinds == "comment"
    if table.named("parent_id"):
        parent = table.text("parent_id").str.strip_chars()
        flags = flags.fill_null(~are_blank(parent) & ~parent.is_in(["0", "-1"]))
    return flags


def _ask_about_titles(table: Table) -> None:
    """Refuse titles that several people share, as they may be those of threads."""
    if "title" in table.given or not table.named("title"):
        return
    titles = _own_titles(table).set(_are_comments(table).is_not_null(), None)
    if table.share_that_vary(titles, table.ids()) > _MOST_SHARED_TITLES:
        name = table.named("title")[0]
        raise InputError(
            f"{table.source}: several subjects share a title, so the column {name!r} may hold the "
            "titles of threads, which are not their words. To leave it out, give --column title= "
            f"or, if each wrote their own, --column title={name}. A column 'kind', with post or "
            "comment, settles it for each row."
        )


def _texts(table: Table, *, has_pictures: bool) -> pl.Series:
    if table.find("text") is not None or not has_pictures:
        return read_texts(table)
    if table.find("caption") is not None:
        return read_texts(table, "caption")
    if table.find("title") is not None:
        return table.text("title").alias("text")
    log.warning("%s: there is no column 'text', so the posts are read without any.", table.source)
    return pl.repeat("", len(table.frame), eager=True).alias("text")


def _kinds(table: Table) -> list[pl.Series]:
    """Return the column of kinds, if it tells any post's."""
    kinds, unknown = read_kinds(table)
    if table.cite(kinds.is_not_null()) is None:
        return []
    tell_of_unknown_kinds(table.source, unknown)
    return [kinds]


def _counts(table: Table, names: tuple[str, ...]) -> list[pl.Series]:
    """Return those of the columns that hold counts."""
    columns = []
    for name in names:
        with or_ignored():
            if (column := table.find(name)) is None:
                continue
            if column.dtype.is_integer():
                columns.append(column.cast(pl.Float64).alias(name))
                continue
            text = table.text(name).str.strip_chars()
            if not column.dtype.is_numeric():
                in_thousands = text.str.contains(r"^[1-9]\d{0,2}(?:[.,\s']\d{3})+$")
                text = text.str.replace_all(r"\D", "").zip_with(in_thousands, text)
            counts = as_numbers(text).fill_nan(None)
            is_blank = are_blank(text)
            table.require(
                counts.is_finite() | is_blank, f"{name!r} is not a count, written in full"
            )
            columns.append(counts.alias(name))
    return columns


def _with_followers(posts: pl.DataFrame, subjects: Table) -> pl.DataFrame:
    """Add each subject's counts of followers and following to their posts."""
    if not (counts := _counts(subjects, _OF_SUBJECTS)):
        return posts
    ids = subjects.subjects()
    subjects.require(ids.is_first_distinct(), "subject {} has an earlier row too. Keep one", ids)
    rest = posts.drop([count.name for count in counts], strict=False)
    return rest.join(pl.DataFrame([ids, *counts]), "subject", "left", maintain_order="left")
