"""A server process is killed again and again, under 32 clients that retry."""

import multiprocessing
import random
import socket
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import httpx
import polars as pl
import pytest
from serving import Client, assert_as_predicted, run_server

import earlyrisk as er

pytestmark = pytest.mark.slow

KILLS, CLIENTS = 20, 32


@pytest.mark.skipif(sys.platform == "win32", reason="servers are forked, to spare their imports")
def test_twenty_kills_lose_no_post_and_count_none_twice(detector, cohort, db, monkeypatch):
    detector.save(db.parent / "detector")
    texts, chance = cohort.posts["text"].to_list(), random.Random(0)
    processes = multiprocessing.get_context("forkserver")
    monkeypatch.setenv("PYTHONPATH", f"{Path(__file__).parents[1]}:{':'.join(sys.path)}")
    processes.set_forkserver_preload(["serving"])
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url, answered, cut_off = f"http://127.0.0.1:{port}", threading.Semaphore(0), []
    enough, failed = threading.Event(), threading.Event()

    def text_of(number, k):
        return texts[(number * 29 + k) % len(texts)]

    def write(number):
        answers = []
        with Client(url) as client:
            while not (failed.is_set() or (enough.is_set() and answers)):
                k = len(answers) + 1
                try:
                    reply = client.say(f"s{number:02}", k, text_of(number, k))
                except httpx.TransportError as error:
                    cut_off.append(not isinstance(error, httpx.ConnectError))
                    time.sleep(0.1)
                else:
                    answers.append(reply.raise_for_status().json())
                    answered.release()
        return answers

    command = [db.parent / "detector", "--db", db, "--port", port]
    with ThreadPoolExecutor(CLIENTS) as pool:
        writers = [pool.submit(write, number) for number in range(CLIENTS)]
        try:
            for kills in count():
                while answered.acquire(blocking=False):
                    pass
                server = processes.Process(target=run_server, args=command)
                server.start()
                assert all(answered.acquire(timeout=60) for _ in range(2 * CLIENTS))
                if kills == KILLS:
                    break
                time.sleep(chance.uniform(0, 0.1))
                server.kill()
                server.join()
                assert server.exitcode == -9
            enough.set()
            replies = [writer.result(60) for writer in writers]
            with Client(url) as client:
                stored = [client.subject(f"s{n:02}", from_k=1) for n in range(CLIENTS)]
        finally:
            failed.set()
            server.kill()

    assert sum(cut_off) > KILLS * CLIENTS / 4
    rows = [(f"s{n:02}", text_of(n, k + 1)) for n in range(CLIENTS) for k in range(len(replies[n]))]
    run = detector.predict(er.Cohort(pl.DataFrame(rows, ["subject", "text"], orient="row")))
    assert_as_predicted([answer for some in replies for answer in some], run)
    assert_as_predicted([point for found in stored for point in found["trajectory"]], run)
