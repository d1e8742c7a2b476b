from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import earlyrisk as er
from earlyrisk.metrics.bootstrap import resamples
from earlyrisk.metrics.folds import assign_folds, hold_out, inner_folds

MORNING = datetime(2024, 3, 1, 6, tzinfo=UTC)


def posts_of(people="ab", days=30):
    rows = [
        (person, f"day {day}", MORNING + timedelta(day)) for person in people for day in range(days)
    ]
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
    return [labels.get(subject) for subject in ids]


def test_a_score_at_the_cutoff_is_at_risk_and_codes_are_missing():
    assert scored([9, 10, "", 99, "NA", -9, "9,5", 27], range="0-27") == [
        *(False, True, None, None, None, None, False, True)
    ]


def test_a_word_for_no_score_is_missing_and_any_other_is_refused():
    assert scored([9, 10, "Refused", "not done"]) == [False, True, None, None]
    with pytest.raises(er.InputError, match="row 3: 'phq9' is 'twelve'"):
        scored([9, 10, "twelve"])


@pytest.mark.parametrize("stray", [99, 999, -9, -1, -4, 270, 88])
def test_a_score_far_from_the_others_asks_for_the_range(stray):
    with pytest.raises(er.InputError, match=rf"row 9: 'phq9' is '{stray}'.*--range"):
        scored([0, 3, 4, 7, 11, 14, 19, 26, stray])


@pytest.mark.parametrize("codes", [[99, 99, 99, 999, 999], [95, 96, 97, 98, 99], [66, 77, 88, 99]])
def test_many_codes_ask_for_the_range_too(codes):
    with pytest.raises(er.InputError, match="--range"):
        scored([2, 5, 12, 20, *codes])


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
        ("a", "day 0", 2.75),
        ("a", "day 1", 1.75),
        ("a", "day 2", 0.75),
        ("b", "day 0", 0.75),
    ]


def with_columns(tmp_path, names, values):
    return read(tmp_path, f"subject,{names},label\na,{values},1\nb,{values},0\n")


@pytest.mark.parametrize(
    ("names", "values"),
    [
        ("Visit", "45365"),
        ("dateofvisit", "45365"),
        ("assessment", "20240314"),
        ("phq", '"Thursday, March 14, 2024"'),
        ("día", "14 de marzo de 2024"),
        ("date", "14th March 2024"),
        ("D.O.B.,consent date,visit,Visit date", "20/01/1990,13/01/2024,1,14/03/2024"),
        ("time,visit_id,version,phone,date", "2,45001,1.2.3,91-22-3344,2024-03-14"),
        ("assessed,next visit", "2024-03-14,2024-03-28"),
    ],
)
def test_the_date_is_found_as_sheets_write_it(tmp_path, names, values):
    assert with_columns(tmp_path, names, values).posts["text"][-1] == "day 12"


@pytest.mark.parametrize(
    ("names", "values", "fault"),
    [
        ("date,next visit", "2024-03-14,2024-03-28", "assessed=NAME"),
        ("baseline_date,visit2_date", "2024-03-14,2024-03-28", "assessed=NAME"),
        ("enrolled", "2024-03-14", "assessed=NAME"),
        ("year,month,day", "2024,3,14", "one column 'date'"),
        ("when", "March 2024", "cannot be read"),
        ("date", "2024-03", "cannot be read"),
    ],
)
def test_a_date_in_doubt_is_never_passed_over(tmp_path, names, values, fault):
    with pytest.raises(er.InputError, match=fault):
        with_columns(tmp_path, names, values)


def test_a_post_without_an_hour_may_follow_a_visit_of_its_day(tmp_path):
    posts = posts_of().with_columns(pl.col("time").dt.date())
    cohort = read(tmp_path, "subject,date,label\na,2024-03-03 09:00,1\n", posts)
    assert cohort.posts["text"].to_list() == ["day 0", "day 1"]


def test_scores_beside_the_posts_take_their_own_date():
    def beside(name, **options):
        posts = posts_of().with_columns(pl.lit("03/03/2024").alias(name), phq9=12)
        return er.Cohort.from_frame(posts, target="phq9", cutoff=10, **options)

    assert len(beside("PHQ9 date").posts) == 4
    with pytest.raises(er.InputError, match="'day' could be"):
        beside("day")
    assert len(beside("day", columns={"assessed": "day"}).posts) == 4


