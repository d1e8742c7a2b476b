"""A model that needs no labels: how much the posts so far show of some symptoms."""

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
from earlyrisk.features.symptoms.findings import Findings
from earlyrisk.features.symptoms.levels import MEMORY
from earlyrisk.features.symptoms.measures import Measure, choose_measure, restore_measure
from earlyrisk.models.base import Attribution, Items, Model, Needs
from earlyrisk.models.settings import OWN_FILE, check_path_known, check_settings


class SymptomScore(Model):
    """What `Symptoms` and the built-in detectors share: all but the choice of their measure."""

    reads = frozenset({"embeddings"})

    memory: int

    def __post_init__(self) -> None:
        check_settings(self)

    def measure(self) -> Feature[Measure] | None:
        """Return the constant feature that gives the measure, once that is known."""
        return getattr(self, "_measure", None)

    def needs(self, learned: Arrays | None = None) -> Needs:
        needs, measure = super().needs(learned), self.measure()
        if learned is not None or measure is None:  # What was learned holds the measure.
            return needs
        return replace(needs, features=(measure, *needs.features))

    def prepare(self, cohort: Cohort, scored: Cohort | None = None) -> Self:
        settled_sources((), ["text"] if has_text(cohort.posts) else [])  # Refuse blank posts.
        return self

    def fit(self, batch: Batch, labels: Bools, seed: int) -> tuple[Arrays, None]:
        """Keep a copy of the measure. Nothing is learned from the subjects."""
        return batch[self.needs().features[0]].to_arrays(), None

    def advance(
        self, learned: Arrays, batch: Batch, states: Sequence[Arrays]
    ) -> tuple[Floats, list[Arrays]]:
        findings = Findings.of(batch, restore_measure(learned), self.memory)
        scores, sums = findings.scores(gather(states, "sums", (findings.inputs.shape[1] + 1,)))
        return scores, scatter(sums=sums)

    def explain(self, learned: Arrays, batch: Batch, state: Arrays, scores: Floats) -> Attribution:
        parts = Findings.of(batch, restore_measure(learned), self.memory).contributions()
        sentences = Items("text", batch.sentence_counts, parts)
        return Attribution(float(scores[-1] - parts.sum()), [sentences])


@dataclass(frozen=True)
class _ChosenMeasure(Feature[Measure]):
    """The measure that suits these anchors and the encoder."""

    unit = "constant"
    uses_encoder = True

    anchors: Anchors

    def __call__(self, posts: pl.DataFrame, encoder: Encoder) -> Measure:
        return choose_measure(self.anchors, encoder)


@dataclass(frozen=True)
class Symptoms(SymptomScore):
    """How much the posts so far show of some symptoms. Its scores use no labels.

    It reads each sentence with the sentence model. With anchors of your own, or with another
    encoder than the default, it measures the similarity to anchors instead.

    Parameters
    ----------
    condition : tuple of str, default ("all",)
        The conditions, or single symptoms, to look for.
    anchors : str, optional
        A file of your own symptoms, each with sentences that express it.
    memory : int, default 40
        About how many posts it remembers.

    Examples
    --------
    >>> from earlyrisk.models import Symptoms
    >>> Symptoms(condition="depression").condition
    ('depression',)
    """

    name = "symptoms"

    condition: tuple[str, ...] = (ALL,)
    anchors: str = ""
    memory: int = MEMORY

    def prepare(self, cohort: Cohort, scored: Cohort | None = None) -> Self:
        check_path_known("anchors", self.anchors)
        prepared = replace(super().prepare(cohort), anchors=OWN_FILE if self.anchors else "")
        measure = _ChosenMeasure(read_anchors(self.anchors, self.condition))
        object.__setattr__(prepared, "_measure", measure)  # It is no field, so is never saved.
        return prepared
