"""Paragraph vectors (Le and Mikolov 2014) and word vectors (Mikolov et al. 2013), through gensim.

They come out the same in any process or batch. gensim sees each word only as its number in the
vocabulary, so it has no text to log. Every argument `words` is what `in_vocabulary` gives: a row
for each post, whose indices are its words in order.
"""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from gensim.models import Word2Vec
from gensim.models.doc2vec import Doc2Vec, TaggedDocument
from gensim.models.doc2vec_inner import train_document_dbow, train_document_dm
from scipy.sparse import csr_array

from earlyrisk._utils.arrays import Arrays, Floats

#: gensim reads at most so many words of a document, so a longer post goes in pieces.
_LONGEST = 10_000


@dataclass(frozen=True)
class Paragraphs:
    """One doc2vec network: distributed memory or, without `memory`, distributed bag of words."""

    memory: bool
    size: int
    window: int
    epochs: int

    def train(self, words: csr_array, seed: int) -> Arrays:
        """Train on the posts, and return the arrays that `infer` needs."""
        model, posts = self._untrained(seed), words.shape[0]
        model.dv.index_to_key = list(range(posts))
        counts = np.bincount(words.indices, minlength=words.shape[1])
        model.build_vocab_from_freq(dict(enumerate(counts.tolist())))
        model.train(_Documents(words), total_words=words.nnz, epochs=self.epochs)
        learned = {
            "output": model.syn1neg,
            "noise": model.cum_table,
            "sampling": model.wv.expandos["sample_int"],
        }
        return learned | ({"input": model.wv.vectors} if self.memory else {})

    def infer(self, learned: Arrays, words: csr_array) -> Floats:
        """Return a vector for each post.

        This is gensim's `infer_vector`, made repeatable. A vector starts from 0, not from Python's
        salted hash, and the post's own words seed the random draws.
        """
        model = self._restored(learned, words)
        step = train_document_dm if self.memory else train_document_dbow
        # Without these buffers gensim writes to memory that it has freed, and threads clash.
        buffers = ["work", "neu1"] if self.memory else ["work"]
        options: dict[str, Any] = {name: np.zeros(self.size, np.float32) for name in buffers}
        options |= {"learn_words": False, "learn_hidden": False}
        rates = np.linspace(model.alpha, model.min_alpha, self.epochs).tolist()
        vectors = np.zeros((words.shape[0], self.size), np.float32)
        for post, pieces in _posts_in_pieces(words):
            model.random.seed(zlib.crc32(repr(pieces).encode()))
            vector = vectors[post : post + 1]
            for rate in rates:
                for piece in pieces:
                    step(model, piece, [0], rate, doctag_vectors=vector, **options)
        return vectors

    def _untrained(self, seed: int) -> Any:
        options = _repeatable(seed)
        return Doc2Vec(dm=int(self.memory), vector_size=self.size, window=self.window, **options)

    def _restored(self, learned: Arrays, words: csr_array) -> Any:
        """Return a gensim model with the learned arrays, which knows the words of these posts."""

        # gensim reads these arrays through raw pointers, so enforce their types and shapes.
        def table(name: str, kind: type, *row: int) -> Any:
            return np.require(learned[name], kind, ["C", "A"]).reshape(words.shape[1], *row)

        model = self._untrained(0)
        model.wv.key_to_index = {word: word for word in np.unique(words.indices).tolist()}
        model.wv.expandos["sample_int"] = table("sampling", np.uint32)
        model.cum_table = table("noise", np.uint32)
        model.syn1neg = table("output", np.float32, self.size)
        if self.memory:
            model.wv.vectors = table("input", np.float32, self.size)
        return model


def train_word_vectors(words: csr_array, size: int, epochs: int, seed: int) -> Floats:
    """Return a skip-gram vector for each word of the vocabulary."""
    model = Word2Vec(sg=1, vector_size=size, **_repeatable(seed))
    model.build_vocab_from_freq(dict(enumerate(np.bincount(words.indices).tolist())))
    model.train(_Sentences(words), total_words=words.nnz, epochs=epochs)
    vectors: Floats = model.wv.vectors
    return vectors


def _repeatable(seed: int) -> dict[str, int]:
    """Return the options that keep the vocabulary as given, and make a seed repeat its result."""
    # Several workers would update the weights in an order that differs from run to run.
    return {"min_count": 1, "sorted_vocab": 0, "workers": 1, "seed": seed % 2**32}


@dataclass(frozen=True)
class _Sentences:
    """The posts as lists of words. They are made anew in each epoch, which saves memory."""

    words: csr_array

    def __iter__(self) -> Iterator[list[int]]:
        return (piece for _, pieces in _posts_in_pieces(self.words) for piece in pieces)


@dataclass(frozen=True)
class _Documents:
    """The same, with each list tagged by its post's row."""

    words: csr_array

    def __iter__(self) -> Iterator[Any]:
        for post, pieces in _posts_in_pieces(self.words):
            yield from (TaggedDocument(piece, [post]) for piece in pieces)


def _posts_in_pieces(words: csr_array) -> Iterator[tuple[int, list[list[int]]]]:
    """Yield the row and the pieces of each post that has a word."""
    for post, (start, end) in enumerate(pairwise(words.indptr.tolist())):
        if written := words.indices[start:end].tolist():
            yield post, [written[at : at + _LONGEST] for at in range(0, len(written), _LONGEST)]
