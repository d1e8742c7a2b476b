import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score

from earlyrisk import InputError, Run, Threshold, score
from earlyrisk.data.timelines import Timelines
from earlyrisk.models.policies.base import Rounds
from earlyrisk.models.policies.threshold import _alert_ks, _sustained


def rounds(scores, timelines, **signals):
    return Rounds(timelines, timelines.k, timelines.k, {"score": scores, **signals})


def fit(policy, scores, timelines, labels):
    return policy.fit(rounds(scores, timelines), labels, 0)


def replay(rule, scores, timelines, **signals):
    answer, _ = rule.answer(rounds(scores, timelines, **signals), [{}] * len(timelines))
    alert = timelines.ever(answer)
    return Run(list(map(str, range(len(timelines)))), timelines, timelines.k, scores, alert)


def drifting(seed, subjects=400, share=0.3, length=20):
    """Scores that part the classes more with each post."""
    random, timelines = np.random.default_rng(seed), Timelines.of([length] * subjects)
    labels = np.arange(subjects) < share * subjects
    steps = random.normal(labels[timelines.owner] * 0.5 - 0.25)
    return timelines.running_sum(steps), timelines, labels


@pytest.mark.parametrize(
    ("least_k", "consecutive", "alerts"),
    [(1, 1, "111111"), (2, 1, "001111"), (1, 2, "000111"), (5, 2, "000011"), (1, 4, "000000")],
)
def test_the_rule_and_that_an_alert_is_final(least_k, consecutive, alerts):
    rule = Threshold(threshold=0.5, least_k=least_k, consecutive=consecutive)
    run = replay(rule, np.array([0.5, 0.1, 0.9, 0.9, 0.9, 0.0]), Timelines.of([6]))
    assert "".join(map(str, run.alert.astype(int))) == alerts


@given(
    st.lists(st.lists(st.integers(0, 4), min_size=1, max_size=8), min_size=1, max_size=5),
    st.integers(1, 4),
    st.integers(1, 4),
)
def test_tuning_sees_the_alerts_that_replay_gives(scores, least_k, consecutive):
    timelines, flat = Timelines.of(list(map(len, scores))), np.hstack(scores).astype(float)
    thresholds = np.array([0, 1.5, 2, 4, 5])
    tuned = _alert_ks(
        _sustained(read := rounds(flat, timelines), least_k, consecutive), read, thresholds
    )
    for threshold, alert_k in zip(thresholds, tuned, strict=True):
        rule = Threshold(threshold=threshold, least_k=least_k, consecutive=consecutive)
        assert replay(rule, flat, timelines).alert_k.tolist() == alert_k.tolist()


def test_the_default_gives_up_a_little_f1_to_be_earlier():
    scores, timelines, labels = drifting(0)

    def macro_f1_and_delay(rule):
        alert_k = replay(rule, scores, timelines).alert_k
        delay = np.where(alert_k > 0, alert_k, 21)[labels].mean()
        return f1_score(labels, alert_k > 0, average="macro"), delay

    rules = [
        Threshold(threshold=value, least_k=8, consecutive=5) for value in np.arange(0, 5, 0.25)
    ]
    best_f1, best_delay = max(map(macro_f1_and_delay, rules))
    f1, delay = macro_f1_and_delay(fit(Threshold(), scores, timelines, labels))
    assert f1 > best_f1 - 0.03
    assert delay < best_delay - 1


def test_the_default_does_not_alert_everyone_where_most_are_at_risk():
    scores, timelines, labels = drifting(0, share=0.85)
    alerted = replay(fit(Threshold(), scores, timelines, labels), scores, timelines).alert_k > 0
    assert alerted[~labels].mean() < 0.6


@pytest.mark.parametrize("objective", ["erde5", "erde30", "erde50", "f-latency"])
def test_tuning_for_a_metric_does_as_well_on_it_as_tuning_for_any_other(objective):
    scores, timelines, labels = drifting(1, length=60)
    gold = {str(number): label for number, label in enumerate(labels)}
    merits = {}
    for tuned_for in ["macro-f1", "erde5", "erde30", "erde50", "f-latency"]:
        rule = fit(Threshold(optimize=tuned_for), scores, timelines, labels)
        value = score(replay(rule, scores, timelines), gold)[objective.replace("-", "_")]
        merits[tuned_for] = -value if objective.startswith("erde") else value
    assert merits[objective] > max(merits.values()) - 0.01
    assert merits[objective] > min(merits.values()) + 0.02


def test_given_values_are_kept():
    rule = fit(Threshold(threshold=2.5, consecutive=4), *drifting(0))
    assert (rule.threshold, rule.consecutive) == (2.5, 4)


def test_the_conformal_threshold_holds_on_new_controls():
    shares = []
    for seed in range(60):
        rule = fit(Threshold(max_false_alerts=0.1), *drifting(seed, subjects=56))
        scores, timelines, labels = drifting(1000 + seed)
        shares.append((replay(rule, scores, timelines).alert_k > 0)[~labels].mean())
    assert np.mean(shares) == pytest.approx(0.1, abs=0.015)  # 39 controls make it exact


def test_controls_tied_at_the_quantile_are_not_alerted():
    timelines, labels = Timelines.of([1] * 30), np.arange(30) < 5
    scores = np.where(labels, 0.9, 0.2)
    rule = fit(Threshold(max_false_alerts=0.05), scores, timelines, labels)
    assert replay(rule, scores, timelines).alert.tolist() == labels.tolist()


def test_too_few_controls_for_the_share():
    Threshold(max_false_alerts=0.05).check(19, ["score"])
    with pytest.raises(InputError, match=r"at least 19 controls .* there are 18"):
        Threshold(max_false_alerts=0.05).check(18, ["score"])


@pytest.mark.parametrize(
    "options",
    [
        {"optimize": "accuracy"},
        {"least_k": 0},
        {"consecutive": 1.5},
        {"threshold": float("nan")},
        {"max_false_alerts": 5},
        {"max_false_alerts": 0.1, "optimize": "erde5"},
    ],
)
def test_senseless_options_are_refused(options):
    with pytest.raises(InputError):
        Threshold(**options)
