"""Flag urgent posts: those in which the writer states suicidal intent, an attempt or self-harm.

Each post is read alone, and always with the shipped sentence model, whatever a detector learned.
"""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from earlyrisk._utils.arrays import Bools
from earlyrisk._utils.errors import InputError, counted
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


def encoder_for_urgent(encoder: Encoder) -> Encoder | None:
    """Load the readable encoder, or warn: the user's own may be the only one on this machine."""
    try:
        readable = readable_encoder(encoder)
        readable.encode(["A test."])
    except InputError as error:
        log.warning("Urgent posts are not flagged, as that needs the default encoder. %s", error)
        return None
    return readable


def urgent_posts(batch: Batch) -> Bools:
    """Flag each post that has an urgent sentence. The batch has readable embeddings."""
    return Timelines(batch.sentence_counts).count(read_signs(batch.embeddings).urgent) > 0


def urgent_by_post(batch: Batch, sentences: Sequence[Sequence[str]]) -> list[list[str]]:
    """Return the urgent ones of each post's sentences, which may be given masked."""
    flags = iter(read_signs(batch.embeddings).urgent)
    return [[text for text in of_post if next(flags)] for of_post in sentences]


def urgent_notice(
    posts: int, subjects: int, where: str, unit: str = "post", owner: str = "subject"
) -> str:
    """Say on the terminal how many posts are urgent, and where to find them."""
    return (
        f"Urgent: {counted(posts, unit)} of {counted(subjects, owner)} may state suicidal "
        f"intent or self-harm. See {where}."
    )


@dataclass
class UrgentCount:
    """Counts the urgent rounds of a run, which may come in parts."""

    rounds: int = 0
    subjects: int = 0
    unit: str = "post"
    #: Whether its subjects are the cases of dated labels, which may share posts and leave some out.
    has_cases: bool = False

    def add(self, run: Run) -> Self:
        if run.urgent is not None:
            self.rounds += int(run.urgent.sum())
            self.subjects += int(np.count_nonzero(run.timelines.count(run.urgent)))
            self.unit = "post" if run.chunk is None else "chunk"
            self.has_cases = run.days_before is not None
        return self

    def warn(self, where: str) -> None:
        if self.rounds:
            owner = "case" if self.has_cases else "subject"
            log.warning("%s", urgent_notice(self.rounds, self.subjects, where, self.unit, owner))
        if self.has_cases:
            log.info("Posts outside the cases were not checked for urgency. `symptoms` checks all.")
