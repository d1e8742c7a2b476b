"""Which corpus each subject of a pooled cohort comes from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from earlyrisk._utils.arrays import Ints
from earlyrisk.data.cohort import Cohort
from earlyrisk.data.columns.names import plain_name

CORPUS = "corpus"
#: If the corpora would be smaller than this on average, the prefix or column means something else.
_FEWEST_PER_CORPUS = 5


@dataclass(frozen=True, eq=False)
class Corpora:
    """The corpora of a pooled cohort, and which of them each subject is in."""

    #: In alphabetical order. They may be paths, so files that are shared use `titles` instead.
    names: Sequence[str]
    #: Each subject's place in `names`.
    places: Mapping[str, int]

    @classmethod
    def of(cls, cohort: Cohort) -> "Corpora | None":
        """Find the corpora from a column `corpus` or the ids' prefixes. None if there is one."""
        for table in (cohort.attributes, cohort.label_rows):
            for column in table.columns:
                if plain_name(column) == CORPUS:
                    values = pl.col(column).str.strip_chars().fill_null("")
                    by_subject = dict(table.select("subject", values).iter_rows())
                    return cls._named(dict.fromkeys(cohort.subjects, "") | by_subject)
        return cls.by_prefix(cohort.subjects)

    @classmethod
    def by_prefix(cls, subjects: Sequence[str]) -> "Corpora | None":
        """Find the corpora from ids such as `2018/subject42`, which pooling writes."""
        prefixes = {subject: _prefix(subject) for subject in subjects}
        return None if "" in prefixes.values() else cls._named(prefixes)

    @classmethod
    def _named(cls, by_subject: Mapping[str, str]) -> "Corpora | None":
        names = sorted(set(by_subject.values()))
        place = {name: number for number, name in enumerate(names)}
        places = {subject: place[name] for subject, name in by_subject.items()}
        return cls(names, places) if 1 < len(names) <= len(places) / _FEWEST_PER_CORPUS else None

    @property
    def titles(self) -> list[str]:
        return corpus_titles(len(self.names))

    def places_of(self, subjects: Sequence[str]) -> Ints:
        return np.array([self.places[subject] for subject in subjects])

    def legend(self) -> str:
        """Say which corpus each title stands for. This is for the console alone."""
        prefixes: list[set[str]] = [set() for _ in self.names]
        for subject, place in self.places.items():
            prefixes[place].add(_prefix(subject))
        # A prefix that a whole corpus shares is the name that the user knows it by.
        shared = [own.pop() if len(own) == 1 else "" for own in prefixes]
        names = [prefix or name or "blank" for prefix, name in zip(shared, self.names, strict=True)]
        pairs = zip(self.titles, names, strict=True)
        told = "; ".join(f"{title} is {name}" for title, name in pairs if title != name)
        return f"Pooled: {told}." if told else ""


def corpus_titles(count: int) -> list[str]:
    """Return "corpus 1" and so on, padded so that they sort by their numbers."""
    return [f"{CORPUS} {number:0{len(str(count))}}" for number in range(1, count + 1)]


def _prefix(subject: str) -> str:
    return subject.rpartition("/")[0]
