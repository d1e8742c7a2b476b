"""The two commands' own parsing and printing."""

import json
import re
import socket
import sys
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest
from campaigns import assert_same, labelled_for
from manual import ROOT, blocks_of
from typer.testing import CliRunner

import earlyrisk as er
from earlyrisk.campaign.client import run_campaign
from earlyrisk.campaign.rehearsal import Rehearsal
from earlyrisk.cli.main import app
from earlyrisk.metrics.tasks.catalogue import find_task


def invoke(*arguments):
    return CliRunner().invoke(app, ["campaign", *map(str, arguments)], catch_exceptions=False)


def test_systems_are_named_by_task_in_pairs_or_as_modules(
    newcomers, detector, trained_for, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    detector.save("risk")
    trained_for("trading", "betting").save("types")
    code = "class All:\n    def __call__(self, round): return dict.fromkeys(round.subjects, 1)"
    (tmp_path / "our_system.py").write_text(code)
    first, second = "mentalriskes-2025-1", "mentalriskes-2025-2"
    with Rehearsal(newcomers, [first, second]) as server:
        options = ["--task", first, "--task", second, "--country", "esp", "--url", server.url]
        options += ["--journal", "journal"]
        for system, message in [
            ("2025-1=risk", "not among the tasks"),
            ("absent:system", "no module 'absent'"),
            ("our_system:absent", "no such function"),
            (f"{first}=risk", "Each task needs"),
        ]:
            with pytest.raises(er.InputError, match=message):
                invoke("run", system, *options)
        invoke("run", f"{first}=our_system:All", f"{first}=risk", f"{second}=risk+types", *options)
    runs = list(server.received().values())
    assert [run.alert.all() for run in runs] == [True, False, True, False, False, False]


def test_a_rehearsal_scores_classes_contexts_and_energy(newcomers, journal, tmp_path):
    task = find_task("mentalriskes-2024-2")
    labels = labelled_for(newcomers, ("none", "anxiety")).labels
    rows = [
        {"subject": subject, "label": "anxiety" if at_risk else "none"}
        | {name: int(at_risk and name in ("family", "work")) for name in task.contexts}
        for subject, at_risk in labels.items()
    ]
    pl.DataFrame(rows).write_csv(tmp_path / "labels.csv")
    newcomers.posts.write_csv(tmp_path / "posts.csv")

    def oracle(round):
        answers = ("none", []), ("anxiety", ["work", "family"])
        return {subject: answers[labels[subject]] for subject in round.subjects}

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with ThreadPoolExecutor() as threads:
        options = {"url": f"http://127.0.0.1:{port}", "journal": journal, "country": "ESP"}
        client = threads.submit(run_campaign, {task: [oracle]}, **options)
        done = invoke(  # it ends with the client, however long it may linger
            "rehearse", tmp_path, "--task", task.name, "--port", port, "--json", "--linger", 1e5
        )
        client.result()
    metrics = json.loads(done.stdout)[f"{task.name} run 2"]
    assert metrics["accuracy"] == metrics["accuracy_c"] == 1
    assert metrics["duration_min"] > 0


def test_a_detector_of_ones_own_model_answers(cohort, newcomers, journal, tmp_path):
    guide = blocks_of(ROOT / "docs" / "guides" / "own-model.md")
    code = next(code for mark, code in guide if mark == "python")
    (tmp_path / "campaigning.py").write_text(code)
    model = f"{tmp_path}/campaigning.py:" + re.search(r"class (\w+)\(er.Model", code)[1]
    own = er.Detector(model).fit(cohort)
    own.save(tmp_path / "own")
    with Rehearsal(newcomers) as server:
        options = ["--task", "erisk", "--url", server.url, "--journal", journal]
        invoke("run", tmp_path / "own", "--model", model, *options)
    assert_same(*server.received().values(), own.predict(newcomers))
