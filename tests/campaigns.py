"""What the tests of campaigns share."""

import json
import os
import sys

import numpy as np

import earlyrisk as er
from earlyrisk.campaign.client import run_campaign
from earlyrisk.campaign.http_server import Response
from earlyrisk.campaign.rehearsal import Rehearsal
from earlyrisk.cli.main import main

TOKEN = "t0ken-of-the-test-team"


def labelled_for(cohort, classes):
    labels = {
        subject: classes[at_risk * (1 + place % (len(classes) - 1))]
        for place, (subject, at_risk) in enumerate(cohort.labels.items())
    }
    return er.Cohort.from_frame(cohort.posts, labels, positive=classes[1:])


def answer(server, systems, journal, **options):
    """Run the client against a rehearsal. A list of systems serves its first task."""
    systems = {server.slots[0].task: systems} if isinstance(systems, list) else systems
    options = {"country": "ESP", "patience": 20, "url": server.url} | options
    return run_campaign(systems, journal=journal, **options)


def run_command(*arguments):
    os.environ["EARLYRISK_CAMPAIGN_TOKEN"] = TOKEN
    sys.argv = ["earlyrisk", *map(str, arguments)]
    main()


def assert_same(run, expected, *, scores=True):
    assert list(run.subjects) == list(expected.subjects)
    assert run.k.tolist() == expected.k.tolist()
    assert run.alert.tolist() == expected.alert.tolist()
    if scores:
        np.testing.assert_allclose(run.score, expected.score, atol=1e-5)


def as_json(value, status=200):
    return Response(status, json.dumps(value).encode())


class Meddled(Rehearsal):
    """`meddle(request, serve)` stands between the client and the rehearsal."""

    def __init__(self, *arguments, meddle=None, **options):
        super().__init__(*arguments, **options)
        self.meddle, self.requests = meddle, []

    def respond(self, request):
        self.requests.append(request)
        serve = super().respond
        return self.meddle(request, serve) if self.meddle else serve(request)

    @property
    def posts(self):
        return [request for request in self.requests if request.method == "POST"]


class Counter:
    """A team's own system, which remembers. It would withdraw its alerts if it could."""

    def __init__(self, crash_at=None):
        self.counts, self.calls, self.crash_at = {}, [], crash_at

    def __call__(self, round):
        self.calls.append((round.k, round.replay))
        for subject, item in zip(round.subjects, round.items, strict=True):
            text = item.get("content") or item.get("message") or ""
            self.counts[subject] = self.counts.get(subject, 0) + text.count("I ")
        if round.k == self.crash_at:
            raise RuntimeError("the system crashed")
        return {
            subject: (self.counts[subject] in (9, 10), self.counts[subject])
            for subject in round.subjects
        }


class StoredCounter(Counter):
    def dump_state(self):
        return json.dumps(self.counts).encode()

    def load_state(self, state):
        self.counts = json.loads(state)
