"""Exports as a cohort. Each subfolder is one participant, and only their own words count."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from typing import TypeAlias

import polars as pl

from earlyrisk._utils.errors import InputError, examples
from earlyrisk.data.columns.names import OFFSET
from earlyrisk.data.columns.table import Table
from earlyrisk.data.columns.zones import from_local, offsets_in, zoneless_as
from earlyrisk.data.read_report import Circle, ReadReport
from earlyrisk.readers.archives import Bundle
from earlyrisk.readers.contents import Contents
from earlyrisk.readers.exports import dumps, reddit
from earlyrisk.readers.exports.donors import HOW_TO_NAME, Donor, find_donors
from earlyrisk.readers.exports.export import Export, Platform
from earlyrisk.readers.exports.instagram import reader as instagram
from earlyrisk.readers.exports.instagram.layout import PLATFORM as INSTAGRAM
from earlyrisk.readers.exports.participants import Participants
from earlyrisk.readers.exports.telegram import reader as telegram
from earlyrisk.readers.exports.whatsapp import reader as whatsapp
from earlyrisk.readers.options import ReadOptions
from earlyrisk.readers.plain import check_one
from earlyrisk.readers.repeats import times_before

# SECTION: Put several exports' messages on one clock and under one set of ids, each once.


def author_as_subject(giver: str, export: Export, *, is_study: bool) -> pl.Expr:
    """A name in one participant's phone is not the same person as in another's."""
    author = pl.col("author")
    if export.has_global_ids:
        return author
    other = pl.lit(f"{giver}/") + author if is_study else author
    return pl.when(author.eq_missing(export.donor)).then(pl.lit(giver)).otherwise(other)


def in_utc(export: Export, timezone: str | None) -> pl.DataFrame:
    """Without a zone, a time by the donor's clock stands as UTC, and so keeps its hour."""
    times, is_local = export.messages["time"].dt.cast_time_unit("us"), has_local_times(export)
    if timezone:  # the user's word counts over the clock of an exporting computer
        times = from_local(times, timezone) if is_local else times
        return export.messages.with_columns(times, offsets_in(times, timezone).alias(OFFSET))
    if is_local:
        return export.messages.with_columns(
            times.dt.replace_time_zone("UTC"), zoneless_as("clock"), **{OFFSET: 0}
        )
    return export.messages.with_columns(times)


def has_local_times(export: Export) -> bool:
    return not getattr(export.messages["time"].dtype, "time_zone", None)


def once_each(messages: pl.DataFrame) -> pl.DataFrame:
    """Of two copies of a message, keep the one that has more of its pictures."""
    rows = messages.with_row_index()
    if "image" in rows.columns:
        rows = rows.sort(pl.col("image").list.len().fill_null(0), "index", descending=[True, False])
    rows = rows.filter(pl.struct("giver", "subject", "platform", "key").is_first_distinct())
    if rows["subject"].n_unique() < rows.select("giver", "subject").n_unique():
        # Two people's exports of one chat may number its messages differently.
        same = ("subject", "platform", "time", "text")
        repeat = times_before("giver", *same)
        rows = rows.filter(pl.struct(*same, repeat=repeat).is_first_distinct())
    return rows.sort("index").drop("index")


# SECTION: Exports as a cohort. Each subfolder is one participant, and only their own words count.


PLATFORMS = [
    Platform(instagram.find, instagram.files_in, ".json"),
    Platform(telegram.find, telegram.files_in, ".json"),
    Platform(whatsapp.find, whatsapp.files_in, ".txt"),
    Platform(reddit.find, reddit.files_in, ".csv"),
]
SUFFIXES = tuple(platform.suffix for platform in PLATFORMS)
_DIRECT_MESSAGES = re.compile(
    r"message(?:s|_\d+)\.json|(?:messages(?:_archive)?|chat_history)\.csv"
)

#: Exports, each with the id of the participant who gave it.
Donated: TypeAlias = list[tuple[str, Export]]


