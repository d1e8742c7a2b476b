"""Equality with the organisers' scorers, on the invented inputs in vectors/."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from earlyrisk import Chunks, Run, score
from earlyrisk.columns.label_options import LabelOptions
from earlyrisk.columns.labels import read_labels
from earlyrisk.columns.table import Table
from earlyrisk.timelines import Timelines


def cases(name, wanted=bool):
    found = json.loads((Path(__file__).parent / "vectors" / f"{name}.json").read_text())["cases"]
    return pytest.mark.parametrize(
        "case", list(filter(wanted, found)), ids=lambda case: case["name"]
    )


def one_row_each(subjects, k, scores, alert):
    return Run(subjects, Timelines.of([1] * len(subjects)), *map(np.array, (k, scores, alert)))


def assert_matches(metrics, expected):
    for name, value in expected.items():
        assert metrics[name] == (None if value is None else pytest.approx(value, abs=1e-9)), name


@cases("erisk_decisions")
def test_decisions(case):
    given, expected = case["input"], case["output"]
    rounds = dict(zip(given["subjects"], given["alert_round0"], strict=True))
    for subject in given.get("absent_from_run", []):
        del rounds[subject]
    k = [(number or 0) + 1 for number in rounds.values()]
    run = one_row_each(list(rounds), k, np.zeros(len(k)), [n is not None for n in rounds.values()])
    gold = dict(zip(given["subjects"], map(bool, given["gold"]), strict=True))
    if absent := given.get("absent_from_run"):
        # The organisers' ERDE leaves these out. Here each one at risk is a miss.
        missed = sum(gold[subject] for subject in absent)
        expected = expected | {
            name: (expected[name] * len(rounds) + missed) / len(gold)
            for name in ("erde5", "erde50")
        }
    assert_matches(score(run, gold), expected)


@cases("erisk_ranking")
def test_ranking(case):
    given, size = case["input"], len(case["input"]["gold"])
    run = one_row_each(given["subjects"], [1] * size, given["scores"], [False] * size)
    metrics = score(run, dict(zip(given["subjects"], map(bool, given["gold"]), strict=True)))
    expected = {f"{name}_k1": value for name, value in case["output"].items() if name != "error"}
    assert_matches(metrics, expected)


def run_of(given, **columns):
    columns = {"subject": given["subjects"], "k": 1, "score": 0.5, "alert": 0} | columns
    return Run.from_table(Table.of(pl.DataFrame(columns), "run"))


def labels_of(given, options, **columns):
    table = Table.of(pl.DataFrame({"subject": given["subjects"], **columns}), "labels")
    return read_labels(table, options, given["subjects"])


def assert_class_metrics(metrics, output, suffix=""):
    names = {"Acuracy": "accuracy", "Macro_P": "macro_precision", "Macro_R": "macro_recall"}
    names |= {"Macro_F1": "macro_f1", "Micro_F1": "micro_f1"}
    assert_matches(metrics, {ours: output[theirs + suffix] for theirs, ours in names.items()})


@cases("erisk_chunks", lambda case: min(case["input"]["n_writings"]) >= 10)
def test_chunks(case):
    given, expected = case["input"], case.get("intended_output", case["output"])
    timelines = Timelines.of(given["n_writings"])
    rows, number = Chunks(10).ends(timelines)
    codes = np.array([list(map(int, one)) for one in given["codes"]]).ravel()
    subjects = np.repeat(given["subjects"], 10)
    run = run_of(
        given,
        subject=subjects,
        k=timelines.k[rows],
        alert=codes == 1,
        closed=codes == 2,
        chunk=number,
    )
    assert (run.alert_k == np.multiply(case["output"]["delay"], run.alert_k > 0)).all()
    metrics = score(run, dict(zip(given["subjects"], given["gold"], strict=True)))
    names = ("erde5", "erde50", "precision", "recall", "f1")
    assert_matches(metrics, {name: expected[name] for name in names if expected.get(name)})


@cases("mentalriskes2023_multiclass")
def test_classes(case):
    given = case["input"]
    positive = sorted({*given["gold"], *given["pred"]} - {"control"})
    labels = labels_of(given, LabelOptions(positive=positive, known=positive), label=given["gold"])
    alert = np.isin(given["pred"], positive)
    run = run_of(given, k=np.add(given["round"], 1), alert=alert, prediction=given["pred"])
    metrics = score(run, labels)
    assert_class_metrics(metrics, case["output"])
    assert_matches(metrics, {"erde5": case["output"]["ERDE5"], "erde30": case["output"]["ERDE30"]})


@cases("mentalriskes2024", lambda case: "gold_contexts" in case["input"])
def test_several_labels(case):
    given, names = case["input"], np.array(list("abcdefg"))
    gold = dict(zip(names, np.transpose(given["gold_contexts"]), strict=True))
    predictions = ["|".join(names[np.array(flags, bool)]) for flags in given["pred_contexts"]]
    metrics = score(
        run_of(given, prediction=predictions), labels_of(given, LabelOptions(gold), **gold)
    )
    assert_class_metrics(metrics, case["output"], "_c")


@cases("mentalriskes2023_regression")
def test_one_soft_label(case):
    given, output = case["input"], case["output"]
    metrics = score(
        run_of(given, score=given["pred"]), labels_of(given, LabelOptions(), label=given["gold"])
    )
    assert_matches(metrics, {"rmse": output["RMSE"], "pearson": output["Pearson_coefficient"]})


@cases("mentalriskes2023_multioutput")
def test_a_soft_label_for_each_class(case):
    given, output, names = case["input"], case["output"], ["sf", "sa", "so", "c"]
    gold = dict(zip(names, np.transpose(given["gold"]), strict=True))
    chances = {
        f"p_{name}": one for name, one in zip(names, np.transpose(given["pred"]), strict=True)
    }
    metrics = score(
        run_of(given, **chances), labels_of(given, LabelOptions(names, names[:3]), **gold)
    )
    assert_matches(metrics, {"rmse": output["RMSE_mean"], "pearson": output["Pearson_mean"]})
