"""The client against servers that share no code with it, in the variants that are reported."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from campaigns import TOKEN

import earlyrisk as er
from earlyrisk.campaign.client import run_campaign

LENGTHS = {"ana": 5, "bo": 2, "cy": 4}


class Organisers:
    """Moves on with a round's last answer. `mishaps` says what befalls the n-th GET or POST."""

    def __init__(self, *, first=1, refuses_early=False, end=(), receipt="ok", mishaps=()):
        self.first, self.refuses_early, self.end, self.receipt = first, refuses_early, end, receipt
        self.mishaps, self.counts = dict(mishaps), {"GET": 0, "POST": 0}
        self.posts = [f"/task3/submit/{TOKEN}/{run}" for run in range(3)]
        self.k, self.is_out, self.bodies, self.headers = 1, False, {}, []

    def items(self, k):
        return [
            {"id_message": k, "round": k - 1 + self.first, "nick": who, "message": f"post {k}"}
            for who, length in LENGTHS.items()
            if length >= k
        ]

    def serve(self, method, path, body):
        self.counts[method] += 1
        mishap = self.mishaps.get((method, self.counts[method]))
        if mishap == "stale":
            return 200, self.items(self.k - 1)
        if mishap == "error":
            return 500, {"error": "cannot parse"}
        reply = self.get() if method == "GET" else self.post(path, body)
        return None if mishap == "lost" else reply

    def get(self):
        if self.is_out and self.refuses_early:
            return 400, {"error": "answer first"}
        self.is_out = bool(self.items(self.k))
        return 200, self.items(self.k) or self.end

    def post(self, path, body):
        if path not in self.posts:
            return 404, {}
        if (self.k, path) in self.bodies or not self.items(self.k):
            return 400, {"error": "answered already"}
        self.bodies[self.k, path] = body
        if all((self.k, run) in self.bodies for run in self.posts):
            self.k, self.is_out = self.k + 1, False
        return 200, self.receipt

    def alerted(self, run):
        """For each round, those whom the run alerted."""
        sent = [json.loads(self.bodies[k, self.posts[run]]) for k in range(1, self.k)]
        answers = [json.loads(text)["predictions"] for (text,) in sent]
        return [sorted(who for who, alert in given.items() if alert) for given in answers]


class Erisk(Organisers):
    def items(self, k):
        return [
            {"number": k - 1, "nick": item["nick"], "title": None, "content": item["message"]}
            | {"id": k, "date": "soon"}
            for item in super().items(k)
        ]


@contextmanager
def serving(organisers):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            organisers.headers.append((self.command, self.headers))
            if reply := organisers.serve(self.command, self.path, body):
                self.send_response(reply[0])
                self.end_headers()
                self.wfile.write(json.dumps(reply[1]).encode())

        def do_POST(self):
            self.do_GET()

        def do_PUT(self):
            self.do_GET()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def system(round):
    """Says yes of cy in round 2 and of ana in round 3, and in no other round."""
    return {who: ((who, round.k) in [("cy", 2), ("ana", 3)], round.k) for who in round.subjects}


ALERTED = [[], ["cy"], ["ana", "cy"], ["ana", "cy"], ["ana"]]


def answer(url, journal, task="mentalriskes-2024-3", systems=(system,), **options):
    options = {"country": "ESP", "patience": 20} | options
    return run_campaign({task: list(systems)}, url=url, journal=journal, **options)[task]


@pytest.mark.parametrize(
    "variant",
    [
        {"first": 0, "end": {}},
        {"receipt": None, "mishaps": {("POST", 4): "error", ("GET", 3): "lost"}},
        {"refuses_early": True, "mishaps": {("POST", 1): "lost", ("POST", 7): "error"}},
        {"refuses_early": True, "mishaps": {("POST", 6): "lost", ("POST", 15): "lost"}},
        {"mishaps": {("POST", 6): "lost", ("GET", 3): "stale", ("GET", 4): "stale"}},
    ],
    ids=["from 0", "no receipts", "early GET refused", "last receipts lost", "stale rounds"],
)
def test_each_round_gets_its_own_answers(variant, journal):
    with serving(organisers := Organisers(**variant)) as url:
        sent = answer(url, journal)
    assert [organisers.alerted(run) for run in range(3)] == [ALERTED] * 3
    assert sent[2].alert_k.tolist() == [3, 0, 2]
    assert all("no-cache" in headers["Cache-Control"] for _, headers in organisers.headers)


