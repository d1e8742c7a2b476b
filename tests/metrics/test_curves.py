import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score, roc_auc_score

import earlyrisk as er
from earlyrisk.data.targets import Labels, Target
from earlyrisk.data.timelines import Timelines
from earlyrisk.metrics.curves import Curves
from earlyrisk.metrics.readings import Readings
from earlyrisk.metrics.rounds import by_round
from earlyrisk.metrics.tasks.catalogue import ERISK

seeds = st.integers(0, 1000)


def readings_of(seed, subjects=60, longest=8, people=None):
    """Scores have ties, and the policy is a plain threshold."""
    random = np.random.default_rng(seed)
    timelines = Timelines(random.integers(1, longest + 1, subjects))
    at_risk = np.arange(subjects) % 3 == 0
    score = (random.random(len(timelines.k)) * 0.8 + 0.2 * at_risk[timelines.owner]).round(1)
    names, answer = [f"s{number}" for number in range(subjects)], score >= 0.7
    run = er.Run(names, timelines, timelines.k, score, timelines.ever(answer), answer)
    return Readings.of(run, Labels(names, 1.0 * at_risk[:, None], Target(), people), ERISK)


@given(seeds)
def test_the_areas_under_the_curves_are_the_metrics(seed):
    readings = readings_of(seed)
    ranking, known = (
        Curves.of([readings]).ranking,
        (readings.labels.at_risk, readings.final.final_score),
    )
    area = np.trapezoid(np.r_[0, ranking.recall], np.r_[0, ranking.false_alerts])
    assert area == pytest.approx(roc_auc_score(*known))
    average = np.diff(ranking.recall, prepend=0) @ ranking.precision
    assert average == pytest.approx(average_precision_score(*known))


@given(seeds)
def test_a_plain_threshold_lies_on_the_sweep(seed):
    readings = readings_of(seed)
    curves, run, at_risk = Curves.of([readings]), readings.run, readings.labels.at_risk
    read = np.where(run.alert_k, run.alert_k, run.timelines.lengths)[at_risk].mean()
    expected = [1 - readings.metrics()["specificity"], readings.metrics()["recall"], read]
    policy, sweep = (
        np.column_stack([trade.false_alerts, trade.found, trade.posts])
        for trade in (curves.policy, curves.thresholds)
    )
    np.testing.assert_allclose(policy[0], expected)
    assert np.isclose(sweep, expected).all(axis=1).any()
    assert sweep[0].tolist() == [1, 1, 1] and sweep[-1, :2].tolist() == [0, 0]


def test_f1_is_that_of_the_table_by_round():
    repeats = [readings_of(0, longest=200), readings_of(1, longest=90)]
    curves = Curves.of(repeats)
    table = by_round({"m": repeats}, curves.rounds.tolist())
    for reading in ("final", "revisable"):
        np.testing.assert_allclose(curves.f1[reading], table.filter(reading=reading)["f1"])


def test_calibration_gives_the_share_at_risk_at_each_score():
    readings = readings_of(0, subjects=3000)
    bins, scores = Curves.of([readings]).calibration, readings.final.final_score
    assert (bins.share[0], bins.share[-1]) == (0, 1)
    assert bins.share[bins.score.round(6) == 0.5] == readings.labels.at_risk[scores == 0.5].mean()


def test_a_class_of_few_people_has_no_band():
    readings = readings_of(
        0, people=np.where(np.arange(60) % 3, np.arange(60), 100 + np.arange(60) % 4)
    )
    quartiles = Curves.of([readings]).quartiles
    assert list(quartiles) == ["Controls"]
    assert quartiles["Controls"][1, -1] == np.median(
        readings.final.final_score[~readings.labels.at_risk]
    )
