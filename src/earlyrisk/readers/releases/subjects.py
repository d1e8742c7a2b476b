"""Tell who is who in a release, whose years may reuse an id or issue one person again."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import polars as pl

from earlyrisk.errors import InputError, examples
from earlyrisk.origin import Origin
from earlyrisk.readers.pooling import prefixes
from earlyrisk.readers.releases.folders import home_of


@dataclass(frozen=True)
class Timeline:
    """One subject as one folder has them. `file` is the first of their files, for messages."""

    id: str
    folder: Path
    file: Path

    @property
    def home(self) -> Path:
        return home_of(self.folder)


def identify(
    timelines: Sequence[Timeline], posts: pl.DataFrame
) -> tuple[list[str], pl.DataFrame, Origin]:
    """Return each timeline's subject, and the posts with a person's copies made one timeline."""
    numbers = defaultdict(list)
    for number, timeline in enumerate(timelines):
        numbers[timeline.id].append(number)
    subjects = [timeline.id for timeline in timelines]
    shared = [group for group in numbers.values() if len(group) > 1]
    if not shared:
        return subjects, posts, Origin()

    marks = _marks(posts.filter(pl.col("timeline").is_in([*chain.from_iterable(shared)])))
    namesakes: list[str] = []
    first_copy: dict[int, int] = {}
    for group in shared:
        people = _people(group, marks)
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
            f"{len(set(first_copy.values()))} subject(s) come more than once, with the same id "
            "and posts. Each is read once."
        )
    if namesakes:
        notes.append(
            f"{len(namesakes)} subjects share an id but not their posts, so they are named by "
            f"their folders: {examples(namesakes)}."
        )
    return subjects, posts, Origin(notes=tuple(notes))


def _marks(posts: pl.DataFrame) -> dict[int, set[int]]:
    """Return a hash for each post of each timeline. Spacing and punctuation vary by release."""
    mark = pl.struct("time", pl.col("text").str.replace_all(r"\W+", "")).hash()
    hashes = posts.select("timeline", mark=mark).group_by("timeline").agg("mark")
    return defaultdict(set, {timeline: set(marks) for timeline, marks in hashes.iter_rows()})


def _people(group: list[int], marks: dict[int, set[int]]) -> list[list[int]]:
    """Put a timeline with a longer one that has over half of its posts."""
    people: list[list[int]] = []
    for one in sorted(group, key=lambda number: -len(marks[number])):
        own = marks[one]
        alike = (copies for copies in people if 2 * len(own & marks[copies[0]]) > len(own))
        if person := next(alike, None):
            person.append(one)
        else:
            people.append([one])
    return people


def _full_names(namesakes: list[Timeline]) -> list[str]:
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
