"""Where a cohort's posts came from, and what was passed over on the way."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Origin:
    #: How many files of each format were read, such as "Telegram export".
    formats: Counter[str] = field(default_factory=Counter)
    #: How many items were left out, by a plural that gives the reason, such as "forwards".
    skipped: Counter[str] = field(default_factory=Counter)
    #: What the user should know, in whole sentences that quote no post.
    notes: tuple[str, ...] = ()
    #: The names and handles of everyone that an export mentions, for pseudonymising.
    names: frozenset[str] = field(default=frozenset(), repr=False)
    #: Each column that was read under another name, as the file's name and ours.
    renamed: tuple[tuple[str, str], ...] = ()

    @classmethod
    def joined(cls, parts: Iterable["Origin"]) -> "Origin":
        parts = list(parts)
        return cls(
            sum((part.formats for part in parts), Counter()),
            sum((part.skipped for part in parts), Counter()),
            tuple(dict.fromkeys(note for part in parts for note in part.notes)),
            frozenset().union(*(part.names for part in parts)),
            tuple(dict.fromkeys(pair for part in parts for pair in part.renamed)),
        )

    @property
    def skipped_in_words(self) -> str:
        counts = [f"{reason} ({count:,})" for reason, count in (+self.skipped).most_common()]
        return f"Skipped: {'; '.join(counts)}." if counts else ""
