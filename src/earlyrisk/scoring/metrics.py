"""Every metric of a run, against labels."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from earlyrisk.arrays import Bools, Floats, Ints
from earlyrisk.columns.labels import read_labels, table_of_labels
from earlyrisk.run import Run
from earlyrisk.scoring.decisions import decision_metrics
from earlyrisk.scoring.ranking import auc, average_precision, ratio, top_of_ranking
from earlyrisk.scoring.tasks import Task, find_task

log = logging.getLogger(__name__)

#: Metrics by name, None where undefined.
Metrics: TypeAlias = dict[str, float | None]

EARLY_KS = (1, 3, 5)


@dataclass(frozen=True, eq=False)
class Outcomes:
    """What the metrics need of a run: one entry for each labelled subject."""

    task: Task
    labels: Bools
    alert_k: Ints
    posts: Ints
    final_score: Floats
    score_at: dict[int, Floats]
    is_probability: bool

    @classmethod
    def of(
        cls, run: Run, labels: Mapping[str, bool], task: Task, *, may_be_probability: bool = True
    ) -> "Outcomes":
        """A labelled subject that the run omits is never alerted and ranks last."""
        rows = [row for row, subject in enumerate(run.subjects) if subject in labels]
        present = set(run.subjects)
        omitted = [subject for subject in labels if subject not in present]
        if len(rows) < len(present):
            log.warning("Left out: %d subject(s) without a label.", len(present) - len(rows))
        if omitted:
            log.warning("%d labelled subject(s) absent from the run: never alerted.", len(omitted))

        def column(values: NDArray[Any], if_omitted: float) -> NDArray[Any]:
            return np.concatenate([values[rows], np.full(len(omitted), if_omitted)])

        scored = [*(run.subjects[row] for row in rows), *omitted]
        return cls(
            task=task,
            labels=np.array([labels[subject] for subject in scored], bool),
            alert_k=column(run.alert_k, 0),
            posts=column(run.k[run.timelines.last], 0),
            final_score=column(run.score[run.timelines.last], -np.inf),
            score_at={k: column(run.score_at(k), -np.inf) for k in {*EARLY_KS, *task.ranking_ks}},
            is_probability=may_be_probability and bool(np.all((run.score >= 0) & (run.score <= 1))),
        )

    def trivial(self, *, alert: bool) -> "Outcomes":
        """Return the outcomes of alerting everyone at their first post, or no one, unscored."""
        unscored = np.full(len(self.labels), np.nan)
        return replace(
            self,
            alert_k=np.full(len(self.labels), int(alert)),
            final_score=unscored,
            score_at=dict.fromkeys(self.score_at, unscored),
            is_probability=False,
        )

    def metrics(self) -> Metrics:
        values = self.measure(np.ones((1, len(self.labels))))
        return {name: None if np.isnan(one[0]) else float(one[0]) for name, one in values.items()}

    def measure(self, weights: Floats) -> dict[str, Floats]:
        """Return each metric for each row of weights, which say how often a subject counts."""
        labels, final = self.labels, self.final_score

        def if_scored(scores: Floats, values: Floats) -> Floats:
            return values * np.nan if np.isnan(scores).any() else values

        squared_error = (final.clip(0, 1) - labels) ** 2 if self.is_probability else final * np.nan
        false_alerts = weights @ (~labels & (self.alert_k > 0))
        values = {
            "auc": if_scored(final, auc(labels, final, weights)),
            "average_precision": if_scored(final, average_precision(labels, final, weights)),
            "brier": weights @ squared_error / weights.sum(-1),
            **decision_metrics(labels, self.alert_k, weights, self.task),
            "false_alerts_per_1000": ratio(1000 * false_alerts, weights @ (~labels * self.posts)),
        }
        for k in EARLY_KS:
            scores = self.score_at[k]
            values[f"auc_k{k}"] = if_scored(scores, auc(labels, scores, weights))
        for k in self.task.ranking_ks:
            scores = self.score_at[k]
            for name, value in top_of_ranking(labels, scores, weights).items():
                values[f"{name}_k{k}"] = if_scored(scores, value)
        return values


def score(run: Run, labels: Any, task: str = "erisk") -> Metrics:
    """Return every metric of a run. `labels` is a mapping from subject to label, or a frame."""
    labels = read_labels(table_of_labels(labels, None), None, run.subjects)
    return Outcomes.of(run, labels, find_task(task)).metrics()
