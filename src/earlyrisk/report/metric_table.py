"""A table of figures with their intervals, as text."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Self

from earlyrisk.scoring.names import title_of
from earlyrisk.scoring.summary import Estimate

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
