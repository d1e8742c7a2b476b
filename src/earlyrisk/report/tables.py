"""A summary in rows, the same on a terminal and on a page."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from earlyrisk._utils import output_kinds
from earlyrisk._utils.errors import InputError
from earlyrisk._utils.files import PathLike, write_text
from earlyrisk.metrics.bootstrap import RESAMPLES
from earlyrisk.metrics.classes import Confusion
from earlyrisk.metrics.groups import FEWEST_PEOPLE, THE_REST, Breakdown, Errors
from earlyrisk.metrics.names import title_of
from earlyrisk.metrics.outcomes import AUC_WITHIN
from earlyrisk.metrics.readings import Readings
from earlyrisk.metrics.rounds import by_round
from earlyrisk.metrics.summary import Estimate, Summary
from earlyrisk.report.rendering import render

# SECTION: A table of figures with their intervals, as text.


_COUNTS = {"latency_tp", "days_before_tp", "days_before_alert_all", "false_alerts_per_1000"}


@dataclass(frozen=True)
class MetricTable:
    title: str
    columns: list[str]
    #: By row, each column's value and interval.
    rows: dict[str, list[tuple[str, str]]]

    @classmethod
    def of(
        cls, title: str, columns: Mapping[str, Estimate], keys: Iterable[str], sign: str = ""
    ) -> Self:
        """Give a row to each of these metrics that some column has."""

        def cell(estimate: Estimate, key: str) -> tuple[str, str]:
            style = f"{sign}z.{1 if key in _COUNTS else 3}f"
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
        return cls(title, list(columns), rows)

    def turned(self) -> Self:
        if not self.rows:
            return self
        rows = dict(
            zip(self.columns, map(list, zip(*self.rows.values(), strict=True)), strict=True)
        )
        return replace(self, columns=list(self.rows), rows=rows)

    def filled(self) -> Self:
        """Drop the rows in which no column has a value."""
        rows = {name: row for name, row in self.rows.items() if any(one != "-" for one, _ in row)}
        return replace(self, rows=rows)


# SECTION: A summary in rows, the same on a terminal and on a page.


INTERVALS = f"In brackets: 95% intervals from {RESAMPLES:,} resamples of the people."
GROUPS = (
    f"Groups of under {FEWEST_PEOPLE} people are not named. A row that rests on fewer is "
    "withheld, and so is another where subtraction from the totals would give it away. In "
    "brackets: 95% intervals."
)

CORPORA = (
    "A model can score well on pooled corpora just by telling them apart. The AUC within corpora "
    "compares each one at risk only with the controls of their own corpus."
)

_LEAD_TIMES = ("days_before_tp", "days_before_alert_all")
_USUAL = (
    *(
        "auc",
        AUC_WITHIN,
        "average_precision",
        "brier",
        "rmse",
        "pearson",
        "auc_k1",
        "auc_k3",
        "auc_k5",
    ),
    *("precision", "recall", "specificity", "f1", "alert_macro_f1", "macro_f1", "accuracy"),
    *("graded_f", "likeliest_macro_f1", "likeliest_accuracy", "likeliest_graded_f"),
    *("false_alerts_per_1000", "erde5", "erde30", "erde50", "latency_tp", "speed", "f_latency"),
    *_LEAD_TIMES,
)
_OF_READINGS = ("precision", "recall", "macro_f1", "accuracy", "erde30")
_AT_A_GLANCE = ("auc", AUC_WITHIN, "precision", "recall", "f1", "erde30")
_OF_CORPORA = ("auc", "recall", "specificity", "f1", "erde30")
#: Each title's mean, and what turns it into the title's unit.
_OF_ENERGY = {
    "Seconds": ("duration_mean", 1),
    "mWh": ("energy_consumed_mean", 1e6),
    "mg of CO2": ("emissions_mean", 1e6),
}
_ROUNDS = (1, 2, 3, 5, 10, 20, 50, 100, 500, 1000)


def tables(summary: Summary) -> list[MetricTable]:
    found = [main_table(summary), *corpus_tables(summary)]
    if len(summary.models) > 2 and not summary.shown:
        found.insert(0, MetricTable.of("At a glance", summary.models, _AT_A_GLANCE).turned())
    if summary.shown:
        found.append(ranking_table(summary).filled())
    found += [_readings_table(summary), *confusion_tables(summary), _differences_table(summary)]
    return [table for table in [*found, _energy_table(summary)] if table.rows]


def main_table(summary: Summary) -> MetricTable:
    # The trivial policies are there for scale, so they go without intervals.
    trivial = {name: Estimate(one.metrics, {}) for name, one in summary.trivial.items()}
    return _main_table(summary, trivial)


def corpus_tables(summary: Summary) -> list[MetricTable]:
    """Return a table for each model, with a row for each of the pooled corpora."""

    def table(model: str) -> MetricTable:
        shown = {title: corpus for title, corpus in summary.corpora.items() if corpus}
        estimates = {title: corpus.models[model] for title, corpus in shown.items()}
        figures = MetricTable.of("", estimates, _OF_CORPORA).turned()
        rows = {
            title: [(f"{corpus.at_risk:,}/{corpus.subjects:,}", ""), *figures.rows[title]]
            if corpus
            else [("withheld", ""), *[("-", "")] * len(figures.columns)]
            for title, corpus in summary.corpora.items()
        }
        return MetricTable(f"{model} within each corpus", ["At risk", *figures.columns], rows)

    return [table(model) for model in summary.models] if summary.corpora else []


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
    found = [main.turned() if summary.shown else main, *corpus_tables(summary)]
    found.append(ranking_table(summary).filled())
    return [table for table in [*found, _energy_table(summary)] if table.rows]


def ranking_table(summary: Summary) -> MetricTable:
    keys = dict.fromkeys(key for one in summary.models.values() for key in one.metrics)
    ranked = [key for key in keys if re.fullmatch(r"(p|ndcg)\d+\w*_k\d+", key)]
    return MetricTable.of("Ranking by score", summary.models, ranked)


def _main_table(summary: Summary, trivial: dict[str, Estimate]) -> MetricTable:
    order = next(iter(summary.ranks.values()), summary.models)
    columns = {name: summary.models[name] for name in order} | trivial
    table = MetricTable.of(
        summary.task if summary.shown else "Metrics", columns, _main_keys(summary)
    )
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
    shown = [*summary.shown, *summary.ranks]
    lead_times = _LEAD_TIMES if "days_before_tp" in shown else ()
    return [*shown, *lead_times, AUC_WITHIN, *(f"{key}_c" for key in summary.shown), *of_classes]


def _differences_table(summary: Summary) -> MetricTable:
    title = f"Paired differences from {next(iter(summary.models))}"
    return MetricTable.of(title, summary.differences, _main_keys(summary), sign="+")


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
    return MetricTable.of("Alerts final, or answers revisable", both, _OF_READINGS).turned()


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


# SECTION: A summary's tables for a paper, in Markdown or LaTeX.


_TEMPLATES = {".md": "tables.md", ".tex": "tables.tex"}


def template_for(path: PathLike) -> str:
    if (suffix := Path(path).suffix.lower()) not in _TEMPLATES:
        raise InputError(f"{path}: tables are Markdown or LaTeX. End the name in .md or .tex.")
    return _TEMPLATES[suffix]


def write_tables(path: PathLike, summary: Summary) -> None:
    tables = paper_tables(summary)
    text = render(template_for(path), tables=tables, conventions=summary.conventions)
    write_text(path, output_kinds.PAPER_TABLES, text)
