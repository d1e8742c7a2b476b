"""Time, energy and CO2 a round, from cumulative readings, as MentalRiskES works them out."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from earlyrisk._utils.arrays import Floats
from earlyrisk._utils.energy import TOTALS

_STATISTICS: dict[str, Callable[[Any], Any]] = {
    "min": np.min,
    "max": np.max,
    "mean": np.mean,
    "desv": np.std,
}


def efficiency(
    readings: Iterable[Mapping[str, Any]],
    shortest: float = 0,
    since: Mapping[str, Any] | None = None,
) -> dict[str, float]:
    """Return each quantity's statistics over the rounds, or nothing if no reading counts.

    A meter starts afresh after an empty reading, or where its duration falls. A reading whose
    duration is under `shortest` is skipped. `since` is where the meter stood before the first.
    """
    rounds, before = [], _totals(since or {})
    for reading in readings:
        now = _totals(reading)
        if not reading:
            before = now
        elif now[0] >= shortest:
            rounds.append(now - before if now[0] >= before[0] else now)
            before = now
    return {
        f"{name}_{ending}": float(statistic(values))
        for name, values in zip(TOTALS, zip(*rounds, strict=True), strict=False)
        for ending, statistic in _STATISTICS.items()
    }


def _totals(reading: Mapping[str, Any]) -> Floats:
    return np.array([reading.get(name, 0) for name in TOTALS], float)
