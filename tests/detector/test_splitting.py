"""A detector splits sentences as it did in training, wherever it is used."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from campaigns import TOKEN, answer, assert_same
from helpers import cohort_of
from serving import assert_as_predicted, posts_of, served

import earlyrisk as er
from earlyrisk.campaign.rehearsal import Rehearsal

STORED = Path(__file__).parents[1] / "stored"
TEXTS = [
    "I feel। empty and I go to؟ bed alone",
    "मुझे नींद नहीं आती। आज मौसम अच्छा है। كيف حالك؟ أنا حزين",
]
POSTS = cohort_of({"a": TEXTS})
OLD = STORED / "detector-format-1" / "evidence"


def test_an_older_detector_keeps_its_scores(tmp_path):
    # As release 0.4.0 gave them. int8 arithmetic differs a little between processors.
    expected, tolerance = [0.769, 0.722], 0.03
    er.Detector.load(OLD).save(tmp_path / "again")
    detector = er.Detector.load(tmp_path / "again")
    run = detector.predict(POSTS)
    np.testing.assert_allclose(run.score, expected, atol=tolerance)
    assert [part.text for part in detector.explain(POSTS, "a").parts] == TEXTS
    with served(detector, tmp_path / "live.sqlite") as client:
        assert_as_predicted(client.post("/posts", json=posts_of(POSTS)).json(), run)

    detector._fitted = replace(detector.fitted, splitting=2)
    assert np.abs(detector.predict(POSTS).score - expected).max() > tolerance


def test_a_new_detector_ends_sentences_at_the_marks(cohort, encoder, tmp_path):
    er.Detector(encoder=encoder).fit(cohort).save(tmp_path)
    found = er.Detector.load(tmp_path).explain(POSTS, "a")
    assert [len(post.parts) for post in found.posts] == [3, 4]


def test_old_and_new_detectors_share_a_campaign(cohort, tmp_path, monkeypatch):
    monkeypatch.setenv("EARLYRISK_CAMPAIGN_TOKEN", TOKEN)
    posts = cohort_of({"a": TEXTS, "b": TEXTS[::-1]}, {"a": 1, "b": 0})
    detectors = [er.Detector("tfidf").fit(cohort), er.Detector.load(OLD)]
    with Rehearsal(posts, "erisk", runs=2) as server:
        runs = answer(server, detectors, tmp_path / "journal.sqlite", runs=2)["erisk"]
    for run, detector in zip(runs, detectors, strict=True):
        assert_same(run, detector.predict(posts))


def test_a_purge_keeps_and_erases_the_sentences_of_both(tmp_path):
    posts = cohort_of({"stays": ["Hi. एक। दो।"], "leaves": ["Bye. तीन। चार।"]})
    detector = er.Detector.load(STORED / "detector-format-1/mean-embedding", cache=tmp_path)
    for splitting in (1, 2):
        detector._fitted = replace(detector.fitted, splitting=splitting)
        detector.predict(posts)
    assert er.purge(tmp_path, posts, "leaves") == (4, 4)
