import json
import os
import socket
import subprocess
import sys

import polars as pl
import pytest
from helpers import run_python

from earlyrisk.cli import options
from earlyrisk.models.built_in import BUILT_IN
from earlyrisk.models.policies.registry import PRESETS
from earlyrisk.models.registry import MODELS


def earlyrisk(line, folder, **environment):
    command = [sys.executable, "-m", "earlyrisk", *line.split()]
    return subprocess.run(
        command,
        cwd=folder,
        env=os.environ | environment,
        capture_output=True,
        text=True,
        check=False,
    )


@pytest.fixture
def folder(cohort, tmp_path):
    (tmp_path / "study").mkdir()
    cohort.posts.write_csv(tmp_path / "study" / "posts.csv")
    labels = pl.DataFrame(list(cohort.labels.items()), ["subject", "label"], orient="row")
    level = pl.col("label") * (1 + pl.int_range(pl.len()) % 2)
    labels.with_columns(
        level=level, name=level.replace_strict({0: "no risk", 1: "some", 2: "high"})
    ).write_csv(tmp_path / "study" / "labels.csv")
    return tmp_path


def assert_refused(line, folder, message, **environment):
    def contents():
        return {file: file.is_file() and file.read_bytes() for file in folder.rglob("*")}

    before, done = contents(), earlyrisk(line, folder, **environment)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr.splitlines()[-1]
    assert done.stderr.count("Error: ") == 1
    assert "Traceback" not in done.stderr
    assert contents() == before


@pytest.mark.slow
def test_the_demo_runs_the_whole_job_and_is_not_too_easy(tmp_path):
    done = earlyrisk("demo --out demo", tmp_path)
    assert done.returncode == 0, done.stderr
    assert "Invented cohort" in done.stdout
    assert "\nModel 'evidence' found" in done.stdout
    lines = done.stdout.splitlines()
    assert len(lines) <= 25 and max(map(len, lines)) <= 100
    models = json.loads((tmp_path / "demo" / "metrics.json").read_text())["models"]
    assert all(0.6 < model["metrics"]["auc"] < 0.97 for model in models.values())
    assert (
        earlyrisk("predict detector invented-cohort --out run.csv", tmp_path / "demo").returncode
        == 0
    )


@pytest.mark.slow
def test_evaluate_and_score_agree(folder, cache):
    line = "evaluate study --out out --json --optimize erde5 --repeats 1 --permutations 0"
    done = earlyrisk(f"{line} --cache {cache}", folder)
    evaluated = json.loads(done.stdout)
    assert evaluated["settings"]["policy"]["optimize"] == "erde5"
    assert {file.name for file in (folder / "out").iterdir()} == {
        "run.csv",
        "metrics.json",
        "report.html",
        "figures",
    }
    scored = json.loads(
        earlyrisk("score out/run.csv --labels study/labels.csv --json", folder).stdout
    )
    assert scored == evaluated["models"]["evidence"]["metrics"]
    table = earlyrisk("score out/run.csv --labels study/labels.csv --details", folder).stdout
    assert f"{scored['erde30']:.3f} [" in table


@pytest.mark.slow
def test_train_then_predict(folder, cohort):
    line = (
        "train study --out detector --model tfidf --set l2=0.5 --max-false-alerts 0.1 --least-k 3"
    )
    assert "from k = 3" in earlyrisk(line, folder).stderr
    assert "l2 = 0.5" in (folder / "detector" / "README.md").read_text()
    (folder / "study" / "labels.csv").write_text("labels are not read")
    assert earlyrisk("predict detector study --out run.csv", folder).returncode == 0
    run = pl.read_csv(folder / "run.csv")
    assert run.columns == ["subject", "k", "score", "alert", "trained_on"]
    assert len(run) == len(cohort.posts)
    assert run.filter(alert=1)["k"].min() >= 3
    assert_refused("predict detector study --out study/posts.csv", folder, "part of the input")


