"""Hashed terms of sentences, their vocabulary and their TF-IDF weights.

A term is a token, a pair of neighbouring tokens, or a word's first five letters. Each Chinese
character is a token. Terms are known only by their hashes, so that a detector stores no words.
"""

import re
import unicodedata
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array
from sklearn.feature_extraction import FeatureHasher

from earlyrisk._utils.arrays import Floats, Ints

#: The number of possible hashes, each of which is a column of counts.
HASHES = 2**31 - 1
HASHER = FeatureHasher(HASHES, input_type="string", dtype=np.float32, alternate_sign=False)
#: A term enters a vocabulary only if at least this many subjects use it.
FEWEST_SUBJECTS = 3
LARGEST_VOCABULARY = 200_000

_HAN = "\u3400-\u9fff"
#: The gap in this range leaves out the skin tones.
_EMOJI = "\u2600-\u27bf\U0001f000-\U0001f3fa\U0001f400-\U0001faff"
_TOKEN = re.compile(f"[^\\W{_HAN}]+|[{_HAN}{_EMOJI}?!]")
_STEM_LETTERS = 5


def count_terms(sentences: list[str]) -> csr_array:
    """Return the counts of terms, with a row for each sentence and a column for each hash."""
    if not sentences:
        return csr_array((0, HASHES), dtype=np.float32)
    return csr_array(HASHER.transform(map(_terms, sentences)))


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


def _terms(sentence: str) -> list[str]:
    plain = unicodedata.normalize("NFKC", sentence).lower().replace("'", "").replace("’", "")
    tokens = _TOKEN.findall(plain)
    stems = [f"{token[:_STEM_LETTERS]}-" for token in tokens if len(token) >= _STEM_LETTERS]
    return [*tokens, *map(" ".join, pairwise(tokens)), *stems]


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
