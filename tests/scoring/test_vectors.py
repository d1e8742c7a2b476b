"""Equality with the eRisk organisers' scorer, on the invented inputs in vectors/."""

import json
from pathlib import Path

import numpy as np
import pytest

from earlyrisk import Run, score
from earlyrisk.timelines import Timelines


def cases(name):
    found = json.loads((Path(__file__).parent / "vectors" / f"{name}.json").read_text())["cases"]
    return pytest.mark.parametrize("case", found, ids=lambda case: case["name"])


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
