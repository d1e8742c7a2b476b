"""Timelines' similarity to each symptom after each post, and the sentences behind it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from earlyrisk.arrays import Floats, Ints
from earlyrisk.features.encoder import Encoder
from earlyrisk.features.sentences import split_sentences
from earlyrisk.features.symptoms.anchors import Anchors, read_anchors
from earlyrisk.features.symptoms.similarity import Directions, pooled
from earlyrisk.timelines import Timelines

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
