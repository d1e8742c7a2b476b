"""Build and take apart the states in which a detector remembers each subject.

A state is a dict of named arrays, which the caller keeps. A new subject's state is empty.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from earlyrisk._utils.arrays import Arrays


def gather(states: Sequence[Arrays], name: str, shape: tuple[int, ...] = ()) -> NDArray[Any]:
    """Stack one entry of each subject's state, with zeros for new subjects."""
    zeros = np.zeros(shape, np.int64)
    return np.array([state.get(name, zeros) for state in states])


def scatter(**entries: NDArray[Any]) -> list[Arrays]:
    """Make a state for each subject from arrays that have a row for each."""
    rows = zip(*entries.values(), strict=True)
    return [dict(zip(entries, map(np.array, row), strict=True)) for row in rows]


def prefixed(arrays: Arrays, prefix: str) -> Arrays:
    """Put a prefix before each name, so that several parts can share one state."""
    return {prefix + name: array for name, array in arrays.items()}


def under(arrays: Arrays, prefix: str) -> Arrays:
    """Return the arrays whose names have this prefix, with the prefix removed."""
    return {name.removeprefix(prefix): arrays[name] for name in arrays if name.startswith(prefix)}


def merged(states: Sequence[Arrays], more: Sequence[Arrays]) -> list[Arrays]:
    """Join two parts of each subject's state."""
    return [state | rest for state, rest in zip(states, more, strict=True)]
