"""Figures with a row for each model, group or feature."""

from collections.abc import Mapping, Sequence
from itertools import islice
from typing import TypeAlias

import numpy as np

from earlyrisk.report.charts import Axis, Bars, Chart, Points, Reference
from earlyrisk.report.charts.records import Mark
from earlyrisk.report.figures.shared import FALSE_ALERTS, Figures, share_axis
from earlyrisk.scoring.groups import Breakdown
from earlyrisk.scoring.summary import Estimate, Summary

#: A value and the two ends of its interval. NaN is unknown.
_Span: TypeAlias = tuple[float, float, float]

_MOST_ROWS = 20
#: Two widths in pixels, and the letters from which a name needs the greater.
_WIDE, _HALF, _LONG_NAME = 848, 400, 24


def side_by_side(summary: Summary) -> Figures:
    def chart(key: str, title: str, text: str, axis: Axis, *more: Mark) -> Chart:
        spans = {name: _span(one, key) for name, one in summary.models.items()}
        has_long_names = max(map(len, spans)) > _LONG_NAME
        return _intervals(title, text, axis, spans, more, _WIDE if has_long_names else _HALF)

    lowest = np.nanmin([0.5, *(_span(one, "auc")[1] for one in summary.models.values())])
    auc = Axis("AUC", (np.floor(lowest * 10 - 0.01).clip(0) / 10, 1))
    ranks = f"How well the last score ranks {summary.unit}s. The dotted line is chance."
    costs = "The cost of late, missed and false alerts. Lower is better."
    dearest = np.nanmax(
        [0.01, *np.ravel([_span(one, "erde30") for one in summary.models.values()])]
    )
    return {
        "auc": chart("auc", "Telling the classes apart", ranks, auc, Reference(x=0.5)),
        "erde30": chart("erde30", "Early and right", costs, Axis("ERDE30", (0, dearest * 1.1))),
    }


def ablation(summary: Summary) -> Figures:
    first = next(iter(summary.models))
    spans = {first: (0, np.nan, np.nan)} | {
        name: _span(one, "auc") for name, one in summary.differences.items()
    }
    text = f"Each combination's AUC less that of {first}, with paired 95% intervals."
    axis, zero = Axis("Change in AUC"), [Reference(x=0)]
    return {"ablation": _intervals("What each source adds", text, axis, spans, zero, _WIDE)}


def ranking(features: Mapping[str, float]) -> Figures:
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


def errors(number: int, column: str, breakdown: Breakdown, model: str) -> Figures:
    found = {}
    for stem, title, groups in (
        ("missed", "At risk missed", breakdown.missed),
        ("false-alerts", FALSE_ALERTS, breakdown.falsely_alerted),
    ):
        spans = {group: one.shares[model] for group, one in groups.items() if one}
        if 1 < len(spans) <= _MOST_ROWS:
            found[f"by-{number}-{stem}"] = _intervals(
                f"{title}, by {column}", f"For {model}.", share_axis(title), spans, styled=False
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
        style = row * styled
        marks += [Bars(-row, low, high, style=style, thickness=2), Points(value, -row, style=style)]
    return Chart(title, axis, _rows(list(spans)), marks, text, width, 56 + 26 * len(spans))


def _span(estimate: Estimate, key: str) -> _Span:
    value, (low, high) = estimate.metrics[key], estimate.intervals[key] or (np.nan, np.nan)
    return np.nan if value is None else value, low, high


def _rows(names: Sequence[str]) -> Axis:
    return Axis(limits=(0.4 - len(names), 0.5), ticks={-row: one for row, one in enumerate(names)})
