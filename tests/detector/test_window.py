"""A detector that was trained on the days before each visit keeps to that window."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from helpers import KeywordCount
from hypothesis import given
from hypothesis import strategies as st
from manual import run_shell
from serving import served

import earlyrisk as er
from earlyrisk.campaign.detectors import Detectors
from earlyrisk.campaign.protocols import Round
from earlyrisk.cli.demo_cohort import invented_cohort
from earlyrisk.detector import contract
from earlyrisk.detector.detector import content_hash
from earlyrisk.detector.window import STEPS
from earlyrisk.features import blocks
from earlyrisk.readers.streaming import pieces
from earlyrisk.readers.streaming import scan as streaming

START, WINDOW = datetime(2024, 1, 1, 9), timedelta(days=14)
PHQ9 = {"target": "phq9", "cutoff": 10, "range": "0-27"}


def study_of(subjects, seed=0):
    """Return posts that come every other day, and a sheet with two visits for each person."""
    cohort = invented_cohort(subjects, seed)
    times = [START + timedelta(days=2 * k) for k in cohort.timelines.k.tolist()]
    visits = [
        (subject, day, 15 if at_risk else 3)
        for subject, at_risk in cohort.labels.items()
        for day in ("2024-01-20", "2024-01-28")
    ]
    sheet = pl.DataFrame(visits, ["subject", "date", "phq9"], orient="row")
    return cohort.posts.with_columns(time=pl.Series(times)), sheet


@pytest.fixture(scope="module")
def cases():
    return er.Cohort.from_frame(*study_of(30), **PHQ9, window="14d")


@pytest.fixture(scope="module")
def detector(cases):
    return er.Detector("tfidf").fit(cases)


@pytest.fixture(scope="module")
def timelines():
    return er.Cohort.from_frame(study_of(6, seed=1)[0])


@dataclass(frozen=True)
class Sum(er.Model):
    """Where the posts are powers of two, its score tells exactly which of them it has read."""

    def fit(self, batch, labels, seed):
        return {}, None

    def advance(self, learned, batch, states):
        values = pl.col("text").cast(float, strict=False).fill_null(0)
        sums = batch.posts.select(values.cum_sum().over("subject")).to_series().to_numpy()
        sums = sums + np.array([state.get("sum", 0) for state in states])[batch.timelines.owner]
        return sums, [{"sum": total} for total in sums[batch.timelines.last]]


@pytest.fixture(scope="module")
def summing(cases):
    return er.Detector(Sum(), er.Threshold(threshold=1, least_k=3, consecutive=1)).fit(cases)


def posts_at(**hours_by_subject):
    rows = [
        (subject, str(2**place), START + timedelta(hours=hour))
        for subject, hours in hours_by_subject.items()
        for place, hour in enumerate(hours)
    ]
    posts = pl.DataFrame(rows, ["subject", "text", "time"], orient="row")
    return er.Cohort(posts.with_columns(pl.col("time").dt.replace_time_zone("UTC")))


def gaps(*more):
    hours = st.one_of(st.integers(0, 60), st.sampled_from([0, 48, 335, 336, 337, 384, 999]), *more)
    return st.lists(hours, min_size=1, max_size=20).map(lambda some: np.cumsum(some).tolist())


@given(gaps(), gaps(st.integers(-400, 0)), st.integers(0, 9))
def test_a_score_rests_on_its_window_in_any_batching(summing, ordered, disordered, seed):
    cohort, span = posts_at(a=ordered, b=disordered), WINDOW / timedelta(hours=1)
    run = summing.predict(cohort)
    for subject, k, score in run.to_frame().select("subject", "k", "score").iter_rows():
        hours = ordered if subject == "a" else disordered
        for place, hour in enumerate(hours):
            is_read, age = int(score) >> place & 1, abs(hours[k - 1] - hour)
            if place >= k or age > span:
                assert not is_read
            elif place == k - 1 or (subject == "a" and age <= span * (STEPS - 1) / STEPS):
                assert is_read
    expected = run.to_frame(answers=True)
    calls = np.random.default_rng(seed).integers(5, size=len(cohort.posts))
    calls = calls[np.lexsort([calls, cohort.timelines.owner])]
    assert contract._in_calls(summing, cohort, calls).equals(expected)


def test_a_policy_waits_for_its_posts_within_the_window(summing):
    cohort = posts_at(a=[0, 1, 1000, 1001, 1002])
    assert summing.predict(cohort).alert_k.tolist() == [5]
    thresholds = [post.threshold for post in summing.explain(cohort, "a", symptoms=False).posts]
    assert thresholds == [None, None, None, None, 1]


@pytest.mark.slow
@pytest.mark.parametrize("model", ["evidence", "tfidf", KeywordCount()])
def test_it_scores_a_window_as_it_would_a_case_and_keeps_the_contract(
    model, cases, timelines, encoder
):
    detector = er.Detector(model, encoder=encoder).fit(cases)
    latest = timelines.posts.filter(pl.col("time") >= pl.max("time").over("subject") - WINDOW)
    assert len(latest) < len(timelines.posts)
    whole, cut = (detector.predict(cohort) for cohort in (timelines, er.Cohort(latest)))
    np.testing.assert_allclose(
        whole.score[whole.timelines.last], cut.score[cut.timelines.last], atol=1e-5
    )
    for holds in contract.PROMISES.values():
        holds(detector, timelines)


def test_classes_keep_to_the_window_too(timelines):
    posts, sheet = study_of(30)
    sheet = sheet.with_columns(phq9=pl.col("phq9") + pl.col("subject").rle_id() % 2)
    levels = {"levels": "3,4,15,16", "positive": "15,16"}
    cases = er.Cohort.from_frame(posts, sheet, target="phq9", **levels, window="14d")
    detector = er.Detector("tfidf").fit(cases)
    latest = er.Cohort(timelines.posts.group_by("subject", maintain_order=True).tail(8))
    whole, cut = detector.predict(timelines), detector.predict(latest)
    np.testing.assert_allclose(
        whole.probabilities[whole.timelines.last], cut.probabilities[cut.timelines.last]
    )


def test_an_explanation_credits_only_the_posts_in_the_window(detector, timelines):
    subject = timelines.subjects[timelines.timelines.lengths.argmax()]
    found = detector.explain(timelines, subject, k=12, symptoms=False)
    assert [part.k for part in found.parts if part.contribution is not None] == [*range(5, 13)]
    assert found.to_frame()["contribution"].sum() == pytest.approx(found.score)
    assert "Posts before post 5 had left" in found.to_html()


def test_cases_are_cut_to_the_window_unless_they_have_their_own(detector):
    uncut, cut, longer = (
        er.Cohort.from_frame(*study_of(6, seed=1), **PHQ9, window=window)
        for window in (None, "14d", "20d")
    )
    assert detector.predict(uncut).to_frame().equals(detector.predict(cut).to_frame())
    last = cut.subjects[-1]
    pages = [detector.explain(cohort, last, symptoms=False).to_frame() for cohort in (uncut, cut)]
    assert pages[0].equals(pages[1])
    unlabelled = er.Cohort(longer.posts.drop("person", "days_before"))
    np.testing.assert_allclose(detector.predict(longer).score, detector.predict(unlabelled).score)


def test_a_table_read_in_parts_and_blocks_gets_the_same_scores(
    detector, timelines, tmp_path, monkeypatch
):
    expected = detector.predict(timelines)
    timelines.posts.write_csv(tmp_path / "posts.csv")
    monkeypatch.setattr(streaming, "LARGE_FILE", 0)
    monkeypatch.setattr(streaming, "PART_BYTES", 2000)
    monkeypatch.setattr(pieces, "PIECE_BYTES", 2000)
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 700)
    scan = er.scan(tmp_path / "posts.csv")
    assert len(list(scan.parts())) > 1
    np.testing.assert_allclose(detector.predict(scan).score, expected.score)


def test_a_campaign_keeps_to_the_window_across_restarts(detector, timelines):
    own = timelines.posts.filter(subject=timelines.subjects[0])
    scores, state = [], None
    for number, (text, time) in enumerate(own.select("text", "time").iter_rows(), 1):
        team = Detectors({"run": detector}, None)
        if state:
            team.load_state(state)
        item = {"nick": "a", "message": text, "date": f"{time:%Y-%m-%d %H:%M:%S}"}
        scores.append(team.read(Round(number, [item]))["run"].score[0])
        state = team.dump_state()
    assert len(scores) > 8
    np.testing.assert_allclose(scores, detector.predict(er.Cohort(own)).score)


def test_the_service_keeps_to_the_window_and_asks_for_times(detector, timelines, tmp_path):
    own = timelines.posts.filter(subject=timelines.subjects[0])
    with served(detector, tmp_path / "live.sqlite") as client:
        scores = [
            client.say("a", number, text, time=time.isoformat()).json()["score"]
            for number, (text, time) in enumerate(own.select("text", "time").iter_rows())
        ]
        assert client.say("a", "undated", "Hello.", time=None).status_code == 422
    np.testing.assert_allclose(scores, detector.predict(er.Cohort(own)).score)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (pl.exclude("time"), "the posts have no times"),
        ([pl.exclude("time"), pl.col("time").shift(1)], "'invented-1-000' have no time"),
    ],
)
def test_posts_without_times_are_refused(detector, timelines, change, message):
    cohort = er.Cohort(timelines.posts.select(change))
    for use in (
        detector.predict,
        lambda posts: detector.advance(posts, {}),
        lambda posts: detector.explain(posts, posts.subjects[0], symptoms=False),
    ):
        with pytest.raises(er.InputError, match=f"last 14 days.*{message}"):
            use(cohort)


def test_states_of_another_window_are_not_taken_for_its_own(detector):
    other = er.Detector("tfidf")
    other._fitted = replace(detector.fitted, window=None)
    assert content_hash(other) != content_hash(detector)


@pytest.mark.slow
def test_the_commands_count_people_and_remember_the_labels(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for frame, name in zip(study_of(30), ("posts.csv", "visits.csv"), strict=True):
        frame.write_csv(name)
    labels = "--labels visits.csv --target phq9 --cutoff 10 --range 0-27"
    printed = run_shell(
        f"earlyrisk train posts.csv {labels} --window 14d --model tfidf --out detector 2>&1\n"
        f"earlyrisk predict detector posts.csv {labels} --out run.csv 2>&1\n"
    )
    card = (tmp_path / "detector" / "README.md").read_text()
    assert printed.count("60 cases of 30 people") == 3 and "60 subjects" not in printed + card
    for fact in ("60 cases of 30 people", "'phq9' of 10 or more", "| Window | 14 days"):
        assert fact in card
    assert er.read_run("run.csv").days_before.max() <= 14