def test_the_table_of_posts_may_be_given_for_its_labels():
    posts = posts_of().with_columns(label=pl.col("subject") == "a")
    assert len(er.Cohort.from_frame(posts, posts).posts) == 60


def test_dated_labels_cannot_be_put_on_whole_timelines(tmp_path):
    labels = with_columns(tmp_path, "date", "2024-03-14").labels
    with pytest.raises(er.InputError, match="with their dates"):
        er.Cohort.from_frame(posts_of(), labels)


def test_cases_get_their_persons_attributes_of_any_name_or_type(tmp_path):
    odd = {"subject": ["b", "a"], "person": ["x", "y"], "raw": b"\xff", "wait": timedelta(1)}
    pl.DataFrame(odd).write_parquet(tmp_path / "subjects.parquet")
    cohort = read(tmp_path, "subject,date,label\na,2024-03-04,1\na,2024-03-05,0\na,,1\na,,0\n")
    assert sorted(cohort.attributes.rows()) == [("a@2024-03-04", "y"), ("a@2024-03-05", "y")]
    assert cohort.read_report.skipped["labels without a date"] == 2


def test_each_visit_is_a_case_and_those_without_posts_are_counted(tmp_path):
    visits = (
        "a,2024-03-05,4\na,2024-03-20,15\nb,2024-01-01,12\nb,2024-03-10,2\nb,,3\nb,2024-03-11,\n"
    )
    cohort = read(tmp_path, "subject,date,phq9\n" + visits, target="phq9", cutoff=10, window="2d")
    assert cohort.subjects == ["a@2024-03-05", "a@2024-03-20", "b@2024-03-10"]
    assert cohort.posts["text"].to_list() == [f"day {day}" for day in (2, 3, 17, 18, 7, 8)]
    assert cohort.read_report.skipped == {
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


@given(st.integers(-12, 14), st.booleans(), st.booleans())
def test_whatever_the_unknown_zone_no_post_from_after_a_visit_is_read(ahead, visit_in_utc, mixed):
    moments = [MORNING + timedelta(hours=hours, minutes=1) for hours in range(-30, 30)]

    def written(moment, in_utc):
        return f"{moment:%FT%T}Z" if in_utc else f"{moment + timedelta(hours=ahead):%FT%T}"

    times = [written(moment, not visit_in_utc) for moment in moments]
    if mixed:
        times[0] = written(moments[0], visit_in_utc)
    posts = pl.DataFrame({"subject": "a", "text": list(map(str, moments)), "time": times})
    labels = pl.DataFrame({"subject": ["a"], "date": written(MORNING, visit_in_utc), "label": 1})
    read = er.Cohort.from_frame(posts, labels).posts["text"]
    assert datetime.fromisoformat(read[-1]) < MORNING


def test_a_zone_keeps_the_last_hours_before_a_visit(tmp_path, caplog):
    labels = "subject,date,label\na,2024-03-03 18:00,1\n"
    assert read(tmp_path, labels).posts["text"].to_list() == ["day 0", "day 1"]
    assert "Left out 1 post of the 14 hours" in caplog.text
    assert len(read(tmp_path, labels, timezone="Europe/Madrid").posts) == 3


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


@pytest.mark.parametrize(("zone", "posts"), [("", 2), ("Z", 1)])
@pytest.mark.parametrize("key", [None, "key"])
def test_a_copy_has_the_same_cases_whether_or_not_times_name_a_zone(tmp_path, zone, posts, key):
    times = [f"2024-03-0{day}T22:00{zone}" for day in (2, 3, 4)]
    frame = pl.DataFrame({"subject": "a", "text": [*"xyz"], "time": times})
    assert len(read(tmp_path, "subject,date,label\na,2024-03-04,1\n", frame).posts) == posts
    er.convert(tmp_path, tmp_path / "copy", pseudonymise=key and tmp_path / key)
    assert len(er.read(tmp_path / "copy").posts) == posts
