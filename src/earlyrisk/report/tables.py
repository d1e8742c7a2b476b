"""The tables of a summary, for the terminal, the report and a paper."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self, TypeAlias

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
from earlyrisk.report.headlines import quoted
from earlyrisk.report.rendering import render

#: A value and its interval, as text.
Cell: TypeAlias = tuple[str, str]

INTERVALS_NOTE = f"In brackets: 95% intervals from {RESAMPLES:,} resamples of the people."
WITHHELD_NOTE = (
    f"Groups of under {FEWEST_PEOPLE} people are not named. A row that rests on fewer is "
    "withheld, and so is another where subtraction from the totals would give it away."
)
CORPORA_NOTE = (
    "A model can score well on pooled corpora just by telling them apart. The AUC within corpora "
    "compares each one at risk only with the controls of their own corpus."
)

_NO_VALUE: Cell = ("-", "")
#: A lead time mostly measures how far back the posts go, so these two are always shown together.
_LEAD_TIMES = ("days_before_tp", "days_before_alert_all")
_WITH_ONE_DECIMAL = {"latency_tp", "false_alerts_per_1000", *_LEAD_TIMES}
#: The metrics of the main table, where no task chooses them.
_MAIN_METRICS = (
    *("auc", AUC_WITHIN, "average_precision", "brier", "rmse", "pearson"),
    *("auc_k1", "auc_k3", "auc_k5"),
    *("precision", "recall", "specificity", "f1", "alert_macro_f1", "macro_f1", "accuracy"),
    *("graded_f", "likeliest_macro_f1", "likeliest_accuracy", "likeliest_graded_f"),
    *("false_alerts_per_1000", "erde5", "erde30", "erde50", "latency_tp", "speed", "f_latency"),
    *_LEAD_TIMES,
)
_REVISABLE_METRICS = ("precision", "recall", "macro_f1", "accuracy", "erde30")
_CORPUS_METRICS = ("auc", "recall", "specificity", "f1", "erde30")
#: By column, the key of a mean and the factor that converts it to the column's unit.
_ENERGY_COLUMNS = {
    "Seconds": ("duration_mean", 1),
    "mWh": ("energy_consumed_mean", 1e6),
    "mg of CO2": ("emissions_mean", 1e6),
}
_ROUNDS = (1, 2, 3, 5, 10, 20, 50, 100, 500, 1000)
_TEMPLATES = {".md": "tables.md", ".tex": "tables.tex"}


@dataclass(frozen=True)
class MetricTable:
    """A table of figures with their intervals, as text."""

    title: str
    columns: list[str]
    rows: dict[str, list[Cell]]

    @classmethod
    def of(
        cls, title: str, columns: Mapping[str, Estimate], keys: Iterable[str], sign: str = ""
    ) -> Self:
        """Make a table with a row for each metric in `keys` that some column has."""
        estimates = columns.values()
        rows = {
            title_of(key): [
                _cell(estimate, key, f"{sign}z.{1 if key in _WITH_ONE_DECIMAL else 3}f")
                for estimate in estimates
            ]
            for key in keys
            if any(key in estimate.metrics for estimate in estimates)
        }
        return cls(title, list(columns), rows)

    def transposed(self) -> Self:
        if not self.rows:
            return self
        columns = map(list, zip(*self.rows.values(), strict=True))
        rows = dict(zip(self.columns, columns, strict=True))
        return replace(self, columns=list(self.rows), rows=rows)

    def without_empty_rows(self) -> Self:
        rows = {
            name: row for name, row in self.rows.items() if any(value != "-" for value, _ in row)
        }
        return replace(self, rows=rows)

    def split(self, most_columns: int) -> list[Self]:
        """Cut the table into parts of about equal width, with at most so many columns each."""
        parts: list[Self] = []
        count = -(-len(self.columns) // most_columns)
        for places in np.array_split(range(len(self.columns)), count) if self.rows else ():
            kept = slice(places[0], places[-1] + 1)
            rows = {name: row[kept] for name, row in self.rows.items()}
            title = f"{self.title}, continued" if parts else self.title
            parts.append(replace(self, title=title, columns=self.columns[kept], rows=rows))
        return parts


def brief_tables(summary: Summary) -> list[MetricTable]:
    """Return what a command prints by default: the overview, or else the task's own tables."""
    if summary.shown:
        ranking = ranking_table(summary).without_empty_rows()
        tables = [main_table(summary, with_trivial=False), ranking]
    else:
        tables = [_overview_table(summary)]
    return [*tables, _brief_corpus_table(summary), _energy_table(summary)]


def detailed_tables(summary: Summary) -> list[MetricTable]:
    """Return what a command prints with --details."""
    return [
        main_table(summary),
        *corpus_tables(summary),
        *([ranking_table(summary).without_empty_rows()] if summary.shown else []),
        _revisable_table(summary),
        *confusion_tables(summary),
        _differences_table(summary),
        _energy_table(summary),
    ]


