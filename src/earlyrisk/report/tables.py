"""A summary in words and rows, the same on a terminal and on a page."""

import re
from dataclasses import dataclass

from earlyrisk.scoring.bootstrap import RESAMPLES
from earlyrisk.scoring.summary import Estimate, Summary

INTERVALS = f"In brackets: 95% intervals from {RESAMPLES:,} resamples of the subjects."

_TITLES = {
    "auc": "AUC",
    "average_precision": "Average precision",
    "brier": "Brier score",
    "auc_k1": "AUC at k = 1",
    "auc_k3": "AUC at k = 3",
    "auc_k5": "AUC at k = 5",
    "precision": "Precision",
    "recall": "Recall (sensitivity)",
    "specificity": "Specificity",
    "f1": "F1",
    "macro_f1": "Macro F1",
    "false_alerts_per_1000": "False alerts/1,000 posts",
    "erde5": "ERDE5",
    "erde30": "ERDE30",
    "erde50": "ERDE50",
    "latency_tp": "Median k of true alerts",
    "speed": "Speed",
    "f_latency": "Latency-weighted F1",
}
_COUNTS = {"latency_tp", "false_alerts_per_1000"}


@dataclass(frozen=True)
class MetricTable:
    title: str
    columns: list[str]
    #: By metric, each column's value and interval.
    rows: dict[str, list[tuple[str, str]]]


def headlines(summary: Summary) -> list[str]:
    """Say for each model how many it found, how early and at what cost."""
    lines, controls = [], summary.subjects - summary.at_risk
    for name, estimate in summary.models.items():
        metrics = estimate.metrics
        found = round((metrics["recall"] or 0) * summary.at_risk)
        false_alerts = round((1 - (metrics["specificity"] or 0)) * controls)
        when = f", half of them by post {int(metrics['latency_tp'] or 0)}" if found else ""
        lines.append(
            f"{name} found {found:,} of {summary.at_risk:,} subjects at risk{when}, "
            f"and falsely alerted {false_alerts:,} of {controls:,} controls."
        )
    return lines


def tables(summary: Summary) -> list[MetricTable]:
    # The trivial policies are there for scale, so they go without intervals.
    trivial = {name: Estimate(one.metrics, {}) for name, one in summary.trivial.items()}
    found = [_table("Metrics", summary.models | trivial, _TITLES)]
    if summary.differences:
        title = f"Paired differences from {next(iter(summary.models))}"
        found.append(_table(title, summary.differences, _TITLES, sign="+"))
    return found


def ranking_table(summary: Summary) -> MetricTable:
    keys = next(iter(summary.models.values())).metrics
    found = (re.fullmatch(r"(p|ndcg)(\d+)_k(\d+)", key) for key in keys)
    titles = {one[0]: f"{one[1].upper()}@{one[2]} at k = {one[3]}" for one in found if one}
    return _table("Ranking by score", summary.models, titles)


def _table(
    title: str, columns: dict[str, Estimate], titles: dict[str, str], sign: str = ""
) -> MetricTable:
    def cell(estimate: Estimate, key: str) -> tuple[str, str]:
        style = f"{sign}.{1 if key in _COUNTS else 3}f"
        value, interval = estimate.metrics[key], estimate.intervals.get(key)
        return (
            "-" if value is None else f"{value:{style}}",
            f"[{interval[0]:{style}}, {interval[1]:{style}}]" if interval else "",
        )

    rows = {name: [cell(one, key) for one in columns.values()] for key, name in titles.items()}
    return MetricTable(title, list(columns), rows)
