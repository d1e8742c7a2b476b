"""Pushshift and Arctic Shift dumps of Reddit. Each author is a subject."""

import json
import re
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Iterator, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Annotated

import msgspec
import polars as pl

from earlyrisk._utils.errors import InputError, counted, examples
from earlyrisk._utils.progress import progress
from earlyrisk.data.columns.names import OTHER_NAMES, plain_name
from earlyrisk.data.columns.table import Table
from earlyrisk.data.read_report import ReadReport
from earlyrisk.readers.archives import Bundle
from earlyrisk.readers.compression import open_unpacked, plain_name_of
from earlyrisk.readers.contents import Contents
from earlyrisk.readers.exports.export import Export
from earlyrisk.readers.exports.instagram.layout import instagram_files
from earlyrisk.readers.exports.reddit import PLATFORM
from earlyrisk.readers.exports.reddit_text import NOBODY, is_gone, own_words
from earlyrisk.readers.options import ReadOptions
from earlyrisk.readers.plain import is_about_subjects, is_readme

#: A dump may also have no suffix, and may be compressed.
SUFFIXES = (".json", ".jsonl", ".ndjson", ".txt")
LONGEST_LINE = 16 * 2**20  # bytes
_HEAD_BYTES = 2**18  # longer than any post
#: Fields that only Reddit has. A table of posts that was drawn from a dump may keep them.
_OF_REDDIT = frozenset({"link_id", "selftext", "is_self"})
#: Fields that mark a dump.
_OF_A_DUMP = _OF_REDDIT | {"subreddit_id", "retrieved_on", "retrieved_utc"}
#: Fields that make it a table of posts, whatever it was made from.
_OF_A_TABLE = {"subject", "text", "label", *OTHER_NAMES["subject"], *OTHER_NAMES["text"]}
_OF_A_COMMENT = {"author", "body"}
_UNREADABLE = (msgspec.DecodeError, ValueError, RecursionError)
_PADDING = b"\0 \t\r\n"

_NOBODY = ["", *NOBODY, "automoderator"]
_BATCH_ITEMS = 20_000  # items held as Python objects


class _AuthorOnly(msgspec.Struct, gc=False):
    """A line's author. Most lines are other people's, so their other fields are not decoded."""

    author: str | None = None


class _Meta(msgspec.Struct, gc=False):
    was_deleted_later: bool | None = None


class Item(msgspec.Struct, gc=False):
    """A submission, which has a title, or a comment."""

    created_utc: Annotated[float, msgspec.Meta(ge=0, lt=1e11)]
    author: str | None = None
    id: str | int | None = None
    title: str | None = None
    selftext: str | None = None
    body: str | None = None
    crosspost_parent: str | None = None
    meta: _Meta | None = msgspec.field(default=None, name="_meta")


_AUTHOR_ONLY = msgspec.json.Decoder(_AuthorOnly)
_ITEM = msgspec.json.Decoder(Item, strict=False)  # This accepts a number in quotes.


@dataclass
class AuthorFilter:
    """Reads the items of some authors from dumps, and counts the lines that it leaves out.

    `authors` holds names in lower case, or is None for everyone.
    """

    authors: frozenset[str] | None
    others: int = 0
    malformed: int = 0
    first_malformed: str = ""

    def items(self, file: Path) -> Iterator[Item]:
        authors, decode_author = self.authors, _AUTHOR_ONLY.decode
        with open_unpacked(file) as stream:
            lines = iter(partial(stream.readline, LONGEST_LINE + 1), b"")
            for number, line in enumerate(lines, 1):
                try:
                    if authors is None or (decode_author(line).author or "").lower() in authors:
                        yield _ITEM.decode(line)
                    else:
                        self.others += 1
                except _UNREADABLE:
                    yield from self._retry_leniently(line, f"{file}, line {number}")

    def _retry_leniently(self, line: bytes, place: str) -> Iterator[Item]:
        """Read a line that msgspec refused, with Python's slower, laxer parser."""
        if len(line) > LONGEST_LINE:
            raise InputError(
                f"{place}: this line is over the limit of {LONGEST_LINE >> 20} MB. A dump has one "
                "post a line: get the file again."
            )
        if not line.strip(_PADDING):
            return
        try:
            fields = _parse_leniently(line)
        except _UNREADABLE:
            if not line.endswith(b"\n"):
                raise InputError(f"{place}: the file is cut off here. Get it again.") from None
            fields = None
        try:
            # Half of an emoji, which JSON can spell and UTF-8 cannot, becomes a question mark.
            item = _ITEM.decode(json.dumps(fields, ensure_ascii=False).encode(errors="replace"))
        except _UNREADABLE:
            self.malformed += 1
            self.first_malformed = self.first_malformed or place
            return
        if self.authors is None or (item.author or "").lower() in self.authors:
            yield item
        else:
            self.others += 1


