"""What share of alerts would be right, were some other share of people at risk."""

from dataclasses import dataclass

from earlyrisk.metrics.summary import Estimate
from earlyrisk.report.tables import MetricTable

_USUAL = (0.01, 0.05, 0.1, 0.2)


@dataclass(frozen=True)
class Rates:
    """Pairs of the shares alerted, at risk and in controls: as measured, at worst and at best."""

    pairs: list[tuple[float, float]]

    @classmethod
    def of(cls, estimate: Estimate) -> "Rates":
        metrics, intervals = estimate.metrics, estimate.intervals
        found, false = metrics["recall"] or 0, 1 - (metrics["specificity"] or 0)
        least_found, most_found = intervals["recall"] or (0, 1)
        most_false, least_false = (1 - end for end in intervals["specificity"] or (0, 1))
        return cls([(found, false), (least_found, most_false), (most_found, least_false)])

    def right_at(self, prevalence: float) -> tuple[str, str]:
        """Return the share and its range. `report.js` does the same for the reader's value."""
        if not any(self.pairs[0]):
            return "no alerts", ""
        share, low, high = (
            prevalence * found / (prevalence * found + (1 - prevalence) * false)
            for found, false in self.pairs
        )
        return f"{share:.1%}", f"[{low:.1%}, {high:.1%}]"


def prevalence_table(rates: dict[str, Rates], own: float) -> MetricTable:
    columns = [*(f"{one:.0%} at risk" for one in _USUAL), f"{own:.0%}, as here"]
    rows = {name: [one.right_at(at) for at in (*_USUAL, own)] for name, one in rates.items()}
    return MetricTable("Alerts that would be right", columns, rows)
