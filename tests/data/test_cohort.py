from datetime import UTC, datetime

import pandas as pd
import polars as pl
import pytest
from helpers import cohort_of

from earlyrisk import Cohort, InputError, read
from earlyrisk.data.columns.zones import local_times

POSTS = {"subject": ["7", "007", "7"], "text": ["first", None, "second"]}


@pytest.mark.parametrize("frame", [pl.DataFrame, pl.LazyFrame, pd.DataFrame])
def test_labels_join_by_id_and_ids_stay_text(frame):
    cohort = Cohort.from_frame(frame(POSTS), frame({"subject": ["7", "007"], "label": [1, 0]}))
    assert cohort.posts.rows() == [("007", ""), ("7", "first"), ("7", "second")]
    assert cohort.labelled()[1].at_risk.tolist() == [False, True]


@pytest.mark.parametrize(
    "labels",
    [
        {1: True, 2: False, 3: None},
        {"1": 1.0, "2": 0.0, "3": float("nan")},
        pd.Series({"1": 1, "2": 0, "3": None}, dtype="Int64"),
        pd.Series({1: 1, 2: 0, 3: None}).rename_axis("user"),
        pd.DataFrame({"label": [1, 0, None]}, pd.Index([1.0, 2.0, 3.0], name="subject")),
    ],
)
def test_the_shapes_that_labels_come_in(labels):
    posts = pd.DataFrame({"subject": [1, 2, 3], "text": "x"})
    assert Cohort.from_frame(posts, labels).labels == {"1": True, "2": False}


def test_labels_may_be_a_column_of_the_posts():
    posts = pl.DataFrame(POSTS | {"label": [None, 0, 1], "other": ["no", "yes", "no"]})
    assert Cohort.from_frame(posts).labels == {"007": False, "7": True}
    assert Cohort.from_frame(posts, target="other").labels == {"007": True, "7": False}


@pytest.mark.parametrize("frame", [pl.DataFrame, pd.DataFrame])
@pytest.mark.parametrize("zone", [None, UTC])
def test_times_order_a_timeline_and_ties_keep_row_order(frame, zone):
    times = [datetime(2024, 1, day, tzinfo=zone) for day in (1, 3, 3, 2)]
    cohort = Cohort.from_frame(frame({"subject": "a", "text": list("wxyz"), "time": times}))
    assert cohort.posts["text"].to_list() == list("wzxy")


def test_a_post_without_a_time_among_timed_ones_is_refused():
    posts = pl.DataFrame({"subject": list("abb"), "text": "x", "time": [None, "2024-01-01", None]})
    assert len(Cohort.from_frame(posts[:2]).posts) == 2
    with pytest.raises(InputError, match="row 3: this post has no time"):
        Cohort.from_frame(posts)


def test_the_unmatched_are_left_out_and_counted(caplog):
    cohort = cohort_of(dict.fromkeys("abcd", ("x",)), {"a": 1, "b": 0, "z": 1})
    assert cohort.labelled()[0].subjects == ["a", "b"]
    assert "2 subjects without a label, and 1 label without posts" in caplog.text


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ({"x": 1, "y": 0}, "no label matches a subject"),
        ({"a": 1, "b": 1, "z": 0}, "one class"),
        ({"a": 2, "b": 0}, "row 1: 'label' is '2'"),
        (
            pl.DataFrame({"subject": list("aba"), "label": [1, 0, 0]}),
            "row 3: subject 'a' has another label",
        ),
        (pl.DataFrame({"subject": ["a"], "risk": [1]}), "no column 'label'"),
        (pd.Series([1, 0]), "indexed by row number"),
        (pd.Series([1, 0, 0], list("aba")), "another label"),
        ([1, 0], "pandas or polars"),
        (None, "no labels"),
    ],
)
def test_bad_labels(labels, message):
    with pytest.raises(InputError, match=message):
        cohort_of({"a": ["x"], "b": ["y"]}, labels).labelled()


def test_a_post_past_the_limit_is_refused():
    with pytest.raises(InputError, match="1,000,000 characters"):
        cohort_of({"a": ["x" * 1_000_001]})


@pytest.mark.parametrize("odd", [b"\xff\xd8", ["a", "b"], "cut \ud83d"])
def test_an_odd_pandas_column_matters_only_if_it_is_used(odd):
    posts = pd.DataFrame({"subject": ["a"], "text": ["x"], "odd": pd.Series([odd], dtype=object)})
    assert Cohort.from_frame(posts).posts.rows() == [("a", "x")]
    with pytest.raises(InputError, match="plain values"):
        Cohort.from_frame(posts.assign(text=posts["odd"]))


@pytest.mark.parametrize("time", [datetime(2024, 1, 2), "2/1/2024 10:00"])
def test_times_under_an_unknown_name_are_asked_about(time):
    with pytest.raises(InputError, match="--column time=when"):
        Cohort.from_frame(pl.DataFrame(POSTS | {"when": time}))


@pytest.mark.parametrize(
    "time",
    [
        ["2024-03-01T02:30:00+08:00", "2024-03-02 02:30 -0330", "2024-03-03T02:30:00Z"],
        ["2024-03-01T02:30:00+08", "2024-03-02T02:30:00.000-05:00", "2024-03-03 02:30"],
        ["2024-03-01 02:30"] * 3,
        pd.date_range("2024-03-29 03:30", periods=3, freq="D", tz="Asia/Taipei")
        - pd.Timedelta("1h"),
    ],
)
def test_a_post_keeps_the_hour_of_its_own_clock(time):
    posts = Cohort.from_frame(pd.DataFrame({"subject": "a", "text": "x", "time": time})).posts
    for frame in (posts, Cohort.from_frame(posts).posts):
        assert (
            frame.select(local_times(frame).dt.strftime("%H:%M"))["time"].to_list() == ["02:30"] * 3
        )


@pytest.mark.parametrize(
    ("kinds", "expected"),
    [
        (["T3", " Reply"], ["post", "comment"]),
        (["x", "comment"], [None, "comment"]),
        (["x", ""], None),
    ],
)
def test_a_column_of_kinds_is_kept_if_it_tells_any(kinds, expected):
    posts = Cohort.from_frame(pl.DataFrame({"subject": "a", "text": "x", "kind": kinds})).posts
    assert posts.to_dict(as_series=False).get("kind") == expected


def test_a_cohort_says_how_its_labels_were_made_and_whether_its_times_have_a_zone():
    posts = pl.DataFrame({"subject": ["a"], "text": ["x"], "time": ["2024-03-01 10:00"]})
    sheet = pl.DataFrame({"subject": ["a"], "PHQ-9 total": [12], "assessed": ["2024-03-09"]})
    cohort = Cohort.from_frame(posts, sheet, target="PHQ-9 total", cutoff=10, window="2w")
    assert cohort.read_report.definition == (
        "At risk: 'PHQ-9 total' of 10 or more. Only posts from the 14 days before each assessment "
        "were read."
    )
    assert cohort.read_report.zoneless
    assert not Cohort.from_frame(posts.with_columns(pl.col("time") + "Z")).read_report.zoneless
    with pytest.raises(InputError, match=r"'PHQ-9 total'.*--target"):
        Cohort.from_frame(posts, sheet, target="phq9", cutoff=10)


def test_a_target_without_any_labels_asks_for_their_table(tmp_path):
    (tmp_path / "posts.csv").write_text("subject,text\na,x\n")
    with pytest.raises(InputError, match=r"no column 'phq9'\. Name the table with --labels"):
        read(tmp_path, target="phq9", cutoff=10, window="14d")
