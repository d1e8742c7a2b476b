"""The mean of the metrics over repeated splits of one cohort."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from earlyrisk.arrays import Floats, Ints
from earlyrisk.scoring.metrics import Metrics, Outcomes, plain
from earlyrisk.scoring.ranking import ratio
from earlyrisk.targets import Labels


@dataclass(frozen=True, eq=False)
class Repeats:
    """A subject has one weight in all the repeats that score them, so intervals stay honest."""

    parts: Sequence[Outcomes]
    #: The subjects, if they are to be resampled in the order of another run's.
    order: Sequence[str] = ()

    @cached_property
    def labels(self) -> Labels:
        """Of everyone who is scored at all."""
        subjects = [subject for part in self.parts for subject in part.labels]
        shares = np.vstack([part.labels.shares for part in self.parts])
        groups = [part.labels.groups for part in self.parts if part.labels.groups is not None]
        target = self.parts[0].labels.target
        labels = Labels(subjects, shares, target, np.hstack(groups) if groups else None)
        return labels.of(self.order or subjects)

    @property
    def posts(self) -> int:
        posts = np.zeros(len(self.labels), int)
        for part, places in zip(self.parts, self._places, strict=True):
            posts[places] = part.posts
        return int(posts.sum())

    def trivial(self, *, alert: bool) -> "Repeats":
        return Repeats([part.trivial(alert=alert) for part in self.parts], self.order)

    def metrics(self) -> Metrics:
        return plain(self.measure(np.ones((1, len(self.labels)))))

    def measure(self, weights: Floats) -> dict[str, Floats]:
        """A mean is over the repeats in which the metric is defined."""
        found = [
            part.measure(weights[:, places])
            for part, places in zip(self.parts, self._places, strict=True)
        ]
        stacks = {name: np.array([one[name] for one in found]) for name in found[0]}
        return {
            name: ratio(np.nansum(stack, axis=0), (~np.isnan(stack)).sum(axis=0))
            for name, stack in stacks.items()
        }

    @cached_property
    def _places(self) -> list[Ints]:
        place = {subject: row for row, subject in enumerate(self.labels)}
        return [np.array([place[subject] for subject in part.labels]) for part in self.parts]
