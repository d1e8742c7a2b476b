"""A folder that offers two places for its posts, its labels or its subjects."""

import gzip
import io
import json
import os
import shutil
import zipfile
from collections import Counter

import polars as pl
import pytest
import xlsxwriter

import earlyrisk as er
from earlyrisk.data.columns.table import Table
from earlyrisk.data.read_report import ReadReport
from earlyrisk.readers import formats
from earlyrisk.readers.contents import Contents
from earlyrisk.readers.streaming import scan as streaming

POSTS, LABELS = "subject,text\np1,hello\np2,goodbye\n", "subject,label\np1,1\np2,0\n"
CHAT = "23/07/2023, 18:40 - Ana: hi\n"
COMMENT = {"author": "ana", "body": "hi", "created_utc": 1709287200, "subreddit_id": "t5_1"}
DUMP = json.dumps(COMMENT) + "\n"
XML = (
    "<INDIVIDUAL><ID>p1</ID><WRITING><TITLE/><DATE>2024-03-01 10:00:00</DATE><TEXT>hi</TEXT>"
    "</WRITING></INDIVIDUAL>"
)
MESSAGES = json.dumps([{"id_message": 1, "message": "hola", "date": "2024-03-01 10:00:00"}])
TELEGRAM = json.dumps({"type": "personal_chat", "messages": [{"id": 1, "from_id": "user1"}]})
REDDIT = "id,permalink,date,subreddit,body\nc1,x,2024-03-01,ferns,hi\n"


