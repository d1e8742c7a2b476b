"""The rehearsal server, as any client finds it."""

import json
import socket

import httpx
import pytest
from campaigns import TOKEN
from helpers import cohort_of
from hypothesis import given
from hypothesis import strategies as st

import earlyrisk as er
from earlyrisk._utils.energy import HARDWARE, TOTALS
from earlyrisk.campaign.rehearsal import Faults, Rehearsal
from earlyrisk.campaign.rehearsal_rules import RuleError, Rules
from earlyrisk.campaign.slots import Slot
from earlyrisk.metrics.tasks.catalogue import find_task

COHORT = cohort_of({"ana": ["one", "two", "three"], "bo": ["uno"]})


def client_of(server, base=""):
    return httpx.Client(base_url=server.url + base, trust_env=False)


def test_the_rules_of_erisk():
    def post(run, **decisions):
        entries = [
            {"nick": who, "decision": alert, "score": 2.5} for who, alert in decisions.items()
        ]
        return client.post(f"/submit/{TOKEN}/{run}", json=entries).status_code

    def get():
        items = client.get(f"/getwritings/{TOKEN}").json()
        return [(item["number"], item["nick"], item["content"]) for item in items]

    with Rehearsal(COHORT, runs=2) as server, client_of(server, "/challenge-t1") as client:
        assert post(0, ana=0, bo=0) == 400
        assert client.get("/getwritings/stranger").status_code == 404
        assert get() == [(0, "ana", "one"), (0, "bo", "uno")]
        assert [post(2, ana=0, bo=0), post(0, ana=1), post(0, ana=2, bo=0)] == [404, 400, 400]
        assert [post(0, ana=1, bo=0, who=0), post(0, ana=0, bo=1)] == [200, 400]
        assert get() == [(0, "ana", "one"), (0, "bo", "uno")]
        assert post(1, ana=0, bo=0) == 200
        assert get() == [(1, "ana", "two")]
        assert [post(0, ana=0), post(0, ana=0, bo=0), post(1, ana=0, bo=1)] == [400, 200, 200]
        assert [get(), post(0, ana=1, bo=0), post(1, ana=0, bo=1)][1:] == [200, 200]
        assert [get(), get(), post(0, ana=1, bo=0)] == [[], [], 400]
    assert [run.alert_k.tolist() for run in server.received().values()] == [[1, 0], [0, 2]]
    assert [remark.split()[0] for remark in server.rules.remarks] == ["named", "withdrew"]


def test_mentalriskes_takes_both_wire_forms_and_checks_emissions():
    def payload(seconds, **predictions):
        emissions = dict.fromkeys(TOTALS, seconds) | dict.fromkeys(HARDWARE, float("nan"))
        return {"predictions": predictions, "emissions": emissions}

    def post(body, kind="application/json"):
        address, headers = f"/task1a/submit_trial/{TOKEN}/0", {"Content-Type": kind}
        return client.post(address, content=json.dumps(body), headers=headers).status_code

    def get():
        return [item["round"] for item in client.get(f"/task1/getmessages_trial/{TOKEN}").json()]

    with (
        Rehearsal(COHORT, "mentalriskes-2023-1a", trial=True) as server,
        client_of(server) as client,
    ):
        assert client.get(f"/task1/getmessages/{TOKEN}").status_code == 404
        assert get() == [1, 1]
        whole = payload(5, ana=0, bo=0)
        for wrong in (whole, [payload(5, ana=0)], [{"predictions": whole["predictions"]}]):
            assert post(wrong) == 400
        assert post([whole], "text/plain") == 415
        assert [post([json.dumps(whole)]), get()] == [200, [2]]
        assert [post([payload(6, ana=0, bo=1)]), get()] == [200, [3]]
        assert not server.rules.remarks
        assert [post([payload(1, ana=1)]), get()] == [200, []]
    assert [run.alert_k.tolist() for run in server.received().values()] == [[3, 0]]
    assert "cumulative" in str(server.rules.remarks)


def test_a_body_over_the_limit_is_refused_unread():
    with Rehearsal(COHORT) as server:
        address = httpx.URL(server.url)
        with socket.create_connection((address.host, address.port)) as connection:
            head = f"POST /submit/{TOKEN}/0 HTTP/1.1\r\nContent-Length: 20000001\r\n\r\n"
            connection.sendall(head.encode())
            assert connection.recv(12) == b"HTTP/1.1 413"
        with pytest.raises(er.InputError, match="cannot be opened"):
            Rehearsal(COHORT, port=address.port).__enter__()


WORDS = st.sampled_from(["nick", "decision", "score", "predictions", "emissions", "ana", "bo"])
VALUES = st.recursive(
    st.none() | st.floats() | st.integers() | WORDS,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(WORDS, inner),
)


@given(VALUES, st.sampled_from(["erisk", "mentalriskes-2023-2d", "mentalriskes-2024-2"]))
def test_nonsense_is_refused_and_nothing_kept(value, task):
    slot = Slot(find_task(task), 0)
    rules = Rules(COHORT, [slot])
    rules.release()
    answers = {"ana": value, "bo": None}
    for body in (value, [{"predictions": answers, "contexts": answers, "emissions": {}}]):
        with pytest.raises(RuleError):
            rules.submit(slot, json.dumps(body).encode())
    assert not rules.transcripts[slot].latest_answers


def test_faults_follow_the_seed():
    def drawn(seed):
        faults = Faults(0.5, ["lost", "slow"], seed=seed)
        return [faults.draw("GET") for _ in range(30)]

    assert drawn(1) == drawn(1) != drawn(2)
    assert set(drawn(1)) == {None, "lost", "slow"}


@given(st.integers(0, 1000), st.sampled_from([0.05, 0.1, 0.5]))
def test_even_a_short_rehearsal_meets_its_share_of_faults(seed, share):
    faults = Faults(share, seed=seed)
    for requests in range(1, 41):
        faults.draw("GET")
        assert faults.injected.total() >= int(share * requests)
    assert None in [faults.draw("GET") for _ in range(100)]
