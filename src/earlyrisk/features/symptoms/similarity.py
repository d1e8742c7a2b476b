"""How similar a sentence, and a timeline so far, is to each symptom.

Saved detectors of the model `symptoms` rely on the constants here for their scores.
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

#: How many posts a timeline's similarity remembers: each new post fades the earlier by 1/MEMORY.
MEMORY = 40
#: How many of the most similar sentences are reported for each subject and symptom.
TOP = 3

#: A similarity is reduced by this weight times the mean cosine to this many nearest contrasts.
_CONTRAST_WEIGHT, _NEAREST_CONTRASTS = 0.6, 3
#: In the soft maximum, a sentence that is this much more similar counts e times as much.
_SOFTNESS = 0.08
#: The soft maximum also counts this many sentences of similarity 0, which steady the first posts.
_NEUTRAL_SENTENCES = 2
#: With the default encoder, a sentence with a lower similarity is seldom about the symptom.
_LEAST_SIMILARITY = 0.2
#: To bound the memory: how many sentences are encoded, and compared with contrasts, at a time.
_ENCODED_AT_ONCE, _COMPARED_AT_ONCE = 16_384, 4096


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


def pooled(
    similarities: Floats,
    sentence_counts: Ints,
    timelines: Timelines,
    memory: int = MEMORY,
    earlier: Floats | None = None,
) -> tuple[Floats, Floats]:
    """Pool sentences' similarities along timelines, by a soft maximum that fades with each post.

    Return the pooled similarities after each post, and each subject's final running sums. Pass
    those sums as `earlier` to carry on with later posts. A blank post fades nothing.
    """
    weights = np.exp(similarities.astype(float) / _SOFTNESS)
    added = np.column_stack([Timelines(sentence_counts).totals @ weights, sentence_counts])
    sums = timelines.running_sum(added, np.where(sentence_counts > 0, 1 - 1 / memory, 1), earlier)
    means = (sums[:, :-1] + _NEUTRAL_SENTENCES) / (sums[:, -1:] + _NEUTRAL_SENTENCES)
    return _SOFTNESS * np.log(means), sums[timelines.last]


@dataclass(frozen=True, eq=False)
class Reading:
    """The sentences of whole timelines, and each sentence's similarity to each symptom."""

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
        directions: SymptomEmbeddings,
        encoder: Encoder,
        embeddings: Floats | None = None,
    ) -> Self:
        """Split posts into sentences and compare them. Pass `embeddings` if they are known."""
        by_post = [split_sentences(text) for text in texts]
        sentences = [sentence for post in by_post for sentence in post]
        similarities = np.empty((len(sentences), len(directions.centres)), np.float32)
        for start in range(0, len(sentences), _ENCODED_AT_ONCE):
            rows = slice(start, start + _ENCODED_AT_ONCE)
            block = encoder.encode(sentences[rows]) if embeddings is None else embeddings[rows]
            similarities[rows] = directions.similarities(block)
        return cls(timelines, np.array([len(post) for post in by_post]), sentences, similarities)

    def over_time(self) -> Floats:
        """Return a row for each post: the overall similarity so far, then each symptom's."""
        columns = np.column_stack([self.similarities.max(axis=1), self.similarities])
        return pooled(columns, self.counts, self.timelines)[0]

    def strongest(self, top: int) -> tuple[Ints, Ints, Ints, Ints]:
        """Find the `top` most similar sentences for each subject and symptom.

        Return four arrays: the symptom, the sentence's row, its post's row, and its index in that
        post. They are sorted by subject, then by symptom, and then with the most similar first.
        """
        rows, symptoms = np.nonzero(self.similarities >= _LEAST_SIMILARITY)
        by_post = Timelines(self.counts)
        group = self.timelines.owner[by_post.owner[rows]] * self.similarities.shape[1] + symptoms
        order = np.lexsort([-self.similarities[rows, symptoms], group])
        kept = order[Timelines(np.unique_counts(group).counts).k <= top]
        rows = rows[kept]
        return symptoms[kept], rows, by_post.owner[rows], by_post.k[rows] - 1


class Sentence(NamedTuple):
    """A sentence that is similar to a symptom."""

    #: The number of its post, from 1.
    k: int
    #: Its index in what `split_sentences` makes of that post, from 0.
    sentence_index: int
    similarity: float
    #: The symptom that it is most similar to, which may not be the one that it is listed under.
    nearest: str


class Profile(NamedTuple):
    """How similar one subject's timeline is to one symptom."""

    symptom: str
    condition: str
    #: The pooled similarity after each post.
    similarity: list[float]
    #: The most similar sentences, best first. It is empty if no sentence comes close.
    sentences: list[Sentence]


def subject_profile(
    texts: Iterable[str],
    encoder: Encoder,
    anchors: Anchors | None = None,
    top: int = TOP,
    embeddings: Floats | None = None,
) -> list[Profile]:
    """Return a profile for each symptom, from one subject's posts in order (at least one)."""
    texts, anchors = list(texts), anchors or read_anchors()
    timeline, directions = Timelines.of([len(texts)]), SymptomEmbeddings.of(anchors, encoder)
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
