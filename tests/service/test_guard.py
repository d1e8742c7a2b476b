import logging
import os
import re
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, closing
from http.client import HTTPConnection

import polars as pl
import pytest
from serving import GRIM, TOKEN, Client, served

from earlyrisk.service.guard import Limits
from earlyrisk.service.monitor import Monitor
from earlyrisk.service.scorer import Scorer
from earlyrisk.service.store import Store

JSON = {"content-type": "application/json"}


def test_only_health_needs_no_token(client):
    routes = client.get("/openapi.json").json()["paths"]
    asked = [(method, route.format(id="a")) for route in routes for method in routes[route]]
    asked += [
        ("get", route) for route in ("/", "/review", "/docs", "/openapi.json", "/x", "/health/")
    ]
    for header in ("", "Bearer", f"Bearer {TOKEN}x", f"Token {TOKEN}", "Basic !", "Basic a"):
        for method, route in asked:
            reply = client.request(
                method, route, headers={"authorization": header}, params={"token": TOKEN}
            )
            assert reply.status_code == (200 if route == "/health" else 401)


def test_other_sites_and_hosts_are_refused(client):
    client.write("a", GRIM, GRIM)
    own = str(client.base_url).rstrip("/")

    def dismiss(**headers):
        form = {"decision": "dismiss"}
        return client.post("/review?id=a", data=form, auth=("", TOKEN), headers=headers).status_code

    assert {dismiss(), dismiss(origin="null"), dismiss(origin="http://127.0.0.1:1")} == {403}
    assert client.get("/alerts", headers={"sec-fetch-site": "cross-site"}).status_code == 403
    assert client.get("/alerts", headers={"host": "elsewhere.example"}).status_code == 400
    assert client.queue() == ["a"]
    assert client.get("/alerts", headers={"host": "[::1]:80"}).status_code == 200
    assert dismiss(origin=own) == 303


def test_no_refusal_or_log_quotes_a_request(client, caplog, monkeypatch):
    caplog.set_level(logging.DEBUG, "uvicorn")
    for body in (
        b'{"id": "1", "text": ["secret"]}',
        b'{"id": "1", "text": "x", "secret": 1}',
        b'{"id": "1", "text": "x", "time": "secret", "likes": "secret", "images": ["secret!"]}',
        b'{"id": "1", "text": "secret \\ud800"}',
        b'{"id": "1", "text": "secret \xff"}',
        b'{"id": "1", "text": "secret", "time": "2024-01-01\\ud80010:00"}',
        b'{"id": "1", "text": "secret", "time": "2024-01-01T10:00:00.%b"}' % (b"0" * 100),
        b'{"id": "1", "text": "secret", "likes": NaN}',
        b'{"id": null, "text": "secret"}',
        b'{"id": "secret"}',
        b'{"secret',
        b"[" * 100_000,
    ):
        reply = client.post("/subjects/secret/posts", content=body, headers=JSON)
        assert (reply.status_code in (400, 422), "secret" in reply.text) == (True, False), body[:80]
    assert "Content-Type" in client.post("/subjects/a/posts", data={"text": "secret"}).text

    monkeypatch.setattr(Scorer, "batch", lambda _, posts, folder: int(posts[0].text))
    reply = client.say("secret", 1, "secret")
    logged = "".join(
        record.getMessage() for record in caplog.records if not record.name.startswith("http")
    )
    assert (reply.status_code, "ValueError" in logged) == (500, True)
    assert "secret" not in logged + reply.text


def test_limits(detector, db):
    with served(detector, db, limits=Limits(body_bytes=2_000_000, requests=2)) as client:
        large = b" " * 2_000_001
        for content in (large, iter([large[:9], large])):
            assert client.post("/posts", content=content, headers=JSON).status_code == 413
        assert client.say("a", 1, "x" * 1_000_001).status_code == 413
        with ExitStack() as stack:
            for _ in range(2):
                slow = stack.enter_context(
                    socket.create_connection(("127.0.0.1", client.base_url.port))
                )
                head = f"Host: localhost\r\nAuthorization: Bearer {TOKEN}\r\nContent-Length: 9"
                slow.sendall(
                    f"POST /posts HTTP/1.1\r\n{head}\r\nExpect: 100-continue\r\n\r\n".encode()
                )
                assert b"100" in slow.recv(100)
            reply = client.say("a", 1, GRIM)
            assert (reply.status_code, reply.headers["retry-after"]) == (429, "1")
            assert client.get("/health").status_code == 200
        assert any(time.sleep(0.02) or client.say("a", 1, GRIM).is_success for _ in range(200))


