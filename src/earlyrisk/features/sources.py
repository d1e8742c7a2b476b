"""The sources that a model may read: text, pictures and behaviour."""

from collections.abc import Collection, Sequence

import polars as pl

from earlyrisk._utils.errors import InputError, examples

SOURCES = ("text", "images", "behaviour")
_OTHER_NAMES = {"image": "images", "pictures": "images", "behavior": "behaviour"}
#: What an error message calls a missing column, and what it advises in place of naming it.
_COLUMN_WORDS = {"image": "pictures", "time": "times", "utc_offset_minutes": "local hours"}
_REMEDIES = {"utc_offset_minutes": "Give --timezone or times with offsets"}


def checked_sources(use: Sequence[str]) -> tuple[str, ...]:
    """Return the names in a setting `use`, in their usual spelling and order."""
    names = {_OTHER_NAMES.get(name.lower(), name.lower()) for name in use}
    if unknown := sorted(names - set(SOURCES)):
        raise InputError(f"There is no source {examples(unknown)}. Use: {', '.join(SOURCES)}.")
    return tuple(source for source in SOURCES if source in names)


def has_text(posts: pl.DataFrame) -> bool:
    """Whether any post has text other than white space."""
    return bool(posts["text"].str.contains(r"\S").any())


def has_pictures(posts: pl.DataFrame) -> bool:
    """Whether any post names a picture."""
    return "image" in posts.columns and bool((posts["image"].list.len() > 0).any())


def without_blank_sources(posts: pl.DataFrame) -> pl.DataFrame:
    """Drop the columns that are blank in every post."""
    blank = [column.name for column in posts if not column.count()]
    if not has_pictures(posts):
        blank.append("image")
    return posts.drop(*blank, strict=False)


def settled_sources(use: Sequence[str], found: Collection[str]) -> tuple[str, ...]:
    """Return the sources to train on: those in `use`, or else all that were `found` in a cohort."""
    if lacking := [source for source in use if source not in found]:
        raise InputError(
            f"The posts have no {' or '.join(lacking)}. "
            + (f"Choose from: --use {','.join(found)}." if found else "Check their columns.")
        )
    if not found:
        raise InputError("Every post is blank. Check that the column 'text' holds the posts.")
    return checked_sources(use or tuple(found))


def require_columns(posts: pl.DataFrame, columns: Collection[str], sources: Sequence[str]) -> None:
    """Refuse posts that lack one of the columns on which a detector of these sources relies."""
    for column in columns:
        if column not in posts.columns:
            remedy = _REMEDIES.get(column, f"Give the column {column!r}")
            retrain = "on posts without it" if tuple(sources) == ("text",) else "with --use text"
            raise InputError(
                f"This detector relies on {_COLUMN_WORDS.get(column, column)}, which the posts "
                f"lack. {remedy}, or train a detector {retrain}."
            )
