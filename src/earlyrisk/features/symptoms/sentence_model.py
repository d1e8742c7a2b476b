"""The sentence model: which symptoms a sentence shows, how distressed it is, and if it is urgent.

It is a small network on the default encoder's embedding. docs/methods/cards.md is its model card.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np
import safetensors.numpy
from scipy.special import expit

from earlyrisk._utils.arrays import Arrays, Bools, Floats
from earlyrisk.features.encoder.default import BASE_FINGERPRINT, default_fingerprint
from earlyrisk.features.symptoms.topics import TOPICS

WEIGHTS = files("earlyrisk.features.symptoms") / "sentence_model.safetensors"
#: How many sentences pass through the hidden layer at a time, to bound the memory.
_AT_ONCE = 4096


@dataclass(frozen=True, eq=False)
class Signs:
    """What the sentence model finds in some sentences. Each array has a row for each."""

    #: For each of `TOPICS`, the probability that it is the writer's own and present.
    topics: Floats
    #: From -1 for well-being, through 0 for neither, to 1 for severe distress.
    distress: Floats
    #: The logit of being urgent, less that at which a sentence is flagged.
    urgency: Floats

    @property
    def urgent(self) -> Bools:
        """Flag the statements of present suicidal intent, a plan, an attempt or self-harm."""
        return self.urgency > 0

    def any_of(self, topics: Iterable[str]) -> Floats:
        """Return each sentence's probability of showing at least one of these topics."""
        absent = 1 - self.topics[:, [TOPICS.index(topic) for topic in topics]]
        probability: Floats = 1 - absent.prod(axis=1)
        return probability


def can_read(fingerprint: str) -> bool:
    """Whether this is the default encoder or its base, whose embeddings lie in one space."""
    return fingerprint in (BASE_FINGERPRINT, default_fingerprint())


@cache
def shipped_weights() -> Arrays:
    """Return the weights that come with the package. Do not change them."""
    return safetensors.numpy.load(WEIGHTS.read_bytes())


def read_signs(embeddings: Floats, weights: Arrays | None = None) -> Signs:
    """Read sentences from their embeddings, which have a length of 1.

    A detector passes its own copy of the `weights`, so that it keeps its scores in later releases.
    """
    weights = weights or shipped_weights()
    outputs = np.empty((len(embeddings), len(weights["output.bias"])), np.float32)
    for start in range(0, len(embeddings), _AT_ONCE):
        rows = slice(start, start + _AT_ONCE)
        hidden = embeddings[rows] @ weights["hidden.weight"].T + weights["hidden.bias"]
        outputs[rows] = np.maximum(hidden, 0) @ weights["output.weight"].T + weights["output.bias"]
    return Signs(expit(outputs[:, :-2]), np.tanh(outputs[:, -2]), outputs[:, -1])
