"""Figures of lines: over thresholds, and over rounds."""

from collections.abc import Mapping
from itertools import islice

import numpy as np

from earlyrisk.report.charts import Axis, Band, Chart, Line, Points, Reference
from earlyrisk.report.charts.records import Mark
from earlyrisk.report.figures.shared import FALSE_ALERTS, Figures, share_axis
from earlyrisk.scoring.curves import Curves
from earlyrisk.scoring.summary import Summary

_MOST_CLASSES, _MOST_BANDS = 8, 3


def of_last_scores(summary: Summary, curves: Mapping[str, Curves]) -> Figures:
    roc: list[Mark] = [Line([0, 1], [0, 1], style=None)]
    precise: list[Mark] = [Reference(y=summary.at_risk / summary.subjects)]
    calibrated: list[Mark] = []
    for style, (name, one) in enumerate(curves.items()):
        ranking, bins = one.ranking, one.calibration
        roc.append(Line(np.r_[0, ranking.false_alerts], np.r_[0, ranking.recall], name, style))
        # Each precision holds back to the recall before it, as in average precision.
        recall, precision = (
            np.r_[0, ranking.recall],
            np.r_[ranking.precision, ranking.precision[-1]],
        )
        precise.append(Line(recall, precision, name, style, steps=True))
        if bins and len(bins.score):
            calibrated += [] if calibrated else [Band(bins.score, *bins.interval, style=style)]
            calibrated.append(Line(bins.score, bins.share, name, style, markers=True))
    found = {
        "roc": Chart(
            "ROC",
            share_axis("False positive rate"),
            share_axis("True positive rate"),
            roc,
            "The diagonal is chance.",
        ),
        "precision-recall": Chart(
            "Precision and recall",
            share_axis("Recall"),
            share_axis("Precision"),
            precise,
            "The level line is chance.",
        ),
    }
    if calibrated:
        found["calibration"] = Chart(
            "Calibration",
            Axis("Mean last score", (0, 1)),
            share_axis("Share at risk"),
            [roc[0], *calibrated],
            f"{summary.unit.capitalize()}s in bins of like scores. On the diagonal, a score of 0.3 "
            "means that 30% are at risk. The band is the first line's 95% interval.",
        )
    return found


def by_round(curves: Mapping[str, Curves], unit: str) -> Figures:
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
                Line(one.rounds, one.f1[reading], name, style)
                for style, (name, one) in enumerate(curves.items())
            ],
            texts[reading][1],
        )
        for reading in first.f1
    }


def trajectories(curves: Mapping[str, Curves], unit: str) -> Figures:
    return {
        f"scores-{number}": _trajectories(name, one, unit)
        for number, (name, one) in enumerate(curves.items(), 1)
        if one.quartiles
    }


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
    return Chart(f"Scores of {name}", *axes, [*bands, *lines], " ".join(notes), height=230)


def trade(curves: Mapping[str, Curves]) -> Figures:
    def marks(field: str) -> list[Mark]:
        models = list(enumerate(curves.items()))
        return [
            *(
                Line(
                    one.thresholds.false_alerts,
                    getattr(one.thresholds, field),
                    name,
                    style,
                    markers=True,
                )
                for style, (name, one) in models
            ),
            *(
                Points(one.policy.false_alerts, getattr(one.policy, field), style=style, size=6)
                for style, (_, one) in models
            ),
        ]

    longest = max(one.thresholds.posts.max() for one in curves.values())
    return {
        "trade-early": Chart(
            "How early",
            share_axis(FALSE_ALERTS),
            Axis("Mean posts read until the alert", (0, longest * 1.05)),
            marks("posts"),
            "Of those at risk; one who is missed counts with all their posts. Lower is better. "
            "The large marker is the policy.",
        ),
        "trade-found": Chart(
            "How many",
            share_axis(FALSE_ALERTS),
            share_axis("At risk found"),
            marks("found"),
            "Alerted at any point of the timeline. Higher is better. The large marker is the "
            "policy.",
        ),
    }


def _rounds(curves: Curves, unit: str) -> Axis:
    last = int(curves.rounds[-1])
    return Axis(f"{unit} read", (1, max(last, 2)), whole=True, log=last > len(curves.rounds))