@pytest.mark.slow
def test_levels_in_chunks_from_training_to_scores(folder):
    target = "--target level --positive 1,2"
    earlyrisk(f"train study --out detector --model tfidf {target} --chunks 4", folder)
    earlyrisk("predict detector study --out marked.csv", folder)
    line = f"score marked.csv --labels study {target}"
    assert_refused(line, folder, "trained on every labelled subject")
    pl.read_csv(folder / "marked.csv").drop("trained_on").write_csv(folder / "run.csv")
    assert pl.read_csv(folder / "run.csv").columns == [
        *("subject", "k", "score", "alert", "answer", "chunk", "closed", "prediction"),
        *("p_0", "p_1", "p_2"),
    ]
    line = "score run.csv --labels study/labels.csv"
    printed = earlyrisk(f"{line} {target} --rounds rounds.csv --details", folder).stdout
    assert all(part in printed for part in ("0 < 1 < 2", "Graded F", "revisable", "true class"))
    assert pl.read_csv(folder / "rounds.csv")["round"].to_list() == [1, 1, 2, 2, 3, 3, 4, 4]
    assert_refused(f"{line} --target name --positive some,high", folder, "Check --target")


@pytest.mark.slow
def test_features_are_written_ranked_and_compared(folder, cohort):
    done = earlyrisk("features study --out table.csv --compare study --ranking both.csv", folder)
    assert "empath" in done.stdout
    assert pl.read_csv(folder / "table.csv").shape == (len(cohort.subjects), 257)
    both = pl.read_csv(folder / "both.csv")
    assert both["kept_in_both"].sum() == (both["chi2_a"] > 0).sum() > 0


@pytest.mark.slow
def test_a_term_that_the_console_cannot_show_is_escaped(folder, cohort):
    at_risk = pl.col("subject").replace_strict(dict(cohort.labels))
    text = pl.col("text") + pl.when(at_risk).then(pl.lit(" 确诊")).otherwise(pl.lit(""))
    cohort.posts.with_columns(text).write_csv(folder / "study" / "posts.csv")
    assert (
        r"--mask \u786e\u8bca"
        in earlyrisk("inspect study", folder, PYTHONIOENCODING="cp1252").stdout
    )


def test_help_names_every_model_and_policy():
    assert sorted(options.MODELS.split(", ")) == sorted(MODELS)
    assert options.BUILT_IN.split(", ") == list(BUILT_IN)
    assert sorted(options.POLICIES.split(", ")) == sorted(PRESETS)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("evaluate nowhere --out out", "no such file"),
        ("evaluate study --target mood --out out", "no column 'mood'"),
        ("evaluate study --folds 3 --test study", "Give one"),
        ("evaluate study --out study/posts.csv", "is a file"),
        ("evaluate study --out study/posts.csv/out", "cannot be written"),
        ("evaluate study --set depth=3", "no setting 'depth'"),
        ("evaluate study --target level", "--positive"),
        ("evaluate study --close-below 0.1", "goes with --chunks"),
        ("evaluate study --policy four-step --threshold 0.3", "Leave out either"),
        ("evaluate study --out out --rounds out/run.csv", "another name"),
        ("evaluate study --rounds study/labels.csv", "part of the input"),
        ("features study --out study/posts.csv", "part of the input"),
        ("train study --out study", "holds other files"),
        ("train study --out detector --max-false-alerts 0.001", "at least 999 controls"),
        ("predict study study --out run.csv", "not a detector"),
        ("score study/posts.csv --labels study/labels.csv", "no column 'k'"),
        ("demo --out study", "Name a new folder"),
    ],
)
def test_a_fault_gets_one_message_and_no_output(folder, line, message):
    assert_refused(line, folder, message)


@pytest.mark.slow
def test_no_network_at_first_use(folder, tmp_path_factory):
    with socket.socket() as closed:  # bound but not listening, so it refuses
        closed.bind(("127.0.0.1", 0))
        assert_refused(
            "evaluate study --out out",
            folder,
            "could not be downloaded",
            HF_ENDPOINT=f"http://127.0.0.1:{closed.getsockname()[1]}",
            HF_HUB_CACHE=str(tmp_path_factory.mktemp("hub")),
            NO_PROXY="127.0.0.1",
        )


def test_help_imports_nothing_heavy():
    modules = run_python("import sys, earlyrisk.cli.main; print(*sys.modules)").split()
    assert not {"numpy", "polars", "rich", "sklearn"} & set(modules)
