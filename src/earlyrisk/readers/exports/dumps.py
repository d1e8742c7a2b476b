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

from earlyrisk._utils.errors import InputError, examples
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

# SECTION: Recognise a Pushshift or Arctic Shift dump, and stream the lines of some of its authors.


#: A dump may also have no suffix, and may be compressed.
SUFFIXES = (".json", ".jsonl", ".ndjson", ".txt")
LONGEST_LINE = 16 * 2**20  # bytes
_HEAD = 2**18  # longer than any post
#: Fields that a dump has. A cohort that was drawn from one may keep the first of them.
_OF_REDDIT = frozenset({"link_id", "selftext", "is_self"})
_MARKS = _OF_REDDIT | {"subreddit_id", "retrieved_on", "retrieved_utc"}
#: Fields that make it a table of posts, whatever it was made from.
_OURS = {"subject", "text", "label", *OTHER_NAMES["subject"], *OTHER_NAMES["text"]}
_OF_A_COMMENT = {"author", "body"}
_UNREADABLE = (msgspec.DecodeError, ValueError, RecursionError)
_PADDING = b"\0 \t\r\n"


class _Signed(msgspec.Struct, gc=False):
    """Most lines are read no further than this, so their other fields are never built."""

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


_SIGNED = msgspec.json.Decoder(_Signed)
_ITEM = msgspec.json.Decoder(Item, strict=False)  # which takes a number in quotes


def is_dump(file: Path, *, is_expected: bool) -> bool:
    """Tell by the first lines. With `is_expected`, a dump cut down to a few fields is one too."""
    return _is_dump(file, _MARKS | {"subreddit"} if is_expected else _MARKS, frozenset())


def is_dump_named_posts(file: Path, *, is_labelled: bool) -> bool:
    """A folder's table of posts is a cohort, unless it is unlabelled and as an archive has it."""
    return _is_dump(file, _MARKS, _MARKS if is_labelled else _OF_REDDIT)


def _is_dump(file: Path, marks: Set[str], of_a_cohort: Set[str]) -> bool:
    def is_marked(fields: set[str]) -> bool:
        telling = marks - of_a_cohort if fields >= _OF_A_COMMENT else marks
        return bool(fields & telling) and (_OURS - _OF_A_COMMENT).isdisjoint(
            map(plain_name, fields)
        )

    if Path(plain_name_of(file)).suffix.lower() not in ("", *SUFFIXES):
        return False
    with open_unpacked(file) as stream:
        head = stream.read(_HEAD)
        spelt = head.replace(b"\0", b"")  # so that UTF-16 shows too
        if b'"created_utc"' not in spelt:
            return False
        head += stream.readline(LONGEST_LINE)
    for line in head.split(b"\n", 10)[:10]:
        with suppress(*_UNREADABLE):
            if isinstance(fields := _loose(line), dict) and "created_utc" in fields:
                return is_marked(set(fields))
    names = {name.decode() for name in re.findall(rb'"(\w+)":', spelt)}
    if is_marked(names):  # as a table, all its authors would be read
        raise InputError(
            f"{file}: this is a dump of Reddit, but not with one post a line in UTF-8. Save it "
            "so, as JSON Lines."
        )
    return False


@dataclass
class Sieve:
    """Lets through the items of `authors`, in lower case, or with None of everyone."""

    authors: frozenset[str] | None
    others: int = 0
    malformed: int = 0
    first_malformed: str = ""

    def items(self, file: Path) -> Iterator[Item]:
        authors, signed = self.authors, _SIGNED.decode
        with open_unpacked(file) as stream:
            lines = iter(partial(stream.readline, LONGEST_LINE + 1), b"")
            for number, line in enumerate(lines, 1):
                try:
                    if authors is None or (signed(line).author or "").lower() in authors:
                        yield _ITEM.decode(line)
                    else:
                        self.others += 1
                except _UNREADABLE:
                    yield from self._second_try(line, f"{file}, line {number}")

    def _second_try(self, line: bytes, place: str) -> Iterator[Item]:
        if len(line) > LONGEST_LINE:
            raise InputError(
                f"{place}: this line is over the limit of {LONGEST_LINE >> 20} MB. A dump has one "
                "post a line: get the file again."
            )
        if not line.strip(_PADDING):
            return
        try:
            fields = _loose(line)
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


def _loose(line: bytes) -> object:
    text = line.removeprefix(BOM_UTF8).strip(_PADDING).decode()
    return json.loads(text, strict=False, parse_constant=lambda _: None)