def further_tables(summary: Summary, models: Mapping[str, Sequence[Readings]]) -> list[MetricTable]:
    """Return the tables that have no section of their own in the report."""
    return [
        _differences_table(summary),
        _revisable_table(summary),
        rounds_table(models),
        ranking_table(summary),
        _energy_table(summary),
    ]


def main_table(summary: Summary, *, with_trivial: bool = True) -> MetricTable:
    """Return a row for each main metric, and a column for each model and trivial policy."""
    order = next(iter(summary.ranks.values()), summary.models)
    columns = {name: summary.models[name] for name in order}
    if with_trivial:
        columns |= _trivial_policies(summary)
    title = summary.task if summary.shown else "Metrics"
    table = MetricTable.of(title, columns, _main_metrics(summary))
    if "Specificity" not in table.rows:
        return table
    titles = {"Recall": "Recall (sensitivity)"}
    return replace(table, rows={titles.get(name, name): row for name, row in table.rows.items()})


def corpus_tables(summary: Summary) -> list[MetricTable]:
    """Return a table for each model, with a row for each of the pooled corpora."""

    def table(model: str) -> MetricTable:
        shown = {title: corpus for title, corpus in summary.corpora.items() if corpus}
        estimates = {title: corpus.models[model] for title, corpus in shown.items()}
        figures = MetricTable.of("", estimates, _CORPUS_METRICS).transposed()
        rows = {
            title: [(f"{corpus.at_risk:,}/{corpus.subjects:,}", ""), *figures.rows[title]]
            if corpus
            else _withheld_row(len(figures.columns))
            for title, corpus in summary.corpora.items()
        }
        return MetricTable(f"Within each corpus: {model}", ["At risk", *figures.columns], rows)

    return [table(model) for model in summary.models] if summary.corpora else []


def confusion_tables(summary: Summary) -> list[MetricTable]:
    return [_confusion_table(name, matrices) for name, matrices in summary.confusion.items()]


def group_tables(groups: Mapping[str, Breakdown]) -> list[MetricTable]:
    """Return two tables for each column of --by: the misses, and the false alerts."""

    def table(title: str, whom: str, by_group: dict[str, Errors | None]) -> MetricTable:
        models = next((list(errors.shares) for errors in by_group.values() if errors), [])
        rows = {
            group: cells(errors) if errors else _withheld_row(len(models))
            for group, errors in (by_group or {THE_REST: None}).items()
        }
        return MetricTable(title, [whom, *models], rows)

    def cells(errors: Errors) -> list[Cell]:
        return [(f"{errors.subjects:,}", "")] + [
            (f"{share:.0%}", f"[{low:.0%}, {high:.0%}]")
            for share, low, high in errors.shares.values()
        ]

    return [
        table(f"{title}, by {column}", whom, by_group)
        for column, breakdown in groups.items()
        for title, whom, by_group in (
            ("Missed", "At risk", breakdown.missed),
            ("Falsely alerted", "Controls", breakdown.falsely_alerted),
        )
    ]


def ranking_table(summary: Summary) -> MetricTable:
    """Return the campaigns' metrics of the top of the ranking, such as P@10."""
    keys = [key for key in _all_metrics(summary) if re.fullmatch(r"(p|ndcg)\d+\w*_k\d+", key)]
    return MetricTable.of("Ranking by score", summary.models, keys)


def rounds_table(models: Mapping[str, Sequence[Readings]]) -> MetricTable:
    """Return the AUC and the macro F1 after a few of the rounds."""
    last = max(int(repeat.round.max()) for repeat in next(iter(models.values())))
    rounds, rows = [*(number for number in _ROUNDS if number < last), last], {}
    groups = by_round(models, rounds).group_by("model", "reading", maintain_order=True)
    for (name, reading), frame in groups:
        for key in ("auc", "macro_f1") if reading == "final" else ("macro_f1",):
            title = title_of(key) if key == "auc" else f"{title_of(key)}, {reading}"
            rows[f"{name}: {title}"] = [
                _NO_VALUE if value is None else (f"{value:.3f}", "") for value in frame[key]
            ]
    return MetricTable("Round by round", list(map(str, rounds)), rows)


def write_tables(path: PathLike, summary: Summary) -> None:
    """Write the tables for a paper.

    A task's table has a row for each run, the best first, as in the organisers' overviews.
    """
    main = main_table(summary, with_trivial=False)
    tables = [
        main.transposed() if summary.shown else main,
        *corpus_tables(summary),
        ranking_table(summary).without_empty_rows(),
        _energy_table(summary),
    ]
    tables = [table for table in tables if table.rows]
    text = render(template_for(path), tables=tables, conventions=summary.conventions)
    write_text(path, output_kinds.PAPER_TABLES, text)


