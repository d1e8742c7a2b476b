"""What every model is: it reads posts, and gives a score after each."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, TypeAlias

import numpy as np

from earlyrisk.arrays import Arrays, Bools, Floats
from earlyrisk.features.batch import Batch, Feature

#: For each fold, what was learned in it, and flags for the subjects that it did not see.
Folds: TypeAlias = list[tuple[Arrays, Bools]]


@dataclass(frozen=True)
class Model(ABC):
    """A model's fields are its settings. It holds neither what it learns nor any subject's state.

    Subclass it as a frozen dataclass, with settings that JSON can store.
    """

    name: ClassVar[str]
    #: The features that `fit` and `advance` read from a batch, besides the posts themselves.
    reads: ClassVar[frozenset[Feature]] = frozenset()
    #: Whether a score is the probability of being at risk.
    gives_probability: ClassVar[bool] = False

    @property
    def uses_encoder(self) -> bool:
        return bool(self.reads & {"embeddings", "anchors"})

    @abstractmethod
    def fit(self, batch: Batch, labels: Bools, seed: int) -> tuple[Arrays, Floats | None]:
        """Learn from whole timelines, and return what was learned.

        A model that cross-validates as it learns also returns the out-of-fold score of each
        post, which the policy is tuned on. For None, the detector works those out.
        """

    @abstractmethod
    def advance(
        self, learned: Arrays, batch: Batch, states: Sequence[Arrays]
    ) -> tuple[Floats, list[Arrays]]:
        """Return a score for each post, and a new state for each subject."""


def held_out(folds: Folds, batch: Batch) -> Iterator[tuple[Arrays, Batch, Bools]]:
    """Yield what each fold learned, the subjects that it did not see, and flags for their posts."""
    for learned, unseen in folds:
        yield learned, batch.take(np.flatnonzero(unseen)), unseen[batch.timelines.owner]
