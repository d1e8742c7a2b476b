"""Runs on the same subjects side by side, with intervals. It holds no ids and no text."""

from collections.abc import Mapping
from dataclasses import dataclass

from earlyrisk.scoring.bootstrap import Intervals, percentile_intervals, resampled_metrics
from earlyrisk.scoring.classes import Confusion
from earlyrisk.scoring.metrics import Metrics, Outcomes
from earlyrisk.scoring.readings import Readings


@dataclass(frozen=True)
class Estimate:
    metrics: Metrics
    intervals: Intervals


@dataclass(frozen=True)
class Summary:
    subjects: int
    at_risk: int
    posts: int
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


def summarise(readings: Mapping[str, Readings], seed: int) -> Summary:
    models = {name: one.final for name, one in readings.items()}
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
        posts=int(first.posts.sum()),
        target=str(first.labels.target),
        conventions=first.task.conventions,
        models={name: estimate(name) for name in models},
        differences={name: difference(name) for name in models if name != first_name},
        trivial={name: estimate(name) for name in trivial},
        revisable={
            name: _estimate(one.revisable, seed) for name, one in readings.items() if one.revisable
        },
        confusion={name: _confusion(one) for name, one in readings.items() if one.run.classes},
    )


def _estimate(outcomes: Outcomes, seed: int) -> Estimate:
    return Estimate(outcomes.metrics(), percentile_intervals(resampled_metrics(outcomes, seed)))


def _confusion(readings: Readings) -> dict[str, Confusion]:
    return {
        reading: Confusion.of(outcomes.labels, outcomes.prediction)
        for reading, outcomes in (("final", readings.final), ("revisable", readings.revisable))
        if outcomes and outcomes.prediction is not None
    }
