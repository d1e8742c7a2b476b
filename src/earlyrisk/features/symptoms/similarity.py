"""A sentence's similarity to each symptom, and a timeline's.

The constants are part of the stored format of the model `symptoms`.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from earlyrisk.arrays import Floats, Ints, row_lengths
from earlyrisk.features.encoder import Encoder
from earlyrisk.features.symptoms.anchors import Anchors
from earlyrisk.timelines import Timelines

#: In posts.
MEMORY = 40

#: A sentence loses this part of its mean cosine to so many of the nearest contrasts.
_CONTRAST_WEIGHT, _NEAREST_CONTRASTS = 0.6, 3
#: In the soft maximum, a sentence that is this much more similar counts e times as much.
_SOFTNESS = 0.08
#: Every pool also holds this many sentences of similarity 0, which steady the first posts.
_NEUTRAL_SENTENCES = 2
#: Sentences that are compared with the contrasts at a time.
_BLOCK = 4096


@dataclass(frozen=True, eq=False)
class Directions:
    """Anchors as an encoder sees them. Every row has a length of 1."""

    #: A row for each symptom: the mean of its anchors.
    centres: Floats
    contrasts: Floats

    @classmethod
    def of(cls, anchors: Anchors, encoder: Encoder) -> Self:
        lists = [*(symptom.sentences for symptom in anchors.symptoms), anchors.contrasts]
        rows = encoder.encode([sentence for listed in lists for sentence in listed])
        ends = np.cumsum([len(listed) for listed in lists[:-1]])
        *of_symptoms, contrasts = np.split(rows / row_lengths(rows), ends)
        centres = np.array([one.mean(axis=0) for one in of_symptoms])
        return cls(centres / row_lengths(centres), contrasts)

    def __getitem__(self, _posts: Any) -> Self:
        """They are the same for any part of a batch."""
        return self

    def similarities(self, embeddings: Floats) -> Floats:
        """Return a row for each sentence, and a column for each symptom."""
        cosines = embeddings @ self.centres.T
        if nearest := min(_NEAREST_CONTRASTS, len(self.contrasts)):
            for start in range(0, len(embeddings), _BLOCK):
                rows = slice(start, start + _BLOCK)
                rivals = np.partition(embeddings[rows] @ self.contrasts.T, -nearest)[:, -nearest:]
                cosines[rows] -= _CONTRAST_WEIGHT * rivals.mean(axis=1, keepdims=True)
        similarities: Floats = cosines / row_lengths(embeddings)
        return similarities


def pooled(
    similarities: Floats,
    sentence_counts: Ints,
    timelines: Timelines,
    memory: int = MEMORY,
    earlier: Floats | None = None,
) -> tuple[Floats, Floats]:
    """Return each column's soft maximum after each post, and each subject's sums after their last.

    Each post that is not blank shrinks what came before by 1/memory. `earlier` takes such sums.
    """
    weights = np.exp(similarities.astype(float) / _SOFTNESS)
    added = np.column_stack([Timelines(sentence_counts).totals @ weights, sentence_counts])
    sums = timelines.running_sum(added, np.where(sentence_counts > 0, 1 - 1 / memory, 1), earlier)
    means = (sums[:, :-1] + _NEUTRAL_SENTENCES) / (sums[:, -1:] + _NEUTRAL_SENTENCES)
    return _SOFTNESS * np.log(means), sums[timelines.last]
