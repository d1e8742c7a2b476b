"""Time, energy and CO2 a round, from cumulative readings, as MentalRiskES works them out."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

#: In seconds, kg of CO2-equivalent, and kWh.
QUANTITIES = ("duration", "emissions", "cpu_energy", "gpu_energy", "ram_energy", "energy_consumed")
_STATISTICS = {"min": np.min, "max": np.max, "mean": np.mean, "desv": np.std}


def efficiency(readings: Iterable[Mapping[str, Any]], shortest: float = 0) -> dict[str, float]:
    """Return each quantity's statistics over the rounds, or nothing if no reading counts.

    A meter starts afresh after an empty reading, or where its duration falls. A reading whose
    duration is under `shortest` is skipped.
    """
    rounds, before = [], np.zeros(len(QUANTITIES))
    for reading in readings:
        now = np.array([reading.get(name, 0) for name in QUANTITIES], float)
        if not reading:
            before = now
        elif now[0] >= shortest:
            rounds.append(now - before if now[0] >= before[0] else now)
            before = now
    return {
        f"{name}_{ending}": float(statistic(values))
        for name, values in zip(QUANTITIES, zip(*rounds, strict=True), strict=False)
        for ending, statistic in _STATISTICS.items()
    }
