"""An output replaces only its own kind, and no draft outlives its command."""

import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from helpers import cohort_of, with_classes
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

import earlyrisk as er
from earlyrisk._utils import output_kinds
from earlyrisk._utils.files import draft_of
from earlyrisk.cli.demo_cohort import invented_cohort
from earlyrisk.cli.main import app
from earlyrisk.pseudonymising import Key

STORED = Path(__file__).parents[1] / "stored"
FEW = {"a": ["one", "two"], "b": ["three"]}
TFIDF = "--model tfidf --folds 2"


def contents(folder):
    return {file: file.is_file() and file.read_bytes() for file in folder.rglob("*")}


def command(line):
    result = CliRunner().invoke(app, line.split(), catch_exceptions=False)
    assert result.exit_code == 0, result.output


def names(folder):
    return [path.name for path in folder.iterdir()]


@pytest.fixture(scope="module")
def prepared(cohort, tmp_path_factory):
    folder = tmp_path_factory.mktemp("outputs")
    er.write(cohort, folder / "study")
    detector = er.Detector("tfidf").fit(cohort)
    detector.save(folder / "detector")
    detector.predict(invented_cohort(60, seed=3)).write_csv(folder / "scored.csv")
    er.write(invented_cohort(60, seed=3), folder / "new")
    shutil.copy(STORED / "service-format-1" / "live.sqlite", folder)
    return folder


