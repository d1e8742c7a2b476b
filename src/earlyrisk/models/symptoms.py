"""A model that needs no labels: how similar the posts so far are to sentences about symptoms."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import polars as pl

from earlyrisk._utils.arrays import Arrays, Bools, Floats
from earlyrisk.data.cohort import Cohort
from earlyrisk.data.states import gather, scatter
from earlyrisk.features.batch import Batch, Feature
from earlyrisk.features.encoder.encoder import Encoder
from earlyrisk.features.sources import has_text, settled_sources
from earlyrisk.features.symptoms.anchors import ALL, Anchors, read_anchors
from earlyrisk.features.symptoms.similarity import MEMORY, SymptomEmbeddings, pooled
from earlyrisk.models.base import Model, Needs
from earlyrisk.models.settings import OWN_FILE, check_path_known, check_settings


@dataclass(frozen=True)
class _EmbeddedAnchors(Feature[SymptomEmbeddings]):
    """The embeddings of the sentences that describe symptoms."""

    unit = "constant"
    uses_encoder = True

    anchors: Anchors

    def __call__(self, posts: pl.DataFrame, encoder: Encoder) -> SymptomEmbeddings:
        return SymptomEmbeddings.of(self.anchors, encoder)


@dataclass(frozen=True)
class Symptoms(Model):
    """How similar the posts so far are to sentences about symptoms. Its scores use no labels.

    Parameters
    ----------
    condition : tuple of str, default ("all",)
        The conditions, or single symptoms, to look for.
    anchors : str, optional
        A file of such sentences, in place of the built-in ones.
    memory : int, default 40
        About how many posts it remembers.

    Examples
    --------
    >>> from earlyrisk.models import Symptoms
    >>> Symptoms(condition="depression").condition
    ('depression',)
    """

    name = "symptoms"
    reads = frozenset({"embeddings"})

    condition: tuple[str, ...] = (ALL,)
    anchors: str = ""
    memory: int = MEMORY

    def __post_init__(self) -> None:
        check_settings(self)

    def needs(self, learned: Arrays | None = None) -> Needs:
        needs = super().needs(learned)
        if learned is not None:  # What was learned holds the embedded anchors.
            return needs
        return replace(needs, features=(*needs.features, *getattr(self, "_embedded", ())))

    def prepare(self, cohort: Cohort, scored: Cohort | None = None) -> Self:
        check_path_known("anchors", self.anchors)
        settled_sources((), ["text"] if has_text(cohort.posts) else [])
        embedded = _EmbeddedAnchors(read_anchors(self.anchors, self.condition))
        prepared = replace(self, anchors=OWN_FILE if self.anchors else "")
        object.__setattr__(prepared, "_embedded", (embedded,))  # It is no field, so is never saved.
        return prepared

    def fit(self, batch: Batch, labels: Bools, seed: int) -> tuple[Arrays, Floats]:
        """Keep the embedded anchors. Nothing is learned from subjects, so no folds are needed."""
        directions = batch[self.needs().features[-1]]
        learned = {"centres": directions.centres, "contrasts": directions.contrasts}
        return learned, self.advance(learned, batch, [{}] * len(labels))[0]

    def advance(
        self, learned: Arrays, batch: Batch, states: Sequence[Arrays]
    ) -> tuple[Floats, list[Arrays]]:
        directions = SymptomEmbeddings(learned["centres"], learned["contrasts"])
        nearest = directions.similarities(batch.embeddings).max(axis=1, keepdims=True)
        earlier = gather(states, "sums", (2,))
        scores, sums = pooled(nearest, batch.sentence_counts, batch.timelines, self.memory, earlier)
        return scores[:, 0], scatter(sums=sums)
