"""Find the urgent sentences of new posts, whichever detector is served."""

import numpy as np

from earlyrisk.data.cohort import Cohort
from earlyrisk.data.timelines import Timelines
from earlyrisk.detector.detector import Detector
from earlyrisk.features.batch import Batch
from earlyrisk.features.encoder.encoder import Encoder
from earlyrisk.features.symptoms.urgent import encoder_for_urgent, urgent_by_post, urgent_posts
from earlyrisk.report.parts import masked_sentences

#: So many of a post's urgent sentences are kept.
_MAX_OF_A_POST = 3


def urgent_encoder(detector: Detector) -> Encoder | None:
    """Load the encoder with which to flag posts. A detector that needs none starts without it."""
    own = detector.encoder
    return own if detector.fitted.flags_urgent else encoder_for_urgent(own)


def urgent_texts(detector: Detector, encoder: Encoder, batch: Batch) -> dict[int, str]:
    """Return the masked urgent sentences of each urgent post, by its row in the batch."""
    if not detector.fitted.flags_urgent:
        batch = Batch.of(Cohort(batch.posts), ["embeddings"], encoder)
    # Masking is slow, so it is left to the few posts that are flagged.
    rows = np.flatnonzero(urgent_posts(batch))
    if not len(rows):
        return {}
    part = batch.part(Timelines.of([len(rows)]), rows)
    by_post = urgent_by_post(part, masked_sentences(part.posts["text"], splitting=part.splitting))
    texts = (" ".join(sentences[:_MAX_OF_A_POST]) for sentences in by_post)
    return dict(zip(rows.tolist(), texts, strict=True))
