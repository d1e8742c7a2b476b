"""The journal's guards, odd replies, and the token."""

import logging
import shutil
import sqlite3
import traceback
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from campaigns import TOKEN, Counter, Meddled, answer, as_json, assert_same

import earlyrisk as er
from earlyrisk.campaign.http_server import Response
from earlyrisk.campaign.rehearsal import Rehearsal
from earlyrisk.readers.journal_file import Journal

STORED = Path(__file__).parents[1] / "stored"


def stop_at(k, server, journal, *others, **options):
    with pytest.raises(RuntimeError, match="crashed"):
        answer(server, [Counter(crash_at=k), *others], journal, **options)


@pytest.mark.slow
@pytest.mark.parametrize(
    "odd",
    [
        Response(200, b"<html>Sign in to the network</html>"),
        Response(200, b'[{"nick": "a", "numb'),
        Response(200, b'{"error": "busy"}'),
        Response(200, b"[" * 100_000),
        Response(200, b""),
        Response(200, b"null"),
        Response(204),
        Response(404, b"<html>Not here</html>"),
        Response(429, b"[]", {"Retry-After": "0"}),
        Response(500, b"[]"),
    ],
    ids=lambda odd: f"{odd.status} {odd.body[:12]}",
)
def test_an_odd_reply_is_neither_the_end_nor_a_receipt(odd, newcomers, journal):
    def meddle(request, serve):
        return odd if len(server.requests) in (7, 9, 14, 15, 19, 26) else serve(request)

    with Meddled(newcomers, runs=2, meddle=meddle) as server:
        sent = answer(server, [Counter()], journal, runs=2, patience=2)["erisk"]
    assert server.complete.is_set()
    for received, run in zip(server.received().values(), sent, strict=True):
        assert_same(received, run)


def test_a_lost_receipt_never_makes_one_answer_serve_two_rounds(newcomers, detector, journal):
    def meddle(request, serve):
        response = serve(request)
        server.rules.release()  # a server that moves on without waiting for a GET
        return Response(None) if request.method == "POST" else response

    with Meddled(newcomers, meddle=meddle) as server:
        answer(server, [detector], journal)
    assert_same(*server.received().values(), detector.predict(newcomers))
    assert len(server.posts) == server.rules.rounds


def test_a_cache_that_outlasts_a_lost_receipt_by_some_gets_is_waited_out(
    newcomers, detector, journal
):
    cached, stale = [], []

    def meddle(request, serve):
        if request.method == "GET":
            cached.append(stale.pop() if stale else replace(serve(request), headers={}))
            return cached[-1]
        response = serve(request)
        server.rules.release()
        if len(server.posts) != 3:
            return response
        stale.extend(cached[-1:] * 8)
        return Response(None)

    with Meddled(newcomers, meddle=meddle) as server:
        answer(server, [detector], journal)
    assert len(server.posts) == server.rules.rounds


def test_slips_in_the_options_leave_no_journal(newcomers, journal):
    with Meddled(newcomers, "mentalriskes-2023-2a") as server:
        for message, options in [
            ("must start with", {"url": server.url.removeprefix("http://")}),
            ("--country", {"country": None}),
            ("from 1 to 3 runs", {"runs": 4}),
        ]:
            with pytest.raises(er.InputError, match=message):
                answer(server, [Counter()], journal, **options)
    assert not any(journal.parent.iterdir())


def test_a_journal_is_not_taken_for_a_run():
    with pytest.raises(er.InputError, match="again with --out"):
        er.read_run(STORED / "journal-format-1" / "journal.sqlite")


@pytest.mark.slow
def test_a_server_that_stays_down_stops_the_client_until_it_is_back(newcomers, detector, journal):
    def meddle(request, serve):
        return Response(503) if server.rules.k == 9 else serve(request)

    with Meddled(newcomers, meddle=meddle) as server:
        with pytest.raises(er.InputError, match=r"got 503.*not over"):
            answer(server, [detector], journal, patience=0.05)
        server.meddle = None
        answer(server, [detector], journal)
        sent = len(server.posts)
        answer(server, [detector], journal)
    assert len(server.posts) == sent
    assert_same(*server.received().values(), detector.predict(newcomers))
    assert_same(*answer(server, [detector], journal)["erisk"], detector.predict(newcomers))


