import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import earlyrisk as er
from earlyrisk.data.columns.table import Table
from earlyrisk.metrics.readings import Readings
from earlyrisk.metrics.rounds import by_round
from earlyrisk.metrics.summary import summarise
from earlyrisk.metrics.tasks.catalogue import ERISK
from earlyrisk.readers.runs.table import run_in


def run_of(frame):
    return run_in(Table.of(frame, "run"))


def labels_of(levels, **options):
    posts = pl.DataFrame({"subject": list(levels), "text": "x"})
    return er.Cohort.from_frame(posts, levels, **options).labels


def rounds_of(predictions):
    """Each digit is one round's level. Levels from 2 up alert."""
    rows = [
        (subject, k, int(level) / 4, level >= "2", level >= "2", level)
        for subject, levels in predictions.items()
        for k, level in enumerate(levels, 1)
    ]
    return pl.DataFrame(
        rows, ["subject", "k", "score", "alert", "answer", "prediction"], orient="row"
    )


PREDICTIONS = {"a": "0231", "b": "20033", "c": "01", "d": "3"}
LEVELS = {"a": 1, "b": 3, "c": 1, "d": 2, "omitted": 0}


def test_both_readings_of_one_run():
    labels = labels_of(LEVELS, positive="2,3")
    readings = Readings.of(run_of(rounds_of(PREDICTIONS)), labels, ERISK)
    assert readings.final.alert_k.tolist() == [2, 1, 0, 1, 0]
    assert readings.revisable.alert_k.tolist() == [0, 4, 0, 1, 0]
    assert readings.final.prediction.argmax(axis=1).tolist() == [2, 2, 1, 3, 1]
    metrics = readings.metrics()
    # Final: c is right, b is too low, and the other three are too high.
    assert (metrics["graded_precision"], metrics["graded_recall"]) == (1 / 4, 1 / 2)
    assert metrics["graded_f"] == pytest.approx(2 * 0.2 / 1.2)
    assert (metrics["accuracy"], metrics["revisable_accuracy"]) == (1 / 5, 3 / 5)
    assert (metrics["precision"], metrics["revisable_precision"]) == (2 / 3, 1)
    confusion = summarise({"run": [readings]}, 0).confusion["run"]["revisable"]
    assert confusion.counts == [[0, 1, 0, 0], [0, 2, 0, 0], [0, 0, 0, 1], [0, 0, 0, 1]]


@settings(max_examples=12)
@given(st.lists(st.text("0123", min_size=1, max_size=6), min_size=4, max_size=4))
def test_each_round_is_scored_as_a_run_that_ended_there(timelines):
    frame = rounds_of(dict(zip("abcd", timelines, strict=True)))
    labels = labels_of(LEVELS, positive="2,3")
    rounds = by_round({"run": [Readings.of(run_of(frame), labels, ERISK)]})
    assert rounds["round"].max() == frame["k"].max()
    for row in rounds.iter_rows(named=True):
        expected = er.score(run_of(frame.filter(pl.col("k") <= row["round"])), labels)
        prefix = "revisable_" * (row["reading"] == "revisable")
        for name in ("accuracy", "macro_f1", "erde5", "latency_tp", "false_alerts_per_1000"):
            assert row[name] == pytest.approx(expected[prefix + name])
        assert row["auc"] == pytest.approx(expected["auc"])


def test_rounds_thin_out_in_a_very_long_run():
    frame = pl.DataFrame({"subject": "a", "k": np.arange(1, 5001), "score": 0.5, "alert": 0})
    rounds = by_round({"run": [Readings.of(run_of(frame), labels_of({"a": 1}), ERISK)]})["round"]
    assert rounds[:2000].to_list() == list(range(1, 2001))
    assert (len(rounds), rounds[-1]) == (2093, 5000)


def test_levels_are_scored_as_numbers():
    frame = pl.DataFrame({"subject": list("abc"), "k": 1, "score": 0.5, "alert": 0})
    frame = frame.with_columns(p_0=pl.Series([1, 0.5, 0], strict=False), p_2=0.0)
    frame = frame.with_columns(p_10=1 - pl.col("p_0"))
    metrics = er.score(run_of(frame), labels_of({"a": 0, "b": 2, "c": 10}, positive=10))
    assert metrics["rmse"] == pytest.approx(np.sqrt(9 / 3))
    assert metrics["pearson"] == pytest.approx(np.corrcoef([0, 5, 10], [0, 2, 10])[0, 1])
    assert metrics["likeliest_accuracy"] == pytest.approx(2 / 3)


def test_a_run_with_classes_can_be_scored_as_yes_or_no():
    metrics = er.score(run_of(rounds_of(PREDICTIONS)), {"a": 0, "b": 1, "c": 0, "d": 1})
    assert "accuracy" not in metrics
    assert (metrics["f1"], metrics["revisable_f1"]) == (0.8, 1)


def test_the_classes_of_another_target_are_refused():
    labels = labels_of({"a": "sad", "b": "fine"}, positive="sad")
    with pytest.raises(er.InputError, match="Check --target"):
        er.score(run_of(rounds_of(PREDICTIONS)), labels)


@pytest.mark.parametrize(
    "column", [{"answer": "wait"}, {"chunk": 0}, {"closed": "x"}, {"p_a": "x", "p_b": "y"}]
)
def test_an_optional_name_used_for_something_else_is_ignored(column, caplog):
    frame, labels = pl.DataFrame({"subject": "a", "k": 1, "score": 0.5, "alert": 1}), {"a": 1}
    other = frame.with_columns(**{name: pl.lit(value) for name, value in column.items()})
    assert er.score(run_of(other), labels) == er.score(run_of(frame), labels)
    assert "That column is ignored" in caplog.text
