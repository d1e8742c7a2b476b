import json
from pathlib import Path

import numpy as np
import pytest
from helpers import cohort_of
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

import earlyrisk as er
from earlyrisk.data.targets import Labels, Target
from earlyrisk.features.batch import Batch
from earlyrisk.models import SS3
from earlyrisk.models.policies.published import CohortRank

TWO, THREE = json.loads((Path(__file__).parent / "vectors" / "ss3.json").read_text())["cases"]


def timelines_of(case):
    """Three subjects a class, who share its words. Each word has three users at least."""
    timelines = {}
    for name, counts in case["input"]["counts"].items():
        words = [word for word, count in counts.items() for _ in range(count)]
        timelines |= {f"{name}{turn}": [" ".join(words[turn::3])] for turn in range(3)}
    return timelines


def batch_of(timelines):
    return Batch.of(cohort_of(timelines), SS3.reads, er.Encoder())


@pytest.mark.parametrize("case", [TWO, THREE], ids=lambda case: case["name"])
def test_global_values_are_pyss3s(case):
    counts, expected = (
        np.array([list(words.values()) for words in table.values()]).T
        for table in (case["input"]["counts"], case["output"]["gv"])
    )
    np.testing.assert_allclose(SS3().global_values(counts), expected, rtol=0, atol=1e-9)


def test_the_score_is_the_difference_of_pyss3s_confidences():
    timelines, document = timelines_of(TWO), TWO["input"]["document"]
    cohort = cohort_of(timelines, {subject: subject.startswith("ca") for subject in timelines})
    posts = ["", ", ".join(document[:4]).upper(), "unseen", " ".join(document[4:])]
    score = er.Detector("ss3").fit(cohort).predict(cohort_of({"new": posts})).score
    confidence = TWO["output"]["document_confidence"]
    assert score[0] == 0
    assert score[1] == score[2]
    assert score[3] == pytest.approx(confidence["ca"] - confidence["cb"], abs=1e-9)


def test_class_probabilities_are_shares_of_pyss3s_confidences():
    model, timelines = SS3(), timelines_of(THREE)
    target = Target("classes", ("ca", "cb", "cc"), ("ca",))
    labels = Labels(list(timelines), np.eye(3).repeat(3, axis=0), target)
    learned, _ = model.fit(batch_of(timelines), labels.at_risk, 0)
    learned |= model.fit_classes(learned, batch_of(timelines), labels, 0)
    new = batch_of({"new": ["unseen", *THREE["input"]["document"]]})
    score, shares, _ = model.advance_classes(learned, target, new, [{}])
    confidence = np.array(list(THREE["output"]["document_confidence"].values()))
    np.testing.assert_allclose(shares[0], 1 / 3)
    np.testing.assert_allclose(shares[-1], confidence / confidence.sum(), rtol=0, atol=1e-9)
    np.testing.assert_allclose(score, model.advance(learned, new, [{}])[0])


@given(
    counts=arrays(
        int, array_shapes(min_dims=2, max_dims=2, min_side=2), elements=st.integers(0, 9)
    ),
    setting=st.floats(0.1, 3),
)
def test_values_are_shares_and_follow_their_classes(counts, setting):
    model = SS3(setting, setting, setting)
    values = model.global_values(counts)
    assert ((values >= 0) & (values <= 1)).all()
    assert not values[counts < 2].any()
    np.testing.assert_allclose(model.global_values(counts[:, ::-1])[:, ::-1], values, atol=1e-6)


def test_each_setting_has_its_effect():
    counts = np.array([[16, 16], [4, 2]])
    curve = np.tanh(3 * (1 / 4 - 1 / 8) / (2 / 8) - 3) / 2 + 0.5
    rival = np.tanh(-3) / 2 + 0.5
    value = SS3(smoothness=1, significance=2, sanction=3).global_values(counts)[1, 0]
    assert value == pytest.approx(curve / 4 * ((1 - rival) / (1 + rival)) ** 3)
    assert SS3(gamma=2.5).own_policy() == CohortRank(gamma=2.5)
    with pytest.raises(er.InputError, match="smoothness of ss3"):
        SS3(smoothness=0)