def test_a_journal_serves_one_submission(newcomers, detector, ranker, journal, monkeypatch):
    with Meddled(newcomers, runs=2) as server, Meddled(newcomers, runs=2) as other:
        stop_at(3, server, journal, detector)
        server.requests.clear()
        for what, systems, options in [
            ("server", [Counter(), detector], {"url": other.url}),
            ("stage", [Counter(), detector], {"trial": True}),
            ("source of rounds", {"erisk-2025": [Counter(), detector]}, {}),
            ("system for erisk run 1", [Counter(), ranker], {}),
            ("system for erisk run 0", [detector, Counter()], {}),
            ("system for erisk run 2", [Counter(), detector], {"runs": 3}),
        ]:
            with pytest.raises(er.InputError, match=f"its {what} is"):
                answer(server, systems, journal, **options)
        monkeypatch.setenv("EARLYRISK_CAMPAIGN_TOKEN", "another-team-5")
        with pytest.raises(er.InputError, match="its token"):
            answer(server, [Counter(), detector], journal)
    assert not server.requests + other.requests
    assert journal.stat().st_mode & 0o077 == 0


@pytest.mark.slow
def test_a_detector_is_the_same_once_saved_and_moved(newcomers, detector, journal, tmp_path):
    detector.save(tmp_path / "moved")
    with Rehearsal(newcomers, runs=2) as server:
        stop_at(8, server, journal, detector)
        sent = answer(server, [Counter(), tmp_path / "moved"], journal)["erisk"]
    assert_same(sent[1], detector.predict(newcomers))


@pytest.mark.slow
def test_a_wrong_number_of_runs_can_be_mended_in_the_first_round(newcomers, detector, journal):
    with Rehearsal(newcomers, runs=2) as server:
        with pytest.raises(er.InputError, match="add them with --task or --runs"):
            answer(server, [detector], journal, patience=0.05)
        with pytest.raises(er.InputError, match="awaits runs 0 to 1"):
            answer(server, [detector], journal, runs=3)
        answer(server, [detector], journal, runs=2)
    for received in server.received().values():
        assert_same(received, detector.predict(newcomers))


def test_a_second_client_is_refused(newcomers, journal, tmp_path):
    (tmp_path / "link").symlink_to(journal)
    with Meddled(newcomers) as server, Journal.claimed(journal):
        for name in (journal, tmp_path / "link"):
            with pytest.raises(er.InputError, match="another client"):
                answer(server, [Counter()], name)
    assert not server.requests


def test_a_server_ahead_of_the_journal_is_noticed(newcomers, journal, tmp_path):
    with Meddled(newcomers) as server:
        stop_at(4, server, journal)
        with pytest.raises(er.InputError, match="at its round 3, but"):
            answer(server, [Counter()], tmp_path / "fresh")
        assert len(server.posts) == 3
        (late,) = answer(server, [Counter()], tmp_path / "fresh", despite_gaps=True)["erisk"]
        assert late.k.min() == 4
        with pytest.raises(er.InputError, match="Another client may have answered"):
            answer(server, [Counter()], journal)
        with pytest.raises(er.InputError, match="over, or not yet open"):
            answer(server, [Counter()], tmp_path / "too-late")


def test_a_round_that_another_client_answered_is_not_taken_for_ours(newcomers, journal, tmp_path):
    with Rehearsal(newcomers, runs=2) as server:
        with pytest.raises(er.InputError, match="repeats its round"):
            answer(server, [Counter()], tmp_path / "other", patience=0)
        for _ in range(2):
            with pytest.raises(er.InputError, match="has answered this round already"):
                answer(server, [Counter()], journal, runs=2)


