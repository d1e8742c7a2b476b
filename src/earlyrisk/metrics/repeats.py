"""The mean of the metrics over repeated splits of one cohort."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from earlyrisk._utils.arrays import Floats, Ints
from earlyrisk.data.targets import Labels
from earlyrisk.metrics.imaginary import imaginary_weights, with_imaginary
from earlyrisk.metrics.outcomes import Metrics, Outcomes, as_metrics
from earlyrisk.metrics.ranking import ratio


@dataclass(frozen=True, eq=False)
class Repeats:
    """A model's outcomes in each repeat of a split.

    In a resample, a subject has the same weight in every repeat. The repeats are not independent
    samples, so resampling each alone would make the intervals too narrow.
    """

    parts: Sequence[Outcomes]
    #: The subjects, if they are to be resampled in the order of another run's.
    order: Sequence[str] = ()
    #: Whether everyone or no one is alerted, if these are the outcomes of a trivial policy.
    alerting: bool | None = None

    @cached_property
    def labels(self) -> Labels:
        """The labels of everyone who is scored in some repeat."""
        subjects = [subject for part in self.parts for subject in part.labels]
        shares = np.vstack([part.labels.shares for part in self.parts])
        groups = [part.labels.groups for part in self.parts if part.labels.groups is not None]
        first = self.parts[0].labels
        labels = Labels(
            subjects, shares, first.target, np.hstack(groups) if groups else None, first.dated
        )
        return labels.of(self.order or subjects)

    @property
    def posts(self) -> int:
        posts = np.zeros(len(self.labels), int)
        for part, places in zip(self.parts, self._places, strict=True):
            posts[places] = part.posts
        return int(posts.sum())

    def trivial(self, *, alert: bool) -> "Repeats":
        return Repeats([part.trivial(alert=alert) for part in self.parts], self.order, alert)

    def within(self, corpus: int) -> "Repeats":
        """Return the outcomes of one corpus. It has no parts if none of its subjects is scored."""
        parts = [part.take(np.flatnonzero(part.corpus == corpus)) for part in self.parts]
        return Repeats([replace(part, corpus=None) for part in parts if part.labels], self.order)

    def metrics(self) -> Metrics:
        return as_metrics(
            _means([part.measure(np.ones((1, len(part.labels)))) for part in self.parts])
        )

    def measure_with_imaginary(
        self, weights: Floats, imaginary: Floats, *, right: bool
    ) -> dict[str, Floats]:
        """Return the mean metrics with two imaginary people added, whom `imaginary` weighs.

        The run is taken to be `right` about both of them, or else wrong about both.
        """
        found = []
        for part, places in zip(self.parts, self._places, strict=True):
            # With a holdout, no one is scored in every repeat, so the imaginary people count less.
            added = imaginary_weights(part, imaginary) * len(places) / len(self.labels)
            extended = with_imaginary(part, right=right)
            extended = extended if self.alerting is None else extended.trivial(alert=self.alerting)
            found.append(extended.measure(np.hstack([weights[:, places], added])))
        return _means(found)

    @cached_property
    def _places(self) -> list[Ints]:
        place = {subject: row for row, subject in enumerate(self.labels)}
        return [np.array([place[subject] for subject in part.labels]) for part in self.parts]


def _means(by_repeat: Sequence[dict[str, Floats]]) -> dict[str, Floats]:
    """Average each metric over the repeats in which it is defined."""
    stacks = {name: np.array([values[name] for values in by_repeat]) for name in by_repeat[0]}
    return {
        name: ratio(np.nansum(stack, axis=0), (~np.isnan(stack)).sum(axis=0))
        for name, stack in stacks.items()
    }