@pytest.mark.parametrize(("token", "status"), [(TOKEN, 413), ("wrong", 401)])
def test_a_refusal_reaches_a_client_that_sends_all_first(client, token, status):
    with closing(HTTPConnection("127.0.0.1", client.base_url.port, timeout=60)) as plain:
        headers = {"authorization": f"Bearer {token}", "connection": "close"}  # as urllib's
        plain.request("POST", "/posts", b" " * (Limits().body_bytes + 1), headers)
        assert plain.getresponse().status == status


def test_a_body_that_stalls_gives_up_its_place(detector, db, monkeypatch):
    with (
        served(detector, db, limits=Limits(requests=1)) as client,
        closing(HTTPConnection("127.0.0.1", client.base_url.port, timeout=60)) as slow,
    ):
        with monkeypatch.context() as patched:
            patched.setattr("earlyrisk.service.guard._STALL_SECONDS", 0.01)
            slow.request("POST", "/posts", b"[", {**client.headers, "content-length": "9"})
            assert slow.getresponse().status == 408
        assert client.say("a", 1, GRIM).json()["k"] == 1


@pytest.mark.parametrize("error", [pl.exceptions.PanicException, StopIteration, SystemExit])
def test_no_error_in_the_thread_leaves_a_request_waiting(client, error, monkeypatch, caplog):
    def fail(*_):
        raise error(GRIM)

    with monkeypatch.context() as patched:
        patched.setattr(Scorer, "batch", fail)
        patched.setattr(Monitor, "subject", fail)
        assert client.say("a", 1, GRIM).status_code == 500
        assert client.get("/subjects/a").status_code == 500
    assert GRIM not in caplog.text
    assert client.say("a", 2, GRIM).json()["k"] == 1


def test_a_full_disk_acknowledges_nothing(client, monkeypatch):
    def cramped(store, case):
        store.database.execute("PRAGMA max_page_count = 1")  # it keeps the pages that it has
        try:
            save(store, case)
        finally:
            store.database.execute("PRAGMA max_page_count = 1000000")

    save, posts = Store.save, [{"subject": number, "id": 1, "text": GRIM} for number in range(100)]
    with monkeypatch.context() as patched:
        patched.setattr(Store, "save", cramped)
        reply = client.post("/posts", json=posts)
    assert (reply.status_code, "SQLITE_FULL" in reply.text) == (503, True)
    assert client.get("/subjects/0").status_code == 404
    assert {answer["k"] for answer in client.post("/posts", json=posts).json()} == {1}


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="it has no SIGTERM")
def test_the_command_makes_a_token_and_stops_in_good_order(detector, db, tmp_path):
    detector.save(tmp_path / "detector")
    command = [sys.executable, "-m", "earlyrisk", "serve", tmp_path / "detector", "--db", db]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    environment = os.environ | {"EARLYRISK_TOKEN": ""}
    with subprocess.Popen([*command, "--port", "0"], env=environment, **pipes) as server:
        try:
            url, token = (server.stdout.readline().split()[-1] for _ in range(2))
            assert re.fullmatch(r"http://127\.0\.0\.1:\d+", url)
            with Client(url) as client:
                assert client.say("secret", 1, GRIM).status_code == 401
                client.headers["authorization"] = f"Bearer {token}"
                assert client.say("secret", 1, GRIM).json()["k"] == 1
        finally:
            server.terminate()
        printed = "".join(server.communicate())
    assert server.returncode == 0
    assert not re.search(f"secret|worthless|Traceback|{token}", printed)
    assert token.encode() not in db.read_bytes()
    assert not db.with_name(f"{db.name}-wal").exists()
