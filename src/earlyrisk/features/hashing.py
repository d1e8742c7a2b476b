"""Hash many words at once, to the same columns as scikit-learn's `FeatureHasher`.

That class takes one Python string at a time. Replaying a million posts with `tfidf` takes about
7 s longer with it, so this module computes MurmurHash3 (x86, 32 bits, seed 0) on whole arrays.
"""

from collections.abc import Iterable
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from earlyrisk._utils.arrays import Ints

#: The number of possible hashes, each of which is a column of counts.
HASHES = 2**31 - 1
#: Few spans have more bytes than this, so the rest of each such span is hashed on its own.
_USUAL_BYTES = 32
#: These keep the 0 to 3 bytes that follow a span's last whole block.
_TAIL_MASKS = np.array([0, 0xFF, 0xFFFF, 0xFFFFFF], np.uint32)


def hash_words(words: Iterable[str]) -> Ints:
    """Return the hash of each word, which is the same as its column in `count_terms`."""
    encoded = list(map(str.encode, words))
    lengths = np.fromiter(map(len, encoded), np.int64, len(encoded))
    return hash_spans(b"".join(encoded), lengths.cumsum() - lengths, lengths)


def hash_spans(text: bytes, starts: Ints, lengths: Ints) -> Ints:
    """Return the hash of each span of `text`, from 0 to below `HASHES`."""
    # A block is four bytes read as one number. This array has the block that starts at each byte.
    blocks = np.ndarray(len(text) + 1, "<u4", text + bytes(4), strides=(1,)).astype(np.uint32)
    state = np.zeros(len(starts), np.uint32)
    unfinished = np.flatnonzero(lengths >= 4)
    for offset in range(0, _USUAL_BYTES, 4):
        next_blocks = _scrambled(blocks.take(starts.take(unfinished) + offset))
        state[unfinished] = _mixed(state.take(unfinished), next_blocks)
        unfinished = unfinished.compress(lengths.take(unfinished) >= offset + 8)
        if not len(unfinished):
            break
    for span in unfinished:
        rest = blocks[starts[span] + _USUAL_BYTES : starts[span] + (lengths[span] & ~3) : 4]
        state[span] = reduce(_mixed, _scrambled(rest).tolist(), int(state[span]))
    state ^= _scrambled(blocks.take(starts + (lengths & ~3)) & _TAIL_MASKS.take(lengths & 3))
    state ^= lengths.astype(np.uint32)
    for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35), (16, 1)):
        state ^= state >> shift
        state *= factor
    hashes: Ints = (np.abs(state.view(np.int32).astype(np.int64)) % HASHES).astype(np.int32)
    return hashes


def _mixed(state: Any, block: Any) -> Any:
    """Return the state after one more block. It takes arrays or Python's integers."""
    state = state ^ block
    return (((state << 13) | (state >> 19)) * 5 + 0xE6546B64) & 0xFFFFFFFF


def _scrambled(blocks: NDArray[np.uint32]) -> NDArray[np.uint32]:
    blocks = blocks * np.uint32(0xCC9E2D51)
    return ((blocks << np.uint32(15)) | (blocks >> np.uint32(17))) * np.uint32(0x1B873593)
