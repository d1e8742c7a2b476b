"""Pool what the sentence model finds along a timeline, into a score and a level for each symptom.

Saved detectors of the model `symptoms` rely on the constants here for their scores.
"""

from collections.abc import Iterable

import numpy as np
from scipy.special import expit

from earlyrisk._utils.arrays import Floats, Ints
from earlyrisk.data.timelines import Timelines
from earlyrisk.features.symptoms.sentence_model import Signs
from earlyrisk.features.symptoms.topics import ALSO_COUNTED, SYMPTOMS

#: How many posts a timeline remembers by default: each new post fades the earlier by 1/MEMORY.
MEMORY = 40
#: Every timeline starts with this many neutral sentences, which steady the first posts.
_NEUTRAL_SENTENCES = 2
#: About this share of anyone's sentences shows a symptom, so a smaller one barely moves the score.
USUAL_SHARE = 0.01


def shown(signs: Signs, symptoms: Iterable[str]) -> Floats:
    """Return each sentence's probability of showing each of these symptoms."""
    return np.column_stack([signs.any_of(SYMPTOMS[symptom]) for symptom in symptoms])


def fading_sums(
    values: Floats, counts: Ints, timelines: Timelines, memory: int, earlier: Floats | None
) -> Floats:
    """Return, after each post, the sums of the sentences' values and last that of their `counts`.

    The sums fade with each post that is not blank. They carry on from those in `earlier`.
    """
    added = np.column_stack([Timelines(counts).totals @ values.astype(float), counts])
    return timelines.running_sum(added, np.where(counts > 0, 1 - 1 / memory, 1), earlier)


def levels(
    values: Floats, counts: Ints, timelines: Timelines, memory: int, earlier: Floats | None = None
) -> tuple[Floats, Floats]:
    """Return the fading mean of the values after each post, and each subject's final sums."""
    sums = fading_sums(values, counts, timelines, memory, earlier)
    return sums[:, :-1] / (sums[:, -1:] + _NEUTRAL_SENTENCES), sums[timelines.last]


def counted(signs: Signs, symptoms: Iterable[str]) -> Floats:
    """Return how far each sentence counts towards the score of these symptoms, from 0 to 1."""
    topics = (topic for name in symptoms for topic in SYMPTOMS[name] + ALSO_COUNTED.get(name, ()))
    return signs.any_of(dict.fromkeys(topics))


def score_inputs(signs: Signs, symptoms: Iterable[str]) -> Floats:
    """Return, for each sentence, the values whose `levels` give the score of these symptoms."""
    return np.column_stack([counted(signs, symptoms), signs.distress])


def score(pooled: Floats) -> Floats:
    """Return the score after each post, between 0 and 1, given the `levels` of `score_inputs`."""
    scores: Floats = expit(np.log(pooled[:, 0] + USUAL_SHARE) + 2 * pooled[:, 1] + 1)
    return scores
