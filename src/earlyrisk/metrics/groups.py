"""Errors by group of subjects. A figure that rests on few people is withheld."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from earlyrisk._utils.arrays import Bools, Floats, Ints
from earlyrisk._utils.errors import InputError, examples
from earlyrisk.data.cohort import Cohort
from earlyrisk.data.columns.names import plain_name
from earlyrisk.data.columns.table import BLANKS, as_numbers
from earlyrisk.data.targets import Labels, in_order
from earlyrisk.metrics.bootstrap import VARIANCE_OF_ONE_CLASS, share_with_interval
from earlyrisk.metrics.corpora import CORPUS, Corpora
from earlyrisk.metrics.folds import people_of
from earlyrisk.metrics.readings import Readings

#: No group is named, and no share is given, for fewer people than this.
FEWEST_PEOPLE = 10
BLANK, THE_REST = "(blank)", "(all withheld, together)"
_MOST_BANDS, _PEOPLE_PER_BAND, _LONGEST_NAME = 4, 50, 60


@dataclass(frozen=True)
class Errors:
    """The errors among those at risk in a group, or among its controls."""

    subjects: int
    #: By model, the share on which it errs, and the two ends of its interval.
    shares: dict[str, tuple[float, float, float]]


@dataclass(frozen=True)
class Breakdown:
    """The two kinds of error, by the name of the group. None stands for a withheld group."""

    missed: dict[str, Errors | None]
    falsely_alerted: dict[str, Errors | None]


@dataclass(frozen=True, eq=False)
class Grouping:
    """A division of a cohort's subjects into named groups."""

    names: Sequence[str]
    #: Each subject's place in `names`.
    group: Ints

    @classmethod
    def of(cls, cohort: Cohort, column: str) -> "Grouping":
        """Group by a column of subjects or of labels: numbers in bands, text by its value."""
        tables = (cohort.label_rows, cohort.attributes)
        known = {name: table for table in tables for name in table.columns if name != "subject"}
        found = [name for name in known if name == column]
        found += [name for name in known if plain_name(name) == plain_name(column)]
        if not found and plain_name(column) == CORPUS and (corpora := Corpora.of(cohort)):
            return cls(corpora.titles, corpora.places_of(cohort.subjects))
        if not found:
            remedy = f"Choose from: {examples(list(known), 20)}." if known else "Add it to either."
            raise InputError(
                f"--by {column}: the scored cohort's tables of subjects and of labels have no such "
                f"column. {remedy}"
            )
        rows = known[found[0]].unique("subject", keep="first")
        subjects = pl.DataFrame({"subject": cohort.subjects})
        text = subjects.join(rows, "subject", "left", maintain_order="left")[found[0]]
        text = text.str.normalize("NFC").str.strip_chars().fill_null("")
        text = text.set(text.str.to_lowercase().is_in(list({*BLANKS} - {"none"})), None)
        numbers = as_numbers(text)
        numbers = numbers.set(~numbers.is_finite(), None)
        if numbers.count() > 0.9 * text.count() and numbers.n_unique() > 6:
            return cls._in_bands(numbers.to_numpy(), cohort.people.n_unique())
        # Values that differ only in case are one group, under their commonest spelling.
        commonest = pl.first().mode().sort().first().over(pl.first().str.to_lowercase())
        spelt = text.to_frame().select(commonest).to_series()
        names = [*in_order(spelt.drop_nulls().unique().to_list()), BLANK]
        place = {name: number for number, name in enumerate(names)}
        return cls(names, np.array([place[name] for name in spelt.fill_null(BLANK)]))

    @classmethod
    def _in_bands(cls, numbers: Floats, people: int) -> "Grouping":
        """Cut numbers into bands. The outer ones are open, as an extreme could identify someone."""
        count = np.clip(people // _PEOPLE_PER_BAND, 2, _MOST_BANDS)
        distinct = np.unique(numbers[~np.isnan(numbers)])
        spread = np.ptp(np.quantile(distinct, [0.25, 0.75]))
        digits = -int(np.floor(np.log10(spread / 2)))
        edges = np.unique(np.nanquantile(numbers, np.arange(1, count) / count).round(digits))
        if edges[0] <= distinct[0]:  # Many share the lowest value, such as 0.
            edges = np.unique(np.maximum(edges, round(distinct[0], digits) + 10.0**-digits))
        ends = [f"{edge:.12g}" for edge in edges]
        inner = map("{} to under {}".format, ends, ends[1:])
        names = [f"under {ends[0]}", *inner, f"{ends[-1]} and over", BLANK]
        bands = np.searchsorted(edges, numbers, "right")
        return cls(names, np.where(np.isnan(numbers), len(names) - 1, bands))

    def errors(self, labels: Labels, models: Mapping[str, Sequence[Readings]]) -> Breakdown:
        """Return each group's errors, as a mean over the repeats. `labels` are the cohort's."""
        place = {subject: row for row, subject in enumerate(labels)}
        wrong, scored = np.zeros((2, len(models), len(labels)))
        for number, repeats in enumerate(models.values()):
            for repeat in repeats:
                rows = [place[subject] for subject in repeat.labels]
                wrong[number, rows] += repeat.final.alerted != repeat.labels.at_risk
                scored[number, rows] += 1
        variance = VARIANCE_OF_ONE_CLASS if next(iter(models.values()))[0].cross_validated else 1
        people, is_scored = people_of(labels), scored[0] > 0
        named = np.flatnonzero(self._sizes(people, is_scored) >= FEWEST_PEOPLE)

        def errors_of(members: Bools) -> Errors:
            # A subject stands once for each repeat that scored them.
            rows = np.repeat(np.flatnonzero(members), scored[0, members].astype(int))
            by_model = {
                name: share_with_interval(
                    wrong[number, rows] / scored[number, rows], people[rows], variance
                )
                for number, name in enumerate(models)
            }
            return Errors(int(members.sum()), by_model)

        def by_group(side: Bools) -> dict[str, Errors | None]:
            shown = self._shown(people, side)
            found = {
                self._title(group): errors_of(side & (self.group == group))
                if shown[group]
                else None
                for group in named.tolist()
            }
            rest = side & ~shown[self.group]
            is_given = len(np.unique(people[rest])) >= FEWEST_PEOPLE
            return found | ({THE_REST: errors_of(rest)} if is_given else {})

        return Breakdown(
            by_group(is_scored & labels.at_risk), by_group(is_scored & ~labels.at_risk)
        )

    def _shown(self, people: Ints, side: Bools) -> Bools:
        """Flag the groups that are large enough to show.

        The totals are published, so subtraction gives the figure of all withheld groups together.
        If those are too few people, the smallest other group is withheld as well.
        """
        sizes = self._sizes(people, side)
        shown: Bools = sizes >= FEWEST_PEOPLE
        if shown.any() and 0 < len(np.unique(people[side & ~shown[self.group]])) < FEWEST_PEOPLE:
            shown[np.where(shown, sizes, np.inf).argmin()] = False
        return shown

    def _sizes(self, people: Ints, among: Bools) -> Ints:
        groups, _ = np.unique([self.group[among], people[among]], axis=1)
        return np.bincount(groups, minlength=len(self.names))

    def _title(self, group: int) -> str:
        name = self.names[group]
        return name if len(name) <= _LONGEST_NAME else f"{name[:_LONGEST_NAME]}… ({group + 1})"
