"""A sentence's similarity to each symptom, and a timeline's.

The constants are part of the stored format of the model `symptoms`.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from earlyrisk._utils.arrays import Floats, Ints, row_lengths
from earlyrisk.data.timelines import Timelines
from earlyrisk.features.encoder.encoder import Encoder
from earlyrisk.features.sentences import split_sentences
from earlyrisk.features.symptoms.anchors import Anchors, read_anchors

# SECTION: A sentence's similarity to each symptom, and a timeline's. The constants are part of the
# stored format of the model `symptoms`.


#: In posts.
MEMORY = 40

#: A sentence loses this part of its mean cosine to so many of the nearest contrasts.
_CONTRAST_WEIGHT, _NEAREST_CONTRASTS = 0.6, 3
#: In the soft maximum, a sentence that is this much more similar counts e times as much.
_SOFTNESS = 0.08
#: Every pool also holds this many sentences of similarity 0, which steady the first posts.
_NEUTRAL_SENTENCES = 2
#: Sentences that are compared with the contrasts at a time.
_BLOCK_SIMILARITY = 4096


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

    def similarities(self, embeddings: Floats) -> Floats:
        """Return a row for each sentence, and a column for each symptom."""
        cosines = embeddings @ self.centres.T
        if nearest := min(_NEAREST_CONTRASTS, len(self.contrasts)):
            for start in range(0, len(embeddings), _BLOCK_SIMILARITY):
                rows = slice(start, start + _BLOCK_SIMILARITY)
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


# SECTION: Timelines' similarity to each symptom after each post, and the sentences behind it.


#: Sentences that are kept for each subject and symptom.
TOP = 3
#: With the default encoder, a sentence under this seldom speaks of any symptom.
_LEAST_SIMILARITY = 0.2
#: Sentences whose embeddings are held at a time.
_BLOCK = 16_384


@dataclass(frozen=True, eq=False)
class Reading:
    """The sentences of whole timelines, with a row of similarities each."""

    timelines: Timelines
    #: How many sentences each post has.
    counts: Ints
    sentences: list[str]
    similarities: Floats

    @classmethod
    def of(
        cls,
        texts: Iterable[str],
        timelines: Timelines,
        directions: Directions,
        encoder: Encoder,
        embeddings: Floats | None = None,
    ) -> Self:
        """`embeddings` are the sentences', if the encoder has made them already."""
        by_post = [split_sentences(text) for text in texts]
        sentences = [sentence for post in by_post for sentence in post]
        similarities = np.empty((len(sentences), len(directions.centres)), np.float32)
        for start in range(0, len(sentences), _BLOCK):
            rows = slice(start, start + _BLOCK)
            block = encoder.encode(sentences[rows]) if embeddings is None else embeddings[rows]
            similarities[rows] = directions.similarities(block)
        return cls(timelines, np.array([len(post) for post in by_post]), sentences, similarities)

    def over_time(self) -> Floats:
        """Return a row for each post: the overall similarity so far, then each symptom's."""
        columns = np.column_stack([self.similarities.max(axis=1), self.similarities])
        return pooled(columns, self.counts, self.timelines)[0]

    def strongest(self, top: int) -> tuple[Ints, Ints, Ints, Ints]:
        """Return the symptom, row, post's row and place in that post of the strongest sentences.

        They come by subject, then by symptom, and then the strongest first.
        """
        rows, symptoms = np.nonzero(self.similarities >= _LEAST_SIMILARITY)
        by_post = Timelines(self.counts)
        group = self.timelines.owner[by_post.owner[rows]] * self.similarities.shape[1] + symptoms
        order = np.lexsort([-self.similarities[rows, symptoms], group])
        kept = order[Timelines(np.unique_counts(group).counts).k <= top]
        rows = rows[kept]
        return symptoms[kept], rows, by_post.owner[rows], by_post.k[rows] - 1


class Sentence(NamedTuple):
    #: Its post, from 1, and its index in what `split_sentences` makes of that post, from 0.
    k: int
    sentence_index: int
    similarity: float
    #: The symptom that it is most similar to, which may be another.
    nearest: str


class Profile(NamedTuple):
    """One subject and one symptom."""

    symptom: str
    condition: str
    #: After each post.
    similarity: list[float]
    #: The strongest first. It is empty if no sentence comes close.
    sentences: list[Sentence]


def subject_profile(
    texts: Iterable[str],
    encoder: Encoder,
    anchors: Anchors | None = None,
    top: int = TOP,
    embeddings: Floats | None = None,
) -> list[Profile]:
    """Take one subject's posts in order, one at least, and return a record for each symptom."""
    texts, anchors = list(texts), anchors or read_anchors()
    timeline, directions = Timelines.of([len(texts)]), Directions.of(anchors, encoder)
    reading = Reading.of(texts, timeline, directions, encoder, embeddings)
    profiles = [
        Profile(symptom.name, symptom.condition, column.tolist(), [])
        for symptom, column in zip(anchors.symptoms, reading.over_time().T[1:], strict=True)
    ]
    for symptom, row, post, place in np.column_stack(reading.strongest(top)).tolist():
        similarities = reading.similarities[row]
        nearest = profiles[similarities.argmax()].symptom
        found = Sentence(post + 1, place, float(similarities[symptom]), nearest)
        profiles[symptom].sentences.append(found)
    return profiles
