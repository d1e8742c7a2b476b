"""Which corpus each subject of a pooled cohort comes from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from earlyrisk._utils.arrays import Ints
from earlyrisk.data.cohort import Cohort
from earlyrisk.data.columns.names import plain_name

CORPUS = "corpus"
#: With fewer subjects to a corpus, on average, a prefix or a column means something else.
_FEWEST_A_CORPUS = 5


@dataclass(frozen=True, eq=False)
class Corpora:
    #: In alphabetical order. They may be paths, so files to share go by `titles` instead.
    names: Sequence[str]
    #: Each subject's place in `names`.
    places: Mapping[str, int]

    @classmethod
    def of(cls, cohort: Cohort) -> "Corpora | None":
        """Go by a column `corpus` of the subjects or the labels, or else by the ids' prefixes."""
        for table in (cohort.attributes, cohort.label_rows):
            for column in table.columns:
                if plain_name(column) == CORPUS:
                    values = pl.col(column).str.strip_chars().fill_null("")
                    by_subject = dict(table.select("subject", values).iter_rows())
                    return cls._named(dict.fromkeys(cohort.subjects, "") | by_subject)
        return cls.by_prefix(cohort.subjects)

    @classmethod
    def by_prefix(cls, subjects: Sequence[str]) -> "Corpora | None":
        """Pooling writes ids as `2018/subject42`, which runs and converted cohorts keep."""
        prefixes = {subject: _prefix(subject) for subject in subjects}
        return None if "" in prefixes.values() else cls._named(prefixes)

    @classmethod
    def _named(cls, by_subject: Mapping[str, str]) -> "Corpora | None":
        names = sorted(set(by_subject.values()))
        place = {name: number for number, name in enumerate(names)}
        places = {subject: place[name] for subject, name in by_subject.items()}
        return cls(names, places) if 1 < len(names) <= len(places) / _FEWEST_A_CORPUS else None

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
        names = [
            (len(own) == 1 and own.pop()) or name or "blank"
            for own, name in zip(prefixes, self.names, strict=True)
        ]
        pairs = zip(self.titles, names, strict=True)
        told = "; ".join(f"{title} is {name}" for title, name in pairs if title != name)
        return told and f"Pooled: {told}."


def corpus_titles(count: int) -> list[str]:
    """Return "corpus 1" and so on, padded so that they sort by their numbers."""
    return [f"{CORPUS} {number:0{len(str(count))}}" for number in range(1, count + 1)]


def _prefix(subject: str) -> str:
    return subject.rpartition("/")[0]
