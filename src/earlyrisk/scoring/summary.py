"""Runs on the same subjects side by side, with intervals. It holds no ids and no text."""

from collections.abc import Mapping
from dataclasses import dataclass

from earlyrisk.scoring.bootstrap import Intervals, percentile_intervals, resampled_metrics
from earlyrisk.scoring.metrics import Metrics, Outcomes


@dataclass(frozen=True)
class Estimate:
    metrics: Metrics
    intervals: Intervals


@dataclass(frozen=True)
class Summary:
    subjects: int
    at_risk: int
    posts: int
    conventions: str
    models: dict[str, Estimate]
    #: Each later model less the first, with intervals from the same resamples for both.
    differences: dict[str, Estimate]
    trivial: dict[str, Estimate]


def summarise(models: Mapping[str, Outcomes], seed: int) -> Summary:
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
        at_risk=int(first.labels.sum()),
        posts=int(first.posts.sum()),
        conventions=first.task.conventions,
        models={name: estimate(name) for name in models},
        differences={name: difference(name) for name in models if name != first_name},
        trivial={name: estimate(name) for name in trivial},
    )
