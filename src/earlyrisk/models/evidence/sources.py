"""Each source turns posts into items, which its experts score: sentences, pictures or posts."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import ClassVar, Self

import numpy as np
from scipy.sparse import csr_array

from earlyrisk._utils.arrays import Arrays, Floats, Ints
from earlyrisk.data.timelines import Timelines
from earlyrisk.features.batch import Batch
from earlyrisk.features.behaviour import NEEDS, Behaviour
from earlyrisk.features.pictures.encoders import picture_encoder_spec
from earlyrisk.features.pictures.posts import Pictures
from earlyrisk.features.terms import choose_vocabulary, inverse_frequency, tfidf
from earlyrisk.models.estimators import principal_axes
from earlyrisk.models.evidence.experts import (
    BEHAVIOUR_EXPERTS,
    IMAGE_EXPERTS,
    KNOWING_EXPERTS,
    MOOD_EXPERTS,
    TEXT_EXPERTS,
    Expert,
)
from earlyrisk.models.evidence.knowledge import Knowledge, has_sentence_model, signs_of

#: A sentence's TF-IDF vector is divided by this power of its norm, so length dilutes a term less.
_NORM_POWER = 0.5
#: Pictures are projected on this many principal axes, times the square root of their number.
_AXES_BY_ROOT = 1.5


@dataclass(frozen=True, eq=False)
class Inputs:
    """A source's input matrix, with a row for each item. Its three blocks are never copied."""

    #: How many items each post has.
    counts: Ints
    #: Each row has a length of 1. A source without embeddings has no columns here.
    embeddings: Floats
    #: A few interpretable values, such as closeness to a theme, brightness or the hour.
    signs: Floats
    terms: csr_array

    @cached_property
    def by_post(self) -> csr_array:
        """`by_post @ values` sums the items' values within each post."""
        return Timelines(self.counts).totals

    def scores(self, weights: Floats, dense_rows: int | None = None) -> Floats:
        """Return a column of scores for each row of weights.

        Only the first `dense_rows` rows read the embeddings and signs. The others read only terms.
        """
        width, dense = self.embeddings.shape[1], weights[:dense_rows]
        of_dense = self.embeddings @ dense[:, :width].T
        of_dense += self.signs @ dense[:, width : width + self.signs.shape[1]].T
        scores: Floats = self.terms @ weights[:, width + self.signs.shape[1] :].T
        scores[:, :dense_rows] += of_dense
        return scores

    def gradient(self, of_scores: Floats, dense_rows: int) -> Floats:
        """Carry a gradient from the scores back to the weights."""
        dense = of_scores[:, :dense_rows].T
        of_dense = np.hstack([dense @ self.embeddings, dense @ self.signs])
        of_dense = np.pad(of_dense, ((0, of_scores.shape[1] - len(dense)), (0, 0)))
        return np.hstack([of_dense, of_scores.T @ self.terms])


class Source(ABC):
    """Turns posts into items, and says which experts score them."""

    #: Which of "text", "images" and "behaviour" it is.
    name: ClassVar[str]
    #: What the names of its learned arrays start with.
    prefix: ClassVar[str]

    @property
    @abstractmethod
    def experts(self) -> tuple[Expert, ...]: ...

    @abstractmethod
    def counts(self, batch: Batch) -> Ints:
        """Return how many items each post has."""

    def learn(self, batch: Batch) -> Arrays:
        """Return the arrays that `inputs` needs. They must not depend on the labels."""
        return {}

    def given(self, learned: Arrays) -> Self:
        """Return the source with the experts that suit these arrays."""
        return self

    def columns(self, learned: Arrays) -> list[str]:
        """Return the columns that posts must have, given the arrays of a fit under any prefix."""
        return []

    @abstractmethod
    def inputs(self, learned: Arrays, batch: Batch) -> Inputs:
        """Return a row for each item."""


