"""The cohort report: one page that can be passed around."""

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

#: Those that get curves.
_MOST_MODELS = 8
#: The columns that fit across a printed page, with intervals and without.
_COLUMNS_WITH_INTERVALS, _COLUMNS_WITHOUT = 6, 11
#: What `settings` holds that has a place of its own on the page.
_APART = {"models", "policies", "policy", "sources", "versions", "data", "test_data"}


@dataclass(frozen=True, eq=False)
class Report:
    """All but `readings` is shown as it comes, and so must be fit to share."""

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
            general=_in_words({k: one for k, one in self.settings.items() if k not in _APART}),
            in_words=_in_words,
            parts_that_fit=_parts_that_fit,
            fewest=FEWEST_PEOPLE,
        )

    def drawings(self) -> dict[str, str]:
        """Return each figure as SVG, by the name of its file."""
        charts = [one for section in self.figures.values() for one in section.items()]
        return {f"{stem}.svg": str(svg(chart)) for stem, chart in charts}

    @property
    def first(self) -> str:
        return next(iter(self.summary.models))

    @cached_property
    def curves(self) -> dict[str, Curves]:
        return {name: Curves.of(one) for name, one in islice(self.readings.items(), _MOST_MODELS)}

    @cached_property
    def figures(self) -> dict[str, Figures]:
        """By section."""
        summary, curves = self.summary, self.curves
        unit = "Chunks" if self.settings["chunks"] else "Posts"
        return {
            "models": figures.side_by_side(summary),
            "last": figures.of_last_scores(summary, curves),
            "rounds": figures.by_round(curves, unit),
            "scores": figures.trajectories(curves, unit),
            "trade": figures.trade(curves),
            "ablation": figures.ablation(summary) if self.settings["ablate"] else {},
            "features": figures.ranking(self.features or {}),
        } | {
            f"by {column}": figures.errors(number, column, breakdown, self.first)
            for number, (column, breakdown) in enumerate(self.groups.items(), 1)
        }


def _parts_that_fit(table: MetricTable) -> list[MetricTable]:
    """Split a table into parts that each fit across a printed page."""
    table = table.without_empty_rows()
    has_intervals = any("," in span for row in table.rows.values() for _, span in row)
    return table.split(_COLUMNS_WITH_INTERVALS if has_intervals else _COLUMNS_WITHOUT)


def _in_words(settings: Mapping[str, Any], prefix: str = "") -> list[str]:
    """Return key=value for all that is set."""
    return [
        f"{prefix}{key}={one if isinstance(one, str) else json.dumps(one, ensure_ascii=False)}"
        for key, one in settings.items()
        if one not in (None, "", (), [])
    ]
