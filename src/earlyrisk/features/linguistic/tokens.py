"""Tokenise many texts together, so that each distinct word is looked up only once."""

from collections.abc import Container
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from earlyrisk._utils.arrays import Bools, Ints
from earlyrisk.data.timelines import Timelines
from earlyrisk.features.hashing import hash_words

#: What a usable entry of a word list looks like. Tokenising drops punctuation, so entries such as
#: ".45" or ":D" would match the wrong words.
WHOLE_WORDS = r"^[\p{L}\p{N}](.*[\w*])?$"

_LETTERS = r"[\p{L}\p{M}\p{N}--\p{Han}]+"
_WORD = rf"{_LETTERS}(?:['’]{_LETTERS})*|\p{{Han}}"
#: These keep their apostrophes, as they would otherwise become other words, such as "ill".
_NEED_APOSTROPHE = ["i'll", "i'd", "we'll", "we're", "we'd", "he'll", "she'll", "she'd", "it's"]
_NOT_POSSESSIVE = r"^(he|she|that|there|here|what|who|where|how|let)'s$"


@dataclass(frozen=True, eq=False)
class Tokens:
    """The words of many texts, laid end to end."""

    #: The distinct words, in lower case.
    words: pl.Series
    #: For each token in order, the index of its word in `words`.
    ids: Ints
    #: Which tokens belong to which text.
    texts: Timelines

    @classmethod
    def of(cls, texts: pl.Series) -> Self:
        """Tokenise the texts."""
        split = texts.str.normalize("NFKC").str.to_lowercase().str.extract_all(_WORD)
        tokens = split.explode().drop_nulls()
        words = tokens.unique()
        ids = tokens.cast(pl.Enum(words)).to_physical().to_numpy().astype(np.int32)
        return cls(words, ids, Timelines.of(split.list.len()))

    @cached_property
    def plain(self) -> pl.Series:
        """Each distinct word in the form that word lists use: see `plain_words`."""
        return plain_words(self.words)

    @cached_property
    def hashes(self) -> Ints:
        """The hash of each distinct word's plain form."""
        return hash_words(self.plain.to_list()).astype(np.int64)

    def among(self, words: Container[str]) -> Bools:
        """Flag the distinct words whose plain form is one of these."""
        return np.fromiter(map(words.__contains__, self.plain.to_list()), bool)

    def total(self, values: Ints | Bools) -> Ints:
        """Given a value for each distinct word, return the sum over each text's tokens."""
        totals: Ints = self._counts @ values.astype(np.int32)
        return totals.astype(np.int64)

    @cached_property
    def _counts(self) -> csr_array:
        """The counts, with a row for each text and a column for each distinct word."""
        starts, shape = self.texts.totals.indptr, (len(self.texts), len(self.words))
        return csr_array((np.ones(len(self.ids), np.int32), self.ids, starts), shape)


def plain_words(words: pl.Series) -> pl.Series:
    """Drop accents, apostrophes and the possessive ending."""
    word = pl.col("word")
    return (
        words.str.normalize("NFD")
        .str.replace_all(r"[\u0300-\u036f]", "")
        .str.replace_all("’", "'", literal=True)
        .to_frame("word")
        .select(
            pl.when(word.is_in(_NEED_APOSTROPHE))
            .then(word)
            .when(word.str.contains(_NOT_POSSESSIVE))
            .then(word.str.replace("'", "", literal=True))
            .otherwise(word.str.strip_suffix("'s").str.replace_all("'", "", literal=True))
        )
        .to_series()
    )
