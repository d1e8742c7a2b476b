import pandas as pd
import polars as pl
import pytest

import earlyrisk as er
from earlyrisk.columns.zones import local_times


def read(folder, timezone=None, **columns):
    size = len(next(iter(columns.values())))
    pl.DataFrame({"subject": ["a"] * size, "text": "x"} | columns).write_csv(folder / "posts.csv")
    return er.read(folder, timezone=timezone).posts


@pytest.mark.parametrize(
    "cell",
    [
        "p/a, b.jpg|c.PNG",
        "p/a, b.jpg; c.PNG",
        "p\\a, b.jpg,c.PNG",
        "['p/a, b.jpg', 'c.PNG']",
        '["./p/a, b.jpg","c.PNG"]',
    ],
)
def test_a_posts_pictures_are_found_from_the_folder_of_the_table(cell, tmp_path):
    posts = read(tmp_path, Images=[cell, "", "NA", "[]", "https://example.org/a.jpg"])
    both = [str(tmp_path.resolve() / name) for name in ("p/a, b.jpg", "c.PNG")]
    assert posts["image"].to_list() == [both, [], [], [], ["https://example.org/a.jpg"]]
    assert er.Cohort.from_frame(posts).posts.equals(posts)


def test_pandas_lists_of_pictures_and_posts_without_text(tmp_path):
    one = str(tmp_path.resolve() / "a.jpg")
    posts = er.Cohort.from_frame(pd.DataFrame({"subject": "a", "image": [[one], None, one]})).posts
    assert posts.drop("subject").rows() == [("", [one]), ("", []), ("", [one])]


@pytest.mark.parametrize(
    ("cells", "counts"),
    [
        (["1,234", "7", "", "-1", "12.500"], [1234, 7, None, None, 12500]),
        (["12.000", "3.000"], [12, 3]),
        (["nice one", "so true", "3"], None),
    ],
)
def test_counts(cells, counts, tmp_path):
    assert read(tmp_path, comments=cells).to_dict(as_series=False).get("comments") == counts


def test_a_count_cut_short_is_refused(tmp_path):
    with pytest.raises(er.InputError, match="row 4: 'likes' is not a count"):
        read(tmp_path, likes=["1", "2", "1.2k"])


def test_followers_come_from_the_table_of_subjects(tmp_path):
    (tmp_path / "subjects.csv").write_text("User;Followers;age\nz;1;30\na;250;31\n")
    assert read(tmp_path, likes=[1, 2])["followers"].to_list() == [250, 250]


@pytest.mark.parametrize(
    ("time", "timezone", "hour"),
    [
        ("2024-07-01T22:00:00Z", None, None),
        ("2024-07-01 22:00:00+00:00", None, None),
        ("2024-07-01 22:00", None, None),
        ("2024-07-01T22:00:00Z", "Europe/Madrid", 0),
        ("2024-01-01 22:00:00+00:00", "Europe/Madrid", 23),
        ("1719871200", "Asia/Taipei", 6),
        ("2024-07-01 22:00", "Asia/Taipei", 22),
        ("2024-07-01T22:00:00-03:00", "Asia/Taipei", 22),
    ],
)
def test_local_hours(time, timezone, hour, tmp_path):
    posts = read(tmp_path, timezone, time=[time])
    assert ("utc_offset_minutes" in posts.columns) == (hour is not None)
    assert posts.select(local_times(posts).dt.hour()).item() == (22 if hour is None else hour)


def test_an_unknown_zone_is_refused(tmp_path):
    with pytest.raises(er.InputError, match="no time zone 'Mars'"):
        read(tmp_path, "Mars", time=["2024-07-01 22:00"])
