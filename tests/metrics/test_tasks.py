"""Task files, and what a task does to training, evaluation and the files that are written."""

import json
import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from helpers import NO_NETWORK, run_python
from hypothesis import given
from hypothesis import strategies as st
from organisers import command, in_an_empty_folder, scored, write_gold, write_json  # noqa: F401
from releases import put, write_erisk, write_mentalriskes, write_threads, zipped

import earlyrisk as er
from earlyrisk.cli.demo_cohort import invented_cohort
from earlyrisk.data.targets import Labels, Target
from earlyrisk.metrics.matching import trained_on
from earlyrisk.metrics.ranking import precisions_at
from earlyrisk.metrics.tasks.catalogue import NAMES, find_task


def task_file(text):
    Path("mine.toml").write_text(text)
    return "mine.toml"


def write_run(name, **rows):
    lines = [f"{subject},{k},{score},{alert}" for subject, (k, score, alert) in rows.items()]
    Path(name).write_text("\n".join(["subject,k,score,alert", *lines]))


@pytest.fixture
def study(cohort):
    cohort.posts.write_csv("posts.csv")
    write_gold(list(cohort.labels), label=list(map(int, cohort.labels.values())))
    return "posts.csv --labels gold.csv --model tfidf"


@pytest.fixture
def others():
    """Subjects that a detector of the study was not trained on."""
    cohort = invented_cohort(40, seed=1)
    cohort.posts.write_csv("others.csv")
    return cohort


@pytest.mark.parametrize("name", NAMES)
def test_a_task_shows_what_it_ranks_by_and_submits_to_its_own_subtask(name):
    task = find_task(name.upper())
    assert task.name == name
    assert set(task.rank_by) <= set(task.metrics)
    if found := re.match(r"mentalriskes-\d+-(\w+)", name):
        assert task.gold == task.server.submit == f"task{found[1]}"


def test_a_file_extends_a_task_and_its_conventions_are_printed():
    text = 'extends = "mentalriskes-2023-2a"\ndelay_offset = 1\npenalty_rate = 0.5\n'
    task = find_task(task_file(text + '[server]\nsubmit = "task9"'))
    assert (task.name, task.server.fetch, task.server.submit) == ("mine", "task2", "task9")
    write_gold(["a", "b"], label=[1, 0])
    write_run("run.csv", a=(1, 0.9, 1), b=(3, 0.1, 0))
    metrics = scored("run.csv --task mine.toml")
    assert (metrics["latency_tp"], metrics["speed"]) == (2, pytest.approx(1 - np.tanh(0.25)))
    printed = command("score run.csv --labels gold.csv --task mine.toml")
    assert all(part in printed for part in ("k + 1", "p = 0.5", "by post 1", "Micro F1"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("deadline = [5]", "Is it 'deadlines'"),
        ("deadlines = 5", "Give a list"),
        ("deadlines = [[5]]", "Give a list"),
        ("penalty_rate = nan", "a number over 0"),
        ("chunks = true", "a whole number"),
        ('metrics = ["F1"]', "a metric's key"),
        ('optimize = "rmse"', "macro-f1"),
        ('extends = "clef"', "Choose from: erisk"),
        ('[server]\nfetch = "task1"', "lacks protocol, submit, answer"),
        ('extends = "mentalriskes-2024-3"\n[server]\nanswer = "class"', "lacks classes"),
        ('extends = "erisk"\n[server]\nanswer = "share"', "only decisions"),
        ('[labels]\nclasses = ["a"]', "no key 'labels.classes'"),
        ("name = ", "not TOML"),
        pytest.param("#" * 200_000, "at most", id="long"),
    ],
)
def test_a_faulty_task_file_is_refused(text, message):
    with pytest.raises(er.InputError, match=message):
        find_task(task_file(text))


def test_no_speed_is_guessed_where_the_penalty_is_unknown():
    write_gold(["a", "b"], label=[1, 0])
    write_run("run.csv", a=(1, 0.9, 1), b=(3, 0.1, 0))
    metrics = scored("run.csv --task mentalriskes-2025-1")
    assert (metrics["speed"], metrics["f_latency"], metrics["f1"]) == (None, None, 1)
    with pytest.raises(er.InputError, match="no latency penalty"):
        er.Detector("tfidf", er.Threshold(optimize="f-latency"), task="mentalriskes-2025-1")


