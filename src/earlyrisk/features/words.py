"""The words of each post, known only by their hashes, so that a detector stores no words."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from earlyrisk.features.batch import Feature
from earlyrisk.features.encoder.encoder import Encoder
from earlyrisk.features.hashing import HASHES, hash_words

_WORD = r"[\p{L}\p{M}\p{N}--\p{Han}]+|\p{Han}"


@dataclass(frozen=True)
class Words(Feature[pl.Series]):
    """The words of each post in the order written, as a list of hashes."""

    def __call__(self, posts: pl.DataFrame, encoder: Encoder) -> pl.Series:
        return hash_word_lists(split_words(posts["text"]))


def split_words(texts: pl.Series) -> pl.Series:
    """Return each text's words in lower case, without punctuation. A Chinese character is one."""
    plain = texts.str.normalize("NFKC").str.to_lowercase().str.replace_many(["'", "’"], [""])
    return plain.str.extract_all(_WORD)


def hash_word_lists(word_lists: pl.Series) -> pl.Series:
    """Return a list of hashes for each list of words. Each distinct word is hashed once."""
    distinct = word_lists.explode().drop_nulls().unique()
    hashes = pl.Series(hash_words(distinct))
    return word_lists.list.eval(
        pl.element().replace_strict(distinct, hashes, return_dtype=pl.Int32)
    )


def count_words(words: pl.Series) -> csr_array:
    """Turn the result of `Words` into counts, with a row for each post and a column for each hash.

    Repeated words are not summed: a row stores a 1 for each use of a word, in the order written.
    """
    hashes = words.explode().drop_nulls().to_numpy()
    starts = np.append(0, words.list.len().to_numpy().cumsum()).astype(np.int32)
    return csr_array((np.ones(len(hashes), np.float32), hashes, starts), (len(words), HASHES))