def read(bundle: Bundle, options: ReadOptions) -> Contents | None:
    participants = Participants(bundle, options)
    donated, selection = _donated(participants)
    if not donated:
        return None
    _refuse_several_people(participants, donated)
    is_study = participants.subfolder_of(donated[0][1].root) is not None
    frames = [
        in_utc(export, participants.timezone(giver)).with_columns(
            subject=author_as_subject(giver, export, is_study=is_study)
            if options.all_authors
            else pl.lit(giver),
            giver=pl.lit(giver),
            platform=pl.lit(export.platform),
        )
        for giver, export in donated
    ]
    kept = pl.concat(frames, how="diagonal_relaxed")
    posts = once_each(kept) if len(frames) > 1 else kept
    skipped = Counter({"copies in overlapping exports": len(kept) - len(posts)})
    silent = participants.subfolders.difference(kept["giver"].unique()) if is_study else set()
    skipped["files of private messages, never opened"] = _private_files(bundle, donated)
    own = ReadReport(skipped=skipped, notes=tuple(_notes(participants, donated, silent)))
    read_report = ReadReport.joined(
        [*(export.read_report for _, export in donated), selection, own]
    )
    if posts.is_empty():
        raise InputError(
            f"{bundle.root}: no post here is the donor's own. Check who the donor is, and what "
            f"was ticked when exporting. {read_report.skipped_in_words}".strip()
        )
    posts = posts.drop("giver", "key", "author").sort("time", maintain_order=True)
    if "image" in posts.columns and not posts["image"].list.len().sum():
        posts = posts.drop("image")
    names = frozenset(name for _, export in donated for name in _writers_names(export))
    read_report = replace(read_report, names=names, circles=_circles(donated, kept))
    return Contents(Table.of(posts, str(bundle.root)), read_report)


def files_in(bundle: Bundle) -> Iterator[Path]:
    """Yield at least one file of each export."""
    for platform in PLATFORMS:
        yield from platform.files_in(bundle)


def _writers_names(export: Export) -> set[str]:
    """Return the names of the donor, and of all whose messages are kept. Ids are no names."""
    authors = {export.donor, *export.messages["author"].unique()}
    shown = {name for author, name in export.shown_as.items() if author in authors}
    return (shown | (export.read_report.names & authors)) - {""}


def _circles(donated: Donated, messages: pl.DataFrame) -> tuple[Circle, ...]:
    names: dict[str, set[str]] = defaultdict(set)
    for giver, export in donated:
        names[giver] |= export.read_report.names - {""}
    pairs = messages.select("giver", "subject").unique(maintain_order=True)
    pairs = pairs.with_columns(
        Table.of(pairs, "The exports").subjects()
    )  # as the cohort spells them
    subjects = pairs.group_by("giver", maintain_order=True).agg("subject")
    return tuple(
        Circle(frozenset(people), frozenset(names[giver]))
        for giver, people in subjects.iter_rows()
        if names[giver]
    )


def _donated(participants: Participants) -> tuple[Donated, ReadReport]:
    """Return the exports with the wanted messages alone, and what there is to say of the rest."""
    if participants.options.all_authors:
        return list(_exports(participants)), ReadReport()
    donors: dict[str, Donor] = {}
    for giver, export in _exports(participants):
        donors.setdefault(giver, participants.donor(giver)).add(export)
        del export  # with other people's messages, before the next is read
    return find_donors(list(donors.values()))


def _exports(participants: Participants) -> Iterator[tuple[str, Export]]:
    """Yield each export with its subfolder's id or, if DATA is itself an export, DATA's."""
    loose, is_study, read = None, False, set[Path]()
    for platform in PLATFORMS:
        for export in platform.find(participants.bundle, participants.options):
            subfolder = participants.subfolder_of(export.root)
            if not read:
                _check_no_dump_beside(participants, export)
            loose = export.file if subfolder is None else loose
            is_study |= subfolder is not None
            if loose and is_study:
                participants.refuse_loose(loose)
            participants.check_depth(export.root)
            read.add(export.file)
            yield subfolder or participants.sole, export
            del export
    if is_study or (not loose and participants.have_authors):
        yield from _dumps(participants, read)