def test_the_task_sets_the_objective_unless_the_user_does(cohort):
    def rule(policy=None, task=None):
        return er.Detector("tfidf", policy, task=task).fit(cohort).rule

    assert rule(task="erisk") == rule(er.Threshold(optimize="f-latency"))
    assert rule(er.Threshold(optimize="macro-f1"), "erisk") == rule()
    hurried = rule(task=task_file('extends = "erisk"\npenalty_rate = 3'))
    assert hurried.threshold < rule(task="erisk").threshold


def test_chunk_files_score_as_the_run_does(study, others):
    command(f"train {study} --task erisk-chunks --close-below 0.2 --out detector")
    assert er.Detector.load("detector").task.name == "erisk-chunks"
    command("predict detector others.csv --out run.csv --chunk-files sent/ORG")
    write_gold(list(others.labels), label=list(map(int, others.labels.values())))
    totals = map("{}\t\t{}\n".format, others.subjects, others.timelines.lengths)
    Path("totals.txt").write_text("".join(totals))
    ours = scored("run.csv --task erisk-chunks")
    theirs = scored("sent --task erisk-chunks --totals totals.txt")
    assert 0 < ours["f1"] == theirs["f1"]
    assert ours["erde5"] == theirs["erde5"]

    files = [Path(f"sent/ORG_{chunk}.txt").read_text().splitlines() for chunk in range(1, 11)]
    codes = {"".join(line.split("\t\t")[1] for line in lines) for lines in zip(*files, strict=True)}
    assert all(re.fullmatch("0*(1*|22+)", code) for code in codes)  # no first 2 at the end
    assert {line[-1] for line in codes} == {"0", "1", "2"}
    with pytest.raises(er.InputError, match="--totals"):
        scored("sent")


def test_a_run_of_every_post_is_charged_at_the_end_of_the_chunk():
    k = np.arange(1, 46)
    pl.DataFrame({"subject": "a", "k": k, "score": 0.5, "alert": k >= 6}).write_csv("run.csv")
    assert er.score(er.read_run("run.csv"), {"a": 1}, "erisk-chunks")["latency_tp"] == 8


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"A_1.txt": "a 1", "B_2.txt": "a 1"}, "one run in a folder"),
        ({"A_1.txt": "a 3"}, "row 1: 'code' is '3'"),
        ({"A_1.txt": "a 1\n\na 2"}, "row 3: subject 'a' is in an earlier line"),
        ({"A_1.txt": "a 1", "writings_per_subject.txt": "b 12"}, "no number of writings for 'a'"),
        ({"a.json": '{"a": 1}'}, "list of objects"),
        ({"a.json": '{"a": {"pred'}, "well-formed"),
        ({"a.json": '{"a": {"pred": "anxiety", "round": 0}}'}, "which of them alert"),
        ({"a.json": '{"a": {"pred": [0.5, 0.5], "round": 0}}'}, "holds lists"),
        ({"a.csv": "nick,pred,round\na,1,-1"}, "counts rounds, from 0"),
        ({"a.csv": "", "b.csv": ""}, "Name the run's file"),
    ],
)
def test_a_faulty_run_is_refused(files, message):
    for name, text in files.items():
        Path(name).write_text(text)
    with pytest.raises(er.InputError, match=message):
        er.read_run(".")