def laid_out(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        pack = gzip.compress if name.endswith(".gz") else bytes
        (folder / name).write_bytes(pack(text.encode()))
    return folder


@pytest.mark.parametrize("is_zipped", [False, True])
@pytest.mark.parametrize(
    "files",
    [
        {"posts.csv": POSTS, "p1/chat.txt": CHAT},
        {"posts.csv": POSTS, "raw/p1/result.json": TELEGRAM},
        {"posts.csv": POSTS, "p1/comments.csv": REDDIT},
        {"posts.csv": POSTS, "p1/your_instagram_activity/media/posts_1.json": "[]"},
        {"posts.csv": POSTS, "RC_2024.gz": DUMP},
        {"posts.csv": POSTS, "data/p1.xml": XML},
        {"posts.csv": POSTS, "data/p1.json": MESSAGES},
        {"posts.csv": POSTS, "posts.csv.gz": POSTS},
        {"posts.jsonl": DUMP, "p1/chat.txt": CHAT},
        {"RC_2024.gz": DUMP, "chat.txt": CHAT},
        {"data/p1.xml": XML, "p2/chat.txt": CHAT},
        {"data/p1.xml": XML, "data/p2.json": MESSAGES},
    ],
    ids=" and ".join,
)
def test_two_places_of_posts_are_both_named(tmp_path, files, is_zipped):
    data = laid_out(tmp_path / "study", files)
    if is_zipped:
        data = shutil.make_archive(str(data), "zip", data)
    with pytest.raises(er.InputError, match="could each be the posts") as caught:
        er.read(data)
    assert all(name in str(caught.value) for name in files)


def test_a_stale_table_does_not_keep_someone_who_withdrew(tmp_path, monkeypatch):
    subjects = "subject,author\np1,Ana\np2,Ana\n"
    laid_out(tmp_path, {"p1/chat.txt": CHAT, "p2/chat.txt": CHAT, "subjects.csv": subjects})
    er.convert(tmp_path, tmp_path / "posts.csv")
    shutil.rmtree(tmp_path / "p2")
    monkeypatch.setattr(streaming, "LARGE_FILE", 0)
    for reader in (er.read, er.scan):
        with pytest.raises(er.InputError, match=r"'posts\.csv' and the export 'p1/chat\.txt'"):
            reader(tmp_path)
    assert er.read(tmp_path / "posts.csv").subjects == ["p1", "p2"]


def test_other_files_beside_a_table_are_no_posts(tmp_path):
    others = {"diary.txt": "23/07/2023, 18:40 - called", "out/metrics.json": "{}", "a.xml": "<a/>"}
    assert er.read(laid_out(tmp_path, {"posts.csv": POSTS} | others)).subjects == ["p1", "p2"]


def zip_with_password():
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("names.json", "{}")
        archive.getinfo("names.json").flag_bits |= 1
    return content.getvalue()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("keys.zip", zip_with_password()),
        ("backup.zip", b"PK\x03\x04 cut off"),
        ("old/empty.zip", b""),
        ("old/logs.gz", gzip.compress(b"a line\n" * 1000)[:-20]),
        ("old/notes.json.xz", b"not xz"),
        ("raw/messages.html", b"<title>Exported Data</title>"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_beside_a_table_is_passed_over(tmp_path, name, content):
    laid_out(tmp_path, {"posts.csv": POSTS, "labels.csv": LABELS, name: ""})
    (tmp_path / name).write_bytes(content)
    assert er.read(tmp_path).labels == {"p1": True, "p2": False}
    laid_out(tmp_path, {"p1/chat.txt": CHAT})
    with pytest.raises(er.InputError, match="could each be the posts"):
        er.read(tmp_path)


def test_a_locked_subfolder_stops_only_a_reader_that_needs_it(tmp_path, monkeypatch):
    def scandir(folder, real=os.scandir):  # no file mode would keep root out
        if str(folder).endswith("locked"):
            raise PermissionError(13, "Permission denied", str(folder))
        return real(folder)

    laid_out(tmp_path, {"posts.csv": POSTS, "locked/chat.txt": CHAT})
    monkeypatch.setattr(os, "scandir", scandir)
    assert er.read(tmp_path).subjects == ["p1", "p2"]
    (tmp_path / "posts.csv").unlink()
    with pytest.raises(PermissionError):
        er.read(tmp_path)


def test_a_new_reader_takes_one_line(tmp_path, monkeypatch):
    def files_in(bundle):
        return bundle.ending(".diary")

    def read(bundle, options):
        if not (rows := [(file.stem, file.read_text()) for file in files_in(bundle)]):
            return None
        posts = pl.DataFrame(rows, ["subject", "text"], orient="row")
        return Contents(Table.of(posts, str(bundle.root)), ReadReport(Counter(["diaries"])))

    reader = formats.Reader(read, (".diary",), files_in, "the diary")
    monkeypatch.setattr(formats, "READERS", [reader, *formats.READERS])
    assert er.read(laid_out(tmp_path, {"p1.diary": "hi"})).posts.rows() == [("p1", "hi")]
    with pytest.raises(er.InputError, match=r"and the diary 'p1\.diary' could each be"):
        er.read(laid_out(tmp_path, {"posts.csv": POSTS}))


@pytest.mark.parametrize(
    ("files", "other"),
    [
        ({"posts.csv": POSTS, "labels.json": '{"p1": 0}'}, "labels.json"),
        ({"data/p1.xml": XML, "gold.txt": "p1 0"}, "gold.txt"),
        ({"posts.csv": "subject,text,label\np1,hello,0\n"}, "the posts' column 'label'"),
    ],
)
def test_two_places_of_labels_are_settled_by_naming_one(tmp_path, files, other):
    laid_out(tmp_path, files | {"labels.csv": LABELS})
    with pytest.raises(er.InputError, match=f"labels.csv and {other} could each be the labels"):
        er.read(tmp_path)
    assert er.read(tmp_path, labels=tmp_path / "labels.csv").labels["p1"]
    er.convert(tmp_path, tmp_path.with_suffix(".csv"), labels=tmp_path / "labels.csv")


def test_a_column_that_agrees_with_the_labels_is_no_fault(tmp_path):
    posts = "subject,text,label\np1,hello,yes\np1,again,\np2,goodbye,0.0\n"
    laid_out(tmp_path, {"posts.csv": posts, "labels.csv": LABELS})
    assert er.read(tmp_path).labels == {"p1": True, "p2": False}


@pytest.mark.parametrize("name", ["labels", "subjects"])
def test_a_sheet_and_a_file_are_two_places(tmp_path, name):
    with xlsxwriter.Workbook(tmp_path / "posts.xlsx") as book:
        pl.read_csv(POSTS.encode()).write_excel(book, "posts")
        pl.read_csv(LABELS.encode()).write_excel(book, name)
    laid_out(tmp_path, {f"{name}.csv": LABELS})
    with pytest.raises(er.InputError, match=f"{name}.csv and posts.xlsx, sheet '{name}' could"):
        er.read(tmp_path)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"subjects.csv": LABELS, "subjects.tsv": LABELS}, "subjects.csv and subjects.tsv could"),
        ({"subjects.csv": "subject,assessed\np1,2024-03-01,late\n"}, "subjects.csv, row 2"),
    ],
)
def test_a_table_of_subjects_is_never_passed_over(tmp_path, files, message):
    with pytest.raises(er.InputError, match=message):
        er.read(laid_out(tmp_path, {"posts.csv": POSTS} | files))
