"""How often the 95% intervals hold the truth, in simulated cohorts of 15, 30 and 60 people.

Each person has a level of their own, which moves the scores of all their cases, so that cases are
far from independent. The truth is the figure of a cohort of 40,000 people drawn the same way.
A second table is of models that are cross-validated, whose truth is how they do on new people.
"""

import argparse
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import product

import numpy as np
from printing import print_header, print_row
from scipy.special import expit, ndtri

from earlyrisk.data.run import Run
from earlyrisk.data.targets import Labels, Target
from earlyrisk.data.timelines import Timelines
from earlyrisk.metrics.curves import Curves
from earlyrisk.metrics.folds import assign_folds, class_sizes
from earlyrisk.metrics.groups import Grouping
from earlyrisk.metrics.outcomes import Metrics, Outcomes
from earlyrisk.metrics.readings import Readings
from earlyrisk.metrics.summary import summarise
from earlyrisk.metrics.tasks.catalogue import ERISK
from earlyrisk.report.prevalence import Rates

POSTS, POPULATION, PREVALENCE_ELSEWHERE = 40, 40_000, 0.1
#: The gap between the classes in standard deviations, the share at risk, and the repeats.
MODELS = ((0, 0.3, 1), (1.2, 0.5, 3), (3, 0.4, 1))
#: The rankings at some k take much of the time, and have no value in a population.
TASK = replace(ERISK, ranking_ks=())
FEATURES, FOLDS = 50, 5
ROWS = {
    "Sensitivity": ("sensitivity",),
    "Specificity, false alerts": ("specificity", "false_alerts_per_1000"),
    "Precision": ("precision",),
    "F1, macro F1, latency-weighted F1": ("f1", "macro_f1", "f_latency"),
    "AUC, last and early": ("auc", "auc_k1", "auc_k5"),
    "Average precision, Brier score": ("average_precision", "brier"),
    "ERDE": ("erde5", "erde30", "erde50"),
    "Latency, speed, days before": (
        "latency_tp",
        "speed",
        "days_before_tp",
        "days_before_alert_all",
    ),
    "Differences in any of these": ("difference",),
    "Errors by group": ("missed", "falsely_alerted"),
    "Calibration band": ("calibration",),
    "Precision at another prevalence": ("elsewhere",),
}


@dataclass(frozen=True)
class Design:
    people: int
    visits: bool
    repeats: int
    gap: float
    prevalence: float


def labels_of(design: Design, random: np.random.Generator) -> Labels:
    """With visits, a person has 1 to 7 cases, of which 15% draw their label afresh."""
    visits = random.integers(1, 8 if design.visits else 2, design.people)
    person = np.repeat(np.arange(design.people), visits)
    usual, fresh = (random.random(size) < design.prevalence for size in (len(visits), len(person)))
    at_risk = np.where(random.random(len(person)) < 0.15, fresh, usual[person])
    if min(class_sizes(at_risk, person)) < 3:
        return labels_of(design, random)
    return Labels(list(map(str, range(len(person)))), 1.0 * at_risk[:, None], Target(), person)


def noise(labels: Labels, random: np.random.Generator) -> np.ndarray:
    """Return standard normal values, four fifths of whose variance is the person's."""
    of_people, of_cases = random.normal(size=(2, len(labels)))
    return 0.8**0.5 * of_people[labels.groups] + 0.2**0.5 * of_cases


def simulated(design: Design, random: np.random.Generator) -> dict[str, list[Readings]]:
    """Return the runs of two models, of which the second is the noisier."""
    labels = labels_of(design, random)
    ids, count, of_cases = labels.subjects, len(labels), partial(noise, labels, random)
    level, lateness = design.gap * (labels.at_risk - 0.5) + of_cases(), of_cases()
    timelines = Timelines.of([POSTS] * count)
    k, owner = timelines.k, timelines.owner
    days = np.exp(of_cases() / 2)[owner] * (POSTS + 1 - k)

    def readings(level: np.ndarray) -> Readings:
        level = level + 0.3 * random.normal(size=count)
        due = np.exp(2 + 0.8 * lateness + 0.2 * random.normal(size=count)).clip(1, POSTS).round()
        early = (1 - k / POSTS) * of_cases()[owner]
        score = 1 / (1 + np.exp(-level[owner] - early))
        alert = (level > 0)[owner] & (k >= due[owner])
        return Readings.of(Run(ids, timelines, k, score, alert, days_before=days), labels, TASK)

    levels = {"first": level, "second": level + 0.5 * of_cases()}
    return {name: [readings(own) for _ in range(design.repeats)] for name, own in levels.items()}


@cache
def population(design: Design) -> tuple[Metrics, Metrics, Outcomes]:
    """Return both models' true metrics, and the first's outcomes."""
    first, second = (runs[0].final for runs in simulated(design, np.random.default_rng(1)).values())
    return first.metrics(), second.metrics(), first


