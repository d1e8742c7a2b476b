from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from helpers import KeywordCount, cohort_of
from scipy.optimize import rosen, rosen_der
from scipy.special import expit

import earlyrisk as er
from earlyrisk.cli.demo_cohort import invented_cohort
from earlyrisk.data.timelines import Timelines
from earlyrisk.features import terms
from earlyrisk.features.batch import Batch
from earlyrisk.models import Evidence, FeatureForest, Tfidf
from earlyrisk.models.calibration import calibrate, fit_calibration
from earlyrisk.models.estimators import fit_fold_logistics
from earlyrisk.models.evidence import training
from earlyrisk.models.evidence.lbfgs import minimise_rows
from earlyrisk.models.settings import configured


@pytest.fixture(scope="module")
def detector(encoder):
    return er.Detector(encoder=encoder).fit(invented_cohort())


@pytest.mark.parametrize(
    ("model", "least"), [("evidence", 0.85), ("tfidf", 0.8), ("mean-embedding", 0.65)]
)
def test_each_model_finds_the_signal_in_new_subjects(model, least, encoder):
    result = er.evaluate(invented_cohort(), model, test=invented_cohort(200, 2), encoder=encoder)
    assert result.metrics["auc"] > least


def test_evidence_sees_an_onset_after_two_thousand_ordinary_posts(detector):
    ordinary = invented_cohort().posts.filter(
        ~pl.col("text").str.contains("I feel|I wake|I go|I sit")
    )
    history = ordinary["text"].sample(2000, with_replacement=True, seed=0).to_list()
    onset = ["Lately I feel empty.", "Today we baked bread.", "Most days I wake up worthless."] * 3
    run = detector.predict(cohort_of({"late": history + onset, "well": history + history[:9]}))
    assert run.alert_k[0] > 2000
    assert run.alert_k[1] == 0


@pytest.mark.parametrize("model", ["evidence", "tfidf", "mean-embedding", "ss3"])
def test_a_blank_post_leaves_the_score_as_it_was(model, cohort, encoder):
    detector = er.Detector(model, encoder=encoder).fit(cohort)
    texts = cohort.posts["text"].to_list()[:40]
    with_blanks = [post for text in texts for post in (text, "")]
    plain, padded = (
        detector.predict(cohort_of({"a": posts})).score for posts in (texts, with_blanks)
    )
    np.testing.assert_allclose(padded, np.repeat(plain, 2), atol=1e-6)


def test_tfidf_updates_equal_the_vector_worked_out_afresh(cohort, encoder):
    cohort, labels = cohort.labelled()
    batch, model = Batch.of(cohort, Tfidf.reads, encoder), Tfidf()
    learned, _ = model.fit(batch, labels.at_risk, 0)
    logits, _ = model.signals(learned, batch, batch.timelines.k, [{}] * len(labels))
    counts = batch.by_subject @ terms.in_vocabulary(batch.terms, learned["vocabulary"])
    afresh = terms.tfidf(counts, learned["idf"]) @ learned["weights"] + learned["bias"]
    np.testing.assert_allclose(logits[batch.timelines.last, 0], afresh, atol=1e-5)


def test_the_training_gradient_is_that_of_the_loss(cohort, encoder, monkeypatch):
    def check(objective, start, _steps):
        random = np.random.default_rng(0)
        point, way = random.normal(0, 0.3, (2, *start.shape)).astype(np.float32)
        slope = (objective(point + 0.01 * way)[0] - objective(point - 0.01 * way)[0]) / 0.02
        checked.append((slope, (objective(point)[1] * way).sum(axis=1)))
        return point

    checked = []
    monkeypatch.setattr(training, "minimise_rows", check)
    er.Detector(encoder=encoder).fit(cohort)
    np.testing.assert_allclose(*checked[0], rtol=0.01, atol=0.02)


def test_descent_solves_each_row_by_itself():
    def objective(rows):
        return np.array([rosen(row) for row in rows]), np.array([rosen_der(row) for row in rows])

    start = np.array([[0.0, 0.0], [2.0, 2.0], [1.0, 1.0], [0.5, -1.0]])
    np.testing.assert_allclose(minimise_rows(objective, start, 100), 1, atol=1e-3)
    together, alone = (minimise_rows(objective, rows, 7)[0] for rows in (start, start[:1]))
    np.testing.assert_array_equal(together, alone)


def test_calibration_holds_early_and_late():
    """A running mean that is noisy at first, beside a signal that means nothing."""
    random, timelines = np.random.default_rng(0), Timelines.of([16] * 3000)
    k, labels = timelines.k, (random.random(3000) < 0.25)[timelines.owner]
    total = timelines.running_sum(random.normal(labels * 0.6 - 0.3))
    signals = np.column_stack([total / k, random.normal(size=len(k))])
    learned = fit_calibration(signals, k, labels, np.array([0.5, 0.5]))
    error = np.abs(calibrate(learned, signals, k) - expit(0.6 * total + np.log(1 / 3)))
    assert max(error[k == count].mean() for count in (1, 2, 5, 16)) < 0.03


def test_settings_go_to_the_models_that_have_them():
    models = configured([Evidence(), Tfidf()], {"l2": "2", "steps": "7", "tfidf.l2": "0.5"})
    assert models == [Evidence(l2=2, steps=7), Tfidf(l2=0.5)]


@pytest.mark.parametrize("settings", [{"l3": "1"}, {"steps": "1.5"}, {"l2": "-1"}, {"l2": "nan"}])
def test_bad_settings(settings):
    with pytest.raises(er.InputError, match="setting"):
        configured([Evidence()], settings)


def test_a_fold_with_no_features_or_one_class_learns_nothing():
    labels, training = np.arange(6) < 3, np.array([[True] * 6, [True] * 3 + [False] * 3])
    weights, _ = fit_fold_logistics(labels[:, None] * 1.0, labels, training, 0.1)
    assert weights[0, 0] > 0 and weights[1, 0] == 0
    assert not fit_fold_logistics(np.empty((6, 0)), labels, training, 0.1)[1].any()


@dataclass(frozen=True)
class ManySettings(KeywordCount):
    rate: float | None = None
    flag: bool = False
    sizes: tuple[int, ...] = ()
    names: Sequence[str] = ()
    folder: Path = Path()


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        ("rate", ".5", 0.5),
        ("rate", "1e-3", 0.001),
        ("flag", "Yes", True),
        ("flag", "TRUE", True),
        ("flag", "0", False),
        ("sizes", "3, 4", (3, 4)),
        ("names", "a,b", ("a", "b")),
        ("folder", "here", Path("here")),
        ("word", "12", "12"),
    ],
)
def test_text_becomes_the_type_of_its_setting(name, text, value):
    assert getattr(configured([ManySettings()], {name: text})[0], name) == value


def test_settings_become_plain_values_or_say_what_they_take():
    given = FeatureForest(trees=np.int64(5), l2=np.float32(2), lexicon=Path("a"), drop=["depress"])
    assert repr(given) == repr(FeatureForest(trees=5, l2=2.0, lexicon="a", drop="depress"))
    for wrong, wanted in [
        ({"trees": 1.5}, "a whole number above 0"),
        ({"l2": None}, "a number above 0"),
        ({"select": "maybe"}, "true or false"),
        ({"classifier": "tree"}, "one of: forest, logistic"),
        ({"drop": 3}, "a list"),
    ]:
        with pytest.raises(er.InputError, match=f"of feature-forest is .*Give {wanted}"):
            FeatureForest(**wrong)
