"""Pushshift and Arctic Shift dumps of Reddit. Each author is a subject."""

import re
from collections import Counter
from collections.abc import Iterator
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
from earlyrisk.readers.exports.instagram.layout import instagram_files
from earlyrisk.readers.exports.reddit_text import is_gone, own_words
from earlyrisk.readers.options import ReadOptions
from earlyrisk.readers.plain import is_about_subjects, is_readme

_NOBODY = ["", "[deleted]", "[removed]", "automoderator"]
_BATCH = 20_000  # items held as Python objects


def read(bundle: Bundle, options: ReadOptions) -> Contents | None:
    is_asked = bool(options.authors) or options.all_authors
    candidates = sorted(set(bundle.files) - instagram_files(bundle))
    files = [file for file in candidates if is_dump(file, is_expected=is_asked)]
    if not files:
        return None
    if not is_asked:
        raise InputError(
            f"{files[0]}: this is a dump of Reddit, with many authors. Say whose posts to read "
            "with --author NAME or --authors FILE. --all-authors reads everyone."
        )
    wanted = {_account(name): name for name in options.authors}
    sieve = Sieve(None if options.all_authors else frozenset(wanted))
    rows = pl.concat([_frame([]), *_batches(files, sieve)])
    posts, skipped = _posts(rows)
    skipped.update({"other people's posts": sieve.others, "malformed lines": sieve.malformed})
    found = set(posts["subject"].unique().str.to_lowercase())
    missing = [name for account, name in wanted.items() if account not in found]
    notes = tuple(_notes(bundle, files, sieve, missing))
    names = frozenset(posts["subject"].unique())
    origin = Origin(Counter({"Reddit dump": len(files)}), +skipped, notes, names)
    if posts.is_empty():
        said = " ".join([*notes, origin.skipped_in_words])
        raise InputError(
            f"{bundle.root}: no post is left to read. {said} Check the authors' names, and the "
            "months and subreddits of the dumps."
        )
    return Contents(Table.of(posts, str(bundle.root)), origin)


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
    return posts.select(
        subject=pl.col("author").first().over("account"),
        text="text",
        time=(pl.col("seconds") * 1e6).cast(pl.Int64).cast(pl.Datetime("us", "UTC")),
        kind="kind",
        platform=pl.lit("Reddit"),
    ), skipped


def _notes(bundle: Bundle, files: list[Path], sieve: Sieve, missing: list[str]) -> Iterator[str]:
    if missing:
        yield f"{len(missing):,} of the authors named have no post to read: {examples(missing)}."
    if sieve.malformed:
        yield (
            f"{sieve.malformed:,} line(s) cannot be read, and may be of the authors wanted. The "
            f"first is {sieve.first_malformed}."
        )
    others = sorted(set(bundle.files) - set(files))
    if unread := [one.name for one in others if not (is_about_subjects(one) or is_readme(one))]:
        yield f"{len(unread):,} file(s) beside the dumps are not read as posts: {examples(unread)}."
