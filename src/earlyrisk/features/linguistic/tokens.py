"""Many texts as one run of words, so that whatever hangs on a word alone is worked out once."""

from collections.abc import Container
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from earlyrisk._utils.arrays import Bools, Ints
from earlyrisk.data.timelines import Timelines
from earlyrisk.features.words import hash_words

#: A sound entry of a list. Less their marks, such entries as ".45" or ":D" would be other words.
WHOLE_WORDS = r"^[\p{L}\p{N}](.*[\w*])?$"

_LETTERS = r"[\p{L}\p{M}\p{N}--\p{Han}]+"
_WORD = rf"{_LETTERS}(?:['’]{_LETTERS})*|\p{{Han}}"
#: Without their apostrophes these are other words: "I'll" is no sign of being ill.
_NEED_APOSTROPHE = ["i'll", "i'd", "we'll", "we're", "we'd", "he'll", "she'll", "she'd", "it's"]
_NOT_POSSESSIVE = r"^(he|she|that|there|here|what|who|where|how|let)'s$"


@dataclass(frozen=True, eq=False)
class Tokens:
    """`words[ids]` is every word in order, in lower case, and `texts` says whose each is."""

    words: pl.Series
    ids: Ints
    texts: Timelines

    @classmethod
    def of(cls, texts: pl.Series) -> Self:
        split = texts.str.normalize("NFKC").str.to_lowercase().str.extract_all(_WORD)
        run = split.explode().drop_nulls()
        words = run.unique()
        ids = run.cast(pl.Enum(words)).to_physical().to_numpy().astype(np.int32)
        return cls(words, ids, Timelines.of(split.list.len()))

    @cached_property
    def plain(self) -> pl.Series:
        """Each distinct word as the lists know it."""
        return plain_words(self.words)

    @cached_property
    def hashes(self) -> Ints:
        return hash_words(self.plain.to_list()).astype(np.int64)

    def among(self, words: Container[str]) -> Bools:
        """Flag the distinct words whose plain form is one of these."""
        return np.fromiter(map(words.__contains__, self.plain.to_list()), bool)

    def total(self, values: Ints | Bools) -> Ints:
        """Sum over each text, given a value for each distinct word."""
        totals: Ints = self._uses @ values.astype(np.int32)
        return totals.astype(np.int64)

    @cached_property
    def _uses(self) -> csr_array:
        """A row for each text, and a column for each distinct word."""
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
