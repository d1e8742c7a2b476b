"""The cohort report: one page that can be shared, as it holds no ids and no text from posts."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

from earlyrisk.data.targets import Target
from earlyrisk.metrics.curves import Curves
from earlyrisk.metrics.groups import FEWEST_PEOPLE, Breakdown
from earlyrisk.metrics.readings import Readings
from earlyrisk.metrics.summary import Summary
from earlyrisk.report import figures, headlines, tables
from earlyrisk.report.charts.drawing import svg
from earlyrisk.report.figures import Figures
from earlyrisk.report.prevalence import Rates, prevalence_table
from earlyrisk.report.rendering import page
from earlyrisk.report.tables import MetricTable

#: Only so many models get curves, as more could not be told apart.
_MOST_MODELS = 8
#: The columns that fit across a printed page, with intervals and without.
_COLUMNS_WITH_INTERVALS, _COLUMNS_WITHOUT = 6, 11
#: The keys of `settings` that have rows of their own on the page.
_SHOWN_APART = {"models", "policies", "policy", "sources", "versions", "data", "test_data"}


@dataclass(frozen=True, eq=False)
class Report:
    """The content of a report. All but `readings` is shown, so it must be safe to share."""

    summary: Summary
    readings: Mapping[str, Sequence[Readings]]
    description: str
    audit: Sequence[str]
    groups: Mapping[str, Breakdown]
    features: Mapping[str, float] | None
    settings: Mapping[str, Any]

    def to_html(self) -> str:
        summary = self.summary
        rates = {name: Rates.of(estimate) for name, estimate in summary.models.items()}
        return page(
            "report.html",
            "report.js",
            report=self,
            summary=summary,
            headlines=headlines,
            tables=tables,
            has_target=summary.target != str(Target()),
            rates=rates,
            prevalences=prevalence_table(rates, summary.at_risk / summary.subjects),
            general=_in_words(
                {key: value for key, value in self.settings.items() if key not in _SHOWN_APART}
            ),
            in_words=_in_words,
            parts_that_fit=_parts_that_fit,
            fewest=FEWEST_PEOPLE,
        )

    def drawings(self) -> dict[str, str]:
        """Return each figure as SVG, by the name of its file."""
        return {
            f"{stem}.svg": str(svg(chart))
            for section in self.figures.values()
            for stem, chart in section.items()
        }

    @property
    def first(self) -> str:
        return next(iter(self.summary.models))

    @cached_property
    def curves(self) -> dict[str, Curves]:
        return {name: Curves.of(runs) for name, runs in islice(self.readings.items(), _MOST_MODELS)}

    @cached_property
    def figures(self) -> dict[str, Figures]:
        """The charts of each section of the page."""
        summary, curves = self.summary, self.curves
        unit = "Chunks" if self.settings["chunks"] else "Posts"
        return {
            "models": figures.side_by_side(summary),
            "last": figures.of_last_scores(summary, curves),
            "rounds": figures.by_round(curves, unit),
            "scores": figures.trajectories(curves, unit),
            "trade": figures.trade_offs(curves),
            "ablation": figures.ablation(summary) if self.settings["ablate"] else {},
            "features": figures.feature_ranking(self.features or {}),
        } | {
            f"by {column}": figures.errors_by_group(number, column, breakdown, self.first)
            for number, (column, breakdown) in enumerate(self.groups.items(), 1)
        }


def _parts_that_fit(table: MetricTable) -> list[MetricTable]:
    """Split a table into parts that each fit across a printed page."""
    table = table.without_empty_rows()
    has_intervals = any("," in span for row in table.rows.values() for _, span in row)
    return table.split(_COLUMNS_WITH_INTERVALS if has_intervals else _COLUMNS_WITHOUT)


def _in_words(settings: Mapping[str, Any], prefix: str = "") -> list[str]:
    """Return key=value for all that is set."""
    texts = {
        key: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        for key, value in settings.items()
        if value not in (None, "", (), [])
    }
    return [f"{prefix}{key}={text}" for key, text in texts.items()]
