"""A run beside its labels, and the two ways to read it: alerts final, or answers revisable."""

import logging
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from earlyrisk._utils.arrays import Ints
from earlyrisk._utils.errors import counted
from earlyrisk._utils.files import PathLike
from earlyrisk.data.columns.cases import labels_or_cases
from earlyrisk.data.columns.label_options import LabelOptions
from earlyrisk.data.columns.labels import check_match, table_of_labels
from earlyrisk.data.run import Run
from earlyrisk.data.targets import Labels
from earlyrisk.metrics.corpora import Corpora
from earlyrisk.metrics.decisions import chunk_of, delay_after
from earlyrisk.metrics.matching import (
    check_no_later_posts,
    contexts_of,
    fairly_scored,
    with_one_set_of_classes,
)
from earlyrisk.metrics.outcomes import EARLY_KS, Metrics, Outcomes
from earlyrisk.metrics.tasks.catalogue import find_task
from earlyrisk.metrics.tasks.task import Task

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Readings:
    """A run beside its labels. A subject that the run omits is never alerted and ranks last."""

    run: Run
    labels: Labels
    task: Task
    #: The place in the run of each labelled subject that it has. In `labels` they come first, and
    #: the omitted subjects follow.
    present: Ints
    is_probability: bool
    #: The subjects' true contexts, if the run is scored on those too.
    contexts: Labels | None = None
    corpora: Corpora | None = None
    #: Whether these are the folds of a small cohort, whose intervals must be widened.
    cross_validated: bool = False

    @classmethod
    def of(
        cls,
        run: Run,
        labels: Labels,
        task: Task,
        *,
        contexts: Labels | None = None,
        may_be_probability: bool = True,
        corpora: Corpora | None = None,
    ) -> "Readings":
        """Match a run with its labels. Without `corpora`, the ids tell whether they were pooled."""
        corpora = corpora or Corpora.by_prefix(labels.subjects)
        labels = fairly_scored(run, labels)
        present = [place for place, subject in enumerate(run.subjects) if subject in labels]
        in_run = set(run.subjects)
        omitted = [subject for subject in labels if subject not in in_run]
        if omitted:
            absent = counted(len(omitted), "labelled subject")
            log.warning("%s absent from the run: never alerted.", absent)
        run, labels = with_one_set_of_classes(run, labels.of([*run.subjects, *omitted]))
        is_probability = may_be_probability and bool(np.all((run.score >= 0) & (run.score <= 1)))
        if contexts is not None:
            run, contexts = contexts_of(run, contexts, labels.subjects)
        task = replace(task, ranking_ks=tuple(sorted({*task.ranking_ks, *run.rankings})))
        return cls(run, labels, task, np.array(present, int), is_probability, contexts, corpora)

    @cached_property
    def final(self) -> Outcomes:
        """The outcomes if the first alert stands, with the class given then, as in campaigns."""
        rankings = {k: self.run.ranking_at(k) for k in sorted({*EARLY_KS, *self.task.ranking_ks})}
        return replace(
            self.outcomes_at(self.run.timelines.last, revisable=False),
            score_at={k: self._by_subject(scores, -np.inf) for k, (scores, _) in rankings.items()},
            probabilities_at={
                k: self._by_subject(probabilities, -np.inf)
                for k, (_, probabilities) in rankings.items()
                if probabilities is not None
            },
        )

    @cached_property
    def revisable(self) -> Outcomes | None:
        """The outcomes if the last answer stands, from when it last changed. None without any."""
        if self.run.answer is None:
            return None
        outcomes = self.outcomes_at(self.run.timelines.last, revisable=True)
        return replace(outcomes, final_score=None, probabilities=None)

    def metrics(self) -> Metrics:
        revisable = self.revisable.metrics() if self.revisable else {}
        return self.final.metrics() | {
            f"revisable_{key}": value for key, value in revisable.items()
        }

    @cached_property
    def round(self) -> Ints:
        """Each row's round: its chunk, or else its k."""
        return self.run.k if self.run.chunk is None else self.run.chunk

    def outcomes_at(self, latest: Ints, *, revisable: bool) -> Outcomes:
        """Return the outcomes so far. `latest` is each subject's last row, or -1 for none."""
        run, target = self.run, self.labels.target

        def column(values: NDArray[Any], rows: Ints, if_none: Any) -> NDArray[Any]:
            picked = values[rows]
            picked[latest < 0] = if_none
            return self._by_subject(picked, if_none)

        if revisable and run.answer is not None:
            alerted, since, decided = run.answer, self._answered_since[latest], latest
        else:
            since = decided = np.minimum(self._decided, latest)
            alerted = run.alert
        outcomes = Outcomes(
            task=self.task,
            labels=self.labels,
            alerted=column(alerted, latest, False),
            alert_k=column(self._delay, since, 0) * column(alerted, latest, False),
            posts=column(run.k, latest, 0) * run.is_whole,
            final_score=self._by_subject(np.where(latest < 0, np.nan, run.score[latest]), -np.inf),
            score_at={},
            is_probability=self.is_probability,
            corpus=self._corpus,
            cross_validated=self.cross_validated,
        )
        if run.days_before is not None:
            outcomes = replace(
                outcomes,
                days_before=column(run.days_before, since, np.nan),
                days_before_first=column(run.days_before, run.timelines.first, np.nan),
            )
        shares = self.labels.shares.mean(axis=0)
        if run.prediction is not None:
            control = target.choose(shares[None] * target.exclusive, np.array([False]))[0]
            outcomes = replace(outcomes, prediction=column(run.prediction, decided, control))
        if run.probabilities is not None:
            probabilities = column(run.probabilities, latest, shares * np.nan)
            outcomes = replace(outcomes, probabilities=probabilities)
        if self.contexts is not None and run.contexts is not None:
            given = column(run.contexts, decided, False)
            outcomes = replace(outcomes, contexts=(self.contexts, given))
        return outcomes

    @cached_property
    def _corpus(self) -> Ints | None:
        return None if self.corpora is None else self.corpora.places_of(self.labels.subjects)

    @cached_property
    def _delay(self) -> Ints:
        """Each row's k. In a task of chunks, a run of every post waits for the chunk's end."""
        run, count = self.run, self.task.chunks
        if not count or run.chunk is not None or not np.array_equal(run.k, run.timelines.k):
            return run.k
        posts = run.timelines.lengths[run.timelines.owner]
        return delay_after(chunk_of(run.k, posts, count), posts, count)

    def _by_subject(self, values: NDArray[Any], if_omitted: Any) -> NDArray[Any]:
        """Turn a value for each subject of the run into one for each labelled subject."""
        shape = (len(self.labels) - len(self.present), *values.shape[1:])
        return np.concatenate([values[self.present], np.broadcast_to(if_omitted, shape)])

    @cached_property
    def _decided(self) -> Ints:
        """Each subject's row of their final decision, or else their last."""
        run = self.run
        return run.timelines.first_flagged(
            run.alert if run.closed is None else run.alert | run.closed
        )

    @cached_property
    def _answered_since(self) -> Ints:
        """For each row, the one at which its answer was first given without a break."""
        changed = np.diff(np.asarray(self.run.answer, int), prepend=0) != 0
        changed[self.run.timelines.first] = True
        return np.maximum.accumulate(np.arange(len(changed)) * changed)


