"""Exports as a cohort. Each subfolder is one participant, and only their own words count."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from typing import TypeAlias

import polars as pl

from earlyrisk._utils.errors import InputError, counted, examples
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
from earlyrisk.readers.frames import times_before
from earlyrisk.readers.options import ReadOptions
from earlyrisk.readers.plain import check_one_place

#: To read another platform's exports, add a line here.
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
    """Read DATA if it holds platforms' exports, and return None otherwise."""
    participants = Participants(bundle, options)
    donated, selection = _donated(participants)
    if not donated:
        return None
    _refuse_several_people(participants, donated)
    is_study = participants.subfolder_of(donated[0][1].root) is not None
    frames = [
        _in_utc(export, participants.timezone(participant)).with_columns(
            subject=_author_as_subject(participant, export, is_study=is_study)
            if options.all_authors
            else pl.lit(participant),
            participant=pl.lit(participant),
            platform=pl.lit(export.platform),
        )
        for participant, export in donated
    ]
    kept = pl.concat(frames, how="diagonal_relaxed")
    posts = _without_copies(kept) if len(frames) > 1 else kept
    skipped = Counter({"copies in overlapping exports": len(kept) - len(posts)})
    silent = participants.subfolders.difference(kept["participant"].unique()) if is_study else set()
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
    posts = posts.drop("participant", "key", "author").sort("time", maintain_order=True)
    if "image" in posts.columns and not posts["image"].list.len().sum():
        posts = posts.drop("image")
    names = frozenset(name for _, export in donated for name in _writers_names(export))
    read_report = replace(read_report, names=names, circles=_circles(donated, kept))
    return Contents(Table.of(posts, str(bundle.root)), read_report)


def files_in(bundle: Bundle) -> Iterator[Path]:
    """Yield at least one file of each export."""
    for platform in PLATFORMS:
        yield from platform.files_in(bundle)


def _author_as_subject(participant: str, export: Export, *, is_study: bool) -> pl.Expr:
    """Return each author's id as a subject, for --all-authors.

    One name in two participants' phones may be two people, so it gets the participant's id before
    it.
    """
    author = pl.col("author")
    if export.has_global_ids:
        return author
    other = pl.lit(f"{participant}/") + author if is_study else author
    return pl.when(author.eq_missing(export.donor)).then(pl.lit(participant)).otherwise(other)


def _in_utc(export: Export, timezone: str | None) -> pl.DataFrame:
    """Return an export's messages with their times in UTC.

    Without a zone, a time by the donor's clock is taken as UTC, and so keeps its hour.
    """
    times, is_local = export.messages["time"].dt.cast_time_unit("us"), _has_local_times(export)
    if timezone:  # The user's zone overrides that of the computer that made the export.
        times = from_local(times, timezone) if is_local else times
        return export.messages.with_columns(times, offsets_in(times, timezone).alias(OFFSET))
    if is_local:
        return export.messages.with_columns(
            times.dt.replace_time_zone("UTC"), zoneless_as("clock"), **{OFFSET: 0}
        )
    return export.messages.with_columns(times)


def _has_local_times(export: Export) -> bool:
    return not getattr(export.messages["time"].dtype, "time_zone", None)


def _without_copies(messages: pl.DataFrame) -> pl.DataFrame:
    """Keep each message once. Of two copies, keep the one that has more of its pictures."""
    rows = messages.with_row_index()
    if "image" in rows.columns:
        rows = rows.sort(pl.col("image").list.len().fill_null(0), "index", descending=[True, False])
    rows = rows.filter(pl.struct("participant", "subject", "platform", "key").is_first_distinct())
    if rows["subject"].n_unique() < rows.select("participant", "subject").n_unique():
        # Two people's exports of one chat may number its messages differently.
        same = ("subject", "platform", "time", "text")
        repeat = times_before("participant", *same)
        rows = rows.filter(pl.struct(*same, repeat=repeat).is_first_distinct())
    return rows.sort("index").drop("index")


