"""Where a cohort's posts came from, and what was passed over on the way."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import Literal, NamedTuple, TypeAlias

#: What a time gives if it names no zone, and so only stands as UTC: the writer's clock, or a date
#: alone. None is for a time that is truly in UTC.
Zoneless: TypeAlias = Literal["clock", "date"] | None


class Circle(NamedTuple):
    """The subjects in one participant's exports, and all the names and handles in those."""

    people: frozenset[str]
    names: frozenset[str]


@dataclass(frozen=True)
class ReadReport:
    #: How many files of each format were read, such as "Telegram export".
    formats: Counter[str] = field(default_factory=Counter)
    #: How many items were left out, by a plural that gives the reason, such as "forwards".
    skipped: Counter[str] = field(default_factory=Counter)
    #: What the user should know, in whole sentences that quote no post.
    notes: tuple[str, ...] = ()
    #: Names and handles to take out of every post: in an export, of all whom it mentions, and in
    #: a cohort, of its participants.
    names: frozenset[str] = field(default=frozenset(), repr=False)
    #: Each column that was read under another name, as the file's name and ours.
    renamed: tuple[tuple[str, str], ...] = ()
    #: Names to take out of some people's posts alone.
    circles: tuple[Circle, ...] = field(default=(), repr=False)
    #: Words of these names that the cohort writes as ordinary words, once that is worked out.
    common: frozenset[str] = field(default=frozenset(), repr=False)
    #: What the posts' times give. Where they differ, the posts have a column of this name.
    zoneless: Zoneless = None
    #: How the labels were made, in words that may be shared.
    definition: str = ""
    #: How far back from each assessment the posts were read, if there was a limit.
    window: timedelta | None = None
    #: The columns of the table of posts that nothing was read from.
    unused: tuple[str, ...] = ()

    @classmethod
    def joined(cls, parts: Iterable["ReadReport"]) -> "ReadReport":
        parts = list(parts)
        return cls(
            sum((part.formats for part in parts), Counter()),
            sum((part.skipped for part in parts), Counter()),
            tuple(dict.fromkeys(note for part in parts for note in part.notes)),
            frozenset().union(*(part.names for part in parts)),
            tuple(dict.fromkeys(pair for part in parts for pair in part.renamed)),
            tuple(circle for part in parts for circle in part.circles),
            zoneless=next(filter(None, (part.zoneless for part in parts)), None),
            definition=" ".join(dict.fromkeys(filter(None, (part.definition for part in parts)))),
            window=max(filter(None, (part.window for part in parts)), default=None),
            unused=tuple(dict.fromkeys(name for part in parts for name in part.unused)),
        )

    def prefixed(self, prefix: str) -> "ReadReport":
        """Follow the ids, when they get a prefix."""
        circles = (
            Circle(frozenset(prefix + one for one in people), names)
            for people, names in self.circles
        )
        return replace(self, circles=tuple(circles))

    @property
    def skipped_in_words(self) -> str:
        counts = [f"{reason} ({count:,})" for reason, count in (+self.skipped).most_common()]
        return f"Skipped: {'; '.join(counts)}." if counts else ""
