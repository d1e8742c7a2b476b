"""Pushshift and Arctic Shift dumps of Reddit. Each author is a subject."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence, Set
from itertools import islice
from pathlib import Path

import polars as pl

from earlyrisk.columns.table import Table
from earlyrisk.errors import InputError, examples
from earlyrisk.origin import Origin
from earlyrisk.progress import progress
from earlyrisk.readers.bundle import Bundle
from earlyrisk.readers.contents import Contents
from earlyrisk.readers.exports.dump_lines import Item, Sieve, is_dump
from earlyrisk.readers.exports.export import Export
from earlyrisk.readers.exports.instagram.layout import instagram_files
from earlyrisk.readers.exports.reddit import PLATFORM
from earlyrisk.readers.exports.reddit_text import NOBODY, is_gone, own_words
from earlyrisk.readers.options import ReadOptions
from earlyrisk.readers.plain import is_about_subjects, is_readme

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
    posts, origin = _sifted(files, options.authors)
    found = set(posts["author"].unique().str.to_lowercase())
    wanted = {_account(name): name for name in options.authors}
    missing = [name for account, name in wanted.items() if account not in found]
    origin = Origin.joined([Origin(notes=tuple(_notes(bundle, files, missing))), origin])
    if posts.is_empty():
        said = " ".join([*origin.notes, origin.skipped_in_words])
        raise InputError(
            f"{bundle.root}: no post is left to read. {said} Check the authors' names, and the "
            "months and subreddits of the dumps."
        )
    posts = posts.select(
        pl.col("author").alias("subject"), "text", "time", "kind", platform=pl.lit(PLATFORM)
    )
    return Contents(Table.of(posts, str(bundle.root)), origin)


def dumps_in(bundle: Bundle, *, is_expected: bool, besides: Set[Path] = frozenset()) -> list[Path]:
    candidates = sorted(set(bundle.files) - instagram_files(bundle) - besides)
    return [file for file in candidates if is_dump(file, is_expected=is_expected)]


def as_export(file: Path, names: Sequence[str]) -> Export:
    """Read a dump that a participant gave: the posts under these names or, with none, all."""
    posts, origin = _sifted([file], names)
    if posts.is_empty():
        note = f"{file}: no post in this dump is by {examples(names)}."
        origin = Origin.joined([origin, Origin(notes=(note,))])
    given = {_account(name): name for name in names}
    shown_as = {one: given.get(one.lower(), one) for one in posts["author"].unique()}
    return Export(PLATFORM, file, file, posts, origin, None, shown_as, has_global_ids=True)


def _sifted(files: list[Path], names: Sequence[str]) -> tuple[pl.DataFrame, Origin]:
    sieve = Sieve(frozenset(map(_account, names)) or None)
    posts, skipped = _posts(pl.concat([_frame([]), *_batches(files, sieve)]))
    skipped.update({"other people's posts": sieve.others, "malformed lines": sieve.malformed})
    note = (
        f"{sieve.malformed:,} line(s) cannot be read, and may be of the authors wanted. The first "
        f"is {sieve.first_malformed}."
    )
    notes, authors = (note,) if sieve.malformed else (), frozenset(posts["author"].unique())
    return posts, Origin(Counter({"Reddit dump": len(files)}), +skipped, notes, authors)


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
