"""Windows of vectors, of words or of pictures, as the convolutions read them."""

from dataclasses import dataclass

import numpy as np

from earlyrisk.arrays import Floats, Ints
from earlyrisk.models.windows import Windows

#: How many places a convolution, or a pooling, takes in.
SPAN = 5


@dataclass(frozen=True, eq=False)
class VectorWindows(Windows):
    """What is held is vectors or, if there is a `table` of them, its row numbers."""

    table: Floats | None = None

    @property
    def width(self) -> int:
        return int((self.held if self.table is None else self.table).shape[1])

    def vectors(self, places: Ints) -> tuple[Floats, Ints]:
        """Return the vectors at these places, each once, and which of them is at each place."""
        keys = places if self.table is None else self.held[places]
        used, rows = np.unique(keys, return_inverse=True)
        return (self.held if self.table is None else self.table)[used], rows.reshape(places.shape)
