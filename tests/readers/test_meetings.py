"""Where the readers meet: one format beside, within or much like another."""

import json
import logging
from datetime import date, time
from zipfile import ZipFile

import polars as pl
import pytest
import xlsxwriter
from typer.testing import CliRunner

import earlyrisk as er
from earlyrisk._utils.output_kinds import RUN
from earlyrisk.cli.main import app
from earlyrisk.cli.outputs import check_output

LABELS = "subject,label\np1,1\np2,0\n"
XML = "<INDIVIDUAL><WRITING><DATE>2020-01-02 03:04:05</DATE><TEXT>hi</TEXT></WRITING></INDIVIDUAL>"


def reddit(*texts):
    rows = "".join(f"{text},link,2024-03-05 01:00:00 UTC,ferns,{text}\n" for text in texts)
    return "id,permalink,date,subreddit,body\n" + rows


def lines(*records):
    comment = {"body": "> quoted\n\nown", "created_utc": 1709600000, "link_id": "t3_a"}
    return "".join(json.dumps(comment | record) + "\n" for record in records)


def laid_out(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, "utf-8")
    return folder


def said(cohort):
    return cohort.posts.select("subject", "text").rows()


STUDY = {"p1/comments.csv": reddit("one"), "p2/comments.csv": reddit("two")}
ROWS = [("p1", "one"), ("p2", "two")]


def test_stray_files_are_named_and_are_taken_for_nothing(tmp_path):
    strays = {
        "README.txt": "Wave one",
        "notes.json": json.dumps([{"date": "2024-01-01", "message": "rang p1"}]),
        "p1/chat.txt": "15 March 2024 21:05 Ana: in no known spelling",
        "p1/post_votes.csv": "id,permalink,direction\n",
        "p1/consent.pdf": "%PDF",
    }
    cohort = er.read(laid_out(tmp_path, STUDY | strays))
    assert said(cohort) == ROWS
    assert cohort.read_report.notes == (
        "Not read as posts: 2 files in no known export ('notes.json', 'p1/chat.txt').",
    )


def test_notes_are_no_subject_of_a_release(tmp_path):
    note = {"date": "2024-01-01", "message": "hola"}
    files = {"p1.json": json.dumps([note | {"id_message": 1}]), "notes.json": json.dumps([note])}
    assert er.read(laid_out(tmp_path, files)).subjects == ["p1"]


def test_a_wrapped_study_is_not_one_participant(tmp_path):
    laid_out(tmp_path / "a/wave", STUDY | {"labels.csv": LABELS, "../README.md": "Wave one"})
    laid_out(tmp_path / "b/b", STUDY)
    (tmp_path / "c").mkdir()
    with ZipFile(tmp_path / "c/wave.zip", "w") as archive:
        for name, text in (STUDY | {"labels.csv": LABELS}).items():
            archive.writestr(name, text)
    for name in "abc":
        assert said(er.read(tmp_path / name)) == ROWS
    assert dict(er.read(tmp_path / "a").labels) == {"p1": True, "p2": False}
    (tmp_path / "a/plan.pdf").touch()
    with pytest.raises(er.InputError, match=r"wave: .* looks like a study"):
        er.read(tmp_path / "a")


def test_a_folder_of_several_people_is_not_one_participant(tmp_path):
    laid_out(tmp_path / "cases", STUDY)
    with pytest.raises(er.InputError, match="no post in common"):
        er.read(tmp_path)
    laid_out(tmp_path, {"subjects.csv": "subject,age\ncases,30\n"})
    assert said(er.read(tmp_path)) == [("cases", "one"), ("cases", "two")]


def test_a_table_that_names_its_subjects_is_no_export_or_release(tmp_path):
    table = "id,permalink,date,subreddit,body,who\n1,u,2024-01-01,f,one,p1\n2,u,2024-01-01,f,two,p2"
    laid_out(tmp_path, {"posts.csv": table})
    assert said(er.read(tmp_path, columns={"subject": "who"})) == ROWS
    for key, columns in [("username", {}), ("who", {"subject": "who"})]:
        records = [{key: subject, "id_message": 1, "message": text} for subject, text in ROWS]
        laid_out(tmp_path, {"a.json": json.dumps(records)})
        assert said(er.read(tmp_path / "a.json", columns=columns)) == ROWS


@pytest.mark.parametrize(
    ("record", "beside"),
    [
        ({"author": "p1"}, {}),
        ({"author": "p1", "retrieved_on": 1}, {"labels.csv": LABELS}),
        ({"author": "p1", "retrieved_on": 1, "Label": 1}, {}),
        ({"user_id": "p1", "retrieved_on": 1}, {}),
    ],
)
def test_a_cohort_drawn_from_a_dump_is_read_as_it_stands(tmp_path, record, beside):
    laid_out(tmp_path, {"posts.jsonl": lines(record)} | beside)
    assert said(er.read(tmp_path)) == [("p1", "> quoted\n\nown")]


def test_a_dump_is_one_under_any_name(tmp_path):
    records = ({"author": name, "retrieved_on": 1} for name in ("p1", "p2"))
    laid_out(tmp_path, {"posts.jsonl": lines(*records)})
    with pytest.raises(er.InputError, match="--all-authors"):
        er.read(tmp_path)
    laid_out(tmp_path, {"labels.csv": LABELS})
    assert said(er.read(tmp_path, author="p2")) == [("p2", "own")]


