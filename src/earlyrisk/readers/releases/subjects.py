"""Tell who is who in a release, from its ids, its posts and the names of its folders.

Different years may use one id for two people, or include one person again.
"""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from pathlib import Path

import polars as pl

from earlyrisk._utils.errors import InputError, counted, examples
from earlyrisk.data.read_report import ReadReport
from earlyrisk.readers.pooling import prefixes

_CHUNK_OR_ROUND = re.compile(r"(?i)(?:chunk|round)[ _-]?(\d+)")
_CLASS = re.compile(r"(?i)(pos|neg)(?:itives?|atives?)?(?:[ _-]examples.*)?")
#: The names of folders that hold subjects' files alone, and have their gold file beside them.
_SUBJECTS = re.compile(r"(?i)(?:data|datos|subjects|all_combined)(?:[ _-](?:train|trial|test)\w*)?")


@dataclass(frozen=True)
class Timeline:
    """One subject's posts in one folder. `file` is the first of their files, for messages."""

    id: str
    folder: Path
    file: Path

    @property
    def home(self) -> Path:
        return home_of(self.folder)


def identify(
    timelines: Sequence[Timeline], posts: pl.DataFrame
) -> tuple[list[str], pl.DataFrame, ReadReport]:
    """Return each timeline's subject, and the posts with a person's copies made one timeline."""
    numbers = defaultdict(list)
    for number, timeline in enumerate(timelines):
        numbers[timeline.id].append(number)
    subjects = [timeline.id for timeline in timelines]
    shared = [group for group in numbers.values() if len(group) > 1]
    if not shared:
        return subjects, posts, ReadReport()

    post_hashes = _post_hashes(
        posts.filter(pl.col("timeline").is_in([*chain.from_iterable(shared)]))
    )
    namesakes: list[str] = []
    first_copy: dict[int, int] = {}
    for group in shared:
        people = _group_copies(group, post_hashes)
        first_copy |= {copy: person[0] for person in people for copy in person[1:]}
        if len(people) > 1:
            names = _full_names([timelines[person[0]] for person in people])
            for person, name in zip(people, names, strict=True):
                namesakes.append(name)
                for copy in person:
                    subjects[copy] = name
    notes = []
    if first_copy:
        posts = _merged(posts, first_copy)
        notes.append(
            f"Found copies of {counted(len(set(first_copy.values())), 'subject')}, with the same "
            "id and posts. Each subject is read once."
        )
    if namesakes:
        notes.append(
            f"{len(namesakes)} subjects share an id but not their posts, so they are named by "
            f"their folders: {examples(namesakes)}."
        )
    return subjects, posts, ReadReport(notes=tuple(notes))


def whole_path(path: Path) -> Path:
    """Return an absolute path without "..". Links are not followed."""
    return Path(os.path.normpath(path.absolute()))


def place_of(file: Path) -> tuple[Path, int | None]:
    """Return a file's folder or, for one such as `chunk_3`, the folder above and that number."""
    return _place(file.absolute().parent)


def class_of(folder: Path) -> str | None:
    """Return "1" or "0" for a folder such as `pos` or `negative_examples`."""
    match = _CLASS.fullmatch(_name(folder))
    return str(int(match[1].lower() == "pos")) if match else None


def home_of(folder: Path) -> Path:
    """Return the folder within which an id is one person's, and to which a gold file belongs."""
    folder = _place(folder)[0]
    return folder if class_of(folder) is None else folder.parent


def surroundings(data: Path) -> list[Path]:
    """Return the folders outside DATA that its gold file may lie in, the nearest first."""
    is_part = data.suffix.lower() in (".xml", ".json") or home_of(data) != data
    if is_part or _SUBJECTS.fullmatch(_name(data)):
        return [data.parent, *surroundings(data.parent)]
    return []


@lru_cache(maxsize=1024)
def _place(folder: Path) -> tuple[Path, int | None]:
    folder = whole_path(folder)
    match = _CHUNK_OR_ROUND.fullmatch(_name(folder))
    return (folder.parent, int(match[1])) if match else (folder, None)


def _name(folder: Path) -> str:
    return folder.stem if folder.suffix.lower() == ".zip" else folder.name


def _post_hashes(posts: pl.DataFrame) -> dict[int, set[int]]:
    """Return a hash for each post of each timeline. Spacing and punctuation vary by release."""
    mark = pl.struct("time", pl.col("text").str.replace_all(r"\W+", "")).hash()
    hashes = posts.select("timeline", mark=mark).group_by("timeline").agg("mark")
    return defaultdict(
        set, {timeline: set(post_hashes) for timeline, post_hashes in hashes.iter_rows()}
    )


def _group_copies(group: list[int], post_hashes: dict[int, set[int]]) -> list[list[int]]:
    """Group timelines by person. A copy has over half of its posts in a longer timeline."""
    people: list[list[int]] = []
    for timeline in sorted(group, key=lambda number: -len(post_hashes[number])):
        own = post_hashes[timeline]
        alike = (copies for copies in people if 2 * len(own & post_hashes[copies[0]]) > len(own))
        if person := next(alike, None):
            person.append(timeline)
        else:
            people.append([timeline])
    return people


def _full_names(namesakes: list[Timeline]) -> list[str]:
    """Tell apart people who share an id, by putting their folders' names before it."""
    homes = [timeline.home for timeline in namesakes]
    home, count = Counter(homes).most_common(1)[0]
    if count > 1:
        first, second, *_ = (timeline for timeline in namesakes if timeline.home == home)
        raise InputError(
            f"{first.file} and {second.file} are both of the subject {first.id!r}, with different "
            "posts. Remove one, or move it to a folder of its own."
        )
    return [prefix + namesakes[0].id for prefix in prefixes(homes)]


def _merged(posts: pl.DataFrame, first_copy: dict[int, int]) -> pl.DataFrame:
    """Keep all of a person's longest copy, and from the others the posts at times that it lacks."""
    person = pl.col("timeline").replace(first_copy)
    precedence = pl.when(pl.col("timeline") == person).then(-1).otherwise("timeline")
    return (
        posts.with_columns(timeline=person, precedence=precedence)
        .filter(pl.col("precedence") == pl.min("precedence").over("timeline", "time"))
        .drop("precedence")
    )
