"""A run beside its labels, read with alerts final or answers revisable, at any round."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from earlyrisk.arrays import Bools, Floats, Ints
from earlyrisk.columns.label_options import LabelOptions
from earlyrisk.columns.labels import check_match, read_labels, table_of_labels
from earlyrisk.errors import InputError, examples
from earlyrisk.run import Run
from earlyrisk.scoring.metrics import EARLY_KS, Metrics, Outcomes
from earlyrisk.scoring.tasks import Task, find_task
from earlyrisk.targets import Labels, class_key

log = logging.getLogger(__name__)

#: Past this round, `by_round` takes steps of 1%.
_EVERY_ROUND = 2000
_ROWS_AT_ONCE = 1_000_000


@dataclass(frozen=True, eq=False)
class Readings:
    """A labelled subject that the run omits is never alerted and ranks last."""

    run: Run
    labels: Labels
    task: Task
    #: The places in the run of the labels' first subjects. The rest are omitted.
    present: Ints
    is_probability: bool

    @classmethod
    def of(
        cls, run: Run, labels: Labels, task: Task, *, may_be_probability: bool = True
    ) -> "Readings":
        present = [place for place, subject in enumerate(run.subjects) if subject in labels]
        in_run = set(run.subjects)
        omitted = [subject for subject in labels if subject not in in_run]
        if len(present) < len(in_run):
            log.warning("Left out: %d subject(s) without a label.", len(in_run) - len(present))
        if omitted:
            log.warning("%d labelled subject(s) absent from the run: never alerted.", len(omitted))
        run, labels = _with_one_set_of_classes(run, labels.of([*run.subjects, *omitted]))
        is_probability = may_be_probability and bool(np.all((run.score >= 0) & (run.score <= 1)))
        return cls(run, labels, task, np.array(present, int), is_probability)

    @cached_property
    def final(self) -> Outcomes:
        """The first alert stands, with the class given then. Campaigns score this."""
        ks = sorted({*EARLY_KS, *self.task.ranking_ks})
        score_at = {k: self._by_subject(self.run.score_at(k), -np.inf) for k in ks}
        return replace(self._outcomes(self.run.timelines.last, False), score_at=score_at)

    @cached_property
    def revisable(self) -> Outcomes | None:
        """The last answer stands, dated from when it was last changed. None without answers."""
        if self.run.answer is None:
            return None
        outcomes = self._outcomes(self.run.timelines.last, True)
        return replace(outcomes, final_score=None, probabilities=None)

    def metrics(self) -> Metrics:
        revisable = self.revisable.metrics() if self.revisable else {}
        return self.final.metrics() | {f"revisable_{key}": one for key, one in revisable.items()}

    def by_round(self, rounds: Sequence[int] | None = None) -> pl.DataFrame:
        """Return the metrics as they stood after each round, in a row for each reading."""
        readings = {"final": False} | ({} if self.run.answer is None else {"revisable": True})
        rows = [
            {"round": number, "reading": name} | self._outcomes(latest, revisable).metrics()
            for number, latest in self._latest_rows(rounds)
            for name, revisable in readings.items()
        ]
        frame = pl.DataFrame(rows, infer_schema_length=None)
        return frame.cast({pl.Null: pl.Float64})

    @cached_property
    def round(self) -> Ints:
        """Each row's round: its chunk, or else its k."""
        return self.run.k if self.run.chunk is None else self.run.chunk

    def _latest_rows(self, rounds: Sequence[int] | None) -> Iterator[tuple[int, Ints]]:
        numbers = _usual_rounds(self.round) if rounds is None else np.array(rounds)
        timelines = self.run.timelines
        for block in np.array_split(numbers, len(numbers) * len(timelines) // _ROWS_AT_ONCE + 1):
            yield from zip(block, timelines.latest(self.round, block[:, None]), strict=True)

    def _outcomes(self, latest: Ints, revisable: bool) -> Outcomes:
        """`latest` is each subject's last row so far, or -1 for none."""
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
            alert_k=column(run.k, since, 0) * column(alerted, latest, False),
            posts=column(run.k, latest, 0),
            final_score=self._by_subject(np.where(latest < 0, np.nan, run.score[latest]), -np.inf),
            score_at={},
            is_probability=self.is_probability,
        )
        shares = self.labels.shares.mean(axis=0)
        if run.prediction is not None:
            control = target.choose(shares[None] * target.exclusive, np.array([False]))[0]
            outcomes = replace(outcomes, prediction=column(run.prediction, decided, control))
        if run.probabilities is not None:
            chances = column(run.probabilities, latest, shares * np.nan)
            outcomes = replace(outcomes, probabilities=chances)
        return outcomes

    def _by_subject(self, values: NDArray[Any], if_omitted: Any) -> NDArray[Any]:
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


def by_round(
    models: Mapping[str, Sequence[Readings]], rounds: Sequence[int] | None = None
) -> pl.DataFrame:
    """Return `Readings.by_round` for each model, as a mean over its repeats."""
    frames = []
    for name, repeats in models.items():
        # A repeat whose timelines end sooner keeps its last values.
        numbers = rounds or _usual_rounds(np.hstack([one.round for one in repeats])).tolist()
        frames += [one.by_round(numbers).with_columns(model=pl.lit(name)) for one in repeats]
    return pl.concat(frames).group_by("model", "round", "reading", maintain_order=True).mean()


def _usual_rounds(rounds: Ints) -> Ints:
    numbers = np.unique(rounds)
    step = np.log(numbers) // np.log(1.01)
    usual: Ints = numbers[(numbers <= _EVERY_ROUND) | (np.diff(step, append=np.inf) > 0)]
    return usual


def score(run: Run, labels: Any, task: str = "erisk") -> Metrics:
    """Return every metric of a run. `labels` is a cohort's, a mapping from subject, or a frame."""
    if isinstance(labels, Labels):
        check_match("labels", labels, run.subjects)
    else:
        labels = read_labels(table_of_labels(labels, None), LabelOptions(), run.subjects)
    return Readings.of(run, labels, find_task(task)).metrics()


def _with_one_set_of_classes(run: Run, labels: Labels) -> tuple[Run, Labels]:
    """Give both the same columns. Classes are scored only where both have them."""
    if not labels.target.has_classes or (run.prediction is None and run.probabilities is None):
        if labels.target.has_classes:
            log.warning("The run has no classes, so it is scored on being at risk or not.")
        return replace(run, classes=(), prediction=None, probabilities=None), labels
    keys = [class_key(name) for name in run.classes]
    held = np.compress(labels.shares.any(axis=0), labels.target.classes).tolist()
    if keys and set(keys).isdisjoint(map(class_key, held)):
        raise InputError(
            f"The run's classes are {examples(run.classes)}, and the labels' are "
            f"{examples(held)}. Check --target."
        )
    labels = labels.under(labels.target.including(run.classes))
    target = labels.target
    move = np.equal.outer(np.array(keys, str), [class_key(name) for name in target.classes])
    chances: Floats | None = None if run.probabilities is None else run.probabilities @ move
    prediction: Bools | None = None if run.prediction is None else run.prediction @ move
    if prediction is None and chances is not None:
        prediction = target.choose(chances, run.alert if run.answer is None else run.answer)
    elif prediction is not None and target.exclusive and (prediction.sum(axis=1) != 1).any():
        raise InputError("The run's column 'prediction' must name one class in every row.")
    return replace(
        run, classes=target.classes, prediction=prediction, probabilities=chances
    ), labels