def test_a_release_is_not_read_whole_when_one_author_is_asked_for(tmp_path):
    with pytest.raises(er.InputError, match="--author is for chats"):
        er.read(laid_out(tmp_path, {"p1.xml": XML, "p2.xml": XML}), author="p1")


def test_a_post_cannot_make_a_private_file_its_picture(tmp_path):
    names = ["media/1.jpg", "messages/inbox/bo/2.jpg", "login.json"]
    post = {"title": "hi", "creation_timestamp": 1709600000, "media": [{"uri": n} for n in names]}
    laid_out(tmp_path, dict.fromkeys(names, "{}") | {"content/posts_1.json": json.dumps([post])})
    assert er.read(tmp_path).posts["image"].to_list() == [[str(tmp_path / names[0])]]


def test_twelve_at_night_is_midnight(tmp_path):
    chat = "2024/3/15 晚上12:05 - 安: 睡不著\n2024/3/15 晚上11:05 - 安: 晚安\n"
    cohort = er.read(laid_out(tmp_path, {"chat.txt": chat}), author="安")
    assert cohort.posts["time"].dt.hour().to_list() == [0, 23]


def test_no_output_replaces_a_gold_file(tmp_path):
    run = "subject,k,score,alert\np1,1,0.5,0\n"
    laid_out(tmp_path, {"data/p1.xml": XML, "gold.csv": LABELS, "run.csv": run})
    for data in (tmp_path, tmp_path / "data", tmp_path / "data/p1.xml"):
        check_output(tmp_path / "run.csv", RUN, data)
        with pytest.raises(er.InputError, match="part of the input"):
            check_output(tmp_path / "gold.csv", RUN, data)


def test_a_workbook_holds_a_whole_cohort(tmp_path):
    sheets = {
        "posts": [["subject", "text"], ["p1", "one"]],
        "labels": [["subject", "label"], ["p1", 1]],
        "Subjects": [["participant", "author", "followers"], ["p1", "Ana", 5]],
    }
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
        sheet.write_blank("XFD1048576", None, book.add_format({"bold": True}))
    cohort = er.read(tmp_path / "a.xlsx")
    assert cohort.attributes.rows() == [("p1", "Ana", "5")]
    assert (cohort.posts["followers"][0], cohort.read_report.skipped_in_words) == (5, "")


def test_a_small_table_cannot_fill_the_memory(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "far.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row("A1", ["subject", "text"])
        sheet.write("XFD1048576", "stray")
    long = pl.select(subject=pl.lit("a"), text=pl.repeat("x" * 10**6, 300))
    long.write_parquet(tmp_path / "long.parquet")
    many = pl.select(pl.repeat(True, 10**6).alias(f"c{number}") for number in range(40))
    many.write_parquet(tmp_path / "many.parquet")
    for file in tmp_path.iterdir():
        with pytest.raises(er.InputError, match="over 100 times its size"):
            er.read(file)


def test_what_was_skipped_is_told_once(tmp_path, caplog):
    laid_out(tmp_path, {"posts.csv": "user,body\np1,one\n,\np2,two\n"})
    with caplog.at_level(logging.WARNING):
        er.read(tmp_path)
        assert caplog.messages == ["Skipped: empty rows (1)."]
        result = CliRunner().invoke(app, ["inspect", str(tmp_path)])
        assert len(caplog.messages) == 1
    assert result.output.count("empty rows") == 1
    assert "'user' as subject, 'body' as text" in result.stdout


@pytest.mark.parametrize(
    "table",
    [
        "user,body,Date,Time\na,x,2024-01-14,9:05\na,y,2024-01-13,21:30:00\n",
        "user,body,date,time\na,x,01/14/2024,9:05 AM\na,y,01/13/2024,9:30 PM\n",
        "usuario;texto;fecha;hora\na;x;14/01/2024;09.05\na;y;13/01/2024;21.30\n",
        "用户,内容,日期,时间\na,x,2024年1月14日,09:05\na,y,2024年1月13日,21:30\n",
        "user,body,date,time\na,x,2024-01-14,2024-01-14 09:05\na,y,,2024-01-13 21:30\n",
        None,
    ],
)
def test_the_day_and_the_clock_may_have_a_column_each(tmp_path, table):
    if table:
        laid_out(tmp_path, {"posts.csv": table})
    else:
        days, clocks = [date(2024, 1, 14), date(2024, 1, 13)], [time(9, 5), time(21, 30)]
        frame = pl.DataFrame({"user": "a", "body": ["x", "y"], "date": days, "time": clocks})
        frame.write_excel(tmp_path / "posts.xlsx")
    times = er.read(tmp_path).posts["time"].dt.to_string("%F %R")
    assert times.to_list() == ["2024-01-13 21:30", "2024-01-14 09:05"]


def test_seconds_among_milliseconds_are_refused(tmp_path):
    laid_out(tmp_path, {"posts.csv": "user,body,time\na,x,1709600000000\na,y,1709600001\n"})
    with pytest.raises(er.InputError, match=r"row 3: .* cannot be read like the others"):
        er.read(tmp_path)


def test_json_may_have_a_list_for_each_column(tmp_path):
    columns = json.dumps({"subject": ["p1", "p2"], "text": ["one", "two"]})
    assert said(er.read(laid_out(tmp_path, {"posts.json": columns}))) == ROWS


def test_a_folder_named_as_a_table_is_none(tmp_path):
    with pytest.raises(er.InputError, match="holds no posts"):
        er.read(laid_out(tmp_path, {"posts.csv/_SUCCESS": ""}))
