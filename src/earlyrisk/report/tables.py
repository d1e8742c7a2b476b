"""A summary in words and rows, the same on a terminal and on a page."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from earlyrisk.audit import Finding
from earlyrisk.scoring.bootstrap import RESAMPLES
from earlyrisk.scoring.chance import Chance
from earlyrisk.scoring.classes import Confusion
from earlyrisk.scoring.groups import FEWEST_PEOPLE, THE_REST, Breakdown, Errors
from earlyrisk.scoring.names import title_of
from earlyrisk.scoring.readings import Readings
from earlyrisk.scoring.rounds import by_round
from earlyrisk.scoring.summary import Estimate, Summary
from earlyrisk.targets import Target

INTERVALS = f"In brackets: 95% intervals from {RESAMPLES:,} resamples of the subjects."
GROUPS = (
    f"Groups of under {FEWEST_PEOPLE} people are not named. A row that rests on fewer is "
    "withheld, and so is another where subtraction from the totals would give it away. In "
    "brackets: Wilson's 95% intervals."
)

_USUAL = (
    *("auc", "average_precision", "brier", "rmse", "pearson", "auc_k1", "auc_k3", "auc_k5"),
    *("precision", "recall", "specificity", "f1", "alert_macro_f1", "macro_f1", "accuracy"),
    *("graded_f", "likeliest_macro_f1", "likeliest_accuracy", "likeliest_graded_f"),
    *("false_alerts_per_1000", "erde5", "erde30", "erde50", "latency_tp", "speed", "f_latency"),
    "days_before_tp",
)
_COUNTS = {"latency_tp", "days_before_tp", "false_alerts_per_1000"}
_OF_READINGS = ("precision", "recall", "macro_f1", "accuracy", "erde30")
_AT_A_GLANCE = ("auc", "precision", "recall", "f1", "erde30")
#: Each title's mean, and what turns it into the title's unit.
_OF_ENERGY = {
    "Seconds": ("duration_mean", 1),
    "mWh": ("energy_consumed_mean", 1e6),
    "mg of CO2": ("emissions_mean", 1e6),
}
_ROUNDS = (1, 2, 3, 5, 10, 20, 50, 100, 500, 1000)


@dataclass(frozen=True)
class MetricTable:
    title: str
    columns: list[str]
    #: By row, each column's value and interval.
    rows: dict[str, list[tuple[str, str]]]


def headlines(summary: Summary) -> list[str]:
    lines = [] if summary.target == str(Target()) else [f"Target: {summary.target}."]
    for name in summary.models:
        lines.append(outcome(summary, name))
        if (chance := summary.chance.get(name)) and is_news(chance):
            lines.append(f"{name} {chance}.")
    return lines + rank_lines(summary)


def outcome(summary: Summary, name: str) -> str:
    """Say how many a model found, how early and at what cost."""

    def part(share: float, whole: int) -> str:
        return (
            f"{share:.0%} of" if summary.repeats > 1 else f"{round(share * whole):,} of {whole:,}"
        )

    metrics = summary.models[name].metrics
    recall, false_share = metrics["recall"] or 0, 1 - (metrics["specificity"] or 0)
    median = int((metrics["latency_tp"] or 0) - summary.delay_offset)
    when = f", half of them by post {median}" if recall else ""
    if (days := metrics.get("days_before_tp")) is not None:
        when += f" and half {days:,.1f} days or more before the assessment"
    return (
        f"{name} found {part(recall, summary.at_risk)} subjects at risk{when}, "
        f"and falsely alerted {part(false_share, summary.subjects - summary.at_risk)} controls."
    )


def is_news(chance: Chance) -> bool:
    """Whether it says more than that a clearly good result is one."""
    return bool(chance.permutations) or not chance.better_than_chance


def rank_lines(summary: Summary) -> list[str]:
    ranks = summary.ranks if len(summary.models) > 1 else {}
    return [f"By {title_of(key)}: {', '.join(one)}." for key, one in ranks.items()]


def key_figures(summary: Summary, name: str) -> dict[str, tuple[str, str]]:
    estimate = summary.models[name]

    def figure(key: str, shown: Callable[[float], str]) -> tuple[str, str]:
        value, interval = estimate.metrics[key], estimate.intervals[key]
        if value is None:
            return "-", ""
        # Where every resample agrees, as at a share of 0, the interval would claim certainty.
        ends = sorted(set(interval or ()), reverse=key == "specificity")
        span = " to ".join(map(shown, ends))
        return shown(value), f"95% interval {span}" if len(ends) > 1 else ""

    return {
        "At risk found": figure("recall", "{:.0%}".format),
        "Median post of a true alert": figure(
            "latency_tp", lambda k: f"{round(k - summary.delay_offset, 1):,g}"
        ),
        "Controls falsely alerted": figure("specificity", lambda share: f"{1 - share:.0%}"),
        "AUC after the last post": figure("auc", "{:.2f}".format),
    }


def audit_lines(findings: Sequence[Finding]) -> list[str]:
    return [f"Audit: {finding}" for finding in findings] or ["Audit: nothing found."]


def tables(summary: Summary) -> list[MetricTable]:
    found = [main_table(summary)]
    if len(summary.models) > 2 and not summary.shown:
        found.insert(0, _turned(_table("At a glance", summary.models, _AT_A_GLANCE)))
    if summary.shown:
        found.append(filled(ranking_table(summary)))
    found += [_readings_table(summary), *confusion_tables(summary), _differences_table(summary)]
    return [table for table in [*found, _energy_table(summary)] if table.rows]


def main_table(summary: Summary) -> MetricTable:
    # The trivial policies are there for scale, so they go without intervals.
    trivial = {name: Estimate(one.metrics, {}) for name, one in summary.trivial.items()}
    return _main_table(summary, trivial)


def confusion_tables(summary: Summary) -> list[MetricTable]:
    return [_confusion_table(name, one) for name, one in summary.confusion.items()]


def further_tables(summary: Summary, models: Mapping[str, Sequence[Readings]]) -> list[MetricTable]:
    """What the report has no section for."""
    return [
        _differences_table(summary),
        _readings_table(summary),
        rounds_table(models),
        ranking_table(summary),
        _energy_table(summary),
    ]


def group_tables(groups: Mapping[str, Breakdown]) -> list[MetricTable]:
    def table(title: str, counted: str, by_group: dict[str, Errors | None]) -> MetricTable:
        models = next((list(one.shares) for one in by_group.values() if one), [])
        rows = {
            group: [("withheld", ""), *[("-", "")] * len(models)] if one is None else cells(one)
            for group, one in (by_group or {THE_REST: None}).items()
        }
        return MetricTable(title, [counted, *models], rows)

    def cells(errors: Errors) -> list[tuple[str, str]]:
        return [(f"{errors.subjects:,}", "")] + [
            (f"{share:.0%}", f"[{low:.0%}, {high:.0%}]")
            for share, low, high in errors.shares.values()
        ]

    return [
        table(f"{title}, by {column}", counted, by_group)
        for column, one in groups.items()
        for title, counted, by_group in (
            ("Missed", "At risk", one.missed),
            ("Falsely alerted", "Controls", one.falsely_alerted),
        )
    ]


def paper_tables(summary: Summary) -> list[MetricTable]:
    """A task's metrics have a row for each run, the best first, as in the organisers' overviews."""
    main = _main_table(summary, {})
    found = [_turned(main) if summary.shown else main, filled(ranking_table(summary))]
    return [table for table in [*found, _energy_table(summary)] if table.rows]


def ranking_table(summary: Summary) -> MetricTable:
    keys = dict.fromkeys(key for one in summary.models.values() for key in one.metrics)
    ranked = [key for key in keys if re.fullmatch(r"(p|ndcg)\d+\w*_k\d+", key)]
    return _table("Ranking by score", summary.models, ranked)


def _main_table(summary: Summary, trivial: dict[str, Estimate]) -> MetricTable:
    order = next(iter(summary.ranks.values()), summary.models)
    columns = {name: summary.models[name] for name in order} | trivial
    table = _table(summary.task if summary.shown else "Metrics", columns, _main_keys(summary))
    if "Specificity" not in table.rows:
        return table
    titles = {"Recall": "Recall (sensitivity)"}
    return replace(table, rows={titles.get(name, name): row for name, row in table.rows.items()})


def _main_keys(summary: Summary) -> Sequence[str]:
    """Return the task's metrics, with those of contexts or of each class where there are any."""
    if not summary.shown:
        return _USUAL
    keys = dict.fromkeys(key for one in summary.models.values() for key in one.metrics)
    of_classes = [key for key in keys if key.startswith(("rmse_", "pearson_"))]
    return [*summary.shown, *summary.ranks, *(f"{key}_c" for key in summary.shown), *of_classes]