def read(bundle: Bundle, options: ReadOptions) -> Contents | None:
    """Read DATA if it holds dumps, and return None otherwise."""
    is_asked = bool(options.authors) or options.all_authors
    if not (files := dumps_in(bundle, is_expected=is_asked)):
        return None
    if not is_asked:
        raise InputError(
            f"{files[0]}: this is a dump of Reddit, with many authors. Say whose posts to read "
            "with --author NAME or --authors FILE. --all-authors reads everyone."
        )
    posts, read_report = _read_dumps(files, options.authors)
    found = set(posts["author"].unique().str.to_lowercase())
    wanted = {_account(name): name for name in options.authors}
    missing = [name for account, name in wanted.items() if account not in found]
    read_report = ReadReport.joined(
        [ReadReport(notes=tuple(_notes(bundle, files, missing))), read_report]
    )
    if posts.is_empty():
        said = " ".join([*read_report.notes, read_report.skipped_in_words])
        raise InputError(
            f"{bundle.root}: no post is left to read. {said} Check the authors' names, and the "
            "months and subreddits of the dumps."
        )
    posts = posts.select(
        pl.col("author").alias("subject"), "text", "time", "kind", platform=pl.lit(PLATFORM)
    )
    return Contents(Table.of(posts, str(bundle.root)), read_report)


def files_in(bundle: Bundle) -> Iterator[Path]:
    """Yield the dumps, and pass over JSON that only has a dump's fields, as eRisk's threads do."""
    for file in sorted(set(bundle.files) - instagram_files(bundle)):
        with suppress(InputError):
            if is_dump(file, is_expected=False):
                yield file


def dumps_in(bundle: Bundle, *, is_expected: bool, besides: Set[Path] = frozenset()) -> list[Path]:
    """Return the dumps, other than `besides`. Refuse one that does not have a post a line."""
    candidates = sorted(set(bundle.files) - instagram_files(bundle) - besides)
    return [file for file in candidates if is_dump(file, is_expected=is_expected)]


def as_export(file: Path, names: Sequence[str]) -> Export:
    """Read a dump that a participant gave: the posts under these names or, with none, all."""
    posts, read_report = _read_dumps([file], names)
    if posts.is_empty():
        note = f"{file}: no post in this dump is by {examples(names)}."
        read_report = ReadReport.joined([read_report, ReadReport(notes=(note,))])
    given = {_account(name): name for name in names}
    shown_as = {author: given.get(author.lower(), author) for author in posts["author"].unique()}
    return Export(PLATFORM, file, file, posts, read_report, None, shown_as, has_global_ids=True)


def is_dump(file: Path, *, is_expected: bool) -> bool:
    """Whether a file's first lines are those of a dump.

    If a dump `is_expected`, one that was cut down to a few fields counts too.
    """
    return _is_dump(file, _OF_A_DUMP | {"subreddit"} if is_expected else _OF_A_DUMP, frozenset())


def is_dump_named_posts(file: Path, *, is_labelled: bool) -> bool:
    """Whether a folder's table named posts is really a dump.

    A cohort that was drawn from a dump keeps some of its fields. So a table of comments counts as a
    dump only if the folder has no labels, and the table has fields that only an archive adds.
    """
    return _is_dump(file, _OF_A_DUMP, _OF_A_DUMP if is_labelled else _OF_REDDIT)


def _is_dump(file: Path, marks: Set[str], of_a_cohort: Set[str]) -> bool:
    """Whether the first record has any of `marks`. In a comment, `of_a_cohort` do not count."""

    def is_marked(fields: set[str]) -> bool:
        telling = marks - of_a_cohort if fields >= _OF_A_COMMENT else marks
        return bool(fields & telling) and (_OF_A_TABLE - _OF_A_COMMENT).isdisjoint(
            map(plain_name, fields)
        )

    if Path(plain_name_of(file)).suffix.lower() not in ("", *SUFFIXES):
        return False
    with open_unpacked(file) as stream:
        head = stream.read(_HEAD_BYTES)
        without_zeros = head.replace(b"\0", b"")  # so that UTF-16 shows too
        if b'"created_utc"' not in without_zeros:
            return False
        head += stream.readline(LONGEST_LINE)
    for line in head.split(b"\n", 10)[:10]:
        with suppress(*_UNREADABLE):
            if isinstance(fields := _parse_leniently(line), dict) and "created_utc" in fields:
                return is_marked(set(fields))
    names = {name.decode() for name in re.findall(rb'"(\w+)":', without_zeros)}
    if is_marked(names):  # Read as a table, it would give the posts of all its authors.
        raise InputError(
            f"{file}: this is a dump of Reddit, but not with one post a line in UTF-8. Save it "
            "so, as JSON Lines."
        )
    return False


