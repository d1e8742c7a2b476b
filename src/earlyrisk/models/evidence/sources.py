"""Each source turns posts into items, which its experts score: sentences, pictures or posts."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from itertools import compress
from typing import ClassVar

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from earlyrisk._utils.arrays import Arrays, Floats, Ints
from earlyrisk._utils.imports import IMPORT_LOCK
from earlyrisk.features.anchors import ANCHORS, THEME_ENDS, closeness_to_signs
from earlyrisk.features.batch import Batch, Embeddings, Feature
from earlyrisk.features.behaviour import NEEDS, Behaviour
from earlyrisk.features.encoder.encoder import Encoder
from earlyrisk.features.pictures.encoders import recipe_of
from earlyrisk.features.pictures.posts import Pictures
from earlyrisk.features.terms import choose_vocabulary, inverse_frequency, tfidf
from earlyrisk.models.evidence.experts import OF_BEHAVIOUR, OF_IMAGES, OF_MOODS, OF_TEXT, Expert
from earlyrisk.models.evidence.inputs import Inputs

#: Terms are divided by this power of the sentence's length, so a long one dilutes them less.
_NORM_POWER = 0.5
#: Pictures are seen along this many principal axes for each root of their number.
_AXES_BY_ROOT = 1.5


class AnchorEmbeddings(Feature[Floats]):
    """The embedding of each anchor sentence. Only training needs them, as the fit keeps a copy."""

    unit = "constant"
    uses_encoder = True

    def __call__(self, posts: pl.DataFrame, encoder: Encoder) -> Floats:
        return Embeddings()(pl.DataFrame({"text": ANCHORS}), encoder)


class Source(ABC):
    #: Of its arrays, among all that a fit learned.
    prefix: ClassVar[str]

    @property
    @abstractmethod
    def experts(self) -> tuple[Expert, ...]: ...

    @abstractmethod
    def counts(self, batch: Batch) -> Ints:
        """Return how many items each post has."""

    def learn(self, batch: Batch) -> Arrays:
        """Return what `inputs` needs, which no label may inform."""
        return {}

    def columns(self, learned: Arrays) -> list[str]:
        """Return the columns that posts must have, given the arrays of a fit under any prefix."""
        return []

    @abstractmethod
    def inputs(self, learned: Arrays, batch: Batch) -> Inputs:
        """Return a row for each item."""


@dataclass(frozen=True)
class Sentences(Source):
    prefix, experts = "", OF_TEXT

    def counts(self, batch: Batch) -> Ints:
        return batch.sentence_counts

    def learn(self, batch: Batch) -> Arrays:
        vocabulary = choose_vocabulary(batch.terms, batch.groups[batch.sentence_owner])
        return {
            "anchors": batch[AnchorEmbeddings()],
            "theme_ends": THEME_ENDS,
            "vocabulary": vocabulary,
            "idf": inverse_frequency(batch.terms_in(vocabulary)),
        }

    def inputs(self, learned: Arrays, batch: Batch) -> Inputs:
        signs = closeness_to_signs(batch.embeddings, learned["anchors"], learned["theme_ends"])
        terms = tfidf(batch.terms_in(learned["vocabulary"]), learned["idf"], _NORM_POWER)
        return Inputs(self.counts(batch), batch.embeddings, signs, terms)


@dataclass(frozen=True)
class Images(Source):
    prefix = "images."

    pictures: Pictures

    @property
    def experts(self) -> tuple[Expert, ...]:
        return OF_MOODS if recipe_of(self.pictures.encoder).reads_mood else OF_IMAGES

    def counts(self, batch: Batch) -> Ints:
        return batch[self.pictures].counts

    def learn(self, batch: Batch) -> Arrays:
        """Weak labels can weigh only a few directions, so keep the main ones: more, given more."""
        with IMPORT_LOCK:
            from sklearn.utils.extmath import randomized_svd

        vectors = _unit(batch[self.pictures].vectors)
        centre = vectors.mean(axis=0)
        count = min(*vectors.shape, round(_AXES_BY_ROOT * len(vectors) ** 0.5))
        return {
            "centre": centre,
            "axes": randomized_svd(vectors - centre, count, random_state=0)[2],
        }

    def columns(self, learned: Arrays) -> list[str]:
        return ["image"]

    def inputs(self, learned: Arrays, batch: Batch) -> Inputs:
        rows = batch[self.pictures]
        unit = _unit((_unit(rows.vectors) - learned["centre"]) @ learned["axes"].T)
        return Inputs(rows.counts, unit, rows.looks.astype(np.float32), _no_terms(unit))


@dataclass(frozen=True)
class Habits(Source):
    prefix, experts = "behaviour.", OF_BEHAVIOUR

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
        """What is unknown of a post counts as usual."""
        counts = self.counts(batch)
        rows = np.nan_to_num(batch[self.behaviour][counts > 0] - learned["usual"]).astype(
            np.float32
        )
        return Inputs(counts, rows[:, :0], rows[:, learned["known"]], _no_terms(rows))


def _unit(rows: Floats) -> Floats:
    unit: Floats = rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-4)
    return unit


def _no_terms(rows: Floats) -> csr_array:
    return csr_array((len(rows), 0), dtype=np.float32)
