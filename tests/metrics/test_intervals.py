from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.stats import binom

from earlyrisk import Run
from earlyrisk.data.targets import Labels, Target
from earlyrisk.data.timelines import Timelines
from earlyrisk.metrics.bootstrap import share_with_interval
from earlyrisk.metrics.folds import assign_folds
from earlyrisk.metrics.readings import Readings
from earlyrisk.metrics.summary import summarise
from earlyrisk.metrics.tasks.catalogue import ERISK


def readings_of(at_risk, scores, k=1, people=None):
    """A score over 0 alerts."""
    ids, ones = list(map(str, range(len(at_risk)))), np.ones(len(at_risk), int)
    run = Run(ids, Timelines(ones), ones * k, 1.0 * scores, scores > 0)
    return Readings.of(run, Labels(ids, 1.0 * at_risk[:, None], Target(), people), ERISK)


def intervals_of(*arguments, **options):
    return summarise({"a": [readings_of(*arguments, **options)]}, 0).models["a"].intervals


def mid_p(hits, count):
    def excess(share, level):
        return binom.sf(hits, count, share) + binom.pmf(hits, count, share) / 2 - level

    low = brentq(excess, 0, 1, 0.025) if hits else 0
    return low, brentq(excess, 0, 1, 0.975) if hits < count else 1


@pytest.mark.parametrize("visits", [1, 4])
@pytest.mark.parametrize(("hits", "count"), [(7, 8), (8, 8), (0, 8), (15, 30), (160, 200)])
def test_a_share_gets_the_mid_p_interval_of_its_people(hits, count, visits):
    person = np.repeat(np.arange(count + 7), visits)
    at_risk, found = person < count, person < hits
    expected = pytest.approx(mid_p(hits, count), abs=0.1 / count**0.5)
    assert intervals_of(at_risk, found, people=person)["sensitivity"] == expected
    assert share_with_interval(1.0 * found[at_risk], person[at_risk])[1:] == expected


def test_a_perfect_result_is_not_a_certain_one():
    at_risk = np.arange(15) < 8
    intervals = intervals_of(at_risk, at_risk)
    for key in ("auc", "average_precision", "precision", "specificity", "f1"):
        assert 0.5 < intervals[key][0] < 0.9, key
        assert intervals[key][1] == pytest.approx(1), key
    assert intervals["erde50"][1] > 0.1


@pytest.mark.parametrize(("hits", "latest"), [(3, None), (6, 16)])
def test_a_median_of_few_alerts_has_no_interval(hits, latest):
    person = np.arange(15)
    intervals = intervals_of(person < 8, person < hits, k=11 + person)
    assert (intervals["latency_tp"] and intervals["latency_tp"][1]) == latest


@pytest.mark.slow
@pytest.mark.parametrize("most_visits", [1, 6])
def test_intervals_of_fifteen_people_hold_the_truth(most_visits):
    random = np.random.default_rng(0)

    def models(people):
        person = np.repeat(np.arange(people), random.integers(1, most_visits + 1, people))
        at_risk = np.r_[True, False, random.random(people - 2) < 0.5][person]
        level, noise, delay = random.normal(size=(3, people))[:, person]
        scores, k = 2.5 * (at_risk - 0.5) + level, np.exp(3 + delay).astype(int) + 1
        return {
            "a": [readings_of(at_risk, scores, k, person)],
            "b": [readings_of(at_risk, scores + noise / 2, k, person)],
        }

    true, other = (runs[0].metrics() for runs in models(20_000).values())
    summaries = [summarise(models(15), seed) for seed in range(50)]
    for key in ("sensitivity", "specificity", "precision", "f1", "auc", "erde30", "latency_tp"):
        for truth, estimates in (
            (true[key], [summary.models["a"] for summary in summaries]),
            (other[key] - true[key], [summary.differences["b"] for summary in summaries]),
        ):
            given = filter(None, (estimate.intervals[key] for estimate in estimates))
            assert np.mean([low <= truth <= high for low, high in given]) >= 0.9, key


@pytest.mark.slow
def test_the_auc_of_a_model_cross_validated_on_noise_holds_a_half():
    random, at_risk, held = np.random.default_rng(0), np.arange(30) < 14, []
    for seed in range(60):
        features, scores = random.normal(size=(30, 50)), np.empty(30)
        for unseen in assign_folds(at_risk, 5, seed) == np.arange(5)[:, None]:
            ill, well = (features[~unseen & side].mean(0) for side in (at_risk, ~at_risk))
            scores[unseen] = (features[unseen] - (ill + well) / 2) @ (ill - well)
        readings = replace(readings_of(at_risk, scores), cross_validated=True)
        low, high = summarise({"a": [readings]}, seed).models["a"].intervals["auc"]
        held.append(low <= 0.5 <= high)
    assert np.mean(held) >= 0.9