def template_for(path: PathLike) -> str:
    """Return the template for a file of tables, or refuse the file's suffix."""
    if (suffix := Path(path).suffix.lower()) not in _TEMPLATES:
        raise InputError(f"{path}: tables are Markdown or LaTeX. End the name in .md or .tex.")
    return _TEMPLATES[suffix]


def _overview_table(summary: Summary) -> MetricTable:
    """Return a row for each model: how well it ranks, whom it alerts, and how early."""
    columns = [title_of(summary.auc_key), "At risk found", "Falsely alerted", "Median post"]
    further = ["erde30", "macro_f1"] if summary.confusion else ["erde30"]
    rows = {}
    for name, estimate in (summary.models | _trivial_policies(summary)).items():
        delay, bare = estimate.metrics["latency_tp"], Estimate(estimate.metrics, {})
        rows[name] = [
            *_brief_cells(estimate, summary.auc_key),
            _NO_VALUE if delay is None else (f"{round(delay - summary.delay_offset, 1):,g}", ""),
            *(_cell(bare, key, ".3f") for key in further),
        ]
    return MetricTable("", [*columns, *map(title_of, further)], rows)


def _brief_corpus_table(summary: Summary) -> MetricTable:
    columns, rows = ["At risk", "AUC", "At risk found", "Falsely alerted"], {}
    for title, corpus in summary.corpora.items():
        if corpus is None:
            rows[title] = _withheld_row(len(columns) - 1)
            continue
        size = f"{corpus.at_risk:,}/{corpus.subjects:,}", ""
        for name, estimate in corpus.models.items():
            row = f"{title}: {name}" if len(corpus.models) > 1 else title
            rows[row] = [size, *_brief_cells(estimate, "auc")]
    return MetricTable("Within each corpus", columns, rows)


def _brief_cells(estimate: Estimate, auc_key: str) -> list[Cell]:
    """Return the AUC, the share of those at risk found, and the share of controls alerted."""

    def percent(key: str, *, complement: bool = False) -> Cell:
        if (value := estimate.metrics[key]) is None:
            return _NO_VALUE
        shares = np.array([value, *(estimate.intervals.get(key) or ())])
        shown, *ends = 100 * (1 - shares if complement else shares)
        return f"{shown:z.0f}%", f"[{min(ends):z.0f}, {max(ends):z.0f}]" if ends else ""

    return [
        _cell(estimate, auc_key, ".2f"),
        percent("sensitivity"),
        percent("specificity", complement=True),
    ]


def _differences_table(summary: Summary) -> MetricTable:
    title = f"Paired differences from {quoted(next(iter(summary.models)))}"
    return MetricTable.of(title, summary.differences, _main_metrics(summary), sign="+")


def _revisable_table(summary: Summary) -> MetricTable:
    both = {
        f"{name}, {reading}": estimates[name]
        for name in summary.revisable
        for reading, estimates in (("final", summary.models), ("revisable", summary.revisable))
    }
    title = "Alerts final, or answers revisable"
    return MetricTable.of(title, both, _REVISABLE_METRICS).transposed()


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


def _energy_table(summary: Summary) -> MetricTable:
    def cell(value: float) -> Cell:
        return np.format_float_positional(value, 3, fractional=False, trim="-"), ""

    rows = {
        name: [cell(energy[key] * factor) for key, factor in _ENERGY_COLUMNS.values()]
        for name, energy in summary.energy.items()
    }
    return MetricTable("A mean round, as CodeCarbon estimates it", list(_ENERGY_COLUMNS), rows)


def _main_metrics(summary: Summary) -> Sequence[str]:
    """Return the task's metrics, with those of contexts or of each class where there are any."""
    if not summary.shown:
        return _MAIN_METRICS
    of_classes = [key for key in _all_metrics(summary) if key.startswith(("rmse_", "pearson_"))]
    shown = [*summary.shown, *summary.ranks]
    lead_times = _LEAD_TIMES if "days_before_tp" in shown else ()
    return [*shown, *lead_times, AUC_WITHIN, *(f"{key}_c" for key in summary.shown), *of_classes]


def _all_metrics(summary: Summary) -> Iterable[str]:
    return dict.fromkeys(key for estimate in summary.models.values() for key in estimate.metrics)


def _trivial_policies(summary: Summary) -> dict[str, Estimate]:
    """Return "alert all" and "alert none" without intervals, as they are only there for scale."""
    return {name: Estimate(estimate.metrics, {}) for name, estimate in summary.trivial.items()}


def _withheld_row(figures: int) -> list[Cell]:
    return [("withheld", ""), *[_NO_VALUE] * figures]


def _cell(estimate: Estimate, key: str, style: str) -> Cell:
    value, interval = estimate.metrics.get(key), estimate.intervals.get(key)
    return (
        "-" if value is None else f"{value:{style}}",
        f"[{interval[0]:{style}}, {interval[1]:{style}}]" if interval else "",
    )
