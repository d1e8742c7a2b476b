from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import earlyrisk as er
from earlyrisk.data.timelines import Timelines
from earlyrisk.models import SS3
from earlyrisk.models.policies.base import Policy, Rounds
from earlyrisk.models.policies.registry import POLICIES, find_policy


def answers(policy, scores, k=None, states=None, **signals):
    timelines = Timelines.of(list(map(len, scores)))
    signals["score"] = np.hstack(scores).astype(float)
    rounds = Rounds(timelines, timelines.k if k is None else np.array(k), timelines.k, signals)
    return policy.answer(rounds, states or [{}] * len(scores))[0].tolist()


@pytest.mark.parametrize(
    ("k", "highest_no"),
    [(1, 0.9), (9, 0.9), (10, 0.7), (19, 0.7), (20, 0.55), (200, 0.55), (201, 0.5)],
)
def test_the_four_steps(k, highest_no):
    scores = [[highest_no], [highest_no + 1e-6]]
    assert answers(find_policy("four-step"), scores, [k, k]) == [False, True]


def test_a_step_may_read_another_signal_for_a_while():
    policy = er.Steps([er.Step(0.5), er.Step(0.5, last_k=1, signal="cosine")])
    assert answers(policy, [[0.1, 0.1, 0.6]], cosine=np.full(3, 0.9)) == [True, False, True]
    with pytest.raises(er.InputError, match="reads the signal 'cosine'"):
        policy.check(10, ["score"])


@given(
    st.lists(st.lists(st.integers(-9, 9), min_size=1, max_size=6), min_size=1, max_size=7),
    st.lists(st.integers(-9, 9), max_size=3),
    st.sampled_from([0, 1, 2.5]),
)
def test_cohort_rank_is_the_median_plus_gamma_mads(scores, of_others, gamma):
    def expected(own, k):
        current = np.array([timeline[:k][-1] for timeline in scores] + of_others)
        bar = np.median(current) + gamma * np.median(abs(current - np.median(current)))
        return k > 2 and own > bar

    states = [{}] * len(scores) + [{"score": np.array(score)} for score in of_others]
    assert answers(er.CohortRank(gamma=gamma), scores, states=states) == [
        expected(own, k) for timeline in scores for k, own in enumerate(timeline, 1)
    ]


@given(st.lists(st.integers(1, 60), min_size=1, max_size=4), st.integers(1, 12))
def test_a_chunk_ends_at_the_delay_that_erisk_charges(lengths, count):
    timelines = Timelines.of(lengths)
    rows, number = er.Chunks(count).ends(timelines)
    assert list(zip(timelines.k[rows], number, strict=True)) == [
        (n if chunk == count else n // count * chunk, chunk)
        for n in lengths
        for chunk in range(1, count + 1)
        if n >= count or chunk == count
    ]


def test_a_policy_by_name_suits_its_model(cohort):
    assert er.Detector(SS3(gamma=0.5), "cohort-rank").policy == er.CohortRank(gamma=0.5)
    with pytest.raises(er.InputError, match="reads probabilities"):
        er.Detector("ss3", "four-step")
    assert "only 6 subjects to rank" in er.evaluate(cohort, "ss3", folds=10).description


@dataclass(frozen=True)
class AboveControls(Policy):
    name = "above-controls"

    highest: float | None = None
    tuned_for: str = ""

    @property
    def is_settled(self):
        return self.highest is not None

    def fit(self, rounds, labels, seed, task=None, groups=None):
        assert len(groups) == len(labels)
        peaks = rounds.timelines.highest(rounds.score)
        return AboveControls(float(peaks[~labels].max()), task.name)

    def answer(self, rounds, states):
        return rounds.score > self.highest, list(states)


def test_a_new_policy_is_one_class_and_one_entry(cohort, newcomers, tmp_path, monkeypatch):
    monkeypatch.setitem(POLICIES, AboveControls.name, AboveControls)
    er.Detector("tfidf", AboveControls(), task="mentalriskes-2023-2a").fit(cohort).save(tmp_path)
    detector = er.Detector.load(tmp_path)
    run = detector.predict(newcomers)
    assert detector.rule.tuned_for == "mentalriskes-2023-2a"
    assert run.answer.tolist() == (run.score > detector.rule.highest).tolist()
    explanation = detector.explain(newcomers, newcomers.subjects[0], symptoms=False)
    assert {post.threshold for post in explanation.posts} == {None}
