"""Names for the types of arrays, and the lengths of rows."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]

#: Named arrays: what a model has learned, or what it remembers of one subject.
Arrays: TypeAlias = dict[str, NDArray[Any]]


def row_lengths(rows: Floats) -> Floats:
    """Return each row's Euclidean length, as a column that is never 0 and so safe to divide by."""
    # Unlike np.linalg.norm, einsum makes no copy of the rows.
    lengths: Floats = np.sqrt(np.einsum("ij,ij->i", rows, rows)).clip(1e-12)[:, None]
    return lengths
