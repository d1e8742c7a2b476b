"""MurmurHash3 (x86, 32 bits, seed 0) of many short spans of bytes at once."""

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import murmurhash3_32

from earlyrisk.arrays import Ints

_LONGEST = 32  # bytes; a longer span is hashed by itself
_TAIL_MASKS = np.array([0, 0xFF, 0xFFFF, 0xFFFFFF], np.uint32)


def hash_spans(text: bytes, starts: Ints, lengths: Ints) -> Ints:
    """Return what scikit-learn's `murmurhash3_32` gives each span."""
    # The four bytes from each place on, as one number.
    blocks = np.ndarray(len(text) + 1, "<u4", text + bytes(4), strides=(1,)).astype(np.uint32)
    state = np.zeros(len(starts), np.uint32)
    rows = np.flatnonzero(lengths >= 4)
    for offset in range(0, _LONGEST, 4):
        mixed = state.take(rows) ^ _scrambled(blocks.take(starts.take(rows) + offset))
        state[rows] = _rotated(mixed, 13) * 5 + 0xE6546B64
        rows = rows.compress(lengths.take(rows) >= offset + 8)
        if not len(rows):
            break
    state ^= _scrambled(blocks.take(starts + (lengths & ~3)) & _TAIL_MASKS.take(lengths & 3))
    state ^= lengths.astype(np.uint32)
    for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35), (16, 1)):
        state ^= state >> shift
        state *= factor
    hashes = state.view(np.int32)
    for row in rows:
        hashes[row] = murmurhash3_32(text[starts[row] : starts[row] + lengths[row]])
    return hashes


def _scrambled(blocks: NDArray[np.uint32]) -> NDArray[np.uint32]:
    return _rotated(blocks * np.uint32(0xCC9E2D51), 15) * np.uint32(0x1B873593)


def _rotated(values: NDArray[np.uint32], bits: int) -> NDArray[np.uint32]:
    return (values << np.uint32(bits)) | (values >> np.uint32(32 - bits))
