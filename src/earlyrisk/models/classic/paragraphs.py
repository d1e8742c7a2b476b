"""Paragraph vectors (Le and Mikolov 2014) through gensim, the same in any process or batch.

gensim sees a word only as its place in the vocabulary, so it has no text to log.
"""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from earlyrisk.arrays import Arrays, Floats
from earlyrisk.importing import IMPORT_LOCK

_LONGEST = 10_000  # words; gensim reads no more of a document, so a longer post goes in pieces


@dataclass(frozen=True)
class Paragraphs:
    """Distributed memory or, without `memory`, distributed bag of words.

    `words` is what `in_vocabulary` gives: a row for each post, with its words in order.
    """

    memory: bool
    size: int
    window: int
    epochs: int

    def train(self, words: csr_array, seed: int) -> Arrays:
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

        This is gensim's `infer_vector` without its chance: a vector starts at 0 and not from
        Python's salted hash, and the post's own words seed the draws.
        """
        with IMPORT_LOCK:
            from gensim.models.doc2vec_inner import train_document_dbow, train_document_dm

        model = self._restored(learned, words)
        step = train_document_dm if self.memory else train_document_dbow
        # Without buffers of ours gensim writes to ones that it has freed, and threads clash.
        buffers = ["work", "neu1"] if self.memory else ["work"]
        options: dict[str, Any] = {name: np.zeros(self.size, np.float32) for name in buffers}
        options |= {"learn_words": False, "learn_hidden": False}
        rates = np.linspace(model.alpha, model.min_alpha, self.epochs).tolist()
        vectors = np.zeros((words.shape[0], self.size), np.float32)
        for post, pieces in posts_in_pieces(words):
            model.random.seed(zlib.crc32(repr(pieces).encode()))
            vector = vectors[post : post + 1]
            for rate in rates:
                for piece in pieces:
                    step(model, piece, [0], rate, doctag_vectors=vector, **options)
        return vectors

    def _untrained(self, seed: int) -> Any:
        with IMPORT_LOCK:
            from gensim.models.doc2vec import Doc2Vec

        return Doc2Vec(
            dm=int(self.memory),
            vector_size=self.size,
            window=self.window,
            min_count=1,
            sorted_vocab=0,
            workers=1,  # more would race, and no seed would repeat
            seed=seed % 2**32,
        )

    def _restored(self, learned: Arrays, words: csr_array) -> Any:
        # gensim reads these through bare pointers, so their types and shapes are made sure of.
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


@dataclass(frozen=True)
class _Documents:
    """The posts as gensim wants them, made anew in each epoch rather than held as lists."""

    words: csr_array

    def __iter__(self) -> Iterator[Any]:
        with IMPORT_LOCK:
            from gensim.models.doc2vec import TaggedDocument

        for post, pieces in posts_in_pieces(self.words):
            yield from (TaggedDocument(piece, [post]) for piece in pieces)


def posts_in_pieces(words: csr_array) -> Iterator[tuple[int, list[list[int]]]]:
    """Yield the row and the pieces of each post that has a word."""
    for post, (start, end) in enumerate(pairwise(words.indptr.tolist())):
        if written := words.indices[start:end].tolist():
            yield post, [written[at : at + _LONGEST] for at in range(0, len(written), _LONGEST)]
