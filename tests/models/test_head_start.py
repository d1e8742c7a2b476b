import numpy as np
import pytest
from helpers import cohort_of

import earlyrisk as er
from earlyrisk.cli.demo_cohort import invented_cohort
from earlyrisk.models.evidence import training
from earlyrisk.models.evidence.training import ENOUGH_SUBJECTS

LOW = ["I can't stop crying.", "I feel hopeless.", "I am so sad.", "I feel empty inside."]
PLAIN = ["The bus was late.", "We painted the fence.", "I fixed my bike.", "It rained today."]
OTHER_SIGNS = {"a": ["I make myself vomit after meals."], "b": ["I panic in every crowd."]}


@pytest.fixture
def with_and_without(encoder, monkeypatch):
    def scores(cohort, scored):
        found = er.Detector(encoder=encoder).fit(cohort).predict(scored).score
        monkeypatch.setattr(training, "head_start", lambda *_: 0.0)
        return found, er.Detector(encoder=encoder).fit(cohort).predict(scored).score

    return scores


def few(at_risk):
    timelines = {text: [text, "Good morning."] for text in LOW + PLAIN}
    return cohort_of(timelines, {text: text in at_risk for text in timelines})


def test_few_subjects_also_find_signs_that_none_of_them_showed(with_and_without):
    scored = cohort_of(OTHER_SIGNS | {"c": ["I bought a lamp."]})
    helped, alone = (scores[:2] - scores[2] for scores in with_and_without(few(LOW), scored))
    assert (helped > alone).all()
    assert (helped > 0).all()


def test_labels_that_go_against_the_anchors_get_no_head_start(with_and_without):
    np.testing.assert_array_equal(*with_and_without(few(PLAIN), cohort_of(OTHER_SIGNS)))


def test_enough_subjects_get_no_head_start(with_and_without):
    cohort = invented_cohort(ENOUGH_SUBJECTS)
    np.testing.assert_array_equal(*with_and_without(cohort, cohort_of(OTHER_SIGNS)))
