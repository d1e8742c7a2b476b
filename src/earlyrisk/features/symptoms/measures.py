"""The two ways to measure symptoms: by the sentence model, or by the similarity to anchors."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from earlyrisk._utils.arrays import Arrays, Floats, Ints
from earlyrisk._utils.errors import InputError
from earlyrisk.data.states import prefixed, under
from earlyrisk.data.timelines import Timelines
from earlyrisk.features.encoder.encoder import Encoder
from earlyrisk.features.symptoms import levels, similarity
from earlyrisk.features.symptoms.anchors import Anchors
from earlyrisk.features.symptoms.sentence_model import can_read, read_signs, shipped_weights
from earlyrisk.features.symptoms.similarity import SymptomEmbeddings

_WEIGHTS = "sentence_model."


class Measure(ABC):
    """Finds some symptoms in sentences, and pools what it finds along timelines."""

    #: Whether a sentence's value for a symptom is a probability. If not, it is a similarity.
    gives_probability: ClassVar[bool]
    #: From this value on, a sentence is listed under a symptom.
    listed_from: ClassVar[float]

    @abstractmethod
    def read(self, embeddings: Floats) -> tuple[Floats, Floats]:
        """Return, in a row for each sentence, its value for each symptom and the score's inputs."""

    @abstractmethod
    def pool(
        self,
        values: Floats,
        counts: Ints,
        timelines: Timelines,
        memory: int,
        earlier: Floats | None = None,
    ) -> tuple[Floats, Floats]:
        """Return each column's level after each post, and each subject's final running sums.

        `counts` has each post's number of sentences. Pass the sums as `earlier` to carry on.
        """

    @abstractmethod
    def score(self, pooled: Floats) -> Floats:
        """Return the score for each row of pooled inputs."""

    @abstractmethod
    def summands(self, inputs: Floats) -> Floats:
        """Return what each input adds to its pool, beyond what a neutral sentence would."""

    @abstractmethod
    def to_arrays(self) -> Arrays:
        """Return all that `restore_measure` needs."""


@dataclass(frozen=True, eq=False)
class BySentenceModel(Measure):
    """A sentence's value is its probability of showing the symptom, and a level is their mean."""

    gives_probability = True
    listed_from = 0.5

    symptoms: tuple[str, ...]
    weights: Arrays

    def read(self, embeddings: Floats) -> tuple[Floats, Floats]:
        signs = read_signs(embeddings, self.weights)
        return levels.shown(signs, self.symptoms), levels.score_inputs(signs, self.symptoms)

    def pool(
        self,
        values: Floats,
        counts: Ints,
        timelines: Timelines,
        memory: int,
        earlier: Floats | None = None,
    ) -> tuple[Floats, Floats]:
        return levels.levels(values, counts, timelines, memory, earlier)

    def score(self, pooled: Floats) -> Floats:
        return levels.score(pooled)

    def summands(self, inputs: Floats) -> Floats:
        return inputs

    def to_arrays(self) -> Arrays:
        return {"symptoms": np.array(self.symptoms)} | prefixed(self.weights, _WEIGHTS)


@dataclass(frozen=True, eq=False)
class ByAnchors(Measure):
    """A sentence's value is its similarity to the symptom, and a level is their soft maximum."""

    gives_probability = False
    listed_from = 0.2

    directions: SymptomEmbeddings

    def read(self, embeddings: Floats) -> tuple[Floats, Floats]:
        similarities = self.directions.similarities(embeddings)
        return similarities, similarities.max(axis=1, keepdims=True)

    def pool(
        self,
        values: Floats,
        counts: Ints,
        timelines: Timelines,
        memory: int,
        earlier: Floats | None = None,
    ) -> tuple[Floats, Floats]:
        return similarity.pooled(values, counts, timelines, memory, earlier)

    def score(self, pooled: Floats) -> Floats:
        return pooled[:, 0]

    def summands(self, inputs: Floats) -> Floats:
        return similarity.soft_weights(inputs) - 1

    def to_arrays(self) -> Arrays:
        return {"centres": self.directions.centres, "contrasts": self.directions.contrasts}


def choose_measure(anchors: Anchors, encoder: Encoder) -> Measure:
    """Return the sentence model, unless the anchors are the user's or the encoder is another."""
    if anchors.is_users_own or not can_read(encoder.fingerprint):
        return ByAnchors(SymptomEmbeddings.of(anchors, encoder))
    return BySentenceModel(tuple(symptom.name for symptom in anchors.symptoms), shipped_weights())


def require_readable(encoder: Encoder) -> None:
    """Refuse an encoder whose embeddings the sentence model cannot read."""
    if not can_read(encoder.fingerprint):
        raise InputError(
            f"The sentence model, on which the built-in detectors rest, cannot read the encoder "
            f"{encoder.name}. Use the default encoder. The model symptoms works with any."
        )


def restore_measure(arrays: Arrays) -> Measure:
    """Undo `Measure.to_arrays`. Other arrays may be among them."""
    if "centres" in arrays:
        return ByAnchors(SymptomEmbeddings(arrays["centres"], arrays["contrasts"]))
    return BySentenceModel(tuple(arrays["symptoms"].tolist()), under(arrays, _WEIGHTS))
