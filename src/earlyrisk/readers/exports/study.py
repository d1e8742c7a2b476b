"""Exports as a cohort. Each subfolder is one participant, and only their own words count."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import polars as pl

from earlyrisk.columns.table import Table
from earlyrisk.columns.zones import OFFSET, from_local
from earlyrisk.errors import InputError, examples
from earlyrisk.origin import Origin
from earlyrisk.readers.archives import is_zip
from earlyrisk.readers.bundle import Bundle
from earlyrisk.readers.contents import Contents
from earlyrisk.readers.exports import instagram, reddit, telegram, whatsapp
from earlyrisk.readers.exports.donors import declared_authors, donor_ids
from earlyrisk.readers.exports.export import Export
from earlyrisk.readers.options import ReadOptions

PLATFORMS = (instagram.find, telegram.find, whatsapp.find, reddit.find)


def is_export(table: Path) -> bool:
    """Whether a file named as a plain cohort's posts belongs to an export."""
    return reddit.is_own(table)


def read(bundle: Bundle, options: ReadOptions) -> Contents | None:
    exports = [export for find in PLATFORMS for export in find(bundle, options)]
    if not exports:
        return None
    owners = _participants(bundle, exports)
    declared = declared_authors(bundle, options)
    kept = []
    for owner, export in zip(owners, exports, strict=True):
        messages = _in_utc(export, options.timezone).with_columns(platform=pl.lit(export.platform))
        if options.all_authors:
            kept.append(messages.with_columns(subject="author"))
        else:
            ids = donor_ids(export, owner, declared.get(owner) or options.authors)
            kept.append(
                messages.filter(pl.col("author").is_in(ids)).with_columns(subject=pl.lit(owner))
            )
    own = pl.concat(kept, how="diagonal_relaxed")
    # Of two copies of a message, one may have its picture and the other not.
    pictures = pl.col("image").list.len().fill_null(0) if "image" in own.columns else pl.lit(0)
    posts = (
        own.with_row_index()
        .sort(pictures, descending=True, maintain_order=True)
        .unique(["subject", "platform", "key"], keep="first")
        .sort("index")
        .drop("index", "key", "author")
    )
    skipped = Counter(
        {
            "other people's messages": sum(len(one.messages) for one in exports) - len(own),
            "copies in overlapping exports": len(own) - len(posts),
        }
    )
    notes = tuple(_notes(bundle, options, exports, posts))
    origin = Origin.joined([*(one.origin for one in exports), Origin(Counter(), skipped, notes)])
    if posts.is_empty():
        raise InputError(
            f"{bundle.root}: no post here is the donor's own. {origin.skipped_in_words} "
            "Check who the donor is, and what was ticked when exporting."
        )
    if "image" in posts.columns and not posts["image"].list.len().sum():
        posts = posts.drop("image")
    return Contents(Table.of(posts, str(bundle.root)), replace(origin, names=origin.names - {""}))


def _participants(bundle: Bundle, exports: list[Export]) -> list[str]:
    """Return whose each export is: its subfolder's or, if DATA is itself an export, DATA's."""
    root = bundle.root
    inside = [() if bundle.is_one_file else one.root.relative_to(root).parts for one in exports]
    if not any(inside):
        return [_name(root.resolve())] * len(exports)
    if not all(inside):
        loose = [one.file.name for one, parts in zip(exports, inside, strict=True) if not parts]
        raise InputError(
            f"{root}: each subfolder is one participant, and {examples(loose)} is in none. Move "
            "it into its participant's."
        )
    return [_name(root / parts[0]) for parts in inside]


def _name(path: Path) -> str:
    return (path.stem if is_zip(path) or path.is_file() else path.name).strip()


def _in_utc(export: Export, timezone: str | None) -> pl.DataFrame:
    """Without a zone, a time by the donor's clock stands as UTC, and so keeps its hour."""
    times = export.messages["time"].dt.cast_time_unit("us")
    if getattr(times.dtype, "time_zone", None):
        return export.messages.with_columns(times)
    if timezone:
        return export.messages.with_columns(from_local(times, timezone))
    return export.messages.with_columns(times.dt.replace_time_zone("UTC"), pl.lit(0).alias(OFFSET))


def _notes(
    bundle: Bundle, options: ReadOptions, exports: list[Export], posts: pl.DataFrame
) -> Iterator[str]:
    if not options.all_authors and not bundle.is_one_file:
        inside = [file.relative_to(bundle.root).parts for file in bundle.files]
        folders = {_name(bundle.root / parts[0]) for parts in inside if len(parts) > 1}
        is_study = all(one.root != bundle.root for one in exports)
        if is_study and (silent := sorted(folders - set(posts["subject"]))):
            yield f"{len(silent)} subfolder(s) hold no post that can be read: {examples(silent)}."
    zones = {bool(getattr(one.messages["time"].dtype, "time_zone", None)) for one in exports}
    if len(zones) > 1 and not options.timezone:
        yield "Some exports give local times and some UTC. To merge them exactly, give --timezone."
