"""A summary in words and rows, the same on a terminal and on a page."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from earlyrisk.scoring.bootstrap import RESAMPLES
from earlyrisk.scoring.classes import Confusion
from earlyrisk.scoring.readings import Readings, by_round
from earlyrisk.scoring.summary import Estimate, Summary
from earlyrisk.targets import Target

INTERVALS = f"In brackets: 95% intervals from {RESAMPLES:,} resamples of the subjects."

_TITLES = {
    "auc": "AUC",
    "average_precision": "Average precision",
    "brier": "Brier score",
    "rmse": "RMSE",
    "pearson": "Pearson r",
    "auc_k1": "AUC at k = 1",
    "auc_k3": "AUC at k = 3",
    "auc_k5": "AUC at k = 5",
    "precision": "Precision",
    "recall": "Recall (sensitivity)",
    "specificity": "Specificity",
    "f1": "F1",
    "alert_macro_f1": "Macro F1, at risk or not",
    "macro_f1": "Macro F1",
    "accuracy": "Accuracy",
    "graded_f": "Graded F",
    "likeliest_macro_f1": "Likeliest class: macro F1",
    "likeliest_accuracy": "Likeliest class: accuracy",
    "likeliest_graded_f": "Likeliest class: graded F",
    "false_alerts_per_1000": "False alerts/1,000 posts",
    "erde5": "ERDE5",
    "erde30": "ERDE30",
    "erde50": "ERDE50",
    "latency_tp": "Median k of true alerts",
    "speed": "Speed",
    "f_latency": "Latency-weighted F1",
}
_COUNTS = {"latency_tp", "false_alerts_per_1000"}
_OF_READINGS = {
    "precision": "Precision",
    "recall": "Recall",
    "macro_f1": "Macro F1",
    "accuracy": "Accuracy",
    "erde30": "ERDE30",
}
_AT_A_GLANCE = {
    "auc": "AUC",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "erde30": "ERDE30",
}
_ROUNDS = (1, 2, 3, 5, 10, 20, 50, 100, 500, 1000)


@dataclass(frozen=True)
class MetricTable:
    title: str
    columns: list[str]
    #: By row, each column's value and interval.
    rows: dict[str, list[tuple[str, str]]]


def headlines(summary: Summary) -> list[str]:
    """Say for each model how many it found, how early and at what cost."""

    def part(share: float, whole: int) -> str:
        return (
            f"{share:.0%} of" if summary.repeats > 1 else f"{round(share * whole):,} of {whole:,}"
        )

    controls = summary.subjects - summary.at_risk
    lines = [] if summary.target == str(Target()) else [f"Target: {summary.target}."]
    for name, estimate in summary.models.items():
        metrics = estimate.metrics
        recall, false_share = metrics["recall"] or 0, 1 - (metrics["specificity"] or 0)
        when = f", half of them by post {int(metrics['latency_tp'] or 0)}" if recall else ""
        lines.append(
            f"{name} found {part(recall, summary.at_risk)} subjects at risk{when}, "
            f"and falsely alerted {part(false_share, controls)} controls."
        )
    return lines


def tables(summary: Summary) -> list[MetricTable]:
    # The trivial policies are there for scale, so they go without intervals.
    trivial = {name: Estimate(one.metrics, {}) for name, one in summary.trivial.items()}
    found = [_table("Metrics", summary.models | trivial, _TITLES)]
    if len(summary.models) > 2:
        found.insert(0, _turned(_table("At a glance", summary.models, _AT_A_GLANCE)))
    if summary.revisable:
        found.append(_readings_table(summary))
    for name, by_reading in summary.confusion.items():
        found.append(_confusion_table(name, by_reading))
    if summary.differences:
        title = f"Paired differences from {next(iter(summary.models))}"
        found.append(_table(title, summary.differences, _TITLES, sign="+"))
    return found


def ranking_table(summary: Summary) -> MetricTable:
    keys = next(iter(summary.models.values())).metrics
    found = (re.fullmatch(r"(p|ndcg)(\d+)_k(\d+)", key) for key in keys)
    titles = {one[0]: f"{one[1].upper()}@{one[2]} at k = {one[3]}" for one in found if one}
    return _table("Ranking by score", summary.models, titles)


def rounds_table(models: Mapping[str, Sequence[Readings]]) -> MetricTable:
    last = max(int(one.round.max()) for one in next(iter(models.values())))
    rounds, rows = [*(number for number in _ROUNDS if number < last), last], {}
    groups = by_round(models, rounds).group_by("model", "reading", maintain_order=True)
    for (name, reading), frame in groups:
        for key in ("auc", "macro_f1") if reading == "final" else ("macro_f1",):
            title = f"{name}: {_TITLES[key]}" + f", {reading}" * (key != "auc")
            rows[title] = [("-" if one is None else f"{one:.3f}", "") for one in frame[key]]
    return MetricTable("Round by round", list(map(str, rounds)), rows)


def _readings_table(summary: Summary) -> MetricTable:
    both = {
        f"{name}, {reading}": estimates[name]
        for name in summary.revisable
        for reading, estimates in (("final", summary.models), ("revisable", summary.revisable))
    }
    return _turned(_table("Alerts final, or answers revisable", both, _OF_READINGS))


def _turned(table: MetricTable) -> MetricTable:
    rows = map(list, zip(*table.rows.values(), strict=True))
    return MetricTable(table.title, list(table.rows), dict(zip(table.columns, rows, strict=True)))


def _confusion_table(name: str, by_reading: dict[str, Confusion]) -> MetricTable:
    final, revisable = by_reading["final"], by_reading.get("revisable")
    rows = {
        title: [
            (str(count), f"({revisable.counts[row][column]})" if revisable else "")
            for column, count in enumerate(final.counts[row])
        ]
        for row, title in enumerate(final.rows)
    }
    note = " (revisable in brackets)" if revisable else ""
    return MetricTable(f"{name}: true class by row{note}", list(final.columns), rows)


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

    measured = next(iter(columns.values())).metrics
    rows = {
        name: [cell(one, key) for one in columns.values()]
        for key, name in titles.items()
        if key in measured
    }
    return MetricTable(title, list(columns), rows)