def test_two_detectors_make_one_run_of_classes_and_contexts(study, cohort, others):
    def write_classes(labels):
        flags = dict.fromkeys(task.contexts, 0) | {"work": 1 * labels.at_risk}
        write_gold(labels.subjects, label=np.where(labels.at_risk, "anxiety", "none"), **flags)

    task = find_task("mentalriskes-2024-2")
    write_classes(cohort.labels)
    for name, more in (("classes", ""), ("contexts", f"--target {','.join(task.contexts)}")):
        command(f"train {study} --task {task.name} {more} --out {name}")
        command(f"predict {name} others.csv --out {name}.csv")
    write_classes(others.labels)
    metrics = scored(f"classes.csv --contexts contexts.csv --task {task.name}")
    is_right = (er.read_run("classes.csv").alert_k > 0) == others.labels.at_risk
    assert metrics["accuracy_c"] == metrics["accuracy"] == pytest.approx(is_right.mean())

    er.read_run("classes.csv").with_contexts(er.read_run("contexts.csv")).write_csv("both.csv")
    gold = pl.read_csv("gold.csv")
    assert er.score(er.read_run("both.csv"), gold, task, contexts=gold) == metrics


def test_runs_side_by_side_are_paired_by_subject_and_ranked():
    rows = {f"s{number}": (1 + number, number / 20, int(number % 3 > 0)) for number in range(20)}
    write_gold(list(rows), label=[number % 2 for number in range(20)])
    write_run("a.csv", **rows)
    write_run("b.csv", **dict(reversed(rows.items())))
    write_json(
        "_R&D|1_.json", {f"s{number}": {"pred": number % 2, "round": 0} for number in range(20)}
    )
    line = "a.csv b.csv _R&D|1_.json --task mentalriskes-2023-2a --table t.md --table t.tex"
    printed = command(f"score {line} --labels gold.csv --rounds rounds.csv --details")
    assert "By ERDE30: '_R&D|1_', 'a', 'b'." in printed
    assert re.search(r"Macro F1 +\+0.000 \[-0.[12]\d\d, \+0.[12]\d\d\]", printed)
    assert Path("t.md").read_text().splitlines()[2].startswith(r"| \_R\&D\|1\_ | 1.000 |")
    assert r"\_R\&D\textbar{}1\_ & $1.000$ &" in Path("t.tex").read_text()
    assert scored("a.csv b.csv")["a"] == scored("a.csv")


def test_runs_side_by_side_all_leave_out_whom_one_was_trained_on():
    write_gold(list("abcde"), label=[1, 0, 1, 0, 1])
    rows = ["a,1,1,1,0", "b,1,0,0,0", "c,1,0,0,1", "d,1,1,1,0", "e,1,0,0,1"]
    Path("ours.csv").write_text("\n".join(["subject,k,score,alert,trained_on", *rows]))
    write_run("theirs.csv", a=(1, 1, 1), b=(1, 0, 0), c=(1, 0, 0), d=(1, 1, 1))
    for line in ("ours.csv theirs.csv", "theirs.csv ours.csv"):
        assert [(metrics["recall"], metrics["precision"]) for metrics in scored(line).values()] == [
            (1, 0.5)
        ] * 2
        assert "3 subjects, 1 at risk" in command(f"score {line} --labels gold.csv")


@pytest.mark.parametrize("write", [write_erisk, write_mentalriskes, write_threads, None])
def test_the_labels_may_be_a_release_or_a_cohorts_folder(write, newcomers):
    labels = {subject: int(label) for subject, label in newcomers.labels.items()}
    write_gold(list(labels), label=list(labels.values()))
    if write:
        write(Path("data"), newcomers)
    else:
        put(Path("data/labels.csv"), Path("gold.csv").read_text())
        with pytest.raises(er.InputError, match=r"labels\.csv"):
            command("score gold.csv --labels data --rounds data/labels.csv")
    write_run("run.csv", **{subject: (2, at / 20, at % 2) for at, subject in enumerate(labels)})
    assert json.loads(command("score run.csv --labels data --json")) == scored("run.csv")


