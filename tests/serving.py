"""Real servers on a free port of 127.0.0.1, and clients for them."""

import os
import sys
import threading
from contextlib import contextmanager
from urllib.parse import quote

import httpx
import numpy as np

from earlyrisk.cli.main import main
from earlyrisk.service.server import service

TOKEN = "token-of-the-tests"
GRIM = "I feel empty and worthless. I wake up numb and alone. I go to bed dreading tomorrow."
PLAIN = "Today a neighbour baked bread. After work we played cards."
#: Five posts whose sentences all score higher than `URGENT`.
LOW = [
    f"{start} I feel worthless, I feel empty."
    for start in ("Lately", "Most days", "Again", "These days", "Still")
]
URGENT = "I feel hopeless and I want to end my life tonight."


class Client(httpx.Client):
    def __init__(self, url):
        headers = {"authorization": f"Bearer {TOKEN}"}
        super().__init__(base_url=url, headers=headers, trust_env=False, verify=False, timeout=60)

    def say(self, subject, id, text, **fields):
        return self.post(f"{path(subject)}/posts", json={"id": id, "text": text, **fields})

    def write(self, subject, *texts, start=1):
        """Send texts at once, and return their answers."""
        posts = [{"subject": subject, "id": k, "text": text} for k, text in enumerate(texts, start)]
        return self.post("/posts", json=posts).raise_for_status().json()

    def subject(self, subject, **query):
        return self.get(path(subject), params=query).raise_for_status().json()

    def review(self, subject, decision, **fields):
        body = {"decision": decision, **fields}
        return self.post(f"/alerts/{quote(subject, safe='')}/review", json=body)

    def queue(self, **query):
        return [alert["subject"] for alert in self.get("/alerts", params=query).json()["alerts"]]


def path(subject):
    return f"/subjects/{quote(subject, safe='')}"


@contextmanager
def served(detector, db, **options):
    with service(detector, db, TOKEN, **options) as running:
        thread = threading.Thread(target=running.run)
        thread.start()
        try:
            with Client(running.url) as client:
                client.get("/health")
                yield client
        finally:
            running.server.should_exit = True
            thread.join()


def run_server(*arguments):
    os.environ["EARLYRISK_TOKEN"] = TOKEN
    sys.argv = ["earlyrisk", "serve", *map(str, arguments)]
    main()


def posts_of(cohort):
    rows = zip(cohort.posts.iter_rows(named=True), cohort.timelines.k.tolist(), strict=True)
    return [{"subject": row["subject"], "id": str(k), "text": row["text"]} for row, k in rows]


def assert_as_predicted(answers, run, tolerance=1e-5):
    assert [answer["k"] for answer in answers] == run.k.tolist()
    assert [answer["alert"] for answer in answers] == run.alert.tolist()
    np.testing.assert_allclose([answer["score"] for answer in answers], run.score, atol=tolerance)


def on_disk(db):
    return b"".join(file.read_bytes() for file in (db, db.with_name(f"{db.name}-wal")))
