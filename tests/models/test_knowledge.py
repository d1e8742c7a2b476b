"""`evidence` starts from the sentence model, and leaves it as far as the labels justify."""

import numpy as np
import pytest
from helpers import cohort_of
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import eye_array

import earlyrisk as er
from earlyrisk.models.evidence.knowledge import weigh_signs

LOW = ["I can't stop crying.", "I feel hopeless.", "I am so sad.", "I feel empty inside."]
EATING = [
    "I binged again last night and could not stop.",
    "I make myself throw up after dinner.",
    "I starve myself all day to get thinner.",
    "I feel guilty about every bite of food.",
]
PLAIN = ["The bus was late.", "We painted the fence.", "I fixed my bike.", "It rained today."]
COOKING = ["I baked a cake.", "We cooked some soup.", "I roasted a chicken.", "I baked a pie."]


def scores(encoder, at_risk, controls, scored):
    timelines = {text: [text, "Good morning."] for text in at_risk + controls}
    cohort = cohort_of(timelines, {text: text in at_risk for text in timelines})
    detector = er.Detector(encoder=encoder).fit(cohort)
    return detector.predict(cohort_of({str(at): [text] for at, text in enumerate(scored)})).score


def test_a_few_labels_also_find_symptoms_that_nobody_showed(encoder):
    scored = ["I can't sleep at all any more.", "I sleep very well.", "I bought a lamp."]
    symptom, *others = scores(encoder, LOW, PLAIN, scored)
    assert symptom > max(others) + 0.1


def test_the_labels_choose_the_condition(encoder):
    scored = ["I took laxatives again to lose weight.", "I hate myself, I am worthless."]
    eating, low = scores(encoder, EATING, LOW + PLAIN, scored)
    assert eating > low
    eating, low = scores(encoder, LOW, EATING + PLAIN, scored)
    assert low > eating


def test_labels_about_something_else_are_learned(encoder):
    cooking, low = scores(encoder, COOKING, LOW + PLAIN, ["I baked bread.", "I am so lonely."])
    assert cooking > low


def known_share(signs, labels):
    return weigh_signs(signs, eye_array(len(signs), format="csr"), labels.astype(float))[1].sum()


def test_the_knowledge_counts_for_less_with_more_subjects_or_other_labels():
    signs = np.random.default_rng(0).random((1000, 7))
    labels = signs[:, 0] + signs[:, -1] > 1
    assert known_share(signs[:20], labels[:20]) > 0.6 > known_share(signs, labels) > 0.2
    assert known_share(signs[:200], labels[200:400]) < 0.1
    assert known_share(signs[:20], ~labels[:20]) < 0.3


@given(st.integers(0, 2**32 - 1), st.integers(4, 60), st.sampled_from([0, 1e-6, 1]))
def test_any_signs_give_valid_weights(seed, subjects, scale):
    signs = scale * np.random.default_rng(seed).random((subjects, 7))
    by_subject = eye_array(subjects, format="csr")
    weights, shares = weigh_signs(signs, by_subject, np.arange(subjects) % 2 * 1.0)
    assert (weights >= 0).all() and (shares > 0).all() and shares.sum() < 1
    assert weights[1] == pytest.approx([0] * 6 + [1])
