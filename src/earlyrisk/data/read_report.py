"""Where a cohort's posts came from, and what was passed over on the way."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import Literal, NamedTuple, TypeAlias

#: A time that names no zone is stored as if it were UTC. This says what it really is: the writer's
#: "clock", or a "date" without an hour. None means that it truly is in UTC.
Zoneless: TypeAlias = Literal["clock", "date"] | None


class Circle(NamedTuple):
    """The subjects in one participant's exports, and all the names and handles in those."""

    people: frozenset[str]
    names: frozenset[str]


@dataclass(frozen=True)
class ReadReport:
    """What a reader found beside the posts: formats, skipped items, names and the like."""

    #: How many files of each format were read, such as "Telegram export".
    formats: Counter[str] = field(default_factory=Counter)
    #: How many items were left out, by a plural that gives the reason, such as "forwards".
    skipped: Counter[str] = field(default_factory=Counter)
    #: What the user should know, in whole sentences that quote no post.
    notes: tuple[str, ...] = ()
    #: Names and handles to remove from every post. For one export they are of everyone whom it
    #: mentions, and for a cohort they are the participants'.
    names: frozenset[str] = field(default=frozenset(), repr=False)
    #: Each column that was read under another name, as the file's name and ours.
    renamed: tuple[tuple[str, str], ...] = ()
    #: Names to take out of some people's posts alone.
    circles: tuple[Circle, ...] = field(default=(), repr=False)
    #: Parts of these names that the cohort uses as ordinary words. `with_common_words` sets them.
    common: frozenset[str] = field(default=frozenset(), repr=False)
    #: What all the posts' times really are. If they differ, a column `zoneless` says so instead.
    zoneless: Zoneless = None
    #: How the labels were made, in words that may be shared.
    definition: str = ""
    #: How far back from each assessment the posts were read, if there was a limit.
    window: timedelta | None = None
    #: The columns of the table of posts that nothing was read from.
    unused: tuple[str, ...] = ()

    @classmethod
    def joined(cls, parts: Iterable["ReadReport"]) -> "ReadReport":
        """Combine the reports of several files or cohorts."""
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
        """Return the report for subjects whose ids have been given this prefix."""
        circles = (
            Circle(frozenset(prefix + person for person in people), names)
            for people, names in self.circles
        )
        return replace(self, circles=tuple(circles))

    @property
    def skipped_in_words(self) -> str:
        counts = [f"{reason} ({count:,})" for reason, count in (+self.skipped).most_common()]
        return f"Skipped: {'; '.join(counts)}." if counts else ""