def score(
    run: Run, labels: Any, task: Task | PathLike | None = None, *, contexts: Any = None
) -> Metrics:
    """Compute every metric of a run, from earlyrisk or any other system.

    A labelled subject that the run omits counts as never alerted. Subjects that the run marks as
    trained on are left out.

    Parameters
    ----------
    run : Run
        The run, from `Detector.predict` or `read_run`.
    labels : mapping or DataFrame
        A mapping from subject to label, or a frame of subject and label. For classes or dated
        labels, pass a cohort's `labels`.
    task : str or path, optional
        A campaign's scoring conventions: a name such as "erisk", or a TOML file.
    contexts : DataFrame, optional
        The true contexts, for a task that scores contexts beside the classes. A cohort's `labels`
        serve too.

    Returns
    -------
    dict of str to float or None
        The metrics by name, such as "auc", "f1" and "erde30". None is undefined.

    Examples
    --------
    >>> import earlyrisk as er
    >>> detector = er.Detector("tfidf").fit(er.read("study/"))
    >>> cohort = er.read("new-study/")
    >>> metrics = er.score(detector.predict(cohort), cohort.labels)
    >>> metrics["auc"]
    1.0
    """
    task = find_task(task)

    def read(given: Any, options: LabelOptions) -> Labels:
        if isinstance(given, Labels):
            check_no_later_posts(run, given)
            check_match("labels", given, run.subjects)
            return given
        return labels_or_cases(table_of_labels(given, None), options, run.subjects)

    truth = read(labels, task.labels)
    contexts = None if contexts is None else read(contexts, task.context_labels)
    return Readings.of(run, truth, task, contexts=contexts).metrics()
