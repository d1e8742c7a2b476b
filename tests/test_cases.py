from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import earlyrisk as er
from earlyrisk.scoring.bootstrap import resamples
from earlyrisk.scoring.folds import assign_folds, hold_out, inner_folds

NOON = datetime(2024, 3, 1, 12, tzinfo=UTC)


def posts_of(people="ab", days=30):
    rows = [(one, f"day {day}", NOON + timedelta(day)) for one in people for day in range(days)]
    return pl.DataFrame(rows, ["subject", "text", "time"], orient="row")


def read(tmp_path, labels, posts=None, **options):
    (posts_of() if posts is None else posts).write_csv(tmp_path / "posts.csv")
    (tmp_path / "labels.csv").write_text(labels, "utf-8")
    return er.read(tmp_path, **options)


def scored(scores, **options):
    ids = [f"p{number}" for number in range(len(scores))]
    labels = pl.DataFrame({"subject": ids, "phq9": list(map(str, scores))})
    posts = pl.DataFrame({"subject": ids, "text": "hello"})
    labels = er.Cohort.from_frame(posts, labels, target="phq9", cutoff=10, **options).labels
    return [labels.get(one) for one in ids]


def test_a_score_at_the_cutoff_is_at_risk_and_codes_are_missing():
    assert scored([9, 10, "", 99, "NA", -9, "9,5", 27], range="0-27") == [
        *(False, True, None, None, None, None, False, True)
    ]


@pytest.mark.parametrize("stray", [99, 999, -9, -1, 270, 88])
def test_a_score_far_from_the_others_asks_for_the_range(stray):
    with pytest.raises(er.InputError, match=rf"row 9: 'phq9' is '{stray}'.*--range"):
        scored([0, 3, 4, 7, 11, 14, 19, 26, stray])


def test_many_codes_of_two_kinds_ask_for_the_range_too():
    with pytest.raises(er.InputError, match="--range"):
        scored([2, 5, 12, 20, 99, 99, 99, 999, 999])


@pytest.mark.parametrize(
    "scores",
    [[2, 3, 4, 15, 18, 20, 22], [3, 3, 15, 15], [0, 1, 2, 3, 20, 20, 20], [1, 5, 9, 14, 27]],
)
def test_scores_in_two_clusters_need_no_range(scores):
    assert scored(scores) == [score >= 10 for score in scores]


@pytest.mark.parametrize("limits", ["27-0", "0-9", "wide", (10, 27)])
def test_a_range_must_hold_the_cutoff(limits):
    with pytest.raises(er.InputError, match="The range"):
        scored([1, 20], range=limits)


@pytest.mark.parametrize("name", ["date", "Visit Date", "fecha", "completed_on", "日期"])
def test_posts_from_the_day_of_the_assessment_on_are_not_read(tmp_path, name):
    cohort = read(
        tmp_path, f"subject,dob,{name},label\na,1990-01-01,2024-03-04,1\nb,,2024-03-02,0\n"
    )
    assert cohort.posts.select("subject", "text", "days_before").rows() == [
        ("a", "day 0", 2.5),
        ("a", "day 1", 1.5),
        ("a", "day 2", 0.5),
        ("b", "day 0", 0.5),
    ]


def test_each_visit_is_a_case_and_those_without_posts_are_counted(tmp_path):
    visits = (
        "a,2024-03-05,4\na,2024-03-20,15\nb,2024-01-01,12\nb,2024-03-10,2\nb,,3\nb,2024-03-11,\n"
    )
    cohort = read(tmp_path, "subject,date,phq9\n" + visits, target="phq9", cutoff=10, window="2d")
    assert cohort.subjects == ["a@2024-03-05", "a@2024-03-20", "b@2024-03-10"]
    assert cohort.posts["text"].to_list() == [f"day {day}" for day in (2, 3, 17, 18, 7, 8)]
    assert cohort.origin.skipped == {
        "cases left without posts": 1,
        "labels without a date": 1,
        "posts that are in no case, by their dates": 54,
    }
    _, labels = cohort.labelled()
    assert list(labels.values()) == [False, True, False]
    assert labels.groups[0] == labels.groups[1] != labels.groups[2]


def test_a_date_is_by_the_writers_clock_and_a_zoned_time_is_exact(tmp_path):
    times = ["2024-03-03T23:30:00+08:00", "2024-03-04T01:00:00+08:00"]
    posts = pl.DataFrame({"subject": [*"aabb"], "text": [*"wxyz"], "time": times * 2})
    cohort = read(tmp_path, "subject,date,label\na,2024-03-04,1\nb,2024-03-03T18:00Z,0\n", posts)
    assert cohort.posts["text"].to_list() == [*"wyz"]


def test_a_posts_own_time_does_not_date_a_label_beside_it():
    posts = posts_of().with_columns(label=pl.col("subject") == "a")
    assert len(er.Cohort.from_frame(posts).posts) == 60
    assert len(er.Cohort.from_frame(posts.with_columns(assessed=pl.lit("2024-03-03"))).posts) == 4


def test_two_columns_of_dates_ask_which_is_meant(tmp_path):
    labels = "subject,start,end,label\na,2024-03-02,2024-03-04,1\n"
    with pytest.raises(er.InputError, match="--column assessed=NAME"):
        read(tmp_path, labels)
    assert len(read(tmp_path, labels, columns={"assessed": "end"}).posts) == 3
    assert len(read(tmp_path, labels, columns={"assessed": ""}).posts) == 60


def test_dates_that_cannot_be_honoured_are_refused(tmp_path):
    with pytest.raises(er.InputError, match="posts have no times"):
        read(tmp_path, "subject,date,label\na,2024-03-04,1\n", posts_of().drop("time"))
    with pytest.raises(er.InputError, match="--window counts back"):
        read(tmp_path, "subject,label\na,1\n", window="14d")
    with pytest.raises(er.InputError, match="no post comes before"):
        read(tmp_path, "subject,date,label\na,2020-03-04,1\n")


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 15)), max_size=40), st.integers(0, 99))
def test_a_group_is_never_parted(rows, seed):
    rows = [(True, 20), (True, 21), (False, 22), (False, 23), *rows]
    labels, groups = map(np.array, zip(*rows, strict=True))
    inner = inner_folds(labels, seed, groups)
    for values in (
        assign_folds(labels, 3, seed, groups),
        hold_out(labels, 0.3, seed, groups),
        *inner,
        *next(resamples(labels, seed, 5, groups)),
    ):
        assert len(set(zip(groups, values, strict=True))) == len(set(groups))
    assert all(len(set(labels[seen])) == 2 for seen in inner)
