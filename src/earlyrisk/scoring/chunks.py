"""The delay that eRisk charged when it released timelines in chunks."""

import numpy as np

from earlyrisk.arrays import Ints


def delay_after(chunk: Ints, posts: Ints, count: int) -> Ints:
    """Of a timeline with so many `posts`. With fewer than `count`, it is 0 until the last chunk."""
    return np.where(chunk < count, posts // count * chunk, posts)


def chunk_of(k: Ints, posts: Ints, count: int) -> Ints:
    """Return the first chunk whose delay covers the k-th post."""
    size = posts // count
    return np.where(size > 0, -(-k // size.clip(1)), count).clip(max=count)
