from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as reference

from earlyrisk import InputError, Run, score
from earlyrisk.data.targets import Labels, Target
from earlyrisk.data.timelines import Timelines
from earlyrisk.metrics.folds import assign_folds
from earlyrisk.metrics.readings import Readings
from earlyrisk.metrics.summary import summarise
from earlyrisk.metrics.tasks.catalogue import ERISK

# A subject: label, alerted, k, score, and how often a resample draws them.
subject = st.tuples(
    st.booleans(),
    st.booleans(),
    st.integers(1, 60),
    st.sampled_from([0.0, 0.2, 0.5, 0.9]),
    st.integers(0, 3),
)
subjects = st.lists(subject, max_size=20).map(
    lambda rows: [*rows, (True, False, 1, 0.5, 1), (False, False, 1, 0.5, 1)]
)


def readings_of(rows):
    labels, alert, k, scores, *_ = map(np.array, zip(*rows, strict=True))
    ids = list(map(str, range(len(rows))))
    run = Run(ids, Timelines.of([1] * len(rows)), k, scores, alert)
    return Readings.of(run, Labels(ids, 1.0 * labels[:, None], Target()), ERISK)


def outcomes_of(rows):
    return readings_of(rows).final


@given(subjects)
def test_the_usual_metrics_equal_scikit_learns(rows):
    labels, alert, k, scores, _ = map(np.array, zip(*rows, strict=True))
    expected = {
        "auc": reference.roc_auc_score(labels, scores),
        "average_precision": reference.average_precision_score(labels, scores),
        "brier": reference.brier_score_loss(labels, scores),
        "macro_f1": reference.f1_score(labels, alert, average="macro"),
        "sensitivity": reference.recall_score(labels, alert),
        "specificity": reference.recall_score(~labels, ~alert),
        "false_alerts_per_1000": 1000 * alert[~labels].sum() / k[~labels].sum(),
    }
    metrics = outcomes_of(rows).metrics()
    assert {name: metrics[name] for name in expected} == pytest.approx(expected, abs=1e-12)


@given(subjects)
def test_a_weight_is_the_same_as_so_many_copies(rows):
    weighted = outcomes_of(rows).measure(np.array([[float(row[-1]) for row in rows]]))
    copied = outcomes_of([row for row in rows for _ in range(row[-1])]).metrics()
    for name, value in copied.items():
        if value is not None and not np.isnan(weighted[name][0]):
            assert weighted[name][0] == pytest.approx(value, abs=1e-12), name
    assert np.isnan(weighted["speed"][0]) == (copied["speed"] is None)


def test_what_is_undefined_is_none():
    metrics = outcomes_of([(False, False, 4, 7.0), (False, False, 1, -2.0)]).metrics()
    undefined = ("auc", "brier", "sensitivity", "speed", "p10_k1")
    assert [metrics[name] for name in undefined] == [None] * len(undefined)
    assert metrics["macro_f1"] == 1


def test_labels_that_match_no_subject_of_the_run_are_refused():
    run = Run(["007"], Timelines.of([1]), np.array([1]), np.array([0.5]), np.array([True]))
    with pytest.raises(InputError, match="no label matches"):
        score(run, {"7": True})


def noisy_readings(seed, size=120):
    random, labels = np.random.default_rng(seed), np.arange(size) % 3 == 0
    scores = random.normal(labels * 1.0)
    return readings_of(list(zip(labels, scores > 0.5, [1] * size, scores, strict=True)))


def test_intervals_cover_the_true_auc():
    true_auc = 0.760250  # two unit normals, one apart
    found = [summarise({"a": [noisy_readings(seed)]}, seed).models["a"] for seed in range(40)]
    low, high = np.array([estimate.intervals["auc"] for estimate in found]).T
    assert ((low < true_auc) & (true_auc < high)).mean() >= 0.87
    assert 0.15 < (high - low).mean() < 0.21


def test_differences_are_paired():
    first = noisy_readings(0, 600)
    better = replace(
        first, run=replace(first.run, score=first.run.score + 0.1 * first.labels.at_risk)
    )
    summary = summarise({"first": [first], "better": [better]}, 0)
    assert summary.differences["better"].intervals["auc"][0] > 0
    assert summary.models["better"].intervals["auc"][0] < summary.models["first"].metrics["auc"]
    assert summary.differences["better"].intervals["f1"] == pytest.approx((0, 0), abs=0.02)


def test_the_trivial_policies():
    trivial = summarise({"a": [noisy_readings(0)]}, 0).trivial
    assert trivial["alert none"].metrics["erde50"] == pytest.approx(1 / 3)
    assert trivial["alert all"].metrics["erde50"] == pytest.approx(2 / 9)
    assert trivial["alert all"].metrics["auc"] is None


@given(st.lists(st.booleans(), min_size=2), st.integers(2, 7), st.integers(0, 9))
def test_folds_spread_each_class_evenly(labels, folds, seed):
    labels = np.array(labels)
    fold = assign_folds(labels, folds, seed)
    for part in (fold, fold[labels], fold[~labels]):
        assert np.ptp(np.bincount(part, minlength=folds)) <= 1


def test_score_reads_labels_as_a_cohort_does():
    ones = np.ones(3, int)
    run = Run(["1", "2", "3"], Timelines(ones), ones, ones / 2, ones > 0)
    assert score(run, {1: "yes", 2: "0", 3: float("nan")})["precision"] == 0.5
