"""What the client sends, for each task and each kind of system."""

import json
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pytest
from campaigns import Counter, Meddled, StoredCounter, answer, assert_same
from helpers import INTENT, cohort_of, flag_nothing

import earlyrisk as er
from earlyrisk.campaign.rehearsal import Faults, Rehearsal

STANCES = ("control", "suffer+in favour", "suffer+against", "suffer+other")
DISORDERS = ("none", "depression", "anxiety")


def payload(request):
    return json.loads(json.loads(request.body)[0])


@pytest.mark.slow
@pytest.mark.parametrize("task", ["erisk", "erisk-2025", "mentalriskes-2024-3"])
def test_what_is_received_equals_predict_whatever_fails(
    task, newcomers, detector, ranker, journal, tmp_path
):
    faults = Faults(0.35, delay=0.25)
    with Rehearsal(newcomers, task, runs=3, faults=faults, trial=True) as server:
        options = {"runs": 3, "trial": True, "out": tmp_path, "timeout": 0.2}
        sent = answer(server, [detector, ranker], journal, **options)[task]
    assert len(faults.injected) == 5
    assert not server.rules.remarks
    for (slot, received), system in zip(
        server.received().items(), [detector, ranker] * 2, strict=False
    ):
        expected = system.predict(newcomers)
        assert 0 < np.count_nonzero(expected.alert_k) < len(expected.subjects)
        assert_same(received, expected, scores=task.startswith("erisk"))
        assert_same(sent[slot.run], expected)
        assert_same(er.read_run(tmp_path / f"{task}-run-{slot.run}.csv"), expected)
    assert er.read(journal).posts.select("subject", "text").equals(newcomers.posts)


@pytest.mark.slow
def test_one_stream_feeds_the_four_subtasks_of_2023(newcomers, detector, trained_for, journal):
    stances, names = trained_for(*STANCES), [f"mentalriskes-2023-2{part}" for part in "abcd"]
    systems = dict(zip(names, [[detector], [detector], [stances], [stances]], strict=True))
    with Meddled(newcomers, names, faults=Faults(0.2, delay=0)) as server:
        answer(server, systems, journal)
    paths = [request.path for request in server.requests if request.method != "PUT"]
    assert {path.split("/")[1] for path in paths} == {"task2", *(f"task2{part}" for part in "abcd")}
    binary, share, classes, shares = server.received().values()
    assert_same(binary, detector.predict(newcomers), scores=False)
    np.testing.assert_allclose(share.score, detector.predict(newcomers).score, atol=1e-5)
    expected = stances.predict(newcomers)
    order = [expected.classes.index(name) for name in classes.classes]
    np.testing.assert_allclose(shares.probabilities, expected.probabilities[:, order], atol=1e-5)
    timelines = expected.timelines
    standing = np.minimum(
        np.arange(len(expected.k)), timelines.first_flagged(expected.alert)[timelines.owner]
    )
    assert (expected.prediction != expected.prediction[standing]).any()
    assert (classes.prediction == expected.prediction[standing][:, order]).all()


def test_contexts_go_with_alerts_alone_and_stand(newcomers, trained_for, journal):
    pair = trained_for(*DISORDERS), trained_for("other", "family", "work")
    with Meddled(newcomers, "mentalriskes-2024-2") as server:
        answer(server, [pair], journal)
    given = {}
    for sent in map(payload, server.posts):
        for subject, name in sent["predictions"].items():
            assert (name == "none") == (sent["contexts"][subject] == "none")
            if name != "none":
                given.setdefault(subject, set()).add((name, sent["contexts"][subject]))
    assert {len(answers) for answers in given.values()} == {1}