def _writers_names(export: Export) -> set[str]:
    """Return the names of the donor, and of all whose messages are kept. Ids are no names."""
    authors = {export.donor, *export.messages["author"].unique()}
    shown = {name for author, name in export.shown_as.items() if author in authors}
    return (shown | (export.read_report.names & authors)) - {""}


def _circles(donated: Donated, messages: pl.DataFrame) -> tuple[Circle, ...]:
    """Return, for each participant, their subjects and the names found in their exports."""
    names: dict[str, set[str]] = defaultdict(set)
    for participant, export in donated:
        names[participant] |= export.read_report.names - {""}
    pairs = messages.select("participant", "subject").unique(maintain_order=True)
    # Spell the ids as the cohort will.
    pairs = pairs.with_columns(Table.of(pairs, "The exports").subjects())
    subjects = pairs.group_by("participant", maintain_order=True).agg("subject")
    return tuple(
        Circle(frozenset(people), frozenset(names[participant]))
        for participant, people in subjects.iter_rows()
        if names[participant]
    )


def _donated(participants: Participants) -> tuple[Donated, ReadReport]:
    """Return the exports with only the wanted messages, and a report on the rest."""
    if participants.options.all_authors:
        return list(_exports(participants)), ReadReport()
    donors: dict[str, Donor] = {}
    for participant, export in _exports(participants):
        donors.setdefault(participant, participants.donor(participant)).add(export)
        del export  # Free other people's messages before the next export is read.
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
    """Refuse a dump beside an export, unless each is in a participant's subfolder."""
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
        check_one_place(bundle.root, "posts", places)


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
    """Yield each dump in a study as an export of the participant whose folder it is in."""
    for file in dumps.dumps_in(participants.bundle, is_expected=True, besides=read):
        if (participant := participants.subfolder_of(file.parent)) is None:
            participants.refuse_loose(file)
        participants.check_depth(file.parent)
        names = () if participants.options.all_authors else participants.donor(participant).names
        if not (names or participants.options.all_authors):
            raise InputError(
                f"{file}: this is a dump of Reddit, which may hold many authors. Which is the "
                f"participant {participant!r}? {HOW_TO_NAME}"
            )
        yield participant, dumps.as_export(file, names)


def _refuse_several_people(participants: Participants, donated: Donated) -> None:
    """Refuse two Reddit exports in one subfolder that may be two people's.

    Reddit's export does not name its account, so only a post in common shows that two are one
    person's.
    """
    keys: dict[str, dict[Path, set[str]]] = defaultdict(lambda: defaultdict(set))
    for participant, export in donated:
        if (
            export.platform == reddit.PLATFORM
            and not export.has_global_ids
            and len(export.messages)
        ):
            keys[participant][export.root].update(export.messages["key"])
    for participant, by_root in keys.items():
        for first, second in combinations(by_root, 2):
            if by_root[first].isdisjoint(by_root[second]) and not participants.is_listed(
                participant
            ):
                raise InputError(
                    f"{first} and {second} are Reddit exports with no post in common, and both "
                    f"would be the participant {participant!r}. Give each person a subfolder of "
                    "their own, right in DATA or, if both are one person's, list that id in "
                    "subjects.csv."
                )


def _notes(participants: Participants, donated: Donated, silent: set[str]) -> Iterator[str]:
    if silent:
        count = counted(len(silent), "subfolder")
        yield f"No post can be read in {count}: {examples(sorted(silent))}."
    if unread := participants.unread([export for _, export in donated]):
        count = counted(len(unread), "file")
        yield f"Not read as posts: {count} in no known export ({examples(unread)})."
    clocks = {
        (participant, _has_local_times(export))
        for participant, export in donated
        if len(export.messages)
    }
    both = sorted(
        participant
        for participant, is_local in clocks
        if is_local and (participant, False) in clocks
    )
    if mixed := [participant for participant in both if not participants.timezone(participant)]:
        yield (
            f"Exports in local time and in UTC are mixed for {counted(len(mixed), 'participant')}: "
            f"{examples(mixed)}. To merge them exactly, give --timezone, or a column 'timezone' "
            "in subjects.csv."
        )
