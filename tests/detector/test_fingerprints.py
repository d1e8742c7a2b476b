from datetime import date, timedelta

import polars as pl
import pytest

import earlyrisk as er
from earlyrisk.cli.demo_cohort import invented_cohort

K = pl.int_range(pl.len()).over("subject")


@pytest.fixture(scope="module")
def detector(cohort, tmp_path_factory):
    folder = tmp_path_factory.mktemp("detector")
    er.Detector("tfidf").fit(cohort).save(folder)
    return er.Detector.load(folder)


@pytest.mark.parametrize(
    "change",
    [
        lambda posts: posts,
        lambda posts: posts.with_columns(subject="x" + pl.col("subject")),
        lambda posts: posts.with_columns(pl.col("text").str.to_uppercase()),
        lambda posts: posts.with_columns(pl.col("text").str.replace_all("[.,']", "")),
        lambda posts: posts.filter(K < 7),
        lambda posts: pl.concat([posts.with_columns(pl.col("text").str.reverse()), posts]),
    ],
)
def test_training_subjects_are_known_by_their_posts(detector, cohort, change):
    assert detector.trained_on(er.Cohort.from_frame(change(cohort.posts))).all()


def test_a_window_of_a_long_timeline_is_known_and_so_are_the_persons_other_cases():
    def cases(visits, prefix="p", **options):
        days = [date(2024, 1, 1) + timedelta(day) for day in range(300)]
        rows = [
            (f"{prefix}{number}", f"On {day} number {number} wrote this line.", day)
            for number in range(6)
            for day in days
        ]
        sheet = [
            (f"{prefix}{number}", days[day], number % 2) for number in range(6) for day in visits
        ]
        return er.Cohort.from_frame(
            pl.DataFrame(rows, ["subject", "text", "time"], orient="row"),
            pl.DataFrame(sheet, ["subject", "date", "label"], orient="row"),
            **options,
        )

    detector = er.Detector("tfidf").fit(cases([250]))
    for prefix in "pq":
        assert detector.trained_on(cases([100, 290], prefix, window="14d")).tolist() == [True] * 12


def test_other_people_under_the_same_ids_are_not_marked(detector):
    posts = invented_cohort(60, seed=1).posts
    namesakes = posts.with_columns(pl.col("subject").str.replace("-1-", "-0-"))
    assert "trained_on" not in detector.predict(er.Cohort.from_frame(namesakes)).to_frame()


def test_score_leaves_them_out_or_refuses(detector, cohort, newcomers, tmp_path):
    labels = {**cohort.labels, **newcomers.labels}
    both = er.Cohort.from_frame(pl.concat([cohort.posts, newcomers.posts]))
    detector.predict(both).write_csv(tmp_path / "run.csv")
    marks = pl.read_csv(tmp_path / "run.csv")
    assert set(marks.filter(trained_on=1)["subject"]) == set(cohort.subjects)
    alone = er.score(detector.predict(newcomers), newcomers.labels)
    found = er.score(er.read_run(tmp_path / "run.csv"), labels)
    assert found == pytest.approx({key: alone[key] for key in found})
    with pytest.raises(er.InputError, match="trained on every labelled subject"):
        er.score(detector.predict(cohort), cohort.labels)
