"""Hashed terms of sentences, their vocabulary and their TF-IDF weights.

A term is a token, a pair of neighbouring tokens, or a word's first five letters. Each Chinese
character is a token. Terms are known only by their hashes, so that a detector stores no words.
"""

import re
import unicodedata

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from earlyrisk._utils.arrays import Floats, Ints
from earlyrisk.features.hashing import HASHES, hash_spans

#: A term enters a vocabulary only if at least this many subjects use it.
FEWEST_SUBJECTS = 3
LARGEST_VOCABULARY = 200_000

_HAN = "\u3400-\u9fff"
#: The gap in this range leaves out the skin tones.
_EMOJI = "\u2600-\u27bf\U0001f000-\U0001f3fa\U0001f400-\U0001faff"
_TOKEN = re.compile(f"[^\\W{_HAN}]+|[{_HAN}{_EMOJI}?!]")
#: `_TOKEN` as a table for bytes: ASCII is put in lower case, and what parts tokens becomes a space.
_TOKEN_BYTES = bytes(
    byte if byte > 127 or _TOKEN.match(chr(byte)) else ord(" ") for byte in range(256)
).lower()
#: UTF-8 never uses this byte, so it can mark the end of a sentence.
_END = 0xFF
_STEM_LETTERS = 5
#: Few enough that the arrays stay in the processor's cache.
_SENTENCES_AT_ONCE = 2000


def count_terms(sentences: list[str]) -> csr_array:
    """Return the counts of terms, with a row for each sentence and a column for each hash."""
    if not sentences:
        return csr_array((0, HASHES), dtype=np.float32)
    starts = range(0, len(sentences), _SENTENCES_AT_ONCE)
    parts = [_counts(sentences[start : start + _SENTENCES_AT_ONCE]) for start in starts]
    return parts[0] if len(parts) == 1 else vstack(parts)


def choose_vocabulary(counts: csr_array, subjects: Ints) -> Ints:
    """Return the sorted hashes of the terms that enough subjects use.

    `subjects` holds the subject of each row. If too many terms qualify, those that the most
    subjects use are kept.
    """
    # Pack each use of a term into one number: the subject in the high bits, the hash in the low.
    uses = np.repeat(subjects.astype(np.int64) << 32, np.diff(counts.indptr))
    uses |= counts.indices
    uses.sort()
    is_first = np.ones(len(uses), bool)
    is_first[1:] = uses[1:] != uses[:-1]
    hashes, users = np.unique(uses.astype(np.int32)[is_first], return_counts=True)
    commonest = np.argsort(-users, kind="stable")[:LARGEST_VOCABULARY]
    return np.sort(hashes[commonest[users[commonest] >= FEWEST_SUBJECTS]])


def in_vocabulary(counts: csr_array, vocabulary: Ints) -> csr_array:
    """Return the counts with a column for each term of the vocabulary, in the same order."""
    # The padding, which equals no hash, makes the index just past the vocabulary a valid one.
    padded_vocabulary = np.append(vocabulary, np.int32(-1))
    columns = _candidate_columns(counts.indices, padded_vocabulary)
    known = np.flatnonzero(padded_vocabulary.take(columns) == counts.indices)
    starts = known.searchsorted(counts.indptr).astype(counts.indptr.dtype)
    columns, shape = columns.take(known).astype(np.int32), (counts.shape[0], len(vocabulary))
    return csr_array((counts.data.take(known), columns, starts), shape)


def inverse_frequency(counts: csr_array) -> Floats:
    """Return each term's smoothed inverse document frequency (IDF). Each row is a document."""
    documents = np.bincount(counts.indices, minlength=counts.shape[1])
    idf: Floats = (np.log((1 + counts.shape[0]) / (1 + documents)) + 1).astype(np.float32)
    return idf


def log_counts(counts: Floats) -> Floats:
    """Return 1 + log(count), or 0 for a count of 0."""
    return np.log(np.maximum(counts, 1)) + (counts > 0)


