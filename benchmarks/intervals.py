"""How often the 95% intervals hold the truth, in simulated cohorts of 15, 30 and 60 people.

Each person has a level of their own, which moves the scores of all their cases, so that cases are
far from independent. The truth is the figure of a cohort of 40,000 people drawn the same way.
"""

import argparse
from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from printing import print_header, print_row

from earlyrisk.report.prevalence import Rates
from earlyrisk.run import Run
from earlyrisk.scoring.curves import Curves
from earlyrisk.scoring.groups import Grouping
from earlyrisk.scoring.readings import Readings
from earlyrisk.scoring.repeats import Repeats
from earlyrisk.scoring.summary import summarise
from earlyrisk.scoring.tasks import ERISK
from earlyrisk.targets import Labels, Target
from earlyrisk.timelines import Timelines

POSTS, POPULATION, PREVALENCE_ELSEWHERE = 40, 40_000, 0.1
#: The gap between the classes' scores in standard deviations, and the share at risk.
MODELS = ((0, 0.3), (1.2, 0.5), (3, 0.4))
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


def simulated(design: Design, random: np.random.Generator) -> dict[str, list[Readings]]:
    """Return the runs of two models, of which the second is the noisier."""
    visits = random.integers(1, 8, design.people) if design.visits else np.ones(design.people, int)
    person = np.repeat(np.arange(design.people), visits)
    count = len(person)

    def of_cases() -> np.ndarray:
        """Return standard normal values, four fifths of whose variance is the person's."""
        return 0.8**0.5 * random.normal(size=design.people)[person] + 0.2**0.5 * random.normal(
            size=count
        )

    at_risk = (random.random(design.people) < design.prevalence)[person]
    at_risk = np.where(
        random.random(count) < 0.15, random.random(count) < design.prevalence, at_risk
    )
    ids = list(map(str, range(count)))
    labels = Labels(ids, 1.0 * at_risk[:, None], Target(), person if design.visits else None)
    level, lateness = design.gap * (at_risk - 0.5) + of_cases(), of_cases()
    timelines = Timelines.of([POSTS] * count)
    k, owner = timelines.k, timelines.owner
    days = np.exp(of_cases() / 2)[owner] * (POSTS + 1 - k)

    def readings(level: np.ndarray) -> Readings:
        level = level + 0.3 * random.normal(size=count)
        due = np.exp(2 + 0.8 * lateness + 0.2 * random.normal(size=count)).clip(1, POSTS).round()
        early = (1 - k / POSTS) * of_cases()[owner]
        score = 1 / (1 + np.exp(-level[owner] - early))
        alert = (level > 0)[owner] & (k >= due[owner])
        return Readings.of(Run(ids, timelines, k, score, alert, days_before=days), labels, ERISK)

    levels = {"first": level, "second": level + 0.5 * of_cases()}
    return {name: [readings(own) for _ in range(design.repeats)] for name, own in levels.items()}


def coverage(design: Design, cohorts: int) -> dict[str, list[bool]]:
    """Return, for each figure, whether each interval that was given held the truth."""
    random = np.random.default_rng(0)
    population = simulated(replace(design, people=POPULATION, repeats=1), random)
    true, other = (Repeats([runs[0].final]).metrics() for runs in population.values())
    final = population["first"][0].final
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
        if not 2 <= labels.at_risk.sum() <= len(labels) - 2:
            continue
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cohorts", type=int, default=300, help="for each design")
    cohorts = parser.parse_args().cohorts
    columns = list(product((15, 30, 60), (False, True)))
    lowest = defaultdict(lambda: 1.0)
    for (people, visits), (gap, prevalence), repeats in product(columns, MODELS, (1, 3)):
        for key, held in coverage(
            Design(people, visits, repeats, gap, prevalence), cohorts
        ).items():
            if len(held) >= cohorts / 3:  # fewer would measure little but noise
                cell = key.split()[0], people, visits
                lowest[cell] = min(lowest[cell], np.mean(held))
    print_header(
        "Lowest coverage", *(f"{people}{', visits' * visits}" for people, visits in columns)
    )
    for title, keys in ROWS.items():
        cells = (
            [lowest[key, *column] for key in keys if (key, *column) in lowest] for column in columns
        )
        print_row([title, *(f"{min(cell):.0%}" if cell else "none" for cell in cells)])


if __name__ == "__main__":
    main()
