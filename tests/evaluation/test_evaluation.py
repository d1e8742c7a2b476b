import json

import numpy as np
import polars as pl
import pytest
from helpers import KeywordCount

import earlyrisk as er
from earlyrisk.cli.demo_cohort import invented_cohort
from earlyrisk.features.encoder.int8 import Int8Backend
from earlyrisk.metrics.folds import assign_folds
from earlyrisk.models import Tfidf


def test_each_fold_is_a_detector_trained_without_it(cohort):
    result = er.evaluate(cohort, "tfidf", folds=3, seed=4)
    subjects, fold = np.array(cohort.subjects), assign_folds(cohort.labelled()[1].at_risk, 3, 4)
    for number in range(3):
        unseen = pl.col("subject").is_in(subjects[fold == number].tolist())
        training = er.Cohort.from_frame(cohort.posts.filter(~unseen), cohort.labels)
        detector = er.Detector("tfidf", seed=4).fit(training)
        expected = detector.predict(cohort).to_frame().filter(unseen)
        assert detector.rule.threshold == pytest.approx(result.rules["tfidf"][number].threshold)
        np.testing.assert_allclose(
            result.run.to_frame().filter(unseen)["score"], expected["score"], atol=1e-6
        )


@pytest.mark.slow
def test_shuffled_labels_give_chance(encoder):
    cohort, aucs = invented_cohort(), []
    for seed in range(3):
        shuffled = np.random.default_rng(seed).permutation(list(cohort.labels.values()))
        labels = dict(zip(cohort.labels, shuffled, strict=True))
        result = er.evaluate(er.Cohort.from_frame(cohort.posts, labels), encoder=encoder)
        aucs.append(result.metrics["auc"])
    assert np.mean(aucs) == pytest.approx(0.5, abs=0.09)


def test_each_distinct_sentence_is_encoded_once(cohort, monkeypatch):
    encoded, embed = [], Int8Backend.embed

    def spy(self, texts, *rest):
        encoded.extend(texts)
        return embed(self, texts, *rest)

    monkeypatch.setattr(Int8Backend, "embed", spy)
    er.evaluate(cohort, ["evidence", "tfidf", "mean-embedding"])
    assert len(encoded) == len(set(encoded)) > 100


def test_the_files_agree_with_the_result(cohort, tmp_path):
    result = er.evaluate(cohort, ["tfidf", Tfidf(l2=3), KeywordCount()])
    result.write(tmp_path)
    written = json.loads((tmp_path / "metrics.json").read_text())
    assert list(written["differences"]) == ["tfidf-2", "keyword-count"]
    for name in result.runs:
        rescored = er.score(er.read_run(tmp_path / f"run-{name}.csv"), cohort.labels)
        assert rescored == written["models"][name]["metrics"]
    page = (tmp_path / "report.html").read_text("utf-8")
    assert f"{result.metrics['auc']:.3f}" in page
    assert "alert none" in page
    assert "NDCG@100 at k = 500" in page
    assert "invented-" not in page


def test_markup_in_a_name_stays_text(cohort):
    class Marked(KeywordCount):
        name = "<b>mine</b>"

    page = er.evaluate(cohort, Marked()).to_html()
    assert "&lt;b&gt;mine" in page
    assert "<b>mine" not in page


def test_a_test_cohort_may_reuse_ids_but_not_subjects(cohort, newcomers):
    renamed = newcomers.posts.with_columns(pl.col("subject").str.replace("-1-", "-0-"))
    namesakes = er.Cohort.from_frame(renamed, cohort.labels)
    result = er.evaluate(cohort, "tfidf", test=namesakes, same_ids=True)
    expected = er.Detector("tfidf").fit(cohort).predict(newcomers)
    np.testing.assert_allclose(result.run.score, expected.score, atol=1e-6)
    with pytest.raises(er.InputError, match="60 subjects with the same posts"):
        er.evaluate(cohort, "tfidf", test=cohort, same_ids=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"folds": 19}, "19 folds need at least 19 subjects of each class, and there are 18"),
        ({"folds": 1}, "2 folds or more"),
        ({"policy": er.Threshold(max_false_alerts=0.025)}, "at least 39 controls"),
        ({"model": "bert"}, "no model 'bert'"),
    ],
)
def test_what_cannot_work_is_refused_before_encoding(cohort, tmp_path, options, message):
    with pytest.raises(er.InputError, match=message):
        er.evaluate(cohort, encoder=tmp_path, **options)


def test_the_report_counts_who_was_left_out(cohort):
    labels = dict(list(cohort.labels.items())[2:])
    page = er.evaluate(er.Cohort.from_frame(cohort.posts, labels), "tfidf").to_html()
    assert "2 subjects without a label" in page


def test_only_a_probability_gets_a_brier_score(cohort):
    class Similarity(Tfidf):
        gives_probability = False

    assert er.evaluate(cohort, Similarity()).metrics["brier"] is None


def test_numpys_numbers_are_taken(cohort):
    policy = er.Threshold(least_k=np.int64(2), consecutive=2.0, threshold=np.float32(0.5))
    result = er.evaluate(cohort, "tfidf", policy, folds=np.int64(2), seed=np.int64(1))
    rule = json.loads(result.to_json())["rules"]["tfidf"][0]
    assert rule == {"threshold": 0.5, "least_k": 2, "consecutive": 2}