def test_both_tasks_of_2025_are_answered_with_cumulative_emissions(
    newcomers, detector, trained_for, journal
):
    types, names = trained_for("trading", "betting"), ["mentalriskes-2025-1", "mentalriskes-2025-2"]
    with Meddled(newcomers, names) as server:
        answer(server, {names[0]: [detector], names[1]: [(detector, types)]}, journal)
    *_, received = server.received().values()
    expected = types.predict(newcomers)
    assert_same(received, detector.predict(newcomers), scores=False)
    assert (
        np.take(received.classes, received.prediction.argmax(1))
        == np.take(expected.classes, expected.probabilities.argmax(1))
    ).all()
    readings = [payload(request)["emissions"] for request in server.posts[::6]]
    assert all(earlier["duration"] < later["duration"] for earlier, later in pairwise(readings))
    assert readings[-1]["country_iso_code"] == "ESP"


def test_each_round_is_encoded_once_for_all_runs(cohort, newcomers, encoder, journal, monkeypatch):
    detectors = [
        er.Detector(model, encoder=encoder).fit(cohort) for model in ("evidence", "mean-embedding")
    ]
    expected, calls, encode = (
        [system.predict(newcomers) for system in detectors],
        [],
        er.Encoder.encode,
    )
    monkeypatch.setattr(er.Encoder, "encode", lambda *given: calls.append(1) or encode(*given))
    with Rehearsal(newcomers, runs=3) as server:
        answer(server, detectors, journal, runs=3)
    assert len(calls) == server.rules.rounds + 1  # and the check before the first request
    for received, run in zip(server.received().values(), expected * 2, strict=False):
        assert_same(received, run)


@pytest.mark.slow
@pytest.mark.parametrize("kind", [Counter, StoredCounter])
@pytest.mark.parametrize("task", ["erisk", "mentalriskes-2023-1a"])
def test_a_callable_that_remembers_is_brought_back(kind, task, newcomers, journal, tmp_path):
    with Rehearsal(newcomers, task, runs=2) as unbroken:
        expected = answer(unbroken, [kind()], tmp_path / "unbroken", runs=2)[task][1]
    with Rehearsal(newcomers, task, runs=2) as server:
        with pytest.raises(RuntimeError, match="crashed"):
            answer(server, [kind(crash_at=12)], journal, runs=2)
        sent = answer(server, [again := kind()], journal, runs=2)[task][1]
    assert expected.alert.any()
    assert_same(sent, expected)
    assert_same([*server.received().values()][1], expected, scores=False)
    assert not server.rules.remarks  # no alert was withdrawn, and emissions went on
    first = again.calls[0][0]
    assert first == 1 if kind is Counter else first > 2
    assert again.calls == [(k, k < 12) for k in range(first, server.rules.rounds + 1)]


def test_a_callable_that_forgets_is_reported_and_its_earlier_answers_stand(
    newcomers, journal, caplog
):
    crash = [5]

    def system(round):
        if round.k in crash:
            raise RuntimeError
        return dict.fromkeys(round.subjects, not crash)

    with Rehearsal(newcomers) as server:
        with pytest.raises(RuntimeError):
            answer(server, [system], journal)
        crash.clear()
        (sent,) = answer(server, [system], journal)["erisk"]
    assert set(sent.alert_k) == {5}
    assert not server.rules.remarks
    assert "In 4 rounds read again" in caplog.text


def test_a_callable_gets_whole_threads_and_may_answer_by_task(newcomers, journal, tmp_path):
    seen = []

    def threads(round):
        seen.extend(round.items)
        return dict.fromkeys(round.subjects, np.int64(0)) if not round.replay else None

    with Rehearsal(newcomers, "erisk-2025") as server:
        answer(server, [threads], journal)
    assert sorted(thread["comments"][0]["body"] for thread in seen) == sorted(
        newcomers.posts["text"]
    )

    names = ["mentalriskes-2023-2b", "mentalriskes-2023-2d"]
    values = dict(zip(names, [np.float32(0.25), np.array([0, 0.25, 0, 0.75])], strict=True))

    def both(round):
        return {name: dict.fromkeys(round.subjects, value) for name, value in values.items()}

    with Rehearsal(newcomers, names) as server:
        answer(server, {name: [both] for name in names}, tmp_path / "other")
    assert [set(run.score) for run in server.received().values()] == [{0.25}, {0.25}]


