"""MurmurHash3 (x86, 32 bits, seed 0) of many short spans of bytes at once.

The libraries take a call for each word, and scikit-learn a second to import.
"""

from collections.abc import Iterable
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from earlyrisk.arrays import Ints

_LONGEST = 32  # bytes; a longer span goes on by itself
_TAIL_MASKS = np.array([0, 0xFF, 0xFFFF, 0xFFFFFF], np.uint32)


def hash_strings(strings: Iterable[str]) -> Ints:
    """Return the hash of each string's UTF-8."""
    encoded = list(map(str.encode, strings))
    lengths = np.fromiter(map(len, encoded), np.int64, len(encoded))
    return hash_spans(b"".join(encoded), lengths.cumsum() - lengths, lengths)


def hash_spans(text: bytes, starts: Ints, lengths: Ints) -> Ints:
    """Return what scikit-learn's `murmurhash3_32` gives each span."""
    # The four bytes from each place on, as one number.
    blocks = np.ndarray(len(text) + 1, "<u4", text + bytes(4), strides=(1,)).astype(np.uint32)
    state = np.zeros(len(starts), np.uint32)
    rows = np.flatnonzero(lengths >= 4)
    for offset in range(0, _LONGEST, 4):
        state[rows] = _mixed(state.take(rows), _scrambled(blocks.take(starts.take(rows) + offset)))
        rows = rows.compress(lengths.take(rows) >= offset + 8)
        if not len(rows):
            break
    for row in rows:
        rest = blocks[starts[row] + _LONGEST : starts[row] + (lengths[row] & ~3) : 4]
        state[row] = reduce(_mixed, _scrambled(rest).tolist(), int(state[row]))
    state ^= _scrambled(blocks.take(starts + (lengths & ~3)) & _TAIL_MASKS.take(lengths & 3))
    state ^= lengths.astype(np.uint32)
    for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35), (16, 1)):
        state ^= state >> shift
        state *= factor
    return state.view(np.int32)


def _mixed(state: Any, block: Any) -> Any:
    """Take in one more block, on arrays or on Python's integers."""
    state = state ^ block
    return (((state << 13) | (state >> 19)) * 5 + 0xE6546B64) & 0xFFFFFFFF


def _scrambled(blocks: NDArray[np.uint32]) -> NDArray[np.uint32]:
    blocks = blocks * np.uint32(0xCC9E2D51)
    return ((blocks << np.uint32(15)) | (blocks >> np.uint32(17))) * np.uint32(0x1B873593)
