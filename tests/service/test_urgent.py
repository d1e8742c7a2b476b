"""Urgent posts head the queue with every detector, apart from alerts and their reviews."""

import shutil
from pathlib import Path

import pytest
from helpers import INTENT
from serving import GRIM, PLAIN, on_disk, path, served

import earlyrisk as er
from earlyrisk.features.encoder.models_folder import VARIABLE, write_index
from earlyrisk.service import store

STORED = Path(__file__).parents[1] / "stored"
SENTENCE = "I have decided to kill myself tonight."


def waiting(client):
    return [one["subject"] for one in client.get("/alerts").json()["urgent"]]


def mark(client, subject, k):
    return client.post(f"/urgent/{subject}/review", json={"k": k})


@pytest.mark.parametrize(
    ("model", "encoder"),
    [
        ("tfidf", None),
        ("mean-embedding", None),
        pytest.param(
            "mean-embedding", "sentence-transformers/all-MiniLM-L6-v2", marks=pytest.mark.slow
        ),
    ],
)
def test_intent_after_200_ordinary_posts_heads_the_queue(model, encoder, cohort, db):
    policy = er.Threshold(threshold=0.5, least_k=1, consecutive=2)
    with served(er.Detector(model, policy, encoder=encoder).fit(cohort), db) as client:
        for language, text in INTENT.items():
            answers = client.write(language, *[PLAIN] * 200, text)
            assert [answer["k"] for answer in answers if answer["urgent"]] == [201]
            assert not answers[-1]["alert"]
            assert client.write(language, *[PLAIN] * 200, text) == answers
        client.write("alerted", GRIM, GRIM)
        assert (waiting(client), client.queue()) == (["zh", "es", "en"], ["alerted"])
        page = client.get("/").text
        assert page.index(SENTENCE) < page.index("review?id=alerted")
        assert SENTENCE in client.get("/review?id=en").text


@pytest.mark.parametrize("decision", ["confirm", "dismiss"])
def test_it_waits_for_its_own_review_and_a_new_one_comes_back(detector, db, decision):
    with served(detector, db) as client:
        client.write("a", GRIM, GRIM, SENTENCE)
        assert client.review("a", decision, k=3).json()["urgent"]
        labels, before = client.get("/labels.csv").text, client.subject("a")
    with served(detector, db) as client:
        assert (waiting(client), client.queue()) == (["a"], [])
        assert "Urgent posts are waiting" in client.get("/?status=confirmed").text
        after = mark(client, "a", 3).json()
        assert {name for name in after if after[name] != before[name]} == {"urgent", "urgent_posts"}
        assert after["urgent_posts"][0]["reviewed"] and not waiting(client)
        assert client.get("/labels.csv").text == labels
        client.say("a", 3, SENTENCE)  # A repeat is not new.
        assert not waiting(client)
        client.say("a", 4, SENTENCE)
        assert waiting(client) == ["a"]


def test_a_review_covers_only_the_posts_that_were_seen(client):
    client.write("a", SENTENCE, PLAIN, SENTENCE)
    assert client.get("/alerts").json()["urgent"][0]["waiting"] == 2
    assert mark(client, "a", 2).json()["urgent"]
    (one,) = client.get("/alerts").json()["urgent"]
    assert (one["waiting"], one["latest"]["k"], one["latest"]["text"]) == (1, 3, SENTENCE)
    refused = [mark(client, *given) for given in (("a", 4), ("a", 0), ("a", None), ("b", 1))]
    assert [reply.status_code for reply in refused] == [422, 422, 422, 404]
    assert waiting(client) == ["a"]


def test_a_long_queue_shows_the_latest_and_counts_the_rest(client, monkeypatch):
    monkeypatch.setattr(store, "MAX_URGENT_SUBJECTS", 2)
    for k, subject in enumerate("abca"):
        client.say(subject, k, SENTENCE)
    assert (waiting(client), client.get("/alerts").json()["urgent_subjects"]) == (["a", "c"], 3)
    mark(client, "a", 2)
    assert waiting(client) == ["c", "b"]


def test_few_masked_sentences_are_kept_and_a_deletion_takes_them(client, db, caplog):
    text = "The tomatoes are ripe. I am going to kill myself tonight, @maria_22."
    client.write("withdrawn", *[text] * 12)
    texts = [post["text"] for post in client.subject("withdrawn")["urgent_posts"]]
    assert texts == ["I am going to kill myself tonight, [user]."] * 10 + [None] * 2
    assert b"kill myself" in on_disk(db) and b"maria" not in on_disk(db)
    assert "no longer kept" in client.get("/review?id=withdrawn").text
    client.delete(path("withdrawn"))
    assert b"kill myself" not in on_disk(db) and not waiting(client)
    assert "kill myself" not in caplog.text


def test_without_the_encoder_it_starts_and_says_so(detector, db, tmp_path, monkeypatch, caplog):
    detector.save(tmp_path / "detector")
    with served(detector, db) as client:
        client.say("a", 1, SENTENCE)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    write_index(tmp_path, [])
    monkeypatch.setenv(VARIABLE, str(tmp_path))
    with served(er.Detector.load(tmp_path / "detector"), db) as client:
        assert client.say("b", 1, SENTENCE).json()["urgent"] is None
        assert not client.get("/alerts").json()["flags_urgent"]
        assert "Urgent posts are not flagged" in client.get("/").text
        assert waiting(client) == ["a"]
    assert "Urgent posts are not flagged" in caplog.text
    with served(detector, db) as client:  # A repeat does not pass for checked.
        assert client.say("b", 1, SENTENCE).json()["urgent"] is None


def test_a_database_of_format_1_takes_urgent_posts(db):
    shutil.copy(STORED / "service-format-1" / "live.sqlite", db)
    with served(er.Detector.load(STORED / "detector-format-3" / "tfidf"), db) as client:
        assert not waiting(client)
        assert client.say("dismissed", 50, SENTENCE).json()["urgent"]
        assert waiting(client) == ["dismissed"]
