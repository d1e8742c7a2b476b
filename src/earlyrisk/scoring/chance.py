"""Tell whether a result could be chance, by measuring again with the labels shuffled."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from earlyrisk.arrays import Ints
from earlyrisk.scoring.folds import by_group
from earlyrisk.targets import Labels

LEVEL = 0.05


@dataclass(frozen=True)
class Chance:
    better_than_chance: bool
    #: Of the permutation test. Without one, the AUC's interval decides.
    p: float | None = None
    permutations: int = 0

    @classmethod
    def by_interval(cls, interval: tuple[float, float]) -> "Chance":
        return cls(interval[0] > 0.5)

    @classmethod
    def by_permutation(
        cls, auc: float, labels: Labels, measure: Callable[[Labels], float], most: int, seed: int
    ) -> "Chance":
        """Stop early once p must be over the level, as Besag and Clifford (1991) do."""
        random, enough, reached = np.random.default_rng(seed), int(LEVEL * (most + 1)) + 1, 0
        for tried in range(1, most + 1):
            shuffled = replace(labels, shares=labels.shares[_shuffle(labels, random)])
            reached += measure(shuffled) >= auc - 1e-12
            if reached == enough:
                return cls(False, reached / tried, tried)
        p = (reached + 1) / (most + 1)
        return cls(p <= LEVEL, p, most)

    def __str__(self) -> str:
        verdict = "is better than" if self.better_than_chance else "cannot be told from"
        if self.p is None:
            side = "lies over" if self.better_than_chance else "does not lie over"
            return f"{verdict} chance: the interval of its AUC {side} 0.5"
        return (
            f"{verdict} chance: p = {self.p:.2g}, from {self.permutations} shuffles of the labels"
        )


def _shuffle(labels: Labels, random: np.random.Generator) -> Ints:
    """Return whose label each subject gets. Groups of one size swap all of theirs."""
    _, group = by_group(labels.at_risk, labels.groups)
    size = np.bincount(group)[group]
    source = np.empty(len(group), np.int64)
    source[np.lexsort([group, size])] = np.lexsort([random.permutation(len(group))[group], size])
    return source
