import csv
import json
import shutil
from dataclasses import replace
from datetime import UTC, datetime, timedelta, timezone
from zipfile import ZipFile

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

import earlyrisk as er
from earlyrisk.cli.main import app
from earlyrisk.readers.archives import read_bytes

FILES = ["out.csv", "out.jsonl", "out.parquet"]
TEXTS = st.text() | st.text("'=+-@\t\r\n\",1 a\ufeff", max_size=4)
ZONES = st.sampled_from([0, 480, -210]).map(lambda minutes: timezone(timedelta(minutes=minutes)))
POSTS = st.fixed_dictionaries(
    {
        "subject": st.sampled_from(["007", "7", "@ana", "'@ana", "NA", "-", "安"]),
        "text": TEXTS,
        "time": st.datetimes(datetime(1960, 1, 1), datetime(2100, 1, 1), timezones=ZONES).map(str),
        "kind": st.sampled_from(["post", "comment", ""]),
        "platform": st.sampled_from(["reddit", ""]),
        "likes": st.sampled_from([None, 0.0, 1234.0, 1.234]),
        "image": st.lists(st.sampled_from(["a|b.jpg", 'c.jpg,"é".png', "x.zip/d"]), max_size=2),
    }
)


def again(cohort, path):
    er.write(cohort, path)
    return er.read(path)


@pytest.mark.parametrize("name", [*FILES, "folder"])
@settings(max_examples=25)
@given(rows=st.lists(POSTS, max_size=5))
def test_posts_read_back_equal(tmp_path_factory, name, rows):
    first = {"subject": "a", "text": "x", "time": "2024-01-01", "kind": "", "platform": ""}
    rows = [first | {"likes": 1.0, "image": ["a.jpg"]}, *rows]
    cohort = er.Cohort.from_frame(pl.DataFrame(rows))
    assert again(cohort, tmp_path_factory.mktemp("t") / name).posts.equals(cohort.posts)


@pytest.mark.parametrize("name", FILES)
def test_an_order_that_the_times_do_not_give_and_an_offset_of_zero_are_kept(tmp_path, name):
    times = [datetime(2024, 1, 2, tzinfo=UTC), None, datetime(2024, 1, 1, tzinfo=UTC)]
    columns = {"subject": "a", "text": list("xyz"), "time": times, "utc_offset_minutes": 0}
    cohort = er.Cohort(pl.DataFrame(columns))
    assert again(cohort, tmp_path / name).posts.rows() == cohort.posts.rows()


@pytest.mark.parametrize("name", [*FILES, "folder"])
@pytest.mark.parametrize(
    ("labels", "options"),
    [
        ({"label": [1, 0, 0]}, {}),
        ({"label": [1 / 3, 1.0, 0.0]}, {}),
        ({"label": ["none", "=low, mild", "none"]}, {"positive": "=low, mild"}),
        ({"label": ["mid", "low", "low"]}, {"levels": "low,mid,high", "positive": "mid,high"}),
        ({"time": [0.7, 0, 0.5], "b": [0.3, 1, 0.5]}, {"target": "time,b", "positive": "time"}),
        ({"z": [1, 0, 1], "b": [1, 0, 0]}, {"target": "z,b"}),
    ],
)
def test_labels_read_back_equal_without_options(tmp_path, name, labels, options):
    posts = pl.DataFrame({"subject": ["@a", "b", "b", "c", "d"], "text": "x"})
    labels = pl.DataFrame({"subject": ["@a", "b", "c"]} | labels, strict=False)
    cohort = er.Cohort.from_frame(posts, labels, **options)
    found = again(cohort, tmp_path / name).labels
    assert (found.target, found.subjects) == (cohort.labels.target, cohort.labels.subjects)
    np.testing.assert_allclose(found.shares, cohort.labels.shares)


