"""Every kind of target and release, from labels to metrics."""

import random

import numpy as np
import polars as pl
import pytest
from helpers import KeywordCount

import earlyrisk as er

WORDS = {"sleep": "I cannot sleep", "food": "I cannot eat", "work": "my boss shouts"}


def themed(seed, subjects=90):
    """Each subject writes on each theme at their own rate, a multiple of 0.1."""
    chance, posts, rates = random.Random(seed), [], []
    for subject in (f"{seed}-{number}" for number in range(subjects)):
        rate = {theme: chance.choice([0, 0, 0.1, 0.8, 0.9]) for theme in WORDS}
        rates.append({"subject": subject} | rate)
        for _ in range(chance.randint(10, 14)):
            said = [WORDS[theme] for theme in WORDS if chance.random() < rate[theme]]
            posts.append((subject, ". ".join(["A day like any other", *said])))
    return pl.DataFrame(posts, ["subject", "text"], orient="row"), pl.DataFrame(rates)


POSTS, RATES = themed(0)
FLAGS = pl.col(*WORDS) > 0.5
TOTAL = pl.sum_horizontal(pl.col(*WORDS)) + 0.3
CLASS = pl.when(pl.col("sleep") > 0.5).then(pl.lit("=sleep")).when(pl.col("food") > 0.5)
TARGETS = {
    "classes": (
        RATES.with_columns(label=CLASS.then(pl.lit("food")).otherwise(pl.lit("none"))),
        {"positive": "=sleep,food"},
    ),
    "levels": (RATES.with_columns(label=pl.sum_horizontal(FLAGS)), {"positive": "2,3"}),
    "labels": (RATES.with_columns(FLAGS), {"target": list(WORDS), "positive": "sleep,food"}),
    "soft labels": (RATES, {"target": list(WORDS), "positive": "sleep"}),
    "soft classes": (
        RATES.with_columns(pl.col(*WORDS) / TOTAL, none=0.3 / TOTAL),
        {"target": [*WORDS, "none"], "positive": "sleep,food"},
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("model", ["evidence", "tfidf"])
@pytest.mark.parametrize("kind", TARGETS)
def test_each_kind_of_target_is_learned_and_scored_again_from_its_file(
    kind, model, encoder, tmp_path
):
    labels, options = TARGETS[kind]
    cohort = er.Cohort.from_frame(POSTS, labels, **options)
    assert str(cohort.labels.target).startswith(kind)
    result = er.evaluate(cohort, model, folds=3, encoder=encoder)
    assert result.metrics["pearson"] > 0.85
    assert result.metrics["likeliest_accuracy"] > (0.55 if kind == "soft classes" else 0.8)
    result.write(tmp_path)
    assert ",=" not in (tmp_path / "run.csv").read_text()
    again = er.score(er.read_run(tmp_path / "run.csv"), cohort.labels)
    revisable = result.summary.revisable[model].metrics
    assert again == pytest.approx(
        result.metrics | {f"revisable_{name}": value for name, value in revisable.items()}
    )
    last = result.by_round().filter(reading="final").row(-1, named=True)
    assert last["macro_f1"] == result.metrics["macro_f1"]


def test_a_soft_label_is_learned_as_a_share(encoder):
    shares = RATES.with_columns(label=0.25 + pl.col("sleep") / 2)
    result = er.evaluate(er.Cohort.from_frame(POSTS, shares), folds=3, encoder=encoder)
    assert result.metrics["rmse"] < 0.08  # a probability of the majority's label would get 0.25
    assert result.run.to_frame().columns == ["subject", "k", "score", "alert", "urgent"]


def test_a_test_cohort_may_lack_a_class_or_bring_a_new_one():
    labels, options = TARGETS["classes"]
    posts, rates = themed(1, 30)
    others = rates.with_columns(label=CLASS.then(pl.lit("Food")).otherwise(pl.lit("new")))
    test = er.Cohort.from_frame(posts, others, **options)
    result = er.evaluate(er.Cohort.from_frame(POSTS, labels, **options), "tfidf", test=test)
    confusion = result.summary.confusion["tfidf"]["revisable"]
    assert "Only the test cohort has the class 'new'" in result.description
    assert confusion.rows == ("=sleep", "Food", "new", "none")
    assert sum(confusion.counts[2]) == (others["label"] == "new").sum()
    assert np.argmax(confusion.counts[2]) == 3  # most of them are taken for "none"


def test_a_test_cohort_must_alert_on_the_same_classes():
    labels, options = TARGETS["classes"]
    posts, rates = themed(1, 30)
    others = rates.with_columns(label=CLASS.then(pl.lit("food")).otherwise(pl.lit("none")))
    test = er.Cohort.from_frame(posts, others, positive="food")
    with pytest.raises(er.InputError, match="same --positive"):
        er.evaluate(er.Cohort.from_frame(POSTS, labels, **options), "tfidf", test=test)


def test_a_class_too_rare_to_learn_is_still_scored():
    labels = RATES.with_columns(
        label=pl.when(subject="0-1").then(1).otherwise(2 * (pl.col("sleep") > 0.5))
    )
    result = er.evaluate(er.Cohort.from_frame(POSTS, labels, positive=2), "tfidf", folds=3)
    assert result.metrics["likeliest_accuracy"] > 0.9


@pytest.mark.parametrize("close_below", [None, -0.05])
def test_release_in_chunks(close_below, cohort, newcomers, tmp_path):
    rule = er.Threshold(threshold=1, least_k=1, consecutive=1)
    detector = er.Detector(KeywordCount(), rule, chunks=er.Chunks(10, close_below)).fit(cohort)
    detector.save(tmp_path)
    run = er.Detector.load(tmp_path, model=KeywordCount).predict(newcomers).to_frame()
    by_post = er.Detector(KeywordCount(), rule).fit(cohort).predict(newcomers).to_frame()
    assert run["score"].equals(
        run.select("subject", "k").join(by_post, ["subject", "k"], maintain_order="left")["score"]
    )
    closed_early = 0
    for rows in run.partition_by("subject"):
        decision = None
        for row in rows.iter_rows(named=True):
            closes = row["chunk"] == 10 or row["score"] < (close_below or -np.inf)
            decision = decision or ("alert" if row["score"] >= 1 else "closed" if closes else None)
            assert (row["alert"], row["closed"]) == (decision == "alert", decision == "closed")
            closed_early += row["closed"] and row["chunk"] < 10
        assert decision
    assert bool(closed_early) == bool(close_below)
    assert detector.predict(newcomers, chunks=10).to_frame().equals(run)
    with pytest.raises(er.InputError, match="train one without chunks"):
        detector.advance(newcomers, {})


def test_a_policy_is_tuned_for_the_chunks_and_rounds_count_them(cohort):
    result = er.evaluate(cohort, "tfidf", er.Threshold(optimize="erde30"), folds=3, chunks=2)
    assert result.run.timelines.lengths.tolist() == [2] * len(cohort.subjects)
    assert {rule.consecutive for rule in result.rules["tfidf"]} == {1}
    assert result.by_round()["round"].to_list() == [1, 1, 2, 2]
    assert result.summary.posts == len(cohort.posts)
    assert "released in 2 chunks" in result.description
