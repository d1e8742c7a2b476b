"""The cohort report's figures. Each function gives charts by the stems of their files."""

import re
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import TypeAlias

import numpy as np

from earlyrisk.metrics.curves import Curves
from earlyrisk.metrics.groups import Breakdown
from earlyrisk.metrics.summary import Estimate, Summary
from earlyrisk.report.charts.chart import Axis, Band, Bars, Chart, Line, Mark, Points, Reference
from earlyrisk.report.headlines import quoted

#: Charts by the stems of their files.
Figures: TypeAlias = dict[str, Chart]
#: A value and the two ends of its interval. NaN is unknown.
_Span: TypeAlias = tuple[float, float, float]

#: The files of the figures that only some evaluations have.
OPTIONAL = re.compile(
    r"(calibration|f1-revisable|scores-\d|ablation|features|by-\d+-(missed|false-alerts))\.svg"
)
_FALSE_ALERTS = "Controls falsely alerted"
_MOST_CLASSES, _MOST_BANDS, _MOST_ROWS = 8, 3, 20
#: The widths of a chart in pixels: across the page, or across half of it.
_WIDE, _HALF = 848, 400
#: A row's name with more letters than this needs a wide chart.
_LONG_NAME = 24


def of_last_scores(summary: Summary, curves: Mapping[str, Curves]) -> Figures:
    """Return the ROC, precision-recall and calibration curves."""
    roc: list[Mark] = [Line([0, 1], [0, 1], style=None)]
    precision_recall: list[Mark] = [Reference(y=summary.at_risk / summary.subjects)]
    calibrated: list[Mark] = []
    for style, (name, model) in enumerate(curves.items()):
        ranking, bins = model.ranking, model.calibration
        roc.append(Line(np.r_[0, ranking.false_alerts], np.r_[0, ranking.recall], name, style))
        # Each precision holds back to the recall before it, as in average precision.
        recall = np.r_[0, ranking.recall]
        precision = np.r_[ranking.precision, ranking.precision[-1]]
        precision_recall.append(Line(recall, precision, name, style, steps=True))
        if bins and len(bins.score):
            if not calibrated:
                calibrated.append(Band(bins.score, *bins.interval, style=style))
            calibrated.append(Line(bins.score, bins.share, name, style, markers=True))
    found = {
        "roc": Chart(
            "ROC",
            _share_axis("False positive rate"),
            _share_axis("True positive rate"),
            roc,
            "The diagonal is chance.",
        ),
        "precision-recall": Chart(
            "Precision and recall",
            _share_axis("Recall"),
            _share_axis("Precision"),
            precision_recall,
            "The level line is chance.",
        ),
    }
    if calibrated:
        found["calibration"] = Chart(
            "Calibration",
            Axis("Mean last score", (0, 1)),
            _share_axis("Share at risk"),
            [roc[0], *calibrated],
            f"{summary.unit.capitalize()}s in bins of like scores. On the diagonal, a score of 0.3 "
            "means that 30% are at risk. The band is the first line's 95% interval.",
        )
    return found


def by_round(curves: Mapping[str, Curves], unit: str) -> Figures:
    """Return the F1 after each round, with alerts final and with answers revisable."""
    texts = {
        "final": ("F1, alerts final", "The first alert stands, as in the campaigns."),
        "revisable": ("F1, answers revisable", "Each round's answer replaces the last."),
    }
    first = next(iter(curves.values()))
    return {
        f"f1-{reading}": Chart(
            texts[reading][0],
            _rounds(first, unit),
            Axis("F1", (0, 1)),
            [
                Line(model.rounds, model.f1[reading], name, style)
                for style, (name, model) in enumerate(curves.items())
            ],
            texts[reading][1],
        )
        for reading in first.f1
    }


def trajectories(curves: Mapping[str, Curves], unit: str) -> Figures:
    """Return a chart for each model, of how the scores of each class move over the rounds."""
    return {
        f"scores-{number}": _trajectories(name, model, unit)
        for number, (name, model) in enumerate(curves.items(), 1)
        if model.quartiles
    }


def trade_offs(curves: Mapping[str, Curves]) -> Figures:
    """Return how early, and how many, a model finds for each share of false alerts."""

    def marks(field: str) -> list[Mark]:
        lines, points = [], []
        for style, (name, model) in enumerate(curves.items()):
            sweep, policy = model.thresholds, model.policy
            lines.append(Line(sweep.false_alerts, getattr(sweep, field), name, style, markers=True))
            points.append(Points(policy.false_alerts, getattr(policy, field), style=style, size=6))
        return [*lines, *points]

    longest = max(model.thresholds.posts.max() for model in curves.values())
    return {
        "trade-early": Chart(
            "How early",
            _share_axis(_FALSE_ALERTS),
            Axis("Mean posts read until the alert", (0, longest * 1.05)),
            marks("posts"),
            "Of those at risk; one who is missed counts with all their posts. Lower is better. "
            "The large marker is the policy.",
        ),
        "trade-found": Chart(
            "How many",
            _share_axis(_FALSE_ALERTS),
            _share_axis("At risk found"),
            marks("found"),
            "Alerted at any point of the timeline. Higher is better. The large marker is the "
            "policy.",
        ),
    }