# SECTION: Pushshift and Arctic Shift dumps of Reddit. Each author is a subject.


_NOBODY = ["", *NOBODY, "automoderator"]
_BATCH = 20_000  # items held as Python objects


def read(bundle: Bundle, options: ReadOptions) -> Contents | None:
    is_asked = bool(options.authors) or options.all_authors
    if not (files := dumps_in(bundle, is_expected=is_asked)):
        return None
    if not is_asked:
        raise InputError(
            f"{files[0]}: this is a dump of Reddit, with many authors. Say whose posts to read "
            "with --author NAME or --authors FILE. --all-authors reads everyone."
        )
    posts, read_report = _sifted(files, options.authors)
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
    candidates = sorted(set(bundle.files) - instagram_files(bundle) - besides)
    return [file for file in candidates if is_dump(file, is_expected=is_expected)]


def as_export(file: Path, names: Sequence[str]) -> Export:
    """Read a dump that a participant gave: the posts under these names or, with none, all."""
    posts, read_report = _sifted([file], names)
    if posts.is_empty():
        note = f"{file}: no post in this dump is by {examples(names)}."
        read_report = ReadReport.joined([read_report, ReadReport(notes=(note,))])
    given = {_account(name): name for name in names}
    shown_as = {one: given.get(one.lower(), one) for one in posts["author"].unique()}
    return Export(PLATFORM, file, file, posts, read_report, None, shown_as, has_global_ids=True)


def _sifted(files: list[Path], names: Sequence[str]) -> tuple[pl.DataFrame, ReadReport]:
    sieve = Sieve(frozenset(map(_account, names)) or None)
    posts, skipped = _posts(pl.concat([_frame([]), *_batches(files, sieve)]))
    skipped.update({"other people's posts": sieve.others, "malformed lines": sieve.malformed})
    note = (
        f"{sieve.malformed:,} line(s) cannot be read, and may be of the authors wanted. The first "
        f"is {sieve.first_malformed}."
    )
    notes, authors = (note,) if sieve.malformed else (), frozenset(posts["author"].unique())
    return posts, ReadReport(Counter({"Reddit dump": len(files)}), +skipped, notes, authors)


def _account(name: str) -> str:
    """Take `Ana`, `u/Ana` or a link to the profile."""
    return re.sub(r"^(?:.*/)?u(?:ser)?/|/$", "", name.strip().lower())


def _batches(files: list[Path], sieve: Sieve) -> Iterator[pl.DataFrame]:
    with progress("Reading dumps", len(files)) as advance:
        for file in files:
            items = sieve.items(file)
            while batch := list(islice(items, _BATCH)):
                yield _frame(batch)
            advance(1)


def _frame(items: list[Item]) -> pl.DataFrame:
    return pl.DataFrame(
        [
            pl.Series("author", [one.author or "" for one in items], pl.String),
            pl.Series("id", [str(one.id or "") for one in items], pl.String),
            pl.Series("seconds", [one.created_utc for one in items], pl.Float64),
            pl.Series("title", [one.title for one in items], pl.String),
            pl.Series("body", [one.selftext or one.body or "" for one in items], pl.String),
            pl.Series("is_crosspost", [bool(one.crosspost_parent) for one in items], pl.Boolean),
            pl.Series(
                "was_deleted",
                [bool(one.meta and one.meta.was_deleted_later) for one in items],
                pl.Boolean,
            ),
        ]
    )


def _posts(rows: pl.DataFrame) -> tuple[pl.DataFrame, Counter[str]]:
    rows = rows.with_columns(
        account=pl.col("author").str.to_lowercase(),
        kind=pl.when(pl.col("title").is_null()).then(pl.lit("comment")).otherwise(pl.lit("post")),
    )
    # Of two copies, one may have been taken before the text was removed.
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
        # As in an account's own export.
        key=pl.format("{} {}", "kind", pl.when(has_id).then("id").otherwise(when_and_what)),
    ), skipped


def _notes(bundle: Bundle, files: list[Path], missing: list[str]) -> Iterator[str]:
    if missing:
        yield f"{len(missing):,} of the authors named have no post to read: {examples(missing)}."
    others = sorted(set(bundle.files) - set(files))
    if unread := [one.name for one in others if not (is_about_subjects(one) or is_readme(one))]:
        yield f"{len(unread):,} file(s) beside the dumps are not read as posts: {examples(unread)}."
