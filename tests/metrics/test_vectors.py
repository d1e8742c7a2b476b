"""Equality with the organisers' scorers, on the invented inputs in vectors/, in their files."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from organisers import assert_matches, cases, in_an_empty_folder, scored, write_gold, write_json  # noqa: F401

from earlyrisk.metrics.tasks.catalogue import find_task

OF_CLASSES = {"Acuracy": "accuracy"} | {
    f"{mean}_{theirs}": f"{mean.lower()}_{ours}"
    for mean in ("Macro", "Micro")
    for theirs, ours in (("P", "precision"), ("R", "recall"), ("F1", "f1"))
}
NAMES = OF_CLASSES | {f"{theirs}_c": f"{ours}_c" for theirs, ours in OF_CLASSES.items()}
NAMES |= {"ERDE5": "erde5", "ERDE30": "erde30", "latencyTP": "latency_tp", "speed": "speed"}
NAMES |= {"latency-weightedF1": "f_latency", "RMSE": "rmse", "Pearson_coefficient": "pearson"}
SHARES = dict(
    zip(["sf", "sa", "so", "c"], find_task("mentalriskes-2023-2d").labels.target, strict=True)
)
for theirs in ("RMSE", "Pearson"):
    NAMES[f"{theirs}_mean"] = theirs.lower()
    NAMES |= {f"{theirs}_{short}": f"{theirs.lower()}_{name}" for short, name in SHARES.items()}


def ours(output):
    return {NAMES[name]: value for name, value in output.items()}


def precisions(case, corrected, ending=""):
    ways = {"released": "p_at_k_as_released", "corrected": corrected}
    return {
        f"p{size[1:]}_{way}{ending}": value
        for way, key in ways.items()
        for size, value in (case.get(key) or {}).items()
    }


def write_answers(given, name="run.csv"):
    Path(name).parent.mkdir(exist_ok=True)
    pred = [str(value) for value in given["pred"]]
    columns = {"nick": given["subjects"], "pred": pred, "round": given.get("round", 0)}
    pl.DataFrame(columns).reverse().write_csv(name)


def write_shares(given):
    write_answers(given, "run/final.csv")
    pairs = zip(given["subjects"], given["pred"], strict=True)
    write_json("run/team_25.json", {subject: {"pred": pred} for subject, pred in pairs})


@cases("erisk_chunks")
def test_chunk_files(case):
    given, expected = case["input"], case.get("intended_output", case["output"])
    subjects = given["subjects"]
    write_gold(subjects, label=given["gold"])

    def write_lines(name, separator, *columns):
        lines = (separator.join(map(str, row)) for row in zip(subjects, *columns, strict=True))
        Path(name).write_text("\n".join(lines))

    Path("run").mkdir()
    for chunk, codes in enumerate(zip(*given["codes"], strict=True), 1):
        write_lines(f"run/ORG_{chunk}.txt", "\t\t", codes)
    write_lines("writings-per-subject-all-test.txt", "\t\t", given["n_writings"])
    write_lines("run/ORG_global.txt", " ", case["output"]["decision"], case["output"]["delay"])
    names = ("erde5", "erde50", "precision", "recall", "f1")
    expected = {name: expected[name] for name in names if expected.get(name) is not None}
    if not case["output"]["script_completed"]:  # it stops where no one is alerted
        expected = {"erde5": np.mean(given["gold"]), "f1": 0} | expected
    for run in ("run", "run/ORG_global.txt"):
        assert_matches(scored(f"{run} --task erisk-chunks"), expected)


@cases("erisk_decisions")
def test_erisk_results(case):
    given, expected = case["input"], case["output"]
    write_gold(given["subjects"], label=given["gold"])
    results = [
        {"nick": nick, "decision": int(number is not None), "sequence": number or 0}
        for nick, number in zip(given["subjects"], given["alert_round0"], strict=True)
    ]
    if absent := given.get("absent_from_run"):
        # The organisers' ERDE leaves these out. Here each one at risk is a miss.
        results = [entry for entry in results if entry["nick"] not in absent]
        missed = np.isin(given["subjects"], absent) @ given["gold"]
        expected = expected | {
            name: (expected[name] * len(results) + missed) / len(given["gold"])
            for name in ("erde5", "erde50")
        }
    write_json("run.json", results)
    metrics = scored("run.json --task erisk")
    assert_matches(metrics, expected)
    assert metrics["auc"] is metrics["false_alerts_per_1000"] is metrics["p10_k1"] is None


@cases("erisk_ranking")
def test_erisk_rankings(case):
    given = case["input"]
    write_gold(given["subjects"], label=given["gold"])
    results = [{"nick": nick, "decision": 0, "sequence": 9} for nick in given["subjects"]]
    write_json("run/results.json", results)
    order = np.argsort(np.negative(given["scores"]), kind="stable")
    write_json("run/rank_50.json", [{"nick": given["subjects"][place]} for place in order])
    expected = {f"{name}_k50": value for name, value in case["output"].items() if name != "error"}
    assert_matches(scored("run --task erisk"), expected)


@cases("mentalriskes2023_binary")
def test_2023_decisions(case):
    given, expected = case["input"], ours(case["output"])
    if case["name"].startswith("quirk"):  # every prediction is right
        expected |= dict.fromkeys(OF_CLASSES.values(), 1)
    write_gold(given["subjects"], label=given["gold"])
    write_answers(given)
    assert_matches(scored(f"run.csv --task mentalriskes-2023-{given['task']}a"), expected)


@cases("mentalriskes2023_multiclass")
def test_2023_classes(case):
    write_gold(case["input"]["subjects"], label=case["input"]["gold"])
    write_answers(case["input"])
    assert_matches(scored("run.csv --task mentalriskes-2023-2c"), ours(case["output"]))


@cases("mentalriskes2023_regression")
def test_2023_shares(case):
    write_gold(case["input"]["subjects"], label=case["input"]["gold"])
    write_shares(case["input"])
    expected = ours(case["output"]) | precisions(case, "p_at_k_binary_gold", "_k25")
    expected |= precisions(case, "p_at_k_binary_gold") | {"p5_released_k1": None}
    assert_matches(scored("run --task mentalriskes-2023-2b"), expected)


@cases("mentalriskes2023_multioutput")
def test_2023_shares_of_classes(case):
    given = case["input"]
    gold = dict(zip(SHARES.values(), np.transpose(given["gold"]), strict=True))
    write_gold(given["subjects"], **dict(reversed(gold.items())))
    write_shares(given)
    expected = ours(case["output"]) | precisions(case, "p_at_k_columns_aligned", "_k25")
    expected |= precisions(case, "p_at_k_columns_aligned")
    assert_matches(scored("run --task mentalriskes-2023-2d"), expected)


@cases("mentalriskes2024")
@pytest.mark.parametrize("key", ["contexts_b", "contexts"])
def test_2024(case, key):
    given, task = case["input"], find_task(f"mentalriskes-2024-{case['input']['task']}")
    gold = np.transpose(given.get("gold_contexts", []))
    write_gold(
        given["subjects"], label=given["gold"], **dict(zip(task.contexts, gold, strict=True))
    )
    run = {
        subject: {"pred": pred, "pred_b": int(pred not in ("none", 0)), "round": number}
        for subject, pred, number in zip(
            given["subjects"], given["pred"], given["round"], strict=True
        )
    }
    for answer, flags in zip(run.values(), given.get("pred_contexts", []), strict=False):
        names = "#".join(np.compress(flags, task.contexts)) or "none"
        answer[key] = flags if key == "contexts_b" else names
    write_json("run.json", run)
    expected = case.get("output_gold_labels_filled") or case["output"]
    assert_matches(scored(f"run.json --task {task.name}"), ours(expected))


@cases("mentalriskes_emissions")
@pytest.mark.parametrize(("year", "task"), [("2023", "1a"), ("2024", "3")])
def test_emissions(case, year, task):
    write_gold(["a", "b"], label=[1, 0])
    write_answers({"subjects": ["a", "b"], "pred": [1, 0]})
    write_json("sent.json", case["input"]["rounds"])
    metrics = scored(f"run.csv --task mentalriskes-{year}-{task} --emissions sent.json")
    assert_matches(metrics, case["output"][year])
