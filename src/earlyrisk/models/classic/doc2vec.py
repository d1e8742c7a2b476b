"""Ramiandrisoa and Mothe's ModLR: a classifier on the mean paragraph vector of the posts so far."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from typing import TYPE_CHECKING, Self

import numpy as np

from earlyrisk._utils.arrays import Arrays, Bools, Floats
from earlyrisk._utils.imports import require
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

if TYPE_CHECKING:
    from earlyrisk.models.gensim_vectors import Paragraphs


def load_gensim(user: str) -> None:
    """Import gensim, or say how to install it. Call this before folds start in several threads."""
    require("classic", user, "gensim")
    import_module("earlyrisk.models.gensim_vectors")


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

    def _networks(self) -> dict[str, "Paragraphs"]:
        """Return the two networks, by the prefix of their arrays."""
        load_gensim("doc2vec")
        from earlyrisk.models.gensim_vectors import Paragraphs

        return {
            prefix: Paragraphs(memory, self.size, self.window, self.epochs)
            for prefix, memory in (("dbow.", False), ("dm.", True))
        }


@dataclass(frozen=True)
class Doc2vec(Model):
    """Ramiandrisoa and Mothe's ModLR: a classifier on the mean paragraph vector of the posts.

    It needs the extra `classic`. Its own policy is the four-step rule.

    Parameters
    ----------
    classifier : {"logistic", "forest", "svm", "bayes"}, default "logistic"
        The classifier.
    size : int, default 100
        The length of each of a post's two paragraph vectors.
    window : int, default 5
        How many words on each side are a word's context.
    epochs : int, default 20
        The passes over the posts when the vectors are learned and inferred.
    l2 : float, default 10.0
        The L2 penalty of logistic regression.
    trees : int, default 100
        The number of trees in the forest.

    Examples
    --------
    >>> import earlyrisk as er
    >>> from earlyrisk.models import Doc2vec
    >>> er.Detector(Doc2vec(size=10, epochs=2)).fit(er.read("study/")).rule.steps[0]
    Step(above=0.9, least_k=1, last_k=None, signal='score')
    """

    name = "doc2vec"
    reads = frozenset({Words()})
    gives_probability = True

    classifier: Classifier = "logistic"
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
        load_gensim(self.name)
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


def _counted(batch: Batch) -> Floats:
    """Return each post's vector after a count of 1, or of 0 if it has no vector."""
    return np.column_stack([batch.vectors.any(axis=1), batch.vectors]).astype(float)


def _means(sums: Floats) -> Floats:
    """Return the mean vectors, given sums of what `_counted` gives. With no posts they are NaN."""
    return sums[:, 1:] / np.where(sums[:, :1] > 0, sums[:, :1], np.nan)
