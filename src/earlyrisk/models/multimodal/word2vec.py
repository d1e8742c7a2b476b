"""Word vectors (Mikolov et al. 2013) through gensim, which sees numbers in place of words."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from earlyrisk._utils.arrays import Arrays, Floats, Ints
from earlyrisk._utils.imports import IMPORT_LOCK
from earlyrisk.features.terms import choose_vocabulary, in_vocabulary
from earlyrisk.features.words import count_words
from earlyrisk.models.classic.doc2vec import posts_in_pieces


@dataclass(frozen=True)
class Word2vec:
    size: int
    epochs: int

    def learn(self, captions: pl.DataFrame, subjects: Ints, seed: int) -> Arrays:
        """Return the vocabulary, and a vector for each of its words. `subjects` is by post."""
        counts = count_words(captions["hashes"])
        vocabulary = choose_vocabulary(counts, subjects)
        words, vectors = in_vocabulary(counts, vocabulary), np.zeros((0, self.size), np.float32)
        if words.nnz:
            vectors = _standardised(self._train(words, seed))
        return {"vocabulary": vocabulary, "word_vectors": vectors}

    def _train(self, words: csr_array, seed: int) -> Floats:
        with IMPORT_LOCK:
            from gensim.models import Word2Vec

        model = Word2Vec(
            sg=1,
            vector_size=self.size,
            min_count=1,
            sorted_vocab=0,
            workers=1,  # more would race, and no seed would repeat
            seed=seed % 2**32,
        )
        model.build_vocab_from_freq(dict(enumerate(np.bincount(words.indices).tolist())))
        model.train(_Sentences(words), total_words=words.nnz, epochs=self.epochs)
        vectors: Floats = model.wv.vectors
        return vectors


def _standardised(vectors: Floats) -> NDArray[np.float32]:
    """Centre the vectors, as from little text all point one way. Each gets a mean square of 1."""
    centred = vectors - vectors.mean(axis=0)
    return np.asarray(centred / np.sqrt((centred**2).mean(1, keepdims=True)).clip(1e-12), "f")


@dataclass(frozen=True)
class _Sentences:
    """The posts as gensim wants them, made anew in each epoch rather than held as lists."""

    words: csr_array

    def __iter__(self) -> Iterator[list[int]]:
        return (piece for _, pieces in posts_in_pieces(self.words) for piece in pieces)
