"""Ramiandrisoa and Mothe's ModLR: a classifier on the mean paragraph vector of the posts so far."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from earlyrisk.arrays import Arrays, Bools, Floats
from earlyrisk.cohort import Cohort
from earlyrisk.extras import require
from earlyrisk.features.batch import Batch, Extractor
from earlyrisk.features.terms import choose_vocabulary, in_vocabulary
from earlyrisk.features.words import Words, count_words
from earlyrisk.models.base import Model
from earlyrisk.models.classic.classifiers import Classifier, fit_classifier, probability
from earlyrisk.models.classic.paragraphs import Paragraphs
from earlyrisk.models.settings import check_settings
from earlyrisk.policies import Policy, Steps, four_steps
from earlyrisk.states import gather, prefixed, scatter, under


@dataclass(frozen=True)
class Doc2vec(Model):
    name = "doc2vec"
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

    def suited_to(self, cohort: Cohort) -> Self:
        _require_gensim()
        return self

    def extractors(self) -> tuple[Extractor[Any], ...]:
        return (Words(),)

    def vector_recipe(self) -> Hashable:
        return tuple(self._pair.values())

    def learn_vectors(self, batch: Batch, seed: int) -> Arrays:
        counts = count_words(batch[Words()])
        vocabulary = choose_vocabulary(counts, batch.groups[batch.timelines.owner])
        words = in_vocabulary(counts, vocabulary)
        learned: Arrays = {"vocabulary": vocabulary}
        if words.nnz:
            for prefix, one in self._pair.items():
                learned |= prefixed(one.train(words, seed), prefix)
        return learned

    def post_vectors(self, learned: Arrays, batch: Batch) -> Floats:
        """A post without a known word gets zeros, and is left out of the mean."""
        _require_gensim()
        words = in_vocabulary(count_words(batch[Words()]), learned["vocabulary"])
        if not words.nnz:
            return np.zeros((len(batch.posts), 2 * self.size), np.float32)
        return np.hstack(
            [one.infer(under(learned, prefix), words) for prefix, one in self._pair.items()]
        )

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

    @property
    def _pair(self) -> dict[str, Paragraphs]:
        return {
            prefix: Paragraphs(memory, self.size, self.window, self.epochs)
            for prefix, memory in (("dbow.", False), ("dm.", True))
        }


def _require_gensim() -> None:
    require("classic", "doc2vec", "gensim")


def _counted(batch: Batch) -> Floats:
    """Return each post's vector after a 1, or after a 0 if it has none."""
    return np.column_stack([batch.vectors.any(axis=1), batch.vectors]).astype(float)


def _means(sums: Floats) -> Floats:
    return sums[:, 1:] / np.where(sums[:, :1] > 0, sums[:, :1], np.nan)
