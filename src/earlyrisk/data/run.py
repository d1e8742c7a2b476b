"""The score and the alert for every subject and k."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from earlyrisk._utils import output_kinds
from earlyrisk._utils.arrays import Bools, Floats, Ints
from earlyrisk._utils.errors import InputError, counted
from earlyrisk._utils.files import PathLike
from earlyrisk.data.chunk_files import write_chunk_files
from earlyrisk.data.columns.formulas import write_table
from earlyrisk.data.targets import SEPARATOR, Target
from earlyrisk.data.timelines import Timelines

#: The scores at some k, with a row for each subject, and perhaps the classes' probabilities.
Ranking: TypeAlias = tuple[Floats, Floats | None]


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    """A detector's score and alert for every subject, after each of their posts.

    `Detector.predict`, `earlyrisk.evaluate` and `earlyrisk.read_run` make runs. The arrays have
    one row for each subject and round, with each subject's rounds together and in order. A round
    is one post or, in a run in chunks, one chunk of posts.

    Attributes
    ----------
    subjects : sequence of str
        The subjects' ids, in the order of the rows.
    k : ndarray of int
        How many of the subject's posts had been read. A campaign's files may give 0.
    score : ndarray of float
        The score. It is NaN where a campaign's files hold none.
    alert : ndarray of bool
        Whether the subject has been alerted, in this round or an earlier one.
    urgent : ndarray of bool, or None
        Whether a post of this round may state suicidal intent or self-harm. It has no bearing on
        the alert. It is None unless the detector uses the default encoder.

    Examples
    --------
    >>> import earlyrisk as er
    >>> run = er.Detector("tfidf").fit(er.read("study/")).predict(er.read("new-study/"))
    >>> len(run.subjects), run.k[:3].tolist()
    (12, [1, 2, 3])
    """

    subjects: Sequence[str]
    timelines: Timelines
    k: Ints
    score: Floats
    alert: Bools
    # Each of the arrays below is None where it does not apply.
    #: The policy's answer in this round alone. The first yes is the alert.
    answer: Bools | None = None
    chunk: Ints | None = None
    #: Whether the subject was finally declared not at risk, in this round or an earlier one.
    closed: Bools | None = None
    classes: tuple[str, ...] = ()
    #: These two have a column for each class. The predicted class agrees with the round's answer.
    prediction: Bools | None = None
    probabilities: Floats | None = None
    #: Labels that are given beside the class, with a column for each name.
    context_names: tuple[str, ...] = ()
    contexts: Bools | None = None
    #: The scores at some values of k, where a campaign's files give them apart from the decisions.
    rankings: Mapping[int, Ranking] = field(default_factory=dict)
    #: False where the rows stop at the decision, so that the timelines' lengths are unknown.
    is_whole: bool = True
    #: The days from each post to its case's assessment.
    days_before: Floats | None = None
    #: Whether the detector was trained on this subject. It is None if that holds for nobody.
    trained_on: Bools | None = None
    urgent: Bools | None = None

    @classmethod
    def joined(cls, parts: Sequence["Run"]) -> "Run":
        """Join runs of one kind on different subjects, and sort the subjects as a cohort does."""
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
        """Return each subject's latest score once k posts are read, or NaN if they have none."""
        return self.ranking_at(k)[0]

    def ranking_at(self, k: int) -> Ranking:
        """Return `score_at(k)`, and the classes' probabilities at that point if there are any."""
        if k in self.rankings:
            return self.rankings[k]
        # A run that stops at each decision has no ranking at k, so all its scores become NaN.
        rows = self.timelines.latest(self.k, k if self.is_whole else -1)
        scores = np.where(rows >= 0, self.score[rows], np.nan)
        if self.probabilities is None:
            return scores, None
        return scores, np.where(rows[:, None] >= 0, self.probabilities[rows], np.nan)

    def with_urgent(self, posts: Bools) -> "Run":
        """Flag the rounds that hold an urgent post, given a flag for each post of the timelines."""
        sizes, first = np.diff(self.k, prepend=0), self.timelines.first
        sizes[first] = self.k[first]
        return replace(self, urgent=Timelines(sizes).count(posts) > 0)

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
        """Return the run as a table, with one row for each subject and round.

        Parameters
        ----------
        answers : bool, default=False
            Add the column `answer`: the policy's answer in that round alone, which may go back to
            0 after an alert. A run with classes or chunks always has it.

        Returns
        -------
        polars.DataFrame
            The columns `subject`, `k`, `score` and `alert` (0 or 1), `urgent` if the detector
            uses the default encoder, and any that classes, chunks or dated labels add.

        Examples
        --------
        >>> import earlyrisk as er
        >>> run = er.Detector("tfidf").fit(er.read("study/")).predict(er.read("new-study/"))
        >>> run.to_frame().columns
        ['subject', 'k', 'score', 'alert']
        """
        subjects = pl.Series(self.subjects, dtype=pl.String).gather(self.timelines.owner)
        answers = answers or bool(self.classes) or self.chunk is not None
        columns = {
            "subject": subjects,
            "k": self.k,
            "score": self.score,
            "alert": self.alert,
            "urgent": self.urgent,
            "answer": self.answer if answers else None,
            "chunk": self.chunk,
            "closed": self.closed,
            "days_before": self.days_before,
            "trained_on": self.trained_on,
        }
        if self.prediction is not None:
            columns["prediction"] = _names_of(self.prediction, self.classes)
        if self.contexts is not None:
            columns["contexts"] = _names_of(self.contexts, self.context_names)
        if self.probabilities is not None:
            for name, column in zip(self.classes, self.probabilities.T, strict=True):
                columns[f"p_{name}"] = column
        frame = pl.DataFrame(
            {name: values for name, values in columns.items() if values is not None}
        )
        return frame.cast({pl.Boolean: pl.Int8})

    def write_csv(self, path: PathLike, *, answers: bool = False) -> None:
        """Write the table of `to_frame` as a CSV file, which `earlyrisk.read_run` reads back.

        Parameters
        ----------
        path : str or Path
            The file to write. An existing file is replaced only if it is a run too.
        answers : bool, default=False
            Add the column `answer`: the policy's answer in that round alone, which may go back to
            0 after an alert. A run with classes or chunks always has it.

        Examples
        --------
        >>> import earlyrisk as er
        >>> run = er.Detector("tfidf").fit(er.read("study/")).predict(er.read("new-study/"))
        >>> run.write_csv("run.csv")
        >>> len(er.read_run("run.csv").subjects)
        12
        """
        write_table(path, output_kinds.RUN, self.to_frame(answers=answers))

    def write_chunks(self, prefix: PathLike) -> None:
        """Write a run in chunks as the files of eRisk 2017 and 2018.

        Parameters
        ----------
        prefix : str or Path
            The start of the files' names: "ORGA" gives ORGA_1.txt, ORGA_2.txt and so on.

        Examples
        --------
        >>> from pathlib import Path
        >>> import earlyrisk as er
        >>> detector = er.Detector("tfidf", chunks=er.Chunks(10)).fit(er.read("study/"))
        >>> detector.predict(er.read("new-study/")).write_chunks("ORGA")
        >>> len(list(Path().glob("ORGA_*.txt")))
        10
        """
        write_chunk_files(self, prefix)

    def __repr__(self) -> str:
        last = self.timelines.last
        subjects = counted(len(self.subjects), "subject" if self.days_before is None else "case")
        posts = counted(int(self.k[last].sum()), "post")
        return f"Run({subjects}, {posts}, {self.alert[last].sum():,} alerted)"


def first_decisions(timelines: Timelines, alert: Bools, closing: Bools) -> tuple[Bools, Bools]:
    """Return the alerts and the final negatives, of which only a subject's first counts."""
    decided = timelines.ever(alert | closing)
    alerted = alert[timelines.first_flagged(decided)][timelines.owner]
    return decided & alerted, decided & ~alerted


def _names_of(flags: Bools, names: Sequence[str]) -> pl.Series:
    """Return, for each row of flags, the flagged names in one text."""
    distinct, which = np.unique(flags, axis=0, return_inverse=True)
    return pl.Series([SEPARATOR.join(np.compress(row, names)) for row in distinct]).gather(which)
