"""What every policy that `--policy` offers must do. A new preset is tested by itself."""

import pytest

import earlyrisk as er
from earlyrisk.detector import contract
from earlyrisk.models.policies.registry import PRESETS


@pytest.fixture(scope="module", params=PRESETS)
def detector(request, cohort):
    return er.Detector("tfidf", request.param).fit(cohort)


@pytest.mark.parametrize("holds", contract.PROMISES.values(), ids=lambda check: check.__name__)
def test_each_promise_holds(detector, newcomers, holds):
    assert detector.predict(newcomers).answer.any()
    holds(detector, newcomers)


def test_it_is_described_in_words(detector):
    assert str(detector.rule) != repr(detector.rule)
