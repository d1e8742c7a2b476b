"""Count the terms in sentences: words, pairs of words and stems, or characters for Chinese."""

import re
import unicodedata
from collections.abc import Iterable
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from earlyrisk._utils.arrays import Floats, Ints

# SECTION: MurmurHash3 (x86, 32 bits, seed 0) of many short spans of bytes at once. The libraries
# take a call for each word, and scikit-learn a second to import.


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


# SECTION: Count the terms in sentences: words, pairs of words and stems, or characters for Chinese.


#: A term is known by its 31-bit MurmurHash3, so that a detector stores no words.
HASHES = 2**31 - 1
FEWEST_SUBJECTS = 3
LARGEST_VOCABULARY = 200_000

_HAN, _EMOJI = "\u3400-\u9fff", "\u2600-\u27bf\U0001f000-\U0001f3fa\U0001f400-\U0001faff"
_TOKEN = re.compile(f"[^\\W{_HAN}]+|[{_HAN}{_EMOJI}?!]")  # skin tones are not tokens
#: The same for ASCII, on bytes: lower case, and a space for whatever parts tokens.
_TOKEN_BYTES = bytes(
    byte if byte > 127 or _TOKEN.match(chr(byte)) else ord(" ") for byte in range(256)
).lower()
_MARK = 0xFF  # a byte that UTF-8 never uses
_STEM = 5  # letters
_SENTENCES_AT_ONCE = 2000  # so that the arrays stay in the processor's cache


def count_terms(sentences: list[str]) -> csr_array:
    """Return counts with a row for each sentence and a column for each hash."""
    if not sentences:
        return csr_array((0, HASHES), dtype=np.float32)
    starts = range(0, len(sentences), _SENTENCES_AT_ONCE)
    parts = [_counts(sentences[start : start + _SENTENCES_AT_ONCE]) for start in starts]
    return parts[0] if len(parts) == 1 else vstack(parts)


def _spaced(sentences: list[str]) -> NDArray[np.uint8]:
    """Return the tokens' UTF-8 with one space after each, and a mark after each sentence."""
    parts = [(one if one.isascii() else " ".join(_tokens(one))).encode() for one in sentences]
    joined = (b" %c " % _MARK).join([*parts, b""]).replace(b"?", b" ? ").replace(b"!", b" ! ")
    text = np.frombuffer(joined.translate(_TOKEN_BYTES, delete=b"'"), np.uint8)
    in_token = text != ord(" ")
    return text.compress(in_token | np.append(False, in_token[:-1]))


def _tokens(sentence: str) -> list[str]:
    plain = unicodedata.normalize("NFKC", sentence).lower().replace("'", "").replace("’", "")
    return _TOKEN.findall(plain)


def _counts(sentences: list[str]) -> csr_array:
    """With a space after each word, "sleep" and "cant sleep" are spans of one text.

    The stem "sleep-" is a span of a copy, which has a dash in place of each sixth letter.
    """
    text = _spaced(sentences)
    letters = np.flatnonzero(text >> 6 != 2)  # where each one's bytes start
    spaces = np.flatnonzero(text[letters] == ord(" "))
    firsts = np.append(0, spaces + 1)[:-1]
    is_mark = text[letters[firsts]] == _MARK
    rows, firsts, spaces = is_mark.cumsum()[~is_mark], firsts[~is_mark], spaces[~is_mark]
    starts, ends = letters[firsts], letters[spaces]
    pairs, stems = np.flatnonzero(rows[1:] == rows[:-1]), np.flatnonzero(spaces - firsts >= _STEM)
    dashes, dashed = letters[firsts[stems] + _STEM], text.copy()
    dashed[dashes] = ord("-")

    starts = np.concatenate([starts, starts[pairs], len(text) + starts[stems]])
    ends = np.concatenate([ends, ends[pairs + 1], len(text) + dashes + 1])
    hashes = hash_spans(text.tobytes() + dashed.tobytes(), starts, ends - starts)
    rows = np.concatenate([rows, rows[pairs], rows[stems]])
    places = rows << 32 | np.abs(hashes.astype(np.int64)) % HASHES
    places, counts = np.unique(places, return_counts=True)
    row_starts = places.searchsorted(np.arange(len(sentences) + 1) << 32).astype(np.int32)
    columns = places.astype(np.int32)
    return csr_array((counts.astype(np.float32), columns, row_starts), (len(sentences), HASHES))


def choose_vocabulary(counts: csr_array, subjects: Ints) -> Ints:
    """Return the sorted hashes of the terms that enough subjects use. `subjects` is by row."""
    uses = np.repeat(subjects.astype(np.int64) << 32, np.diff(counts.indptr))
    uses |= counts.indices
    uses.sort()
    is_new = np.ones(len(uses), bool)
    is_new[1:] = uses[1:] != uses[:-1]
    hashes, users = np.unique(uses.astype(np.int32)[is_new], return_counts=True)
    widest = np.argsort(-users, kind="stable")[:LARGEST_VOCABULARY]
    return np.sort(hashes[widest[users[widest] >= FEWEST_SUBJECTS]])


def in_vocabulary(counts: csr_array, vocabulary: Ints) -> csr_array:
    """Return the counts with a column for each term of the vocabulary, in the same order."""
    hashes, listed = counts.indices, np.append(vocabulary, np.int32(-1))
    few = len(hashes) < len(vocabulary) / 4
    columns = vocabulary.searchsorted(hashes) if few else _looked_up(hashes, listed)
    known = np.flatnonzero(listed.take(columns) == hashes)
    starts = known.searchsorted(counts.indptr).astype(counts.indptr.dtype)
    columns, shape = columns.take(known).astype(np.int32), (counts.shape[0], len(vocabulary))
    return csr_array((counts.data.take(known), columns, starts), shape)


def _looked_up(hashes: Ints, listed: Ints) -> Ints:
    """Most terms are found by their hash's low bits, which is ten times as fast as a search."""
    vocabulary, none = listed[:-1], len(listed) - 1
    mask = 2 ** (16 * none).bit_length() - 1
    table = np.full(mask + 1, none, np.int32)
    table[vocabulary & mask] = np.arange(none)
    columns: Ints = table.take(hashes & mask)
    # Another term may have their place in the table.
    crowded = np.flatnonzero((listed.take(columns) != hashes) & (columns != none))
    columns[crowded] = vocabulary.searchsorted(hashes[crowded])
    return columns


def inverse_frequency(counts: csr_array) -> Floats:
    """Return each term's smoothed IDF, with each row as a document."""
    documents = np.bincount(counts.indices, minlength=counts.shape[1])
    idf: Floats = (np.log((1 + counts.shape[0]) / (1 + documents)) + 1).astype(np.float32)
    return idf


def dampened(counts: Floats) -> Floats:
    """Return 1 + log(count), or 0 for a count of 0."""
    return np.log(np.maximum(counts, 1)) + (counts > 0)


def tfidf(counts: csr_array, idf: Floats, norm_power: float = 1) -> csr_array:
    """Return TF-IDF rows, each divided by this power of its length."""
    values = dampened(counts.data) * idf[counts.indices]
    rows = np.flatnonzero(sizes := np.diff(counts.indptr))
    squares = np.add.reduceat(values**2, counts.indptr[rows])
    values /= np.repeat(squares ** (norm_power / 2), sizes[rows])
    return csr_array((values, counts.indices, counts.indptr), shape=counts.shape)
