"""How the picture classifier did on pictures that it was not trained on."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from earlyrisk.arrays import Arrays


@dataclass(frozen=True)
class Accuracy:
    pictures: int
    #: None if no picture could be held out.
    accuracy: float | None
    #: What always naming the commoner label would reach.
    baseline: float | None

    @classmethod
    def of(cls, layers: Arrays) -> Self:
        counts = layers["held_out"]
        if not (total := int(counts.sum())):
            return cls(0, None, None)
        return cls(total, int(np.trace(counts)) / total, int(counts.sum(axis=1).max()) / total)

    def __str__(self) -> str:
        if not self.pictures:
            return "The picture classifier's accuracy is unknown, as no picture could be held out."
        return (
            f"The picture classifier's accuracy is {self.accuracy:.3f} on {self.pictures:,} "
            f"held-out pictures. Always naming the commoner label gives {self.baseline:.3f}."
        )