def test_what_one_file_has_no_room_for_is_said_and_a_folder_keeps_it(tmp_path, caplog):
    cohort = er.Cohort.from_frame(pl.DataFrame({"subject": "a", "text": "x"}), {"a": 1, "b": 0})
    cohort = replace(cohort, attributes=pl.DataFrame({"subject": "a", "=age": "+30"}))
    er.write(cohort, tmp_path / "a.csv")
    assert "1 label without posts or the table of subjects" in caplog.text
    found = again(cohort, tmp_path / "folder")
    assert found.labels == cohort.labels and found.attributes.equals(cohort.attributes)


def test_our_csv_is_safe_in_a_spreadsheet(tmp_path):
    texts = ["=1+1", "+a", "-a", "@a", "\t=1", "\r=1"]
    er.write(
        er.Cohort.from_frame(pl.DataFrame({"subject": "a", "text": texts})), tmp_path / "a.csv"
    )
    with (tmp_path / "a.csv").open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    assert (header[0], [row[1] for row in rows]) == (
        "\ufeffsubject",
        ["'" + text for text in texts],
    )


@pytest.mark.parametrize(
    ("start", "texts"), [("", ["'@a'"]), ("\ufeff", ["'tis"]), ("\ufeff", ["'@a'", "@b"])]
)
def test_a_foreign_csv_keeps_its_apostrophes(tmp_path, start, texts):
    (tmp_path / "a.csv").write_text("\na,".join([f"{start}subject,text", *texts]), "utf-8")
    assert er.read(tmp_path / "a.csv").posts["text"].to_list() == texts


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


@pytest.fixture
def study(tmp_path):
    with ZipFile(tmp_path / "study.zip", "w") as archive:
        archive.writestr("s/1.jpg", b"picture")
        archive.writestr("s/labels.csv", "id,label\na,1\nb,0\nz,0\n")
        archive.writestr(
            "s/posts.csv",
            "user;dicho;date;photo\n"
            "a;Últimamente no puedo dormir por las noches y estoy muy cansada;01/02/2024;1.jpg\n"
            ";;;\n"
            "b;We walked along the river this morning and had a secret lunch;03/02/2024;\n"
            "b;;04/02/2024;\n"
            "c;🙂;05/02/2024;\n",
        )
    return [tmp_path / "study.zip", "--column", "text=dicho", "--date-order", "day-first"]


def test_convert_replaces_nothing_that_was_not_named(tmp_path, study):
    run("convert", *study, "--out", tmp_path / "plain")
    assert read_bytes(tmp_path / er.read(tmp_path / "plain").posts["image"][0][0]) == b"picture"
    for out, message in [
        ("plain", "holds files"),
        ("plain/labels.csv", "input"),
        ("a.xlsx", "not written"),
    ]:
        with pytest.raises(er.InputError, match=message):
            run("convert", tmp_path / "plain", "--out", tmp_path / out)


def test_inspect(study):
    found = json.loads(run("inspect", *study, "--json"))
    assert found == {
        "audit": [],
        "notes": ["No posts for 'z'.", "No label for 'c'."],
        "renamed": {"user": "subject", "dicho": "text", "date": "time", "photo": "image"},
        "unused_columns": [],
        "formats": {"CSV": 1},
        "columns": ["subject", "text", "image", "time"],
        "skipped": {"empty rows": 1},
        "subjects": 3,
        "people": 3,
        "posts": 4,
        "timeline_lengths": {"min": 1, "median": 1, "mean": 4 / 3, "max": 2},
        "languages": {"en": 0.5, "es": 0.5},
        "dates": {
            "first": "2024-02-01T00:00:00Z",
            "last": "2024-02-05T00:00:00Z",
            "posts": 4,
            "with_local_time": 0,
        },
        "sources": {"text": 3, "image": 1, "time": 4},
        "kinds": {},
        "platforms": {},
        "labels": {
            "target": "at risk or not",
            "at_risk": 1,
            "controls": 1,
            "classes": {},
            "subjects_without_label": 1,
            "labels_without_posts": 1,
        },
    }
    printed = run("inspect", *study)
    assert "1 at risk (50%)" in printed and "secret" not in printed


