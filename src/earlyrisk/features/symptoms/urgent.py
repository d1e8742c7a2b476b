"""Flag urgent posts: those in which the writer states suicidal intent, an attempt or self-harm.

Each post is read alone, and always with the shipped sentence model, whatever a detector learned.
"""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from earlyrisk._utils.arrays import Bools
from earlyrisk._utils.errors import counted
from earlyrisk.data.run import Run
from earlyrisk.data.timelines import Timelines
from earlyrisk.features.batch import Batch
from earlyrisk.features.encoder.encoder import Encoder
from earlyrisk.features.symptoms.sentence_model import can_read, read_signs

log = logging.getLogger(__name__)


def readable_encoder(encoder: Encoder) -> Encoder:
    """Return this encoder if the sentence model can read its embeddings, and else the default."""
    if can_read(encoder.fingerprint):
        return encoder
    return Encoder(encoder.models_folder, cache=encoder.cache_folder)


def urgent_posts(batch: Batch) -> Bools:
    """Flag each post that has an urgent sentence. The batch has readable embeddings."""
    return Timelines(batch.sentence_counts).count(read_signs(batch.embeddings).urgent) > 0


def urgent_by_post(batch: Batch, sentences: Sequence[Sequence[str]]) -> list[list[str]]:
    """Return the urgent ones of each post's sentences, which may be given masked."""
    flags = iter(read_signs(batch.embeddings).urgent)
    return [[text for text in of_post if next(flags)] for of_post in sentences]


def urgent_notice(posts: int, subjects: int, where: str, unit: str = "post") -> str:
    """Say on the terminal how many posts are urgent, and where to find them."""
    return (
        f"Urgent: {counted(posts, unit)} of {counted(subjects, 'subject')} may state suicidal "
        f"intent or self-harm. See {where}."
    )


@dataclass
class UrgentCount:
    """Counts the urgent rounds of a run, which may come in parts."""

    rounds: int = 0
    subjects: int = 0
    unit: str = "post"

    def add(self, run: Run) -> Self:
        if run.urgent is not None:
            self.rounds += int(run.urgent.sum())
            self.subjects += int(np.count_nonzero(run.timelines.count(run.urgent)))
            self.unit = "post" if run.chunk is None else "chunk"
        return self

    def warn(self, where: str) -> None:
        if self.rounds:
            log.warning("%s", urgent_notice(self.rounds, self.subjects, where, self.unit))