def test_what_goes_to_erisk_is_all_subjects_and_nothing_else(journal, detector):
    organisers = Erisk()
    organisers.posts = [f"/challenge-t1/submit/{TOKEN}/{run}" for run in range(2)]
    with serving(organisers) as url:
        answer(f"{url}/challenge-t1/", journal, "erisk", [system, detector], timezone="UTC")
    assert organisers.bodies[5, organisers.posts[0]] == (
        b'[{"nick": "ana", "decision": 1, "score": 5.0}, {"nick": "bo", "decision": 0, "score": '
        b'2.0}, {"nick": "cy", "decision": 1, "score": 4.0}]'
    )
    kinds = {(method, headers["Content-Type"]) for method, headers in organisers.headers}
    assert kinds == {("GET", None), ("POST", "application/json")}


def test_a_round_that_is_lost_for_good_is_passed_only_on_request(journal):
    organisers = Organisers(refuses_early=True, mishaps={("GET", 4): "lost"})
    with serving(organisers) as url:
        with pytest.raises(er.InputError, match=r"answer first.*add --despite-gaps"):
            answer(url, journal, patience=0.1)
        assert organisers.k == 4
        sent = answer(url, journal, despite_gaps=True)
    assert [organisers.alerted(run) for run in range(3)] == [ALERTED] * 3
    assert sent[0].k[:4].tolist() == [1, 2, 3, 5]


def test_an_answer_that_always_fails_is_named_as_the_cause(journal):
    organisers = Organisers(mishaps={("POST", count): "error" for count in range(3, 99)})
    with serving(organisers) as url, pytest.raises(er.InputError, match=r"500 \(cannot.*run 2"):
        answer(url, journal, patience=0.2)


def test_a_campaign_goes_on_at_a_new_address_with_a_new_token(journal, monkeypatch):
    organisers = Organisers(mishaps={("GET", count): "error" for count in range(3, 99)})
    strangers = Organisers()
    strangers.items = lambda k: [{"round": 3, "nick": "di", "message": "post"}]
    with serving(organisers) as old, serving(organisers) as new, serving(strangers) as wrong:
        with pytest.raises(er.InputError, match="got 500"):
            answer(old, journal, patience=0)
        organisers.mishaps = {}
        with pytest.raises(er.InputError, match="add --moved"):
            answer(new, journal)
        with pytest.raises(er.InputError, match="its stage is"):
            answer(new, journal, moved=True, trial=True)
        with pytest.raises(er.InputError, match="serves another campaign"):
            answer(wrong, journal, moved=True)
        monkeypatch.setenv("EARLYRISK_CAMPAIGN_TOKEN", "another-token-7")
        serve = organisers.serve
        organisers.serve = lambda how, path, body: serve(
            how, path.replace(TOKEN, "old").replace("another-token-7", TOKEN), body
        )
        answer(new, journal, moved=True)
        answer(new, journal)
    assert [organisers.alerted(run) for run in range(3)] == [ALERTED] * 3
    assert not strangers.bodies


@pytest.mark.parametrize(
    ("task", "service", "trial"),
    [("mentalriskes-2023-2a-trial", "", False), ("erisk", "/challenge-t2", True)],
)
def test_what_is_meant_as_practice_never_reaches_the_test(task, service, trial, journal):
    with serving(organisers := Organisers()) as url, pytest.raises(er.InputError, match="--trial"):
        answer(url + service, journal, task, trial=trial)
    assert not organisers.headers
