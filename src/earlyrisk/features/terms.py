"""Count the terms in sentences: words, pairs of words and stems, or characters for Chinese."""

import re
import unicodedata
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array
from sklearn.feature_extraction import FeatureHasher

from earlyrisk.arrays import Floats, Ints

#: A term is known by its 31-bit MurmurHash3, so that a detector stores no words.
HASHES = 2**31 - 1
FEWEST_SUBJECTS = 3
LARGEST_VOCABULARY = 200_000

_HAN, _EMOJI = "\u3400-\u9fff", "\u2600-\u27bf\U0001f000-\U0001f3fa\U0001f400-\U0001faff"
_TOKEN = re.compile(f"[^\\W{_HAN}]+|[{_HAN}{_EMOJI}?!]")  # skin tones are not tokens
_STEM = 5  # letters


def terms_of(sentence: str) -> list[str]:
    plain = unicodedata.normalize("NFKC", sentence).lower().replace("'", "").replace("’", "")
    words = _TOKEN.findall(plain)
    stems = [word[:_STEM] + "-" for word in words if len(word) >= _STEM]
    return [*words, *map(" ".join, pairwise(words)), *stems]


def count_terms(sentences: list[str]) -> csr_array:
    """Return counts with a row for each sentence and a column for each hash."""
    if not sentences:
        return csr_array((0, HASHES), dtype=np.float32)
    hasher = FeatureHasher(HASHES, input_type="string", dtype=np.float32, alternate_sign=False)
    return csr_array(hasher.transform(map(terms_of, sentences)))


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
    """Return the counts with a column for each term of the vocabulary, in the same order.

    Most terms are found by their hash's low bits, which is ten times as fast as a search.
    """
    hashes, none, listed = counts.indices, len(vocabulary), np.append(vocabulary, np.int32(-1))
    mask = 2 ** (16 * none).bit_length() - 1
    table = np.full(mask + 1, none, np.int32)
    table[vocabulary & mask] = np.arange(none)
    columns = table.take(hashes & mask)
    missed = np.flatnonzero(listed.take(columns) != hashes)
    crowded = missed[columns[missed] != none]  # another term has their place in the table
    columns[crowded] = vocabulary.searchsorted(hashes[crowded])
    known = csr_array((counts.data.copy(), columns, counts.indptr.copy()), (counts.shape[0], none))
    known.data[missed] *= listed[columns[missed]] == hashes[missed]
    known.eliminate_zeros()
    return known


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
    squares = csr_array((values**2, counts.indices, counts.indptr), shape=counts.shape)
    values /= np.repeat(squares.sum(axis=1) ** (norm_power / 2), np.diff(counts.indptr))
    return csr_array((values, counts.indices, counts.indptr), shape=counts.shape)
