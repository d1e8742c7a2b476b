"""Each post's words in order, known by their hashes, so that a detector stores no words."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.sparse import csr_array
from sklearn.utils import murmurhash3_32

from earlyrisk.arrays import Ints
from earlyrisk.features.batch import Extractor
from earlyrisk.features.encoder import Encoder
from earlyrisk.features.terms import HASHES

_WORD = r"[\p{L}\p{M}\p{N}--\p{Han}]+|\p{Han}"


def split_words(texts: pl.Series) -> pl.Series:
    """Return a list for each text: lower case, no punctuation, Chinese a character at a time."""
    plain = texts.str.normalize("NFKC").str.to_lowercase().str.replace_many(["'", "’"], [""])
    return plain.str.extract_all(_WORD)


def hash_words(words: Iterable[str]) -> Ints:
    """Return the hashes that `count_terms` gives the same words."""
    return np.array([abs(murmurhash3_32(word)) % HASHES for word in words], np.int32)


@dataclass(frozen=True)
class Words(Extractor[pl.Series]):
    """A list of hashes for each post."""

    def __call__(self, posts: pl.DataFrame, encoder: Encoder) -> pl.Series:
        words = split_words(posts["text"])
        distinct = words.explode().drop_nulls().unique()
        hashed = pl.element().replace_strict(distinct, hash_words(distinct), return_dtype=pl.Int32)
        return words.list.eval(hashed).cast(pl.List(pl.Int32))


def count_words(words: pl.Series) -> csr_array:
    """Return what `Words` gave as counts, with a row for each post and a column for each hash.

    A row has an entry for each use of a word, in the order written.
    """
    hashes = words.explode().drop_nulls().to_numpy()
    starts = np.append(0, words.list.len().to_numpy().cumsum()).astype(np.int32)
    return csr_array((np.ones(len(hashes), np.float32), hashes, starts), (len(words), HASHES))