def _parse_leniently(line: bytes) -> object:
    """Parse JSON that may have padding, raw control characters or NaN."""
    text = line.removeprefix(BOM_UTF8).strip(_PADDING).decode()
    return json.loads(text, strict=False, parse_constant=lambda _: None)


def _read_dumps(files: list[Path], names: Sequence[str]) -> tuple[pl.DataFrame, ReadReport]:
    """Return the posts of these authors or, without names, of everyone."""
    author_filter = AuthorFilter(frozenset(map(_account, names)) or None)
    posts, skipped = _posts(pl.concat([_frame([]), *_batches(files, author_filter)]))
    skipped.update(
        {"other people's posts": author_filter.others, "malformed lines": author_filter.malformed}
    )
    note = (
        f"{counted(author_filter.malformed, 'line')} cannot be read, and may be of the authors "
        f"wanted. The first is {author_filter.first_malformed}."
    )
    notes, authors = (note,) if author_filter.malformed else (), frozenset(posts["author"].unique())
    return posts, ReadReport(Counter({"Reddit dump": len(files)}), +skipped, notes, authors)


def _account(name: str) -> str:
    """Return an account's name in lower case, given `Ana`, `u/Ana` or a link to the profile."""
    return re.sub(r"^(?:.*/)?u(?:ser)?/|/$", "", name.strip().lower())


def _batches(files: list[Path], author_filter: AuthorFilter) -> Iterator[pl.DataFrame]:
    with progress("Reading dumps", len(files)) as advance:
        for file in files:
            items = author_filter.items(file)
            while batch := list(islice(items, _BATCH_ITEMS)):
                yield _frame(batch)
            advance(1)


def _frame(items: list[Item]) -> pl.DataFrame:
    return pl.DataFrame(
        [
            pl.Series("author", [item.author or "" for item in items], pl.String),
            pl.Series("id", [str(item.id or "") for item in items], pl.String),
            pl.Series("seconds", [item.created_utc for item in items], pl.Float64),
            pl.Series("title", [item.title for item in items], pl.String),
            pl.Series("body", [item.selftext or item.body or "" for item in items], pl.String),
            pl.Series("is_crosspost", [bool(item.crosspost_parent) for item in items], pl.Boolean),
            pl.Series(
                "was_deleted",
                [bool(item.meta and item.meta.was_deleted_later) for item in items],
                pl.Boolean,
            ),
        ]
    )


def _posts(rows: pl.DataFrame) -> tuple[pl.DataFrame, Counter[str]]:
    """Return the posts worth reading, and the count of those left out for each reason."""
    rows = rows.with_columns(
        account=pl.col("author").str.to_lowercase(),
        kind=pl.when(pl.col("title").is_null()).then(pl.lit("comment")).otherwise(pl.lit("post")),
    )
    # Of two copies of a post, prefer one that was taken before its text was removed.
    rows = rows.sort(is_gone(pl.col("body")), maintain_order=True)
    same = ["account", "kind", "id"]
    has_id = pl.col("id") != ""
    reasons = {
        "posts of deleted accounts and of AutoModerator": pl.col("account").is_in(_NOBODY),
        "copies in overlapping dumps": has_id & ~pl.struct(same).is_first_distinct(),
        "crossposts": pl.col("is_crosspost"),
        "posts that were deleted later": pl.when(has_id)
        .then(pl.col("was_deleted").any().over(same))
        .otherwise("was_deleted"),
    }
    found = pl.coalesce(pl.when(applies).then(pl.lit(why)) for why, applies in reasons.items())
    reason = rows.select(found).to_series()
    posts, skipped = own_words(rows.filter(reason.is_null()))
    skipped.update(dict(reason.drop_nulls().value_counts().iter_rows()))
    when_and_what = pl.concat_str("seconds", pl.col("text").hash())
    return posts.select(
        author=pl.col("author").first().over("account"),
        text="text",
        time=(pl.col("seconds") * 1e6).cast(pl.Int64).cast(pl.Datetime("us", "UTC")),
        kind="kind",
        # The key is that of the same post in an account's own export.
        key=pl.format("{} {}", "kind", pl.when(has_id).then("id").otherwise(when_and_what)),
    ), skipped


def _notes(bundle: Bundle, files: list[Path], missing: list[str]) -> Iterator[str]:
    if missing:
        yield f"No post is left to read for {counted(len(missing), 'author')}: {examples(missing)}."
    others = sorted(set(bundle.files) - set(files))
    if unread := [file.name for file in others if not (is_about_subjects(file) or is_readme(file))]:
        count = counted(len(unread), "file")
        yield f"Not read as posts: {count} beside the dumps ({examples(unread)})."