def test_evaluate_gives_the_figures_that_score_gives_of_its_run(study, cohort):
    write_gold(cohort.labels.subjects, label=0.2 + 0.7 * cohort.labels.at_risk)
    task = "--task mentalriskes-2023-1b"
    assert "P@30 as released at k = 25" in command(f"evaluate {study} {task} --out o --table t.md")
    metrics = json.loads(Path("o/metrics.json").read_text())["models"]["tfidf"]["metrics"]
    assert metrics == pytest.approx(scored(f"o/run.csv {task}"))
    assert metrics["p10_released"] == 0 < metrics["p10_corrected"]
    assert f"| tfidf | {metrics['rmse']:.3f} |" in Path("t.md").read_text()


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ("--table t.pdf", "End the name"),
        ("--table t.md --rounds t.md", "written twice"),
        ("--chunk-files sent/ORG", "needs chunks"),
        ("--chunks 10 --chunk-files .", "is a folder"),
        ("--chunks 10 --chunk-files sent/ORG --repeats 2", "one run"),
        ("--country ESP", "goes with --energy"),
    ],
)
def test_evaluate_refuses_outputs_that_it_cannot_give(study, more, message):
    with pytest.raises(er.InputError, match=message):
        command(f"evaluate {study} {more}")


@pytest.mark.slow
def test_energy_counts_each_models_own_encoding_despite_a_cache(tmp_path):
    code = """
import sys
import earlyrisk as er
from earlyrisk.cli.demo_cohort import invented_cohort
cohort, encoder = invented_cohort(24), er.Encoder(cache=sys.argv[1])
encoder.encode(["warm"])
fresh, embed = [], er.Encoder._embed
def counted(self, texts, report):
    fresh.extend(texts * (self is not encoder))
    return embed(self, texts, report)
er.Encoder._embed = counted
models = ["tfidf", "mean-embedding"]
result = er.evaluate(cohort, models, folds=2, task="erisk-chunks", encoder=encoder, energy=True)
assert len(fresh) > len(cohort.posts) / 2
assert "as CodeCarbon estimates it" in result.to_html()
print(result.to_json())
"""
    energy = json.loads(run_python(NO_NETWORK + code, tmp_path))["energy"]
    assert [used["rounds"] for used in energy.values()] == [10, 10]
    assert all(used["emissions_mean"] > 0 for used in energy.values())


@given(st.lists(st.tuples(st.integers(0, 10), st.integers(0, 3)), min_size=1, max_size=12))
def test_a_weight_counts_as_that_many_subjects_in_p_at_n(rows):
    shares, copies = np.transpose(rows)
    scores = np.sin(np.arange(len(rows)))[:, None]

    def measured(rows, weights):
        labels = Labels([], shares[rows, None] / 10, Target())
        return precisions_at([1, 5], labels, scores[rows], weights[None])

    everyone = np.arange(len(rows))
    weighted = measured(everyone, copies)
    assert weighted == measured(everyone.repeat(copies), np.ones(copies.sum()))


def test_a_folder_of_runs_is_scored_side_by_side_for_the_task():
    Path("sent").mkdir()
    for name, alert in {"2a-run-0": 1, "2a-run-1": 0, "2b-run-0": 0}.items():
        write_run(f"sent/mentalriskes-2023-{name}.csv", a=(1, 0.9, alert), b=(1, 0.1, 0))
    write_gold(["a", "b"], label=[1, 0])
    found = scored("sent --task mentalriskes-2023-2a")
    assert {name: metrics["recall"] for name, metrics in found.items()} == {"run-0": 1, "run-1": 0}


def test_a_zipped_release_gives_the_labels_of_the_runs_split(cohort, newcomers):
    write_mentalriskes(Path("release"), cohort)
    write_mentalriskes(Path("release"), newcomers, split="test")
    put(Path("release/README.txt"), "Not a table.")
    write_run(
        "run.csv", **{subject: (1, 0.5, int(label)) for subject, label in newcomers.labels.items()}
    )
    found = json.loads(command(f"score run.csv --labels {zipped(Path('release'))} --json"))
    assert found["recall"] == found["precision"] == 1


def test_chunk_files_keep_the_mark_of_training_subjects(cohort, newcomers):
    detector = er.Detector("tfidf", task="erisk-chunks").fit(cohort)
    for data, known in ((cohort, set(cohort.subjects)), (newcomers, set())):
        detector.predict(data).write_chunks("sent/ORG")
        totals = map("{}\t\t{}\n".format, data.subjects, data.timelines.lengths)
        put(Path("totals.txt"), "".join(totals))
        assert trained_on(er.read_run("sent", totals="totals.txt")) == known