@pytest.fixture
def folder(prepared, tmp_path, monkeypatch):
    shutil.copytree(prepared, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize(
    ("line", "files"),
    [
        ("predict detector new --out x.csv --answers", "x.csv"),
        (
            "predict detector study --out x.csv --chunks 2 --chunk-files T",
            "T_2.txt T_trained_on.txt",
        ),
        ("explain detector new --subject {subject} --no-symptoms --out x.html", "x.html"),
        ("explain detector new --subject {subject} --no-symptoms --out x.csv", "x.csv"),
        ("convert study --out x.csv", "x.csv"),
        ("convert study --out x.jsonl", "x.jsonl"),
        ("convert study --out x.parquet", "x.parquet"),
        ("convert study --cutoff 1 --out x.csv", "x.labels.csv"),
        ("train study --model tfidf --out x", "x/detector.json x/notes.txt"),
        (f"evaluate study {TFIDF} --out .", "run.csv report.html metrics.json figures/roc.svg"),
        ("score scored.csv --labels new --rounds x.csv --json", "x.csv"),
        ("score scored.csv --labels new --table x.md --table x.tex", "x.md x.tex"),
        ("features new --out x.csv --ranking y.csv", "x.csv y.csv"),
        ("features new --compare new --ranking x.csv", "x.csv"),
        ("symptoms new --out . --cache {cache}", "profile.csv summary.csv sentences.csv"),
        ("reviews live.sqlite --out x.csv", "x.csv"),
    ],
)
def test_a_command_replaces_its_own_output_and_nothing_else(line, files, folder, cache):
    line = line.format(subject=er.read("new").subjects[0], cache=cache)
    command(line)
    command(line)
    for file in map(Path, files.split()):
        own = file.exists() and file.rename("kept")
        file.write_text("subject,label\np01,1\nMy own work\n")
        before = contents(folder)
        with pytest.raises(er.InputError, match="never replaced"):
            command(line)
        assert contents(folder) == before
        own.replace(file) if own else file.unlink()


@pytest.mark.parametrize(
    "line",
    [
        "convert study --out scored.csv",
        "reviews live.sqlite --out scored.csv",
        "score scored.csv --labels new --rounds study/labels.csv",
        "convert study/posts.csv --out study/labels.csv",
        "convert study --out new/posts.csv",
        "train study --model tfidf --out new",
    ],
)
def test_one_kind_of_output_does_not_replace_another(line, folder):
    before = contents(folder)
    with pytest.raises(er.InputError, match="never replaced"):
        command(line)
    assert contents(folder) == before


def test_an_input_is_kept_though_it_is_of_the_right_kind(folder):
    command("convert study --cutoff 1 --out x.csv")
    command(f"evaluate study {TFIDF} --out results")
    before = contents(folder)
    for line in [
        "convert x.csv --out x.csv",
        "convert study --labels x.labels.csv --cutoff 1 --out x.csv",
        f"evaluate study {TFIDF} --labels results/run.csv --target alert --out results",
    ]:
        with pytest.raises(er.InputError, match="part of the input"):
            command(line)
    assert contents(folder) == before


def test_an_evaluation_removes_only_its_own_outdated_figures(cohort, tmp_path):
    result = er.evaluate(cohort, "tfidf", folds=2)
    result.write(tmp_path)
    shutil.copy(tmp_path / "figures/roc.svg", tmp_path / "figures/ablation.svg")
    (tmp_path / "figures/features.svg").write_text("<svg/>")
    result.write(tmp_path)
    assert not (tmp_path / "figures/ablation.svg").exists()
    assert (tmp_path / "figures/features.svg").read_text() == "<svg/>"


def test_runs_and_detectors_of_earlier_releases_are_recognised():
    runs, detectors = list(STORED.glob("*/run*.csv")), list(STORED.glob("*/*/detector.json"))
    assert runs and all(map(output_kinds.RUN.resembles, runs))
    assert detectors and all(output_kinds.DETECTOR.resembles(file.parent) for file in detectors)


def test_a_run_is_replaced_until_the_user_adds_a_column(cohort, tmp_path):
    run, file = er.Detector("tfidf").fit(with_classes(cohort)).predict(cohort), tmp_path / "run.csv"
    run.write_csv(file)
    run.write_csv(file)
    pl.read_csv(file).with_columns(note=pl.lit("seen")).write_csv(file)
    with pytest.raises(er.InputError, match="is not a run"):
        run.write_csv(file)


@pytest.mark.parametrize("name", ["x.csv", "x.jsonl", "x.parquet"])
def test_a_converted_file_is_told_from_a_lookalike(name, tmp_path):
    file, copy = tmp_path / name, tmp_path / f"own-{name}"
    er.write(cohort_of(FEW), file)
    shutil.copyfile(file, copy)
    er.write(cohort_of({"b": ["three"]}), file)
    assert er.read(file).subjects == ["b"]
    with pytest.raises(er.InputError, match="never replaced"):
        er.write(cohort_of({"b": ["three"]}), copy)
    er.write(cohort_of(FEW), copy)  # the same bytes lose nothing


def test_a_key_is_neither_replaced_nor_mistaken(folder):
    command("convert study --out clean --pseudonymise study.key")
    key = Path("study.key").read_bytes()
    with pytest.raises(er.InputError, match="is not a run"):
        command("predict detector new --out study.key")
    assert Path("study.key").read_bytes() == key
    Path("lost.key").write_text("subject,k,score,alert\np01,1,0.5,0\n")
    Path("study/labels.csv").write_text(Path("study/labels.csv").read_text("utf-8-sig"))
    for wrong, message in [
        ("lost.key", "is a run, not a key"),
        ("detector/detector.json", "not a key"),
        ("study/labels.csv", "no key"),
    ]:
        with pytest.raises(er.InputError, match=message):
            command(f"convert study --out again --pseudonymise {wrong}")


@given(st.binary(min_size=16, max_size=64) | st.text(min_size=16).map(str.encode))
def test_any_secret_is_still_a_key(tmp_path_factory, secret):
    file = tmp_path_factory.getbasetemp() / "own.key"
    file.write_bytes(b"k" + secret + b"y")
    assert Key.read(file).secret == b"k" + secret + b"y"


@pytest.mark.parametrize("kind", [output_kinds.COHORT_FOLDER, output_kinds.DETECTOR])
def test_the_slower_of_two_writers_leaves_the_faster_alone(kind, tmp_path):
    refusal = pytest.raises(er.InputError, match="never replaced")
    with refusal, draft_of(tmp_path / "out", kind) as slower:
        slower.mkdir()
        er.write(cohort_of(FEW), tmp_path / "out")
        assert slower.exists()  # a living draft is not taken for an abandoned one
    assert er.read(tmp_path / "out").subjects == ["a", "b"]
    assert names(tmp_path) == ["out"]


# A writer that stops just before its draft, full of posts, would take its place.
PAUSED = """
import os, sys, time
import earlyrisk as er
def pause(*_):
    print(flush=True)
    time.sleep(60)
os.fsync = pause
er.convert(sys.argv[1], sys.argv[2])
"""


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_no_draft_outlives_a_killed_writer(number, prepared, tmp_path):
    line = [sys.executable, "-c", PAUSED, prepared / "study", tmp_path / "out"]
    with subprocess.Popen(line, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        er.write(cohort_of(FEW), tmp_path / "other.csv")
        assert list(tmp_path.rglob("posts.csv"))
        writer.send_signal(number)
    assert writer.returncode
    if number == signal.SIGKILL:
        er.write(cohort_of(FEW), tmp_path / "other.csv")
    assert names(tmp_path) == ["other.csv"]


def test_a_detector_returns_if_its_successor_was_killed_on_the_way(folder):
    draft = folder / ".earlyrisk-draft-0"
    (draft / "old").mkdir(parents=True)
    (folder / "detector").rename(draft / "old" / "detector")
    er.write(cohort_of(FEW), "x.csv")
    assert er.Detector.load("detector").model.name == "tfidf"
    assert not draft.exists()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["x.csv", "x.jsonl", "x.parquet", "x"])
def test_a_full_disk_is_one_line_and_leaves_nothing(name, prepared, tmp_path):
    done = subprocess.run(
        [sys.executable, "-m", "earlyrisk", "convert", prepared / "study", "--out", name],
        cwd=tmp_path,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)),
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 2 and "Traceback" not in done.stderr
    assert not names(tmp_path)
