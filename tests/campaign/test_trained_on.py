"""A rehearsal on the subjects that a detector was trained on is no result."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor

import httpx
import polars as pl
import pytest
from campaigns import TOKEN, Counter, answer
from releases import write_erisk
from typer.testing import CliRunner

import earlyrisk as er
from earlyrisk.campaign.client import run_campaign
from earlyrisk.campaign.rehearsal import Faults, Rehearsal
from earlyrisk.cli.main import app


@pytest.fixture(scope="module")
def mixed(cohort, newcomers):
    """The newcomers, and two training subjects under other ids."""
    two = cohort.posts.filter(pl.col("subject").is_in(cohort.subjects[:2]))
    posts = pl.concat([newcomers.posts, two.with_columns(subject="seen-" + pl.col("subject"))])
    labels = {f"seen-{subject}": cohort.labels[subject] for subject in cohort.subjects[:2]}
    return er.Cohort.from_frame(posts, dict(newcomers.labels.items()) | labels)


def marks(run):
    return set(run.to_frame().filter(trained_on=1)["subject"])


def test_client_and_rehearsal_both_mark_them(mixed, detector, journal, tmp_path, caplog):
    with Rehearsal(mixed, runs=2, faults=Faults(0.3, delay=0)) as server:
        sent = answer(server, [detector, Counter()], journal, out=tmp_path)["erisk"]
    received = list(server.received().values())
    seen = {subject for subject in mixed.subjects if subject.startswith("seen-")}
    written = er.read_run(tmp_path / "erisk-run-0.csv")
    assert marks(sent[0]) == marks(received[0]) == marks(written) == seen
    assert sent[1].trained_on is received[1].trained_on is None
    assert f"erisk run 0 was trained on 2 of these {len(mixed.subjects)}" in caplog.text


@pytest.mark.slow
def test_the_rehearsal_scores_no_one_whom_a_run_was_trained_on(
    mixed, newcomers, detector, journal, tmp_path, caplog
):
    knows_all = er.Detector("tfidf").fit(mixed)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def oracle(round):  # wrong about the two alone
        return {
            subject: mixed.labels[subject] != subject.startswith("seen-")
            for subject in round.subjects
        }

    data = write_erisk(tmp_path / "data", mixed)
    with ThreadPoolExecutor() as threads:
        systems, url = {"erisk": [knows_all, oracle, detector]}, f"http://127.0.0.1:{port}"
        client = threads.submit(run_campaign, systems, url=url, journal=journal)
        options = f"--task erisk --runs 3 --port {port} --json --linger 1".split()
        done = CliRunner().invoke(app, ["campaign", "rehearse", str(data), *options])
        client.result()
    metrics = json.loads(done.stdout)
    assert list(metrics) == ["erisk run 1", "erisk run 2"]
    assert "erisk run 0 is not scored" in caplog.text
    assert metrics["erisk run 1"]["f1"] == 1
    expected = er.score(detector.predict(newcomers), newcomers.labels, "erisk")
    assert metrics["erisk run 2"]["erde5"] == pytest.approx(expected["erde5"])


def test_answers_that_come_by_put_are_refused(newcomers):
    with Rehearsal(newcomers) as server:
        reply = httpx.put(f"{server.url}/submit/{TOKEN}/0", json=[], trust_env=False)
    assert reply.status_code == 400
    assert not server.trained_on
