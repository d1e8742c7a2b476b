"""Runs on the same subjects side by side, with intervals. It holds no ids and no text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from earlyrisk.scoring.bootstrap import Intervals, percentile_intervals, resampled_metrics
from earlyrisk.scoring.classes import Confusion
from earlyrisk.scoring.metrics import Metrics, Outcomes
from earlyrisk.scoring.readings import Readings
from earlyrisk.scoring.repeats import Repeats


@dataclass(frozen=True)
class Estimate:
    metrics: Metrics
    intervals: Intervals


@dataclass(frozen=True)
class Summary:
    subjects: int
    at_risk: int
    posts: int
    #: Of the split. The counts above are of all who were scored in any.
    repeats: int
    target: str
    conventions: str
    #: With alerts final.
    models: dict[str, Estimate]
    #: Each later model less the first, with intervals from the same resamples for both.
    differences: dict[str, Estimate]
    trivial: dict[str, Estimate]
    #: With answers revisable, for the runs that have answers.
    revisable: dict[str, Estimate]
    #: By model and then by reading, for the runs that have classes.
    confusion: dict[str, dict[str, Confusion]]


def summarise(readings: Mapping[str, Sequence[Readings]], seed: int) -> Summary:
    """Each model has one run, or one for each repeat of a split."""
    models = {name: Repeats([one.final for one in runs]) for name, runs in readings.items()}
    revisable = {
        name: [one.revisable for one in runs if one.revisable] for name, runs in readings.items()
    }
    (first_name, first), *_ = models.items()
    trivial = {"alert all": first.trivial(alert=True), "alert none": first.trivial(alert=False)}
    everything = {**models, **trivial}
    metrics = {name: outcomes.metrics() for name, outcomes in everything.items()}
    resampled = {name: resampled_metrics(outcomes, seed) for name, outcomes in everything.items()}

    def estimate(name: str) -> Estimate:
        return Estimate(metrics[name], percentile_intervals(resampled[name]))

    def difference(name: str) -> Estimate:
        gaps = {key: row - resampled[first_name][key] for key, row in resampled[name].items()}
        values = {
            key: None if value is None or base is None else value - base
            for (key, value), base in zip(
                metrics[name].items(), metrics[first_name].values(), strict=True
            )
        }
        return Estimate(values, percentile_intervals(gaps))

    return Summary(
        subjects=len(first.labels),
        at_risk=int(first.labels.at_risk.sum()),
        posts=first.posts,
        repeats=len(first.parts),
        target=str(first.labels.target),
        conventions=first.parts[0].task.conventions,
        models={name: estimate(name) for name in models},
        differences={name: difference(name) for name in models if name != first_name},
        trivial={name: estimate(name) for name in trivial},
        revisable={name: _estimate(Repeats(one), seed) for name, one in revisable.items() if one},
        confusion={
            name: {
                reading: _confusion(parts)
                for reading, parts in (("final", repeats.parts), ("revisable", revisable[name]))
                if parts
            }
            for name, repeats in models.items()
            if repeats.parts[0].prediction is not None
        },
    )


def _estimate(repeats: Repeats, seed: int) -> Estimate:
    return Estimate(repeats.metrics(), percentile_intervals(resampled_metrics(repeats, seed)))


def _confusion(parts: Sequence[Outcomes]) -> Confusion:
    """Summed over the repeats."""
    shares = np.vstack([part.labels.shares for part in parts])
    prediction = np.vstack([part.prediction for part in parts if part.prediction is not None])
    return Confusion.of(parts[0].labels.target, shares, prediction)
