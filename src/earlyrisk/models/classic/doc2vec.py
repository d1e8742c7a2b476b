"""Ramiandrisoa and Mothe's ModLR: a classifier on the mean paragraph vector of the posts so far."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from earlyrisk._utils.arrays import Arrays, Bools, Floats
from earlyrisk._utils.imports import IMPORT_LOCK, require
from earlyrisk.data.cohort import Cohort
from earlyrisk.data.states import gather, prefixed, scatter, under
from earlyrisk.features.batch import Batch
from earlyrisk.features.terms import choose_vocabulary, in_vocabulary
from earlyrisk.features.words import Words, count_words
from earlyrisk.models.base import Model, Needs, Vectoriser
from earlyrisk.models.classic.classifiers import Classifier, fit_classifier, probability
from earlyrisk.models.policies.base import Policy
from earlyrisk.models.policies.published import Steps, four_steps
from earlyrisk.models.settings import check_settings

# SECTION: Paragraph vectors (Le and Mikolov 2014) through gensim, the same in any process or batch.
# gensim sees a word only as its place in the vocabulary, so it has no text to log.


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


# SECTION: Ramiandrisoa and Mothe's ModLR: a classifier on the mean paragraph vector of the posts so
# far.


@dataclass(frozen=True)
class ParagraphVectors(Vectoriser):
    """Two paragraph vectors for each post, side by side: bag of words, and distributed memory."""

    size: int
    window: int
    epochs: int

    def fit(self, batch: Batch, seed: int) -> Arrays:
        counts = count_words(batch[Words()])
        vocabulary = choose_vocabulary(counts, batch.groups[batch.timelines.owner])
        words = in_vocabulary(counts, vocabulary)
        learned: Arrays = {"vocabulary": vocabulary}
        if words.nnz:
            for prefix, network in self._networks().items():
                learned |= prefixed(network.train(words, seed), prefix)
        return learned

    def transform(self, learned: Arrays, batch: Batch) -> Floats:
        """Return each post's vector. A post without a known word gets zeros."""
        networks = self._networks().items()
        words = in_vocabulary(count_words(batch[Words()]), learned["vocabulary"])
        if not words.nnz:
            return np.zeros((len(batch.posts), 2 * self.size), np.float32)
        return np.hstack(
            [network.infer(under(learned, prefix), words) for prefix, network in networks]
        )

    def _networks(self) -> dict[str, Paragraphs]:
        """Return the two networks, by the prefix of their arrays."""
        _require_gensim()
        return {
            prefix: Paragraphs(memory, self.size, self.window, self.epochs)
            for prefix, memory in (("dbow.", False), ("dm.", True))
        }


@dataclass(frozen=True)
class Doc2vec(Model):
    name = "doc2vec"
    reads = frozenset({Words()})
    gives_probability = True

    classifier: Classifier = "logistic"
    #: Of each of the two vectors of a post.
    size: int = 100
    window: int = 5
    epochs: int = 20
    l2: float = 10.0
    trees: int = 100

    def __post_init__(self) -> None:
        check_settings(self)

    def is_bound_to_language(self) -> bool:
        return True

    def own_policy(self) -> Policy:
        return Steps(four_steps())

    def needs(self, learned: Arrays | None = None) -> Needs:
        vectoriser = ParagraphVectors(self.size, self.window, self.epochs)
        return replace(super().needs(learned), vectoriser=vectoriser)

    def prepare(self, cohort: Cohort, scored: Cohort | None = None) -> Self:
        _require_gensim()
        return self

    def fit(self, batch: Batch, labels: Bools, seed: int) -> tuple[Arrays, None]:
        means = _means(batch.timelines.totals @ _counted(batch))
        classifier = fit_classifier(
            self.classifier, means, labels, trees=self.trees, l2=self.l2, seed=seed
        )
        return classifier, None

    def advance(
        self, learned: Arrays, batch: Batch, states: Sequence[Arrays]
    ) -> tuple[Floats, list[Arrays]]:
        rows = _counted(batch)
        sums = batch.timelines.running_sum(rows, start=gather(states, "sums", rows.shape[1:]))
        return probability(learned, _means(sums)), scatter(sums=sums[batch.timelines.last])


def _require_gensim() -> None:
    require("classic", "doc2vec", "gensim")


def _counted(batch: Batch) -> Floats:
    """Return each post's vector after a 1, or after a 0 if it has none."""
    return np.column_stack([batch.vectors.any(axis=1), batch.vectors]).astype(float)


def _means(sums: Floats) -> Floats:
    return sums[:, 1:] / np.where(sums[:, :1] > 0, sums[:, :1], np.nan)
