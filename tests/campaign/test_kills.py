"""A client process is killed again and again, while the server makes faults."""

import multiprocessing
import random
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from campaigns import Meddled, assert_same, run_command

import earlyrisk as er
from earlyrisk.campaign.http_server import Response
from earlyrisk.campaign.rehearsal import Faults
from earlyrisk.cli.demo_cohort import invented_cohort

pytestmark = pytest.mark.slow

KILLS = 20
#: Each client that is killed gets two new rounds at most.
ROUNDS = 2 * KILLS + 5


@pytest.mark.skipif(sys.platform == "win32", reason="clients are forked, to spare their imports")
@pytest.mark.parametrize("task", ["erisk", "mentalriskes-2024-3"])
def test_twenty_kills_change_no_decision(task, detector, ranker, journal, tmp_path, monkeypatch):
    joined = invented_cohort(60, seed=2).posts.with_columns(pl.col("subject").rank("dense") % 12)
    cohort = er.Cohort.from_frame(joined.filter(pl.int_range(pl.len()).over("subject") < ROUNDS))
    detector.save(tmp_path / "first")
    ranker.save(tmp_path / "second")
    processes, chance = multiprocessing.get_context("forkserver"), random.Random(0)
    monkeypatch.setenv("PYTHONPATH", f"{Path(__file__).parent}:{':'.join(sys.path)}")
    processes.set_forkserver_preload(["warmed_up"])

    def hold_back(request, serve):
        is_ahead = kill < KILLS and server.rules.k >= before + 2 and not server.rules.awaited
        return Response(503) if is_ahead else serve(request)

    with Meddled(cohort, task, runs=3, faults=Faults(0.15, delay=0.02), meddle=hold_back) as server:
        command = ["campaign", "run", tmp_path / "first", tmp_path / "second", "--task", task]
        command += ["--url", server.url, "--journal", journal, "--runs", 3, "--country", "ESP"]
        for kill in range(KILLS + 1):
            client, before = processes.Process(target=run_command, args=command), server.rules.k
            client.start()
            if kill < KILLS:
                while server.rules.k == before and client.is_alive():
                    time.sleep(0.001)
                time.sleep(chance.uniform(0, 0.04))
                client.kill()
                assert not server.complete.is_set()
            client.join(120)
            assert client.exitcode == (-9 if kill < KILLS else 0)

    assert len(server.faults.injected) == 5
    assert not server.rules.remarks
    for received, system in zip(
        server.received().values(), [detector, ranker, detector], strict=True
    ):
        expected = system.predict(cohort)
        assert len(np.unique(expected.alert_k)) > 2
        assert_same(received, expected, scores=task == "erisk")
    assert er.read(journal).posts.select("subject", "text").equals(cohort.posts)
