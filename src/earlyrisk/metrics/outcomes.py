"""The outcome of a run for each subject, and every metric that follows from it."""

from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np

from earlyrisk._utils.arrays import Bools, Floats, Ints
from earlyrisk.data.targets import Labels
from earlyrisk.metrics.classes import alerts_as_classes, class_metrics, regression_metrics
from earlyrisk.metrics.decisions import decision_metrics, delay_after, middle_pair
from earlyrisk.metrics.ranking import (
    auc,
    auc_within,
    average_precision,
    precisions_at,
    ratio,
    top_of_ranking,
)
from earlyrisk.metrics.tasks.task import Task

#: Metrics by name, None where undefined.
Metrics: TypeAlias = dict[str, float | None]

EARLY_KS = (1, 3, 5)
AUC_WITHIN = "auc_within_corpora"
_OF_LIKELIEST = ("accuracy", "macro_f1", "graded_f")


@dataclass(frozen=True, eq=False)
class Outcomes:
    """What the metrics need of a run: one entry for each labelled subject."""

    task: Task
    labels: Labels
    alerted: Bools
    #: The delay of each alert. In chunks it may be 0.
    alert_k: Ints | Floats
    #: 0 where the run does not tell.
    posts: Ints
    #: None where only decisions are to be measured.
    final_score: Floats | None
    score_at: dict[int, Floats]
    is_probability: bool
    #: These have a column for each class, if the run and the labels both have classes.
    prediction: Bools | None = None
    probabilities: Floats | None = None
    probabilities_at: dict[int, Floats] = field(default_factory=dict)
    #: The true contexts and the predicted ones, if the task has them.
    contexts: tuple[Labels, Bools] | None = None
    #: From each alert's post to the assessment, where labels carry dates.
    days_before: Floats | None = None
    #: The same from the first post, which is the lead time of alerting everyone at once.
    days_before_first: Floats | None = None
    #: A number for each subject's corpus, if several were pooled.
    corpus: Ints | None = None
    #: Whether these are the folds of a small cohort, whose intervals must be widened.
    cross_validated: bool = False
    #: A factor on each subject's weight in the AUCs, the Brier score, RMSE and Pearson's r.
    score_weight: Floats | float = 1.0

    def take(self, rows: Ints) -> "Outcomes":
        arrays: dict[str, Any] = {
            name: value[rows] for name, value in vars(self).items() if isinstance(value, np.ndarray)
        }
        return replace(
            self,
            labels=self.labels.take(rows),
            score_at={k: scores[rows] for k, scores in self.score_at.items()},
            probabilities_at={
                k: probabilities[rows] for k, probabilities in self.probabilities_at.items()
            },
            contexts=self.contexts and (self.contexts[0].take(rows), self.contexts[1][rows]),
            **arrays,
        )

    def trivial(self, *, alert: bool) -> "Outcomes":
        """Return the outcomes of alerting everyone in the first round, or no one, unscored.

        Everyone is given the commonest of the classes that alert, or of those that do not.
        """
        count, target = len(self.labels), self.labels.target
        unscored = np.full(count, np.nan)
        commonest = np.tile(self.labels.shares.mean(axis=0), (count, 1))
        first, chunks = np.ones(count, int), self.task.chunks
        if chunks:  # The first chunk's delay depends on the timeline's length.
            first = np.where(self.posts > 0, delay_after(first, self.posts, chunks), np.nan)
        return replace(
            self,
            alerted=np.full(count, alert),
            alert_k=first,
            final_score=unscored,
            score_at=dict.fromkeys(self.score_at, unscored),
            is_probability=False,
            prediction=None
            if self.prediction is None
            else target.choose(commonest, np.full(count, alert)),
            probabilities=None if self.probabilities is None else commonest * np.nan,
            probabilities_at={},
            contexts=None,
            cross_validated=False,
            days_before=self.days_before_first,
        )

    def metrics(self) -> Metrics:
        return as_metrics(self.measure(np.ones((1, len(self.labels)))))

    def measure(self, weights: Floats) -> dict[str, Floats]:
        """Return each metric for each row of weights, which say how often a subject counts."""
        if self.final_score is None:
            return self._of_decisions(weights)
        return (
            self._of_final_scores(self.final_score, weights)
            | self._of_decisions(weights)
            | self._of_earlier_scores(weights)
        )

    def _of_decisions(self, weights: Floats) -> dict[str, Floats]:
        at_risk = self.labels.at_risk
        values = decision_metrics(at_risk, self.alerted, self.alert_k, weights, self.task)
        false_alerts = weights @ (~at_risk & self.alerted)
        posts = weights @ (~at_risk * self.posts)
        values["false_alerts_per_1000"] = ratio(1000 * false_alerts, posts)
        if self.days_before is not None and self.days_before_first is not None:
            # A lead time mostly measures how far back the posts go, so that of alerting
            # everyone is always computed beside it.
            timed = self.alerted | np.isinf(self.alert_k)
            for key, days, counted in (
                ("days_before_tp", self.days_before, at_risk & timed),
                ("days_before_alert_all", self.days_before_first, at_risk),
            ):
                values[key] = middle_pair(days, weights * (counted & ~np.isnan(days))).mean(0)
        if self.prediction is not None:
            values["alert_macro_f1"] = values["macro_f1"]
            values |= class_metrics(self.labels, self.prediction, weights)
        elif self.task.metrics and not self.labels.target.has_classes:
            values |= alerts_as_classes(at_risk, self.alerted, weights)
        if self.contexts:
            of_contexts = class_metrics(*self.contexts, weights)
            values |= {f"{key}_c": value for key, value in of_contexts.items()}
        return values

    def _of_final_scores(self, final: Floats, weights: Floats) -> dict[str, Floats]:
        labels, probabilities, are_shares = (
            self.labels,
            self.probabilities,
            self.task.scores_are_shares,
        )
        risk = final.clip(0, 1) if self.is_probability else np.full(len(final), np.nan)
        scaled = weights * self.score_weight
        values = {
            "auc": auc(labels.at_risk, final, scaled),
            "average_precision": average_precision(labels.at_risk, final, weights),
            "brier": scaled @ (risk - labels.at_risk) ** 2 / scaled.sum(-1),
        }
        if self.corpus is not None:
            values[AUC_WITHIN] = auc_within(self.corpus, labels.at_risk, final, scaled)
        if probabilities is not None:
            likeliest = class_metrics(labels, labels.target.likeliest(probabilities), weights)
            values |= regression_metrics(labels, probabilities, scaled, by_class=are_shares)
            if_scored = np.nan if np.isnan(probabilities).any() else 1
            for name in _OF_LIKELIEST:
                if name in likeliest:
                    values[f"likeliest_{name}"] = likeliest[name] * if_scored
        elif are_shares and not labels.target.has_classes:
            # The organisers take a score as it is, even outside 0 to 1, and an omitted one as 0.
            values |= regression_metrics(
                labels, np.where(final == -np.inf, 0, final)[:, None], scaled
            )
        elif labels.target.soft and not are_shares:
            values |= regression_metrics(labels.without_classes(), risk[:, None], scaled)
        return values | self._precisions(final, probabilities, weights)

    def _precisions(
        self, scores: Floats, probabilities: Floats | None, weights: Floats
    ) -> dict[str, Floats]:
        if not self.task.precision_at or (probabilities is None and self.labels.target.has_classes):
            return {}
        predicted = scores[:, None] if probabilities is None else probabilities
        predicted = np.where(scores[:, None] == -np.inf, -np.inf, predicted)
        return precisions_at(self.task.precision_at, self.labels, predicted, weights)

    def _of_earlier_scores(self, weights: Floats) -> dict[str, Floats]:
        at_risk, values = self.labels.at_risk, {}
        for k, scores in self.score_at.items():
            if k in EARLY_KS:
                values[f"auc_k{k}"] = auc(at_risk, scores, weights * self.score_weight)
            if k in self.task.ranking_ks and self.task.precision_at:
                precisions = self._precisions(scores, self.probabilities_at.get(k), weights)
                values |= {f"{name}_k{k}": value for name, value in precisions.items()}
            elif k in self.task.ranking_ks:
                top = top_of_ranking(at_risk, scores, weights)
                values |= {f"{name}_k{k}": value for name, value in top.items()}
        return values


def as_metrics(values: dict[str, Floats]) -> Metrics:
    """Return the metrics for one row of weights as plain numbers."""
    return {name: None if np.isnan(row[0]) else float(row[0]) for name, row in values.items()}
