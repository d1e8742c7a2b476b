from typing import get_args

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC

from earlyrisk.models.classic.classifiers import Classifier, fit_classifier, probability

each_kind = pytest.mark.parametrize("kind", get_args(Classifier))


def fitted(kind, rows, labels, trees=3):
    return fit_classifier(kind, rows, labels, trees=trees, l2=10, seed=1)


def table(missing):
    """Sixteen features of unlike scales: 80 rows to train on, their labels, and 1,200 more."""
    chance = np.random.default_rng(0)
    rows = chance.normal(size=(1280, 16))
    labels = rows[:80, :3].sum(axis=1) + chance.normal(size=80) > 0.7
    rows = (rows + 3) * np.logspace(-3, 3, 16)
    rows[chance.random(rows.shape) < missing] = np.nan
    return rows[:80], labels, rows[80:]


REFERENCES = {
    "forest": [RandomForestClassifier(criterion="entropy", max_features=5, random_state=1)],
    "logistic": [SimpleImputer(), StandardScaler(), LogisticRegression(C=0.1)],
    "svm": [
        SimpleImputer(),
        MinMaxScaler(),
        CalibratedClassifierCV(SVC(kernel="linear"), ensemble=False),
    ],
    "bayes": [StandardScaler(), GaussianNB(var_smoothing=0.01)],
}


@pytest.mark.parametrize(
    ("kind", "missing"),
    [*((kind, 0) for kind in REFERENCES), ("forest", 0.2), ("logistic", 0.2), ("svm", 0.2)],
)
def test_arrays_predict_as_scikit_learn_does(kind, missing):
    rows, labels, new = table(missing)
    expected = make_pipeline(*REFERENCES[kind]).fit(rows, labels).predict_proba(new)[:, 1]
    # libsvm stops at a tolerance, and our features are shifted from the reference's.
    tolerance = 2e-3 if kind == "svm" else 1e-9
    found = probability(fitted(kind, rows, labels, trees=100), new)
    np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance)


def test_naive_bayes_leaves_a_missing_feature_out():
    rows, labels, new = table(0)
    without = probability(fitted("bayes", rows[:, 1:], labels), new[:, 1:])
    new[:, 0] = np.nan
    np.testing.assert_allclose(probability(fitted("bayes", rows, labels), new), without)


@each_kind
def test_with_nothing_to_go_by_the_probability_is_the_smoothed_rate(kind):
    labels = np.array([True, False, False, False])
    for rows in (np.empty((4, 0)), np.tile([0.1, np.nan], (4, 1))):
        np.testing.assert_allclose(probability(fitted(kind, rows, labels), rows + 1), 2 / 6)
    np.testing.assert_allclose(
        probability(fitted(kind, np.eye(4), labels & False), np.eye(4)), 1 / 6
    )


@each_kind
@settings(max_examples=25)
@given(
    rows=arrays(float, (6, 3), elements=st.sampled_from([0, 1, 1e-4, 5e3, np.nan])),
    at_risk=st.integers(1, 5),
)
def test_any_small_table_gives_probabilities_row_by_row(kind, rows, at_risk):
    learned = fitted(kind, rows, np.arange(6) < at_risk)
    together = probability(learned, rows)
    assert ((together >= 0) & (together <= 1)).all()
    np.testing.assert_allclose([probability(learned, row[None])[0] for row in rows], together)