def _differences_table(summary: Summary) -> MetricTable:
    title = f"Paired differences from {next(iter(summary.models))}"
    return _table(title, summary.differences, _main_keys(summary), sign="+")


def filled(table: MetricTable) -> MetricTable:
    """Drop the rows in which no run has a value."""
    rows = {name: row for name, row in table.rows.items() if any(one != "-" for one, _ in row)}
    return replace(table, rows=rows)


def _energy_table(summary: Summary) -> MetricTable:
    rows = {
        name: [(_three_figures(energy[key] * unit), "") for key, unit in _OF_ENERGY.values()]
        for name, energy in summary.energy.items()
    }
    return MetricTable("A mean round, as CodeCarbon estimates it", list(_OF_ENERGY), rows)


def _three_figures(value: float) -> str:
    return np.format_float_positional(value, 3, fractional=False, trim="-")


def rounds_table(models: Mapping[str, Sequence[Readings]]) -> MetricTable:
    last = max(int(one.round.max()) for one in next(iter(models.values())))
    rounds, rows = [*(number for number in _ROUNDS if number < last), last], {}
    groups = by_round(models, rounds).group_by("model", "reading", maintain_order=True)
    for (name, reading), frame in groups:
        for key in ("auc", "macro_f1") if reading == "final" else ("macro_f1",):
            title = f"{name}: {title_of(key)}" + f", {reading}" * (key != "auc")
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
    if not table.rows:
        return table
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
    title: str, columns: dict[str, Estimate], keys: Iterable[str], sign: str = ""
) -> MetricTable:
    def cell(estimate: Estimate, key: str) -> tuple[str, str]:
        style = f"{sign}.{1 if key in _COUNTS else 3}f"
        value, interval = estimate.metrics.get(key), estimate.intervals.get(key)
        return (
            "-" if value is None else f"{value:{style}}",
            f"[{interval[0]:{style}}, {interval[1]:{style}}]" if interval else "",
        )

    rows = {
        title_of(key): [cell(one, key) for one in columns.values()]
        for key in keys
        if any(key in one.metrics for one in columns.values())
    }
    return MetricTable(title, list(columns), rows)
