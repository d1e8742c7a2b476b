from pathlib import Path

import pandas as pd
import polars as pl
import pytest

import earlyrisk as er
from earlyrisk.data.columns.zones import local_times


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
    picture = str(tmp_path.resolve() / "a.jpg")
    posts = er.Cohort.from_frame(
        pd.DataFrame({"subject": "a", "image": [[Path(picture)], None, picture]})
    ).posts
    assert posts.drop("subject").rows() == [("", [picture]), ("", []), ("", [picture])]


@pytest.mark.parametrize(
    ("cells", "counts"),
    [
        (["1,234", "7", "", "-1", "12.500"], [1234, 7, None, None, 12500]),
        (["2,000"], [2000]),
        (["1", "2", "1.2k"], None),
        (["nice one", "so true", "3"], None),
    ],
)
def test_counts(cells, counts, tmp_path):
    assert read(tmp_path, comments=cells).to_dict(as_series=False).get("comments") == counts


def test_a_time_means_the_same_whatever_the_other_rows(tmp_path):
    times = ["2021-01-01T10:00:00+00:00", "2021-01-02T10:00:00+03:00", "2021-01-03"]
    assert read(tmp_path, time=times)["utc_offset_minutes"].to_list() == [None, 180, None]
    zoned = read(tmp_path, "Asia/Taipei", time=times)
    assert zoned["utc_offset_minutes"].to_list() == [480, 180, None]


def test_optional_columns_that_cannot_be_read_are_ignored(tmp_path, caplog):
    (tmp_path / "subjects.csv").write_text("subject,followers\na,1\na,2\n")
    assert read(tmp_path, photo=["a.jpg"], picture=["b.jpg"]).columns == ["subject", "text"]
    assert caplog.text.count("That column is ignored") == 2


def test_misnamed_pictures_and_text_are_pointed_out(tmp_path, caplog):
    read(tmp_path, file=["a.JPG", "", "b.png"])
    assert "if the column 'file' holds" in caplog.text
    posts = pl.DataFrame({"subject": "a", "image": "12:00.jpg", "caption": "hello"})
    assert er.Cohort.from_frame(posts).posts.row(0)[1:] == (
        "hello",
        [str(Path.cwd() / "12:00.jpg")],
    )
    er.Cohort.from_frame(posts.rename({"caption": "words"}))
    assert "there is no column 'text'" in caplog.text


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
        ("2024-07-01 22:00:00+00:00", "Asia/Taipei", 6),
        ("44197.125", "Asia/Taipei", 3),
        ("2021-03-14 06:45", "America/New_York", 6),
        ("2021-03-14 02:30", "America/New_York", 3),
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
