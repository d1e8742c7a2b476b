"""The word vectors that the CNN reads."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from earlyrisk._utils.arrays import Arrays, Floats, Ints
from earlyrisk.features.terms import choose_vocabulary, in_vocabulary
from earlyrisk.features.words import count_words


@dataclass(frozen=True)
class Word2vec:
    """The settings of word2vec."""

    size: int
    epochs: int

    def learn(self, captions: pl.DataFrame, subjects: Ints, seed: int) -> Arrays:
        """Return the vocabulary, and a vector for each word. `subjects` are the posts' writers."""
        from earlyrisk.models.gensim_vectors import train_word_vectors

        counts = count_words(captions["hashes"])
        vocabulary = choose_vocabulary(counts, subjects)
        words, vectors = in_vocabulary(counts, vocabulary), np.zeros((0, self.size), np.float32)
        if words.nnz:
            vectors = _standardised(train_word_vectors(words, self.size, self.epochs, seed))
        return {"vocabulary": vocabulary, "word_vectors": vectors}


def _standardised(vectors: Floats) -> NDArray[np.float32]:
    """Centre the vectors, as little text makes them all alike, and give each a mean square of 1."""
    centred = vectors - vectors.mean(axis=0)
    return np.asarray(centred / np.sqrt((centred**2).mean(1, keepdims=True)).clip(1e-12), "f")
