"""Read the subjects' bios and kinds of account, and who follows whom."""

import logging

import polars as pl

from earlyrisk._utils.errors import InputError, counted, examples
from earlyrisk.data.columns.table import BLANKS, Table

log = logging.getLogger(__name__)

#: The kinds of account that can be left out, each with the names that its column goes by.
ACCOUNTS = {
    "private": ["private", "is_private"],
    "business": ["business", "is_business", "is_business_account"],
    "official": ["official", "is_official", "verified", "is_verified"],
}
_TYPES = {kind: kind for kind in ACCOUNTS} | {"verified": "official"}
_TYPES |= dict.fromkeys(["professional", "creator", "media_creator"], "business")
_TYPES |= dict.fromkeys(["personal", "public"], "personal")


def read_profiles(table: Table, subjects: pl.Series) -> pl.DataFrame:
    """Return subject, bio and a column of flags for each kind of account that the table tells."""
    ids, bios = table.subjects(), table.text(_name(table, ["bio", "biography"]) or "bio")
    if not bios.str.contains(r"\S").any():
        raise InputError(
            f"{table.source}: every bio is blank, and those at risk are known by theirs. Fill in "
            "the column 'bio'."
        )
    if not ids.is_in(subjects.implode()).any():
        raise InputError(
            f"{table.source}: no row matches a subject. The rows are for {examples(ids)}; the "
            f"posts are by {examples(subjects)}. Ids are text, so '007' is not '7'."
        )
    profiles = pl.DataFrame([ids, bios.alias("bio"), *_accounts(table)])
    is_repeat = ~profiles.select(pl.struct(pl.all()).is_first_distinct()).to_series()
    table.require(
        ids.is_first_distinct() | is_repeat,
        "subject {} has another profile in an earlier row. Keep one row a subject",
        ids,
    )
    return profiles.filter(~is_repeat)


def read_follows(table: Table, subjects: pl.Series) -> pl.DataFrame:
    """Return subject and other: each pair of a follower and the followed, both ways round."""
    followed = table.text("follows").str.strip_chars().str.normalize("NFC")
    follows = pl.DataFrame({"subject": table.subjects(), "other": followed}).filter(followed != "")
    known = follows.filter(pl.all_horizontal(pl.all().is_in(subjects.implode())))
    if known.is_empty():
        raise InputError(
            f"{table.source}: no row joins two subjects. Those followed are {examples(followed)}; "
            f"the subjects are {examples(subjects)}. Write one pair of ids in each row."
        )
    if unknown := len(follows) - len(known):
        rows = counted(unknown, "row")
        log.info("%s: skipped %s naming someone with no posts or profile.", table.source, rows)
    return pl.concat([known, known.select(subject="other", other="subject")])


def _accounts(table: Table) -> list[pl.Series]:
    """Return a column of flags for each kind of account that the table tells."""
    types, columns = _account_types(table), []
    for kind, names in ACCOUNTS.items():
        told = [table.flags(name) for name in names if table.find(name) is not None]
        # If nobody is of this type, the platform may lack it, so the column says nothing of it.
        if (types == kind).any():
            told.append(types == kind)
        if any(flags.count() for flags in told):
            columns.append(pl.select(pl.max_horizontal(map(pl.lit, told)).alias(kind)).to_series())
    return columns


def _account_types(table: Table) -> pl.Series:
    name = _name(table, ["account_type", "type"])
    if name is None:
        return pl.Series(dtype=pl.String)
    text = table.text(name).str.strip_chars().str.to_lowercase()
    types = text.replace_strict(_TYPES, default=None, return_dtype=pl.String)
    table.require(
        types.is_not_null() | text.is_in(BLANKS),
        f"{name!r} is {{}}. Write personal, private, business or official",
        text,
    )
    return types


def _name(table: Table, names: list[str]) -> str | None:
    """Return the first of these names that the table has a column for."""
    return next((name for name in names if table.find(name) is not None), None)
