import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from earlyrisk.features.chi_squared import chi_squared

CASES = json.loads((Path(__file__).parent / "vectors/weka_chi2.json").read_text())["cases"]


def drawn(seed):
    """Columns from noise to strong signal, with ties and gaps."""
    random = np.random.default_rng(seed)
    classes = random.integers(random.integers(1, 6), size=random.integers(1, 90))
    rows = (random.normal(size=(len(classes), 8)) + classes[:, None] * np.arange(8) / 2).round(1)
    rows[random.random(rows.shape) < random.choice([0, 0, 0.2, 0.9], 8)] = np.nan
    return rows, classes


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_scores_equal_wekas(case):
    features = case["input"]["features"]
    scores = chi_squared(np.array(list(features.values())).T, np.array(case["input"]["labels"]))
    expected = np.array([case["output"][name]["chi2"] for name in features])
    np.testing.assert_allclose(scores, expected, rtol=0, atol=1e-9)
    assert ((scores == 0) == (expected == 0)).all()


def test_missing_values_are_spread_over_the_bins_by_their_sizes():
    values = np.array([0.0] * 30 + [1.0] * 10 + [np.nan] * 8)
    at_risk = np.arange(48) >= 30
    # The bins become [30, 6] and [0, 12], where [22.5, 13.5] and [7.5, 4.5] are expected.
    expected = 7.5**2 * (1 / 22.5 + 1 / 13.5 + 1 / 7.5 + 1 / 4.5)
    assert chi_squared(values[:, None], at_risk) == pytest.approx([expected])


def test_columns_that_say_nothing_score_zero():
    at_risk = np.arange(20) >= 10
    rows = np.column_stack([np.full(20, np.nan), np.ones(20), np.where(at_risk, np.nan, 1)])
    assert chi_squared(rows, at_risk).tolist() == [0, 0, 0]
    assert chi_squared(rows[:, :1], at_risk).tolist() == [0]
    assert chi_squared(rows[:, :0], at_risk).tolist() == []


@given(st.integers(0, 10_000))
def test_a_score_hangs_on_its_own_columns_order_alone(seed):
    rows, classes = drawn(seed)
    scores = chi_squared(rows, classes)
    alone = [chi_squared(column[:, None], classes)[0] for column in rows.T]
    np.testing.assert_array_equal(scores, alone)
    shuffled = np.random.default_rng(seed).permutation(len(rows))
    np.testing.assert_allclose(chi_squared(np.exp(rows)[shuffled], 9 - classes[shuffled]), scores)
    assert ((scores == 0) | (scores > 1e-6)).all()
    assert (scores <= len(rows) * (len(set(classes)) - 1) + 1e-9).all()