@dataclass(frozen=True)
class Sentences(Source):
    """The items are sentences."""

    name, prefix = "text", ""

    has_sentence_model: bool = False

    @property
    def experts(self) -> tuple[Expert, ...]:
        return TEXT_EXPERTS + KNOWING_EXPERTS * self.has_sentence_model

    def given(self, learned: Arrays) -> Self:
        return replace(self, has_sentence_model=has_sentence_model(learned))

    def counts(self, batch: Batch) -> Ints:
        return batch.sentence_counts

    def learn(self, batch: Batch) -> Arrays:
        vocabulary = choose_vocabulary(batch.terms, batch.groups[batch.sentence_owner])
        idf = inverse_frequency(batch.terms_in(vocabulary))
        return batch[Knowledge()] | {"vocabulary": vocabulary, "idf": idf}

    def inputs(self, learned: Arrays, batch: Batch) -> Inputs:
        terms = tfidf(batch.terms_in(learned["vocabulary"]), learned["idf"], _NORM_POWER)
        return Inputs(self.counts(batch), batch.embeddings, signs_of(learned, batch), terms)


@dataclass(frozen=True)
class Images(Source):
    """The items are the pictures that can be read."""

    name, prefix = "images", "images."

    pictures: Pictures

    @property
    def experts(self) -> tuple[Expert, ...]:
        return (
            MOOD_EXPERTS
            if picture_encoder_spec(self.pictures.encoder).scores_grimness
            else IMAGE_EXPERTS
        )

    def counts(self, batch: Batch) -> Ints:
        return batch[self.pictures].counts

    def learn(self, batch: Batch) -> Arrays:
        """Find the main axes. Subjects' labels are weak, so they can weigh only a few of them."""
        vectors = _unit(batch[self.pictures].vectors)
        centre = vectors.mean(axis=0)
        count = min(*vectors.shape, round(_AXES_BY_ROOT * len(vectors) ** 0.5))
        return {"centre": centre, "axes": principal_axes(vectors - centre, count)}

    def columns(self, learned: Arrays) -> list[str]:
        return ["image"]

    def inputs(self, learned: Arrays, batch: Batch) -> Inputs:
        rows = batch[self.pictures]
        unit = _unit((_unit(rows.vectors) - learned["centre"]) @ learned["axes"].T)
        return Inputs(rows.counts, unit, rows.looks.astype(np.float32), _no_terms(unit))


@dataclass(frozen=True)
class Habits(Source):
    """The items are the posts of which any behaviour is known."""

    name, prefix, experts = "behaviour", "behaviour.", BEHAVIOUR_EXPERTS

    behaviour: Behaviour

    def counts(self, batch: Batch) -> Ints:
        counts: Ints = np.sign(np.count_nonzero(~np.isnan(batch[self.behaviour]), axis=1))
        return counts

    def learn(self, batch: Batch) -> Arrays:
        rows = batch[self.behaviour].astype(float)
        known = np.count_nonzero(~np.isnan(rows), axis=0)
        return {"known": known > 0, "usual": np.nansum(rows, axis=0) / known.clip(1)}

    def columns(self, learned: Arrays) -> list[str]:
        known = [flags for name, flags in learned.items() if name.endswith(f"{self.prefix}known")]
        return [column for flags in known for column in compress(NEEDS.values(), flags)]

    def inputs(self, learned: Arrays, batch: Batch) -> Inputs:
        """Return the posts' behaviour less its training mean, with 0 for what is unknown."""
        counts = self.counts(batch)
        rows = np.nan_to_num(batch[self.behaviour][counts > 0] - learned["usual"]).astype(
            np.float32
        )
        return Inputs(counts, rows[:, :0], rows[:, learned["known"]], _no_terms(rows))


def _unit(rows: Floats) -> Floats:
    """Scale each row to a length of 1."""
    unit: Floats = rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-4)
    return unit


def _no_terms(rows: Floats) -> csr_array:
    return csr_array((len(rows), 0), dtype=np.float32)
