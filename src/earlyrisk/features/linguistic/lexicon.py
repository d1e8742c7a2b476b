"""Count listed words, stems and phrases with sparse arithmetic. Entries are held as hashes."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from earlyrisk._utils.arrays import Arrays, Ints
from earlyrisk.features.hashing import hash_words
from earlyrisk.features.linguistic.columns import AT
from earlyrisk.features.linguistic.tokens import Tokens

#: A phrase's key is built word by word, as key * _MIX + hash. The multiplier is odd, so that the
#: first words still affect the key after it overflows.
_MIX = np.int64(0x5851F42D4C957F2D)


@dataclass(frozen=True, eq=False)
class Lexicon:
    """Word lists in hashed form, each of which adds to one column of the tallies."""

    #: The sorted keys of the entries. Each prefix of a phrase has a key too, so that a search knows
    #: whether to try the next word.
    keys: Ints
    #: A row for each key and a column for each tally: 1 for an entry, and -1 for an exception.
    weights: csr_array
    #: The distinct lengths of the stems, which are the entries that end in *.
    stem_lengths: Ints

    @classmethod
    def of(cls, entries: pl.DataFrame) -> Self:
        """Build it from the columns word, category and perhaps weight (-1 for an exception).

        A word that ends in * matches every word with that stem. A phrase is matched as written.
        """
        tokens = Tokens.of(entries["word"])
        lengths, first = tokens.texts.lengths, tokens.texts.first
        keys, prefixes = np.zeros(len(entries), np.int64), []
        for place in range(lengths.max(initial=0)):
            longer = lengths > place
            keys[longer] = keys[longer] * _MIX + tokens.hashes[tokens.ids[first[longer] + place]]
            prefixes.append(keys[lengths > place + 1])
        starred = entries["word"].str.ends_with("*").to_numpy() & (lengths == 1)
        stems = tokens.plain[tokens.ids[first[starred]]]
        keys[starred] = hash_words(stems + "*")

        distinct = np.unique(np.concatenate([keys, *prefixes]))
        cells = np.searchsorted(distinct, keys), entries["category"].replace_strict(AT).to_numpy()
        weights = entries.get_column("weight", default=pl.Series([1] * len(entries))).to_numpy()
        matrix = csr_array((weights.astype(np.int32), cells), shape=(len(distinct), len(AT)))
        return cls(distinct, matrix.sign(), np.unique(stems.str.len_chars()).astype(np.int64))

    def to_arrays(self) -> Arrays:
        """Return the arrays that a detector stores."""
        cells = self.weights.tocoo()
        return {
            "lexicon_keys": self.keys,
            "lexicon_cells": np.stack([cells.data, cells.row, cells.col]),
            "lexicon_stem_lengths": self.stem_lengths,
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        """Rebuild a lexicon from the result of `to_arrays`."""
        keys, (weights, rows, columns) = arrays["lexicon_keys"], arrays["lexicon_cells"]
        matrix = csr_array((weights, (rows, columns)), shape=(len(keys), len(AT)))
        return cls(keys, matrix, arrays["lexicon_stem_lengths"])

    def count(self, tokens: Tokens) -> csr_array:
        """Count, for each text and category, the tokens at which an entry begins."""
        places, rows = map(np.concatenate, zip(*self._matches(tokens), strict=True))
        shape = (len(tokens.ids), len(self.keys))
        hits = csr_array((np.ones(len(rows), np.int32), (places, rows)), shape) @ self.weights
        hits.data = (hits.data > 0).astype(np.int32)
        return tokens.texts.totals.astype(np.int32) @ hits

    def _matches(self, tokens: Tokens) -> Iterator[tuple[Ints, Ints]]:
        """Yield the tokens at which stems, words and phrases match, with the rows of their keys."""

        def uses(hashes: Ints) -> tuple[Ints, Ints]:
            rows = self._rows(hashes)[tokens.ids]
            places = np.flatnonzero(rows >= 0)
            return places, rows[places]

        for length in self.stem_lengths.tolist():
            yield uses(hash_words((tokens.plain.str.head(length) + "*").to_list()))
        places, rows = uses(tokens.hashes)
        yield places, rows
        length, texts = 1, tokens.texts
        while len(places):
            fits = places + length <= texts.last[texts.owner[places]]
            places, keys = places[fits], self.keys[rows[fits]]
            rows = self._rows(keys * _MIX + tokens.hashes[tokens.ids[places + length]])
            places, rows, length = places[rows >= 0], rows[rows >= 0], length + 1
            yield places, rows

    def _rows(self, keys: Ints) -> Ints:
        """Return each key's row, or -1."""
        rows = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
        return np.where(self.keys[rows] == keys, rows, -1)
