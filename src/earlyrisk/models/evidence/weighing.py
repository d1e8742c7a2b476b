"""Which sources join the blend, and with what share, so that one which carries nothing is out."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
import polars as pl

from earlyrisk._utils.arrays import Bools, Floats, Ints

#: In standard errors. Chance passes it about one time in thirty, and then gets a small share.
_LEAST_LEAD = 2.0


def lead_over_chance(
    signals: Floats, shares: Sequence[float], labels: Bools, groups: Ints
) -> float:
    """Return by how many standard errors the AUC of the signals' blend is over a half.

    A group, such as a person's cases, counts as one subject.
    """
    ranks = pl.Series(signals / signals.std(axis=0).clip(1e-9) @ shares).rank().to_numpy()
    at_risk, controls = labels.sum(), (~labels).sum()
    excess = ranks[labels].sum() - at_risk * (len(labels) + 1) / 2
    variance = at_risk * controls * (len(labels) + 1) / 12
    return float(excess / np.sqrt(variance * len(labels) / len(np.unique(groups))))


def shares_of_sources(names: Sequence[str], lead: Callable[[str], float]) -> dict[str, float]:
    """Keep text, and each other source that beats chance out of fold, or else the best one."""
    if len(names) == 1:
        return {names[0]: 1.0}
    lead = cache(lead)
    kept = [name for name in names if name == "text" or lead(name) > _LEAST_LEAD]
    if len(kept) < 2:
        return {kept[0] if kept else max(names, key=lead): 1.0}
    weights = {name: max(lead(name), _LEAST_LEAD) - 1 for name in kept}
    return {name: weight / sum(weights.values()) for name, weight in weights.items()}