def _check_no_dump_beside(participants: Participants, export: Export) -> None:
    """A dump and an export go together only where each is in a participant's subfolder."""
    bundle, is_loose = participants.bundle, participants.subfolder_of(export.root) is None
    files = [
        file for file in bundle.files if is_loose or not participants.subfolder_of(file.parent)
    ]
    others = set(bundle.files).difference(files) | {export.file}
    is_expected = bool(participants.options.authors) or not is_loose
    for file in dumps.dumps_in(bundle, is_expected=is_expected, besides=others)[:1]:
        places = [
            f"the export {bundle.name_of(export.file)!r}",
            f"the dump {bundle.name_of(file)!r}",
        ]
        check_one(bundle.root, "posts", places)


def _private_files(bundle: Bundle, donated: Donated) -> int:
    """Count Instagram's and Reddit's files of direct messages, which hold other people's words."""
    roots = {
        export.root for _, export in donated if export.platform in (INSTAGRAM, reddit.PLATFORM)
    }
    return sum(
        bool(_DIRECT_MESSAGES.fullmatch(file.name)) and not roots.isdisjoint(file.parents)
        for file in bundle.files
    )


def _dumps(participants: Participants, read: set[Path]) -> Iterator[tuple[str, Export]]:
    """In a study, a dump is one more export, of whoever's folder it is in."""
    for file in dumps.dumps_in(participants.bundle, is_expected=True, besides=read):
        if (giver := participants.subfolder_of(file.parent)) is None:
            participants.refuse_loose(file)
        participants.check_depth(file.parent)
        names = () if participants.options.all_authors else participants.donor(giver).names
        if not (names or participants.options.all_authors):
            raise InputError(
                f"{file}: this is a dump of Reddit, which may hold many authors. Which is the "
                f"participant {giver!r}? {HOW_TO_NAME}"
            )
        yield giver, dumps.as_export(file, names)


def _refuse_several_people(participants: Participants, donated: Donated) -> None:
    """Reddit's export does not name its account, so only a post in common shows two to be one's."""
    keys: dict[str, dict[Path, set[str]]] = defaultdict(lambda: defaultdict(set))
    for giver, export in donated:
        if (
            export.platform == reddit.PLATFORM
            and not export.has_global_ids
            and len(export.messages)
        ):
            keys[giver][export.root].update(export.messages["key"])
    for giver, by_root in keys.items():
        for one, other in combinations(by_root, 2):
            if by_root[one].isdisjoint(by_root[other]) and not participants.is_listed(giver):
                raise InputError(
                    f"{one} and {other} are Reddit exports with no post in common, and both would "
                    f"be the participant {giver!r}. Give each person a subfolder of their own, "
                    "right in DATA or, if both are one person's, list that id in subjects.csv."
                )


def _notes(participants: Participants, donated: Donated, silent: set[str]) -> Iterator[str]:
    if silent:
        yield (
            f"{len(silent)} subfolder(s) hold no post that can be read: {examples(sorted(silent))}."
        )
    if unread := participants.unread([export for _, export in donated]):
        yield (
            f"{len(unread):,} file(s) are in no known export, and not read as posts: "
            f"{examples(unread)}."
        )
    clocks = {(giver, has_local_times(export)) for giver, export in donated if len(export.messages)}
    both = sorted(giver for giver, is_local in clocks if is_local and (giver, False) in clocks)
    if mixed := [giver for giver in both if not participants.timezone(giver)]:
        yield (
            f"{len(mixed)} participant(s) have exports in local time and in UTC: "
            f"{examples(mixed)}. To merge them exactly, give --timezone, or a column 'timezone' "
            "in subjects.csv."
        )