def coverage(design: Design, cohorts: int) -> dict[str, list[bool]]:
    """Return, for each figure, whether each interval that was given held the truth."""
    random = np.random.default_rng(0)
    true, other, final = population(replace(design, people=POPULATION, repeats=1))
    found, false = (
        PREVALENCE_ELSEWHERE * true["recall"],
        (1 - PREVALENCE_ELSEWHERE) * (1 - true["specificity"]),
    )
    held = defaultdict(list)

    def note(key: str, truth: float, interval: tuple[float, float] | None) -> None:
        if interval:
            held[key].append(interval[0] <= truth <= interval[1])

    while len(held["auc"]) < cohorts:
        models = simulated(design, random)
        first = models["first"]
        labels = first[0].labels
        summary = summarise(models, len(held["auc"]))
        for key in true.keys() & set().union(*ROWS.values()):
            note(key, true[key], summary.models["first"].intervals[key])
            gap = summary.differences["second"].intervals.get(key)
            note(f"difference {key}", other[key] - true[key], gap)

        errors = Grouping(["all"], np.zeros(len(labels), int)).errors(labels, {"first": first})
        for key, rate in (("missed", "recall"), ("falsely_alerted", "specificity")):
            group = getattr(errors, key).get("all")
            note(key, 1 - true[rate], group and group.shares["first"][1:])

        ends = Rates.of(summary.models["first"]).right_at(PREVALENCE_ELSEWHERE)[1]
        ends = [float(end.strip("[ %]")) / 100 for end in ends.split(",") if end]
        note("elsewhere", found / (found + false), ends)

        bins = Curves.of(first).calibration
        if len(bins.score) == 2:  # the scores are cut at their median
            cut = np.median([run.final.final_score for run in first])
            for upper, *band in zip((False, True), *bins.interval, strict=True):
                note(
                    "calibration",
                    final.labels.at_risk[(final.final_score > cut) == upper].mean(),
                    band,
                )
    return held


def coverage_in_folds(design: Design, cohorts: int) -> dict[str, list[bool]]:
    """The models score by the nearer class mean, of which one feature holds all the signal."""
    random, held = np.random.default_rng(0), defaultdict(list)
    is_new_at_risk = np.arange(200) < 200 * design.prevalence
    quantiles = [ndtri((np.arange(size) + 0.5) / size) for size in np.bincount(~is_new_at_risk)]

    def readings(labels: Labels, scores: np.ndarray) -> Readings:
        ones = np.ones(len(labels), int)
        run = Run(labels.subjects, Timelines(ones), ones, expit(scores / 10), scores > 0)
        return replace(Readings.of(run, labels, TASK), cross_validated=True)

    def validated(labels: Labels, features: np.ndarray) -> tuple[list[Readings], dict]:
        runs, new = [], []
        for seed in range(design.repeats):
            fold, scores = (
                assign_folds(labels.at_risk, FOLDS, seed, labels.groups),
                np.empty(len(labels)),
            )
            for unseen in fold == np.arange(FOLDS)[:, None]:
                ill, well = (
                    features[~unseen & (labels.at_risk == side)].mean(0) for side in (1, 0)
                )
                slope, bias = ill - well, (well @ well - ill @ ill) / 2
                scores[unseen] = features[unseen] @ slope + bias
                shift = design.gap * slope[0] * is_new_at_risk + bias
                new.append(np.hstack(quantiles) * np.linalg.norm(slope) + shift)
            runs.append(readings(labels, scores))
        shares = np.tile(1.0 * is_new_at_risk, len(new))[:, None]
        population = Labels(list(map(str, range(len(shares)))), shares, Target())
        return runs, readings(population, np.hstack(new)).final.metrics()

    for seed in range(cohorts):
        labels = labels_of(design, random)
        features = np.column_stack([noise(labels, random) for _ in range(FEATURES)])
        features[:, 0] += design.gap * labels.at_risk
        (first, true), (second, other) = (
            validated(labels, features[:, :used]) for used in (FEATURES, FEATURES // 2)
        )
        summary = summarise({"first": first, "second": second}, seed)
        for key in (
            "sensitivity",
            "specificity",
            "precision",
            "f1",
            "macro_f1",
            "auc",
            "average_precision",
            "brier",
            "erde30",
        ):
            for name, truth, (low, high) in (
                (key, true[key], summary.models["first"].intervals[key]),
                (
                    f"difference {key}",
                    other[key] - true[key],
                    summary.differences["second"].intervals[key],
                ),
            ):
                held[name].append(low <= truth <= high)
    return held


def print_lowest(title: str, measure: Callable, cohorts: int) -> None:
    columns, lowest = list(product((15, 30, 60), (False, True))), defaultdict(lambda: 1.0)
    for (people, visits), (gap, prevalence, repeats) in product(columns, MODELS):
        design = Design(people, visits, repeats, gap, prevalence)
        for key, held in measure(design, cohorts).items():
            if len(held) >= cohorts / 3:  # fewer would measure little but noise
                cell = key.split()[0], people, visits
                lowest[cell] = min(lowest[cell], np.mean(held))
    print_header(title, *(f"{people}{', visits' * visits}" for people, visits in columns))
    for row, keys in ROWS.items():
        cells = [
            [lowest[key, *column] for key in keys if (key, *column) in lowest] for column in columns
        ]
        if any(cells):
            print_row([row, *(f"{min(cell):.0%}" if cell else "-" for cell in cells)])


def main() -> None:
    tables = {"fixed": ("Fixed models", coverage), "folds": ("Cross-validated", coverage_in_folds)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cohorts", type=int, default=200, help="for each design")
    parser.add_argument("--only", choices=tables)
    options = parser.parse_args()
    for name in [options.only] if options.only else tables:
        print_lowest(*tables[name], options.cohorts)


if __name__ == "__main__":
    main()