@pytest.mark.parametrize(
    ("task", "value", "message"),
    [
        ("erisk", 0.7, "must be 0 or 1"),
        ("erisk", "1", "must be 0 or 1"),
        ("erisk", (1, float("nan")), "finite score"),
        ("erisk", ..., "no answer for"),
        ("mentalriskes-2023-1b", 1.2, "from 0 to 1"),
        ("mentalriskes-2023-2c", "suffer", "one of suffer"),
        ("mentalriskes-2023-2d", [0.5, 0.5], "for each of"),
        ("mentalriskes-2024-2", ("none", ["work"]), "none where there is no risk"),
        ("mentalriskes-2025-2", (1, "poker"), "a type"),
    ],
)
def test_a_callables_bad_answer_is_never_sent(task, value, message, newcomers, journal):
    def system(round):
        return {} if value is ... else dict.fromkeys(round.subjects, value)

    with Meddled(newcomers, task) as server, pytest.raises(er.InputError, match=message):
        answer(server, [system], journal)
    assert not server.posts


@pytest.mark.parametrize(
    ("task", "count", "options", "message"),
    [
        ("mentalriskes-2024-1", 1, {}, "needs the classes none, depression, anxiety"),
        ("mentalriskes-2025-2", 1, {}, "a second detector"),
        ("mentalriskes-2024-3", 1, {"runs": 2}, "exactly 3 runs"),
        ("mentalriskes-2024-3", 1, {"country": None}, "--country"),
        ("erisk", 6, {}, "from 1 to 5 runs"),
        ("erisk", 3, {"runs": 2}, "3 systems for 2"),
        ("erisk", 1, {"timezone": "Mars/Olympus"}, "no time zone"),
    ],
)
def test_a_misfit_is_refused_before_any_request(
    task, count, options, message, newcomers, detector, journal
):
    with Meddled(newcomers, task) as server, pytest.raises(er.InputError, match=message):
        answer(server, [detector] * count, journal, **options)
    assert not server.requests


def test_two_systems_that_start_alike_are_both_called(newcomers, journal):
    @dataclass
    class Patient:
        rounds: int = 0

        def __call__(self, round):
            self.rounds += 1
            return dict.fromkeys(round.subjects, self.rounds == 3)

    with Rehearsal(newcomers, runs=2) as server:
        sent = answer(server, [Patient(), second := Patient()], journal)["erisk"]
    assert [set(run.alert_k) for run in sent] == [{3}, {3}]
    assert second.rounds == server.rules.rounds


def test_an_urgent_post_changes_no_answer_and_no_journal(cohort, encoder, tmp_path, monkeypatch):
    never = er.Threshold(threshold=1, least_k=1, consecutive=3)
    detector = er.Detector("mean-embedding", never, encoder=encoder).fit(cohort)
    posts = cohort_of({"a": ["Hello.", INTENT["en"]], "b": ["Hello.", "Bye."]}, {"a": 1, "b": 0})

    def campaign(journal):
        flagged = detector.predict(posts).urgent.sum()
        with Meddled(posts, "erisk") as server:
            (run,) = answer(server, [detector], journal)["erisk"]
        with closing(sqlite3.connect(journal)) as database:
            kept = [
                database.execute(f"SELECT * FROM {name}").fetchall()
                for name in ("answers", "rounds")
            ]
        assert not run.alert.any() and b"urgent" not in journal.read_bytes()
        return flagged, [request.body for request in server.posts], kept

    flagged, *usual = campaign(tmp_path / "usual.sqlite")
    flag_nothing(monkeypatch)
    unflagged, *without = campaign(tmp_path / "without.sqlite")
    assert (flagged, unflagged, without) == (1, 0, usual)
