"""Pool what the sentence model finds along a timeline, into a score and a level for each symptom.

Saved detectors of the model `symptoms` rely on the constants here for their scores.
"""

from collections.abc import Iterable, Sequence
from statistics import fmean

import numpy as np
from scipy.special import expit

from earlyrisk._utils.arrays import Floats, Ints
from earlyrisk.data.timelines import Timelines
from earlyrisk.features.symptoms.sentence_model import Signs
from earlyrisk.features.symptoms.topics import CONDITIONS, SYMPTOMS, TOPIC_WEIGHTS, TOPICS

#: How many posts a timeline remembers by default: each new post fades the earlier by 1/MEMORY.
MEMORY = 40
#: Every timeline starts with this many neutral sentences, which steady the first posts.
_NEUTRAL_SENTENCES = 2
#: About this share of anyone's sentences shows a symptom, so a smaller one barely moves the score.
USUAL_SHARE = 0.01
#: How much distress counts beside the symptoms of each condition.
_DISTRESS_WEIGHTS = {"depression": 4, "anxiety": 4, "suicide": 2, "eating": 1, "gambling": 1}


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
    """Return how much each sentence counts towards the score of these symptoms."""
    by_symptom = [
        dict.fromkeys(SYMPTOMS[name], 1.0) | TOPIC_WEIGHTS.get(name, {}) for name in symptoms
    ]
    weights = [max(own.get(topic, 0) for own in by_symptom) for topic in TOPICS]
    return signs.topics @ np.array(weights, np.float32)


def score_inputs(signs: Signs, symptoms: Sequence[str]) -> Floats:
    """Return, for each sentence, the values whose `levels` give the score of these symptoms."""
    weights = {name: _DISTRESS_WEIGHTS[of] for of, names in CONDITIONS.items() for name in names}
    distress = signs.distress * fmean(weights[name] for name in symptoms)
    return np.column_stack([counted(signs, symptoms), distress])


def score(pooled: Floats) -> Floats:
    """Return the score after each post, between 0 and 1, given the `levels` of `score_inputs`."""
    scores: Floats = expit(np.log(pooled[:, 0] + USUAL_SHARE) + pooled[:, 1])
    return scores
