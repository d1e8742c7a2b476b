"""The metrics of several models on the same subjects, with intervals. It holds no ids or text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from earlyrisk._utils.errors import counted_subjects
from earlyrisk.metrics.bootstrap import Intervals, intervals_of, resampled_metrics
from earlyrisk.metrics.chance import Chance
from earlyrisk.metrics.classes import Confusion
from earlyrisk.metrics.folds import people_of
from earlyrisk.metrics.groups import FEWEST_PEOPLE
from earlyrisk.metrics.names import is_a_cost
from earlyrisk.metrics.outcomes import AUC_WITHIN, Metrics, Outcomes
from earlyrisk.metrics.readings import Readings
from earlyrisk.metrics.repeats import Repeats


@dataclass(frozen=True)
class Estimate:
    """Metrics and their 95% intervals, both by the metric's name."""

    metrics: Metrics
    intervals: Intervals


@dataclass(frozen=True)
class CorpusFigures:
    """The size of one pooled corpus, and each model's metrics within it."""

    subjects: int
    at_risk: int
    models: dict[str, Estimate]


@dataclass(frozen=True)
class Summary:
    """The figures of an evaluation. The fields are the first keys of metrics.json."""

    #: Where labels carry dates, these are cases, and `people` may be fewer.
    subjects: int
    people: int
    at_risk: int
    posts: int
    #: How often the split was repeated. The counts above are of all who were scored in any repeat.
    repeats: int
    target: str
    conventions: str
    #: Each model's metrics, with alerts final.
    models: dict[str, Estimate]
    #: Each later model less the first, with intervals from the same resamples for both.
    differences: dict[str, Estimate]
    #: The policies that read nothing: "alert all" and "alert none".
    trivial: dict[str, Estimate]
    #: With answers revisable, for the runs that have answers.
    revisable: dict[str, Estimate]
    #: By model and then by reading, for the runs that have classes.
    confusion: dict[str, dict[str, Confusion]]
    task: str
    delay_offset: int
    #: The metrics of the task's tables. It is empty without a task.
    shown: tuple[str, ...]
    #: For each metric that the task ranks by, the models from the best down.
    ranks: dict[str, list[str]]
    #: For each model that gives scores, whether its AUC can be told from chance.
    chance: dict[str, Chance]
    #: The pooled corpora, by titles such as "corpus 1". One with too few people is None.
    corpora: dict[str, CorpusFigures | None]
    #: By model, what `efficiency` gives, where energy was measured.
    energy: dict[str, dict[str, float]] = field(default_factory=dict)

    @property
    def unit(self) -> str:
        """What the metrics count: "subject" or "case"."""
        return "case" if self.people < self.subjects else "subject"

    @property
    def counted(self) -> str:
        """The size of the cohort in words, such as "120 cases of 60 people"."""
        return counted_subjects(self.subjects, self.people)

    @property
    def auc_key(self) -> str:
        """The AUC by which models are judged. In a pooled cohort, it is that within corpora."""
        return AUC_WITHIN if self.corpora else "auc"


def summarise(readings: Mapping[str, Sequence[Readings]], seed: int) -> Summary:
    """Compute the summary of some models, each with one run for each repeat of a split."""
    first_runs = next(iter(readings.values()))
    task, order = first_runs[0].task, Repeats([run.final for run in first_runs]).labels.subjects
    models = {name: Repeats([run.final for run in runs], order) for name, runs in readings.items()}
    revisable = {
        name: [run.revisable for run in runs if run.revisable] for name, runs in readings.items()
    }
    (first_name, first), *_ = models.items()
    trivial = {"alert all": first.trivial(alert=True), "alert none": first.trivial(alert=False)}
    metrics = {name: outcomes.metrics() for name, outcomes in models.items()}
    resampled = {name: resampled_metrics(outcomes, seed) for name, outcomes in models.items()}
    estimates = {
        name: Estimate(metrics[name], intervals_of(metrics[name], resampled[name]))
        for name in models
    }
    against = resampled_metrics(first, seed, opposite=True) if len(models) > 1 else {}

    def difference(name: str) -> Estimate:
        base = metrics[first_name]
        shared = {key: (value, base[key]) for key, value in metrics[name].items() if key in base}
        shared.pop("days_before_alert_all", None)  # It is the same for every model.
        with np.errstate(invalid="ignore"):  # Two infinite medians have no difference.
            gaps = {key: resampled[name][key] - against[key] for key in shared}
        values = {key: None if a is None or b is None else a - b for key, (a, b) in shared.items()}
        return Estimate(values, intervals_of(values, gaps))

    corpora = first_runs[0].corpora
    return Summary(
        subjects=len(first.labels),
        people=_people(first) if first.labels.dated else len(first.labels),
        at_risk=int(first.labels.at_risk.sum()),
        posts=first.posts,
        repeats=len(first.parts),
        target=str(first.labels.target),
        conventions=task.conventions,
        models=estimates,
        differences={name: difference(name) for name in models if name != first_name},
        trivial={name: _estimate(outcomes, seed) for name, outcomes in trivial.items()},
        revisable={
            name: _estimate(Repeats(parts), seed) for name, parts in revisable.items() if parts
        },
        confusion={
            name: {
                reading: _confusion(parts)
                for reading, parts in (("final", repeats.parts), ("revisable", revisable[name]))
                if parts
            }
            for name, repeats in models.items()
            if repeats.parts[0].prediction is not None
        },
        chance={
            name: Chance.by_interval(
                estimate.intervals[AUC_WITHIN if corpora else "auc"], within_corpora=bool(corpora)
            )
            for name, estimate in estimates.items()
            if estimate.intervals.get("auc")
        },
        corpora={
            title: _of_corpus({name: run.within(place) for name, run in models.items()}, seed)
            for place, title in enumerate(corpora.titles if corpora else ())
        },
        task=task.name,
        delay_offset=task.delay_offset,
        shown=task.metrics,
        ranks={
            key: _ranked({name: metrics[name].get(key) for name in models}, key)
            for key in task.rank_by
        },
    )


def _ranked(values: Metrics, key: str) -> list[str]:
    """Return the names from the best value down. Those without a value come last."""
    sign = 1 if is_a_cost(key) else -1
    costs = {name: np.inf if value is None else sign * value for name, value in values.items()}
    return sorted(costs, key=costs.__getitem__)


def _estimate(repeats: Repeats, seed: int) -> Estimate:
    metrics = repeats.metrics()
    return Estimate(metrics, intervals_of(metrics, resampled_metrics(repeats, seed)))


def _people(repeats: Repeats) -> int:
    return len(np.unique(people_of(repeats.labels))) if repeats.parts else 0


def _of_corpus(models: Mapping[str, Repeats], seed: int) -> CorpusFigures | None:
    first = next(iter(models.values()))
    if _people(first) < FEWEST_PEOPLE:
        return None
    estimates = {name: _estimate(repeats, seed) for name, repeats in models.items()}
    return CorpusFigures(len(first.labels), int(first.labels.at_risk.sum()), estimates)


def _confusion(parts: Sequence[Outcomes]) -> Confusion:
    """Return the confusion matrix, summed over the repeats."""
    shares = np.vstack([part.labels.shares for part in parts])
    prediction = np.vstack([part.prediction for part in parts if part.prediction is not None])
    return Confusion.of(parts[0].labels.target, shares, prediction)
