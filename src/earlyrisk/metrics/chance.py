"""Tell whether a result could be chance, by measuring again with the labels shuffled."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from earlyrisk._utils.arrays import Floats, Ints
from earlyrisk._utils.errors import counted
from earlyrisk.data.targets import Labels
from earlyrisk.metrics.folds import by_group

#: The level of significance.
LEVEL = 0.05


@dataclass(frozen=True)
class Chance:
    """The verdict on whether a model's AUC could be chance."""

    better_than_chance: bool
    #: The p-value of the permutation test. Without that test, the AUC's interval decides.
    p: float | None = None
    permutations: int = 0
    #: Whether only subjects of one corpus were compared, as they are in a pooled cohort.
    within_corpora: bool = False

    @classmethod
    def by_interval(cls, interval: tuple[float, float] | None, *, within_corpora: bool) -> "Chance":
        return cls(interval is not None and interval[0] > 0.5, within_corpora=within_corpora)

    @classmethod
    def by_permutation(
        cls,
        auc: float,
        labels: Labels,
        measure: Callable[[Labels], float],
        most: int,
        seed: int,
        corpus: Ints | None = None,
    ) -> "Chance":
        """Compare `auc` with what `measure` gives for up to `most` shuffles of the labels.

        The test stops as soon as p must be over the level, as in Besag and Clifford (1991).
        """
        random, enough, reached = np.random.default_rng(seed), int(LEVEL * (most + 1)) + 1, 0
        for tried in range(1, most + 1):
            shuffled = replace(labels, shares=labels.shares[_shuffle(labels, corpus, random)])
            # An undefined AUC counts as reaching the model's, which errs on the safe side.
            reached += not measure(shuffled) < auc - 1e-12
            if reached == enough:
                return cls(False, reached / tried, tried, corpus is not None)
        p = (reached + 1) / (most + 1)
        return cls(p <= LEVEL, p, most, corpus is not None)

    def __str__(self) -> str:
        """Return the end of a sentence that starts with "The scores"."""
        verdict = "are better than" if self.better_than_chance else "cannot be told from"
        verdict += " chance within corpora" if self.within_corpora else " chance"
        if self.p is not None:
            shuffles = counted(self.permutations, "shuffle")
            return f"{verdict}: p = {self.p:.2g}, from {shuffles} of the labels"
        if self.better_than_chance:
            return f"{verdict}: the AUC's interval lies over 0.5"
        if self.within_corpora:
            return f"{verdict}: nothing shows that the AUC there is over 0.5"
        return f"{verdict}: the AUC's interval does not lie over 0.5"


def _shuffle(labels: Labels, corpus: Ints | None, random: np.random.Generator) -> Ints:
    """Return whose label each subject gets.

    A group, such as one person's cases, takes all the labels of one of the same size and corpus.
    """
    _, group = by_group(labels.at_risk, labels.groups)
    alike: list[Ints | Floats] = [np.bincount(group)[group]]
    if corpus is not None:
        alike.append(by_group(corpus, labels.groups)[0][group])
    source = np.empty(len(group), np.int64)
    shuffled = random.permutation(len(group))[group]
    source[np.lexsort([group, *alike])] = np.lexsort([shuffled, *alike])
    return source
