"""The score and the alert for every subject and k."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from earlyrisk._utils import output_kinds
from earlyrisk._utils.arrays import Bools, Floats, Ints
from earlyrisk._utils.errors import InputError
from earlyrisk._utils.files import PathLike
from earlyrisk.data.chunk_files import ALERT as ALERT
from earlyrisk.data.chunk_files import CLOSE as CLOSE
from earlyrisk.data.chunk_files import chunk_files as chunk_files
from earlyrisk.data.chunk_files import write_chunk_files
from earlyrisk.data.columns.formulas import write_table
from earlyrisk.data.targets import SEPARATOR, Target
from earlyrisk.data.timelines import Timelines

#: The scores at some k, with a row for each subject, and perhaps the classes' probabilities.
Ranking: TypeAlias = tuple[Floats, Floats | None]


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    """The arrays have a row for each subject and round, laid out as `timelines` says.

    A round is a post or, where there is `chunk`, a chunk of them. What does not apply is None.
    A campaign's files may hold no scores, which are then NaN, and may charge a k of 0.
    """

    subjects: Sequence[str]
    timelines: Timelines
    k: Ints
    score: Floats
    alert: Bools
    #: The policy's answer in this round alone. The first yes is the alert.
    answer: Bools | None = None
    chunk: Ints | None = None
    #: A final negative. Once true, it stays true.
    closed: Bools | None = None
    classes: tuple[str, ...] = ()
    #: These two have a column for each class. A prediction agrees with the round's answer.
    prediction: Bools | None = None
    probabilities: Floats | None = None
    #: Labels that are given beside the class, with a column for each name.
    context_names: tuple[str, ...] = ()
    contexts: Bools | None = None
    #: By k, where a campaign's files give them apart from the decisions.
    rankings: Mapping[int, Ranking] = field(default_factory=dict)
    #: False where the rows stop at the decision, so that the timelines' lengths are unknown.
    is_whole: bool = True
    #: From each post to its case's assessment.
    days_before: Floats | None = None
    #: Whether the detector was trained on this subject. None if on no one here.
    trained_on: Bools | None = None

    @classmethod
    def joined(cls, parts: Sequence["Run"]) -> "Run":
        """Join runs of one kind on different subjects, and sort those as a cohort does."""
        subjects = pl.Series([subject for part in parts for subject in part.subjects])
        lengths = np.hstack([part.timelines.lengths for part in parts])
        timelines, rows = Timelines(lengths).take(subjects.arg_sort().to_numpy())
        columns: dict[str, Any] = {
            name: np.concatenate([getattr(part, name) for part in parts])[rows]
            for name, value in vars(parts[0]).items()
            if isinstance(value, np.ndarray)
        }
        return cls(subjects.sort().to_list(), timelines, classes=parts[0].classes, **columns)

    @property
    def alert_k(self) -> Ints:
        """The k at which each subject was alerted, or 0 for never."""
        rows = self.timelines.first_flagged(self.alert)
        return np.where(self.alert[rows], self.k[rows], 0)

    def score_at(self, k: int) -> Floats:
        """Each subject's latest score once k posts are read, or NaN if they have none yet."""
        return self.ranking_at(k)[0]

    def ranking_at(self, k: int) -> Ranking:
        if k in self.rankings:
            return self.rankings[k]
        # A score that came with a decision says nothing of the ranking at another time.
        rows = self.timelines.latest(self.k, k if self.is_whole else -1)
        scores = np.where(rows >= 0, self.score[rows], np.nan)
        if self.probabilities is None:
            return scores, None
        return scores, np.where(rows[:, None] >= 0, self.probabilities[rows], np.nan)

    def with_contexts(self, other: "Run") -> "Run":
        """Add to each alert the likeliest labels of a second detector's run on the same posts."""
        is_alike = list(other.subjects) == list(self.subjects) and np.array_equal(other.k, self.k)
        if other.probabilities is None or not is_alike:
            raise InputError(
                "The run of contexts must have a p_ column for each, and the same subjects and "
                "values of k as the run of classes. Predict both from the same DATA."
            )
        target = Target("labels", other.classes, other.classes)
        contexts = target.choose(other.probabilities, self.alert)
        return replace(self, context_names=other.classes, contexts=contexts)

    def to_frame(self, *, answers: bool = False) -> pl.DataFrame:
        """Return the columns subject, k, score and alert, and those that classes or chunks add.

        `answers` adds the column answer, which a run with classes or chunks has anyway.
        """
        subjects = pl.Series(self.subjects, dtype=pl.String).gather(self.timelines.owner)
        answers = answers or bool(self.classes) or self.chunk is not None
        columns = {
            "subject": subjects,
            "k": self.k,
            "score": self.score,
            "alert": self.alert,
            "answer": self.answer if answers else None,
            "chunk": self.chunk,
            "closed": self.closed,
            "days_before": self.days_before,
            "trained_on": self.trained_on,
        }
        if self.prediction is not None:
            columns["prediction"] = _joined(self.prediction, self.classes)
        if self.contexts is not None:
            columns["contexts"] = _joined(self.contexts, self.context_names)
        if self.probabilities is not None:
            for name, column in zip(self.classes, self.probabilities.T, strict=True):
                columns[f"p_{name}"] = column
        frame = pl.DataFrame({name: one for name, one in columns.items() if one is not None})
        return frame.cast({pl.Boolean: pl.Int8})

    def write_csv(self, path: PathLike, *, answers: bool = False) -> None:
        write_table(path, output_kinds.RUN, self.to_frame(answers=answers))

    def write_chunks(self, prefix: PathLike) -> None:
        """Write eRisk's file for each chunk: PREFIX_1.txt, PREFIX_2.txt and so on."""
        write_chunk_files(self, prefix)

    def __repr__(self) -> str:
        alerted, posts = (one[self.timelines.last].sum() for one in (self.alert, self.k))
        unit = "subjects" if self.days_before is None else "cases"
        return f"Run({len(self.subjects)} {unit}, {posts} posts, {alerted} alerted)"


def run_stem(model: str, *, is_alone: bool) -> str:
    """Return how an evaluation's files of this model's runs are named."""
    return "run" if is_alone else re.sub(r"[/\\:]", "-", f"run-{model}")


def first_decisions(timelines: Timelines, alert: Bools, closing: Bools) -> tuple[Bools, Bools]:
    """Return the alerts and the final negatives, of which only a subject's first counts."""
    decided = timelines.ever(alert | closing)
    alerted = alert[timelines.first_flagged(decided)][timelines.owner]
    return decided & alerted, decided & ~alerted


def _joined(flags: Bools, names: Sequence[str]) -> pl.Series:
    distinct, which = np.unique(flags, axis=0, return_inverse=True)
    return pl.Series([SEPARATOR.join(np.compress(row, names)) for row in distinct]).gather(which)