def tfidf(counts: csr_array, idf: Floats, norm_power: float = 1) -> csr_array:
    """Return TF-IDF rows, each divided by its Euclidean length raised to `norm_power`."""
    values = log_counts(counts.data) * idf[counts.indices]
    rows = np.flatnonzero(sizes := np.diff(counts.indptr))
    squares = np.add.reduceat(values**2, counts.indptr[rows])
    values /= np.repeat(squares ** (norm_power / 2), sizes[rows])
    return csr_array((values, counts.indices, counts.indptr), shape=counts.shape)


def _counts(sentences: list[str]) -> csr_array:
    """Count terms without making a string of each.

    The tokens are laid out as one text with single spaces, so that "sleep" and "cant sleep" are
    both spans of it. A stem such as "sleep-" is a span of a copy of that text, in which a dash
    follows the fifth letter of each long word.
    """
    text = _spaced_tokens(sentences)
    letters = np.flatnonzero(text >> 6 != 2)  # The bytes at which a character of UTF-8 starts.
    spaces = np.flatnonzero(text[letters] == ord(" "))
    firsts = np.append(0, spaces + 1)[:-1]
    is_end = text[letters[firsts]] == _END
    rows, firsts, spaces = is_end.cumsum()[~is_end], firsts[~is_end], spaces[~is_end]
    starts, ends = letters[firsts], letters[spaces]
    pairs = np.flatnonzero(rows[1:] == rows[:-1])
    stems = np.flatnonzero(spaces - firsts >= _STEM_LETTERS)
    dashes, dashed = letters[firsts[stems] + _STEM_LETTERS], text.copy()
    dashed[dashes] = ord("-")

    starts = np.concatenate([starts, starts[pairs], len(text) + starts[stems]])
    ends = np.concatenate([ends, ends[pairs + 1], len(text) + dashes + 1])
    hashes = hash_spans(text.tobytes() + dashed.tobytes(), starts, ends - starts)
    rows = np.concatenate([rows, rows[pairs], rows[stems]])
    # Pack each use of a term into one number: the sentence in the high bits, the hash in the low.
    cells, counts = np.unique(rows << 32 | hashes, return_counts=True)
    row_starts = cells.searchsorted(np.arange(len(sentences) + 1) << 32).astype(np.int32)
    columns = cells.astype(np.int32)
    return csr_array((counts.astype(np.float32), columns, row_starts), (len(sentences), HASHES))


def _spaced_tokens(sentences: list[str]) -> NDArray[np.uint8]:
    """Return the tokens as UTF-8, with one space after each and `_END` after each sentence."""
    parts = [
        (sentence if sentence.isascii() else " ".join(_tokens(sentence))).encode()
        for sentence in sentences
    ]
    joined = (b" %c " % _END).join([*parts, b""]).replace(b"?", b" ? ").replace(b"!", b" ! ")
    text = np.frombuffer(joined.translate(_TOKEN_BYTES, delete=b"'"), np.uint8)
    in_token = text != ord(" ")
    return text.compress(in_token | np.append(False, in_token[:-1]))


def _tokens(sentence: str) -> list[str]:
    plain = unicodedata.normalize("NFKC", sentence).lower().replace("'", "").replace("’", "")
    return _TOKEN.findall(plain)


def _candidate_columns(hashes: Ints, padded_vocabulary: Ints) -> Ints:
    """Return where each hash is in the vocabulary, if it is there. Others get any valid index.

    Many hashes are looked up in a table by their low bits, which is seven times as fast as a
    binary search. For a few hashes, the table is not worth building.
    """
    vocabulary = padded_vocabulary[:-1]
    size = len(vocabulary)
    if len(hashes) < size / 4:
        return vocabulary.searchsorted(hashes)
    low_bits = 2 ** (16 * size).bit_length() - 1
    table = np.full(low_bits + 1, size, np.int32)
    table[vocabulary & low_bits] = np.arange(size)
    columns: Ints = table.take(hashes & low_bits)
    # Search for the hashes whose slot in the table is taken by another term.
    collisions = np.flatnonzero((padded_vocabulary.take(columns) != hashes) & (columns != size))
    columns[collisions] = vocabulary.searchsorted(hashes[collisions])
    return columns
