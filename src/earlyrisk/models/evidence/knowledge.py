"""What `evidence` knows before it sees a label, and how far the labels move it from there.

Two experts read only what the sentence model finds. All that they take from the labels is which
conditions those are about, and whether they are about any. The fewer the subjects, the more of the
blend these experts get.
"""

import numpy as np
import polars as pl
from scipy.sparse import csr_array
from scipy.special import softmax

from earlyrisk._utils.arrays import Arrays, Floats
from earlyrisk.data.states import prefixed, under
from earlyrisk.features.anchors import ANCHORS, THEME_ENDS, closeness_to_signs
from earlyrisk.features.batch import Batch, Embeddings, Feature
from earlyrisk.features.encoder.encoder import Encoder
from earlyrisk.features.symptoms.levels import USUAL_SHARE, counted
from earlyrisk.features.symptoms.sentence_model import can_read, read_signs, shipped_weights
from earlyrisk.features.symptoms.topics import CONDITIONS, SYMPTOMS
from earlyrisk.models.evidence.experts import KNOWING_EXPERTS

_SENTENCE_MODEL = "sentence_model."
#: What the labels may be about: each condition, or any symptom. Saved detectors rely on the order.
_ABOUT = (*CONDITIONS.values(), SYMPTOMS)
#: The parts that distress may have, beside the symptoms.
_DISTRESS_PARTS = np.array([0.1, 0.4, 0.8])
#: How likely each guess is taken to be before any label is seen, by part and then as in `_ABOUT`.
#: Distress says much about depression and anxiety, and little about the other conditions.
_PRIOR = np.array([[4, 7, 1, 14, 4, 1], [13, 2, 4, 5, 1, 4], [13, 1, 5, 1, 1, 4]])


class Knowledge(Feature[Arrays]):
    """The sentence model or, for an encoder that it cannot read, the embedded anchors.

    Only training needs it, as the fit keeps a copy.
    """

    unit = "constant"
    uses_encoder = True

    def __call__(self, posts: pl.DataFrame, encoder: Encoder) -> Arrays:
        if can_read(encoder.fingerprint):
            return prefixed(shipped_weights(), _SENTENCE_MODEL)
        anchors = Embeddings()(pl.DataFrame({"text": ANCHORS}), encoder)
        return {"anchors": anchors, "theme_ends": THEME_ENDS}


def has_sentence_model(learned: Arrays) -> bool:
    return f"{_SENTENCE_MODEL}output.bias" in learned


def signs_of(learned: Arrays, batch: Batch) -> Floats:
    """Return how far each sentence shows each condition and any symptom, and last its distress.

    Without the sentence model, return its closeness to the anchors.
    """
    if not has_sentence_model(learned):
        return closeness_to_signs(batch.embeddings, learned["anchors"], learned["theme_ends"])
    weights = under(learned, _SENTENCE_MODEL)

    def read() -> tuple[Arrays, Floats]:
        signs = read_signs(batch.embeddings, weights)
        shown = [counted(signs, symptoms) for symptoms in _ABOUT]
        return weights, np.column_stack([*shown, signs.distress])

    # The result holds on to the weights, so that Python cannot reuse the id() for another array.
    return batch.once(("signs", id(weights["output.bias"])), read)[1]


def weigh_signs(signs: Floats, by_subject: csr_array, risk: Floats) -> tuple[Floats, Floats]:
    """Return the knowing experts' weights for the signs, and their prior shares of the blend.

    Each pair of a condition and a part for distress is a guess at what the labels mean. The result
    is the mean of the guesses, each weighted by its prior and by how well it fits the labels.
    """
    symptoms, distress = KNOWING_EXPERTS
    sums, counts = by_subject @ signs.astype(float), by_subject.sum(axis=1)[:, None]
    shown = _standardised(symptoms.logit(sums[:, :-1] / USUAL_SHARE, counts)[0])
    distressed = _standardised(distress.logit(sums[:, -1:], counts)[0])
    parts = _DISTRESS_PARTS[:, None, None]
    guesses = _standardised((1 - parts) * shown + parts * distressed)

    correlations = (_standardised(risk[:, None]) * guesses).mean(axis=1).clip(0, 0.99)
    belief = softmax(np.log(_PRIOR) - len(risk) / 2 * np.log1p(-(correlations**2)))
    weights = np.zeros((2, signs.shape[1]))
    weights[0, :-1], weights[1, -1] = belief.sum(axis=0) / USUAL_SHARE, 1
    part = belief.sum(axis=1) @ _DISTRESS_PARTS
    return weights, _trust((belief * correlations).sum(), len(risk)) * np.array([1 - part, part])


def _trust(correlation: float, subjects: int) -> float:
    """Return the knowing experts' share of the blend, given their correlation with the labels."""
    # A correlation of 0.4 is full support. Expecting that counts for as much as 30 subjects.
    support = min((subjects * correlation + 30 * 0.4) / (subjects + 30) / 0.4, 1)
    return max(support**2 * (0.25 + 0.65 * 60 / (60 + subjects)), 0.02)


def _standardised(values: Floats) -> Floats:
    """Standardise over the subjects, who lie along the last axis but one."""
    centred = values - values.mean(axis=-2, keepdims=True)
    standardised: Floats = centred / centred.std(axis=-2, keepdims=True).clip(1e-9)
    return standardised
