"""How similar a sentence, and a timeline so far, is to each symptom's anchors.

Saved detectors of the model `symptoms` rely on the constants here for their scores.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from earlyrisk._utils.arrays import Floats, Ints, row_lengths
from earlyrisk.data.timelines import Timelines
from earlyrisk.features.encoder.encoder import Encoder
from earlyrisk.features.symptoms.anchors import Anchors
from earlyrisk.features.symptoms.levels import fading_sums

#: A similarity is reduced by this weight times the mean cosine to this many nearest contrasts.
_CONTRAST_WEIGHT, _NEAREST_CONTRASTS = 0.6, 3
#: In the soft maximum, a sentence that is this much more similar counts e times as much.
_SOFTNESS = 0.08
#: The soft maximum also counts this many sentences of similarity 0, which steady the first posts.
_NEUTRAL_SENTENCES = 2
#: How many sentences are compared with the contrasts at a time, to bound the memory.
_COMPARED_AT_ONCE = 4096


@dataclass(frozen=True, eq=False)
class SymptomEmbeddings:
    """The embeddings of symptoms and of contrasts. Every row has a length of 1."""

    #: A row for each symptom: the mean of its anchors.
    centres: Floats
    #: A row for each contrast sentence.
    contrasts: Floats

    @classmethod
    def of(cls, anchors: Anchors, encoder: Encoder) -> Self:
        """Encode the anchors."""
        lists = [*(symptom.sentences for symptom in anchors.symptoms), anchors.contrasts]
        rows = encoder.encode([sentence for listed in lists for sentence in listed])
        ends = np.cumsum([len(listed) for listed in lists[:-1]])
        *of_symptoms, contrasts = np.split(rows / row_lengths(rows), ends)
        centres = np.array([symptom.mean(axis=0) for symptom in of_symptoms])
        return cls(centres / row_lengths(centres), contrasts)

    def similarities(self, embeddings: Floats) -> Floats:
        """Return the similarities, with a row for each sentence and a column for each symptom."""
        cosines = embeddings @ self.centres.T
        if nearest := min(_NEAREST_CONTRASTS, len(self.contrasts)):
            for start in range(0, len(embeddings), _COMPARED_AT_ONCE):
                rows = slice(start, start + _COMPARED_AT_ONCE)
                to_contrasts = np.partition(embeddings[rows] @ self.contrasts.T, -nearest)[
                    :, -nearest:
                ]
                cosines[rows] -= _CONTRAST_WEIGHT * to_contrasts.mean(axis=1, keepdims=True)
        similarities: Floats = cosines / row_lengths(embeddings)
        return similarities


def soft_weights(similarities: Floats) -> Floats:
    """Return how much each similarity counts in the soft maximum. One of 0 counts 1."""
    weights: Floats = np.exp(similarities.astype(float) / _SOFTNESS)
    return weights


def pooled(
    similarities: Floats,
    sentence_counts: Ints,
    timelines: Timelines,
    memory: int,
    earlier: Floats | None = None,
) -> tuple[Floats, Floats]:
    """Pool sentences' similarities along timelines, by a soft maximum that fades with each post.

    Return the pooled similarities after each post, and each subject's final running sums. Pass
    those sums as `earlier` to carry on with later posts. A blank post fades nothing.
    """
    sums = fading_sums(soft_weights(similarities), sentence_counts, timelines, memory, earlier)
    means = (sums[:, :-1] + _NEUTRAL_SENTENCES) / (sums[:, -1:] + _NEUTRAL_SENTENCES)
    return _SOFTNESS * np.log(means), sums[timelines.last]
