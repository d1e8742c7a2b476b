"""What share of the alerts would be right at another prevalence: the positive predictive value."""

from dataclasses import dataclass

from earlyrisk.metrics.summary import Estimate
from earlyrisk.report.tables import MetricTable

_PREVALENCES = (0.01, 0.05, 0.1, 0.2)


@dataclass(frozen=True)
class Rates:
    """A model's true and false positive rates."""

    #: Three pairs of the two rates: as measured, and at the worst and best ends of their intervals.
    pairs: list[tuple[float, float]]

    @classmethod
    def of(cls, estimate: Estimate) -> "Rates":
        metrics, intervals = estimate.metrics, estimate.intervals
        found, false = metrics["recall"] or 0, 1 - (metrics["specificity"] or 0)
        least_found, most_found = intervals["recall"] or (0, 1)
        most_false, least_false = (1 - end for end in intervals["specificity"] or (0, 1))
        return cls([(found, false), (least_found, most_false), (most_found, least_false)])

    def right_at(self, prevalence: float) -> tuple[str, str]:
        """Return the share of alerts that are right, and its range. report.js does the same."""
        if not any(self.pairs[0]):
            return "no alerts", ""
        share, low, high = (
            prevalence * found / (prevalence * found + (1 - prevalence) * false)
            for found, false in self.pairs
        )
        return f"{share:.1%}", f"[{low:.1%}, {high:.1%}]"


def prevalence_table(rates: dict[str, Rates], own: float) -> MetricTable:
    """Return a row for each model, at some usual prevalences and at the cohort's `own`."""
    columns = [*(f"{prevalence:.0%} at risk" for prevalence in _PREVALENCES), f"{own:.0%}, as here"]
    rows = {
        name: [model.right_at(prevalence) for prevalence in (*_PREVALENCES, own)]
        for name, model in rates.items()
    }
    return MetricTable("Alerts that would be right", columns, rows)