@pytest.mark.parametrize("ended", [False, True])
def test_a_restarted_rehearsal_is_noticed(ended, newcomers, journal):
    with Meddled(newcomers) as server:
        answer(server, [Counter()], journal) if ended else stop_at(5, server, journal)
        restarted = Meddled(newcomers)
        server.meddle = lambda request, _: restarted.respond(request)
        with pytest.raises(er.InputError, match="It was restarted"):
            answer(server, [Counter()], journal)
    assert not restarted.posts


@pytest.mark.parametrize("status", [200, 302, 400, 404, 500])
def test_the_token_shows_nowhere_though_the_server_echoes_it(
    status, newcomers, journal, tmp_path, caplog
):
    def echo(request, _):
        if request.method == "GET":
            return as_json([{"nick": "a", "number": 0, "content": "", "link": request.path}])
        location = {"Location": elsewhere.url + request.path}
        return replace(as_json({"detail": request.path}, status), headers=location)

    caplog.set_level(logging.DEBUG)
    with (
        Meddled(newcomers) as elsewhere,
        Meddled(newcomers, meddle=echo) as server,
        pytest.raises(er.InputError) as stopped,
    ):
        answer(server, [Counter()], journal, patience=0.02)
    assert server.posts
    assert not elsewhere.requests
    assert "HTTP Request" in caplog.text
    assert TOKEN not in caplog.text + "".join(traceback.format_exception(stopped.value))
    assert not any(TOKEN.encode() in file.read_bytes() for file in tmp_path.iterdir())


@pytest.mark.parametrize(
    "ending", [f"/{TOKEN}", "/getwritings/other-secret", "?key=other-secret", " other-secret"]
)
def test_a_url_with_a_token_is_refused_and_not_quoted(ending, newcomers, journal):
    with Meddled(newcomers) as server, pytest.raises(er.InputError, match="URL") as refused:
        answer(server, [Counter()], journal, url=server.url + ending)
    assert ending[-6:] not in str(refused.value)
    assert not server.requests


def test_the_token_names_no_file(newcomers, tmp_path):
    with Rehearsal(newcomers) as server, pytest.raises(er.InputError, match="The token is part"):
        answer(server, [Counter()], tmp_path / f"{TOKEN}.sqlite")
    assert not any(tmp_path.iterdir())


def test_other_files_are_not_taken_for_a_journal(newcomers, journal, tmp_path):
    journal.write_text("subject,text\n")
    with Rehearsal(newcomers) as server:
        with pytest.raises(er.InputError, match="not a campaign's journal"):
            answer(server, [Counter()], journal)
        assert journal.read_text() == "subject,text\n"
        stop_at(9, server, journal := tmp_path / "whole")
    (tmp_path / "cut").write_bytes(journal.read_bytes()[:9000])
    with pytest.raises(er.InputError, match="cannot be used"):
        er.read(tmp_path / "cut")
    with closing(sqlite3.connect(journal)) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(er.InputError, match="format 99"):
        er.read(journal)


@pytest.mark.slow
def test_a_journal_of_format_1_is_read_and_carried_on(journal):
    """It was stopped in round 4, before the answer went out."""
    shutil.copy(STORED / "journal-format-1" / "journal.sqlite", journal)
    older = STORED / "detector-format-1"
    cohort = er.read(older / "posts.csv")
    so_far = cohort.posts.group_by("subject", maintain_order=True).head(4)
    assert er.read(journal).posts["text"].to_list() == so_far["text"].to_list()
    with Rehearsal(cohort) as server:
        server.rules.k = 3
        with Journal.claimed(journal) as opened:
            opened.set_fact("setup", opened.fact("setup") | {"server": server.url})
        (sent,) = answer(server, [older / "tfidf"], journal)["erisk"]
    assert_same(sent, er.read_run(older / "run-tfidf.csv"))


def test_a_campaigns_journal_never_moves_to_a_rehearsal(newcomers, journal):
    with Meddled(newcomers) as server:
        stop_at(1, server, journal)
        with Journal.claimed(journal) as opened:
            opened.set_fact("setup", opened.fact("setup") | {"server": "https://example.org"})
        with pytest.raises(er.InputError, match="a rehearsal would spoil"):
            answer(server, [Counter()], journal, moved=True)
    assert not server.posts