def test_inspect_needs_neither_labels_nor_words():
    found = er.inspect(er.Cohort.from_frame(pl.DataFrame({"subject": "a", "text": ""})))
    assert (found.labels, found.dates, found.languages) == (None, None, {})
    assert "Labels      none" in str(found)


SCORED = {"target": "phq9", "cutoff": 10, "range": "0-27", "window": "3d"}


@pytest.fixture
def visits(tmp_path):
    (folder := tmp_path / "visits").mkdir()
    rows = [
        f"{person},day {day},2024-03-{day:02}T23:30-05:00"
        for person in "ab"
        for day in range(1, 29)
    ]
    (folder / "posts.csv").write_text("\n".join(["subject,text,time", *rows]))
    (folder / "labels.csv").write_text(
        "id;fecha;phq9\na;05/03/2024;12\na;20/03/2024 23:45;3\nb;10/03/2024;99\nb;;5\n"
        "b;15/03/2024 02:00+01:00;9,5\n"
    )
    return folder


def assert_same_cases(found, wanted):
    assert found.posts.equals(wanted.posts) and found.labels == wanted.labels
    assert list(found.labels.groups) == list(wanted.labels.groups)


@pytest.mark.parametrize("options", [{}, SCORED])
def test_a_dated_sheet_of_scores_is_carried_beside_whole_timelines(tmp_path, visits, options):
    er.convert(visits, tmp_path / "out", **options)
    assert len(pl.read_csv(tmp_path / "out/posts.csv")) == 56
    assert_same_cases(er.read(tmp_path / "out", **SCORED), er.read(visits, **SCORED))
    wider = SCORED | {"cutoff": 4, "window": None}
    assert_same_cases(er.read(tmp_path / "out", **wider), er.read(visits, **wider))


def test_beside_one_file_the_sheet_replaces_nothing(tmp_path, visits):
    out, sheet = tmp_path / "posts.jsonl", tmp_path / "posts.labels.csv"
    for _ in range(2):
        run("convert", visits, "--out", out)
    assert_same_cases(er.read(out, labels=sheet, **SCORED), er.read(visits, **SCORED))
    out.write_text("earlier")
    sheet.write_text("mine")
    with pytest.raises(er.InputError, match="never replaced"):
        run("convert", visits, "--out", out)
    assert (out.read_text(), sheet.read_text()) == ("earlier", "mine")


@pytest.mark.parametrize("name", ["assessed", "edited"])
def test_scores_among_the_posts_become_a_sheet(tmp_path, visits, name):
    posts = pl.read_csv(visits / "posts.csv").with_columns(
        pl.lit("2024-03-09").alias(name), phq9=pl.col("subject").replace({"a": "14", "b": "2"})
    )
    posts.write_csv(file := tmp_path / "all.csv")
    er.convert(file, tmp_path / "out", target="phq9", cutoff=10)
    found, wanted = (er.read(path, target="phq9", cutoff=10) for path in (tmp_path / "out", file))
    assert found.posts.equals(wanted.posts) and found.labels == wanted.labels
    assert len(pl.read_csv(tmp_path / "out/labels.csv")) == 2


def test_scores_beside_a_label_are_kept(tmp_path, visits):
    (visits / "labels.csv").write_text("subject,ill,phq9\na,yes,4\nb,no,12\n")
    er.convert(visits, tmp_path / "out", columns={"label": "ill"})
    assert dict(er.read(tmp_path / "out").labels) == {"a": True, "b": False}
    assert er.read(tmp_path / "out", target="phq9", cutoff=10).labels["b"]


def test_cases_are_never_written_as_people(tmp_path, visits):
    with pytest.raises(er.InputError, match="several people"):
        er.write(er.read(visits, **SCORED), tmp_path / "out")
    other = shutil.copytree(visits, tmp_path / "other")
    with pytest.raises(er.InputError, match="one at a time"):
        er.convert([visits, other], tmp_path / "out", **SCORED)
    assert not (tmp_path / "out").exists()