def side_by_side(summary: Summary) -> Figures:
    """Return each model's AUC and ERDE30 with their intervals."""

    def chart(key: str, title: str, text: str, axis: Axis, *more: Mark) -> Chart:
        spans = {name: _span(estimate, key) for name, estimate in summary.models.items()}
        has_long_names = max(map(len, spans)) > _LONG_NAME
        return _intervals(title, text, axis, spans, more, _WIDE if has_long_names else _HALF)

    lowest = np.nanmin([0.5, *(_span(estimate, "auc")[1] for estimate in summary.models.values())])
    auc = Axis("AUC", (np.floor(lowest * 10 - 0.01).clip(0) / 10, 1))
    ranks = f"How well the last score ranks {summary.unit}s. The dotted line is chance."
    costs = "The cost of late, missed and false alerts. Lower is better."
    highest = np.nanmax(
        [0.01, *np.ravel([_span(estimate, "erde30") for estimate in summary.models.values()])]
    )
    return {
        "auc": chart("auc", "Telling the classes apart", ranks, auc, Reference(x=0.5)),
        "erde30": chart("erde30", "Early and right", costs, Axis("ERDE30", (0, highest * 1.1))),
    }


def ablation(summary: Summary) -> Figures:
    """Return the change in AUC from leaving sources out."""
    first = next(iter(summary.models))
    spans = {first: (0, np.nan, np.nan)} | {
        name: _span(estimate, "auc") for name, estimate in summary.differences.items()
    }
    text = f"Each combination's AUC less that of {quoted(first)}, with paired 95% intervals."
    axis, zero = Axis("Change in AUC"), [Reference(x=0)]
    return {"ablation": _intervals("What each source adds", text, axis, spans, zero, _WIDE)}


def feature_ranking(features: Mapping[str, float]) -> Figures:
    best = dict(islice(features.items(), _MOST_ROWS))
    bars = Bars(-np.arange(len(best)), 0, list(best.values()))
    text = f"The first {len(best)} of the {len(features)} that score above 0."
    chart = Chart(
        "Features by chi-squared",
        Axis("Chi-squared"),
        _rows(list(best)),
        [bars],
        text,
        _WIDE,
        60 + 18 * len(best),
    )
    return {"features": chart} if best else {}


def errors_by_group(number: int, column: str, breakdown: Breakdown, model: str) -> Figures:
    """Return one model's misses and false alerts for the groups of one column of --by."""
    found = {}
    for stem, title, groups in (
        ("missed", "At risk missed", breakdown.missed),
        ("false-alerts", _FALSE_ALERTS, breakdown.falsely_alerted),
    ):
        spans = {group: errors.shares[model] for group, errors in groups.items() if errors}
        if 1 < len(spans) <= _MOST_ROWS:
            found[f"by-{number}-{stem}"] = _intervals(
                f"{title}, by {column}",
                f"For {quoted(model)}.",
                _share_axis(title),
                spans,
                styled=False,
            )
    return found


def _intervals(
    title: str,
    text: str,
    axis: Axis,
    spans: Mapping[str, _Span],
    more: Sequence[Mark] = (),
    width: int = _HALF,
    *,
    styled: bool = True,
) -> Chart:
    marks = list(more)
    for row, (value, low, high) in enumerate(spans.values()):
        style = row if styled else 0
        marks += [Bars(-row, low, high, style=style, thickness=2), Points(value, -row, style=style)]
    return Chart(title, axis, _rows(list(spans)), marks, text, width, 56 + 26 * len(spans))


def _span(estimate: Estimate, key: str) -> _Span:
    value, (low, high) = estimate.metrics[key], estimate.intervals[key] or (np.nan, np.nan)
    return np.nan if value is None else value, low, high


def _rows(names: Sequence[str]) -> Axis:
    return Axis(
        limits=(0.4 - len(names), 0.5), ticks={-row: name for row, name in enumerate(names)}
    )


def _share_axis(title: str) -> Axis:
    return Axis(title, (0, 1), percent=True)


def _trajectories(name: str, curves: Curves, unit: str) -> Chart:
    classes = list(islice(curves.quartiles.items(), _MOST_CLASSES))
    lines, bands, notes = [], [], []
    for style, (label, (low, median, high)) in enumerate(classes):
        lines.append(Line(curves.rounds, median, label, style))
        bands.append(Band(curves.rounds, low, high, style=style))
    if len(classes) < len(curves.quartiles):
        notes.append(f"The first {len(classes)} classes.")
    if len(bands) > _MOST_BANDS:
        ends = [rows[1, -1] for _, rows in classes]
        bands = [bands[np.argmin(ends)], bands[np.argmax(ends)]]
        notes.append("Only the lowest and the highest have bands.")
    axes = _rounds(curves, unit), Axis("Score", (0, 1) if curves.calibration else None)
    return Chart(f"Scores of {quoted(name)}", *axes, [*bands, *lines], " ".join(notes), height=230)


def _rounds(curves: Curves, unit: str) -> Axis:
    last = int(curves.rounds[-1])
    return Axis(f"{unit} read", (1, max(last, 2)), whole=True, log=last > len(curves.rounds))
