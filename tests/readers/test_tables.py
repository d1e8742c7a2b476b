import csv
import io
from datetime import UTC, datetime

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from earlyrisk import InputError, read

ROWS = [("007", "El niño, ¿qué más da?"), ("7", 'She said "no";\nI left'), ("NA", "null")]


def as_csv(rows, header=("subject", "text"), **dialect):
    file = io.StringIO()
    csv.writer(file, **dialect).writerows([header, *rows])
    return file.getvalue()


def read_bytes(folder, content, name="posts.csv"):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read(folder / name)


@pytest.mark.parametrize(
    "content",
    [
        as_csv(ROWS),
        as_csv(ROWS, delimiter=";"),
        as_csv(ROWS, delimiter="\t", quoting=csv.QUOTE_ALL),
        as_csv(ROWS, lineterminator="\r", quoting=csv.QUOTE_ALL),
        as_csv([*ROWS, ("Total", "")]),
        as_csv(ROWS, delimiter="|", quoting=csv.QUOTE_ALL).replace("|", ", "),
        as_csv(ROWS, header=(" User ID", "BODY")),
        "Posts, by subject\n\n" + as_csv([ROWS[0], (), ("", ""), *ROWS[1:]]) + "\n \n",
        *(as_csv(ROWS).encode(encoding) for encoding in ("utf-8-sig", "utf-16", "cp1252")),
    ],
)
def test_csv_as_people_save_it(tmp_path, content):
    assert read_bytes(tmp_path, content).posts.rows() == ROWS


@pytest.mark.parametrize("rest", ["\nb,x\n", 'b,5" tall\nb,x\n'])
def test_a_carriage_return_within_a_bare_cell_is_text(tmp_path, rest):
    texts = read_bytes(tmp_path, "subject,text\na,one\rtwo\n" + rest).posts["text"]
    assert (texts[0], texts[-1]) == ("one\rtwo", "x")


@given(st.lists(st.text(st.characters(exclude_categories=["Cs", "Cc"])), min_size=1, max_size=4))
def test_any_text_in_utf8_is_read_as_it_is(tmp_path_factory, texts):
    texts = [*texts, "not blank"]
    content = as_csv([("a", text) for text in texts])
    assert read_bytes(tmp_path_factory.mktemp("t"), content).posts["text"].to_list() == texts


@given(
    st.binary(max_size=40) | st.text('a1,;"\n\r{}:', max_size=30).map(str.encode),
    st.sampled_from([b"", b"subject,text\n", b"subject,text,time,label\na,b,", b'{"subject":']),
    st.sampled_from(["posts.csv", "posts.jsonl", "posts.parquet"]),
)
def test_any_file_gives_a_cohort_or_a_clear_error(tmp_path_factory, tail, head, name):
    try:
        assert read_bytes(tmp_path_factory.mktemp("t"), head + tail, name).subjects
    except InputError as error:
        assert name in str(error)


@pytest.mark.parametrize(
    ("suffix", "write"), [("jsonl", "write_ndjson"), ("PARQUET", "write_parquet")]
)
def test_a_folder_in_the_other_formats(tmp_path, suffix, write):
    folder = tmp_path / "study [1]"
    folder.mkdir()
    labels = {"subject": ["7", "007"], "label": [True, False]}
    for name, frame in (
        ("Posts", pl.DataFrame(ROWS, ["subject", "text"], orient="row")),
        ("labels", pl.DataFrame(labels)),
    ):
        with (folder / f"{name}.{suffix}").open("wb") as file:
            getattr(frame, write)(file)
    cohort = read(folder)
    assert (cohort.posts.rows(), cohort.labels) == (ROWS, {"7": True, "007": False})


def test_json_ids_stay_text_whatever_their_type(tmp_path):
    ids = ("7", '"007"', "12345678901234567891")
    lines = [f'{{"subject": {subject}, "text": "x"}}' for subject in ids]
    cohort = read_bytes(tmp_path, "\n".join(lines), "posts.jsonl")
    assert cohort.subjects == ["007", "12345678901234567891", "7"]


def test_labels_as_people_type_them(tmp_path):
    (tmp_path / "posts.csv").write_text(as_csv([("José", "x")]), "utf-8")
    labels = "Subject;Label\n Jose\u0301 ;Yes\nb;FALSE\nc;1,0\nd;NA\ne;\nb;0\n"
    (tmp_path / "labels.csv").write_text(labels, "utf-8")
    assert read(tmp_path).labels == {"José": True, "b": False, "c": True}


@pytest.mark.parametrize(
    "spelling",
    [
        "2024-03-14T18:05:00Z",
        "2024-03-15T02:05:00+08:00",
        "2024-03-14 18:05:00.000",
        "2024/3/14 18:05",
        "2024年3月14日 18:05",
        "14/03/2024 18:05",
        "14.03.2024, 18:05",
        "3/14/2024 6:05 PM",
        "14 March 2024 18:05",
        "Mar 14, 2024 6:05:00 PM",
        "1710439500",
        "1710439500000",
        "45365.7534722222",
    ],
)
def test_spellings_of_a_time(tmp_path, spelling):
    cohort = read_bytes(tmp_path, as_csv([("a", "x", spelling)], ("subject", "text", "time")))
    assert cohort.posts["time"][0] == datetime(2024, 3, 14, 18, 5, tzinfo=UTC)


def test_one_telling_date_settles_the_column(tmp_path):
    rows = [
        ("a", "April", "01/04/2024"),
        ("a", "January", "04/01/2024"),
        ("a", "March", "13/03/24"),
    ]
    cohort = read_bytes(tmp_path, as_csv(rows, ("subject", "text", "time")))
    assert cohort.posts["text"].to_list() == ["January", "March", "April"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "the file is empty"),
        ("subject,text\n\n", "no rows"),
        ("subject,words\na,x\n", "no column 'text'; its columns are 'subject', 'words'"),
        ("subject,text,Text\na,x,y\n", "could each be 'text'"),
        ("subject,text,text\na,x,y\n", "could each be 'text'"),
        ("subject,text\na,x\n,secret\n", "row 3: the subject is blank"),
        ("title\nsubject,text\na,x\nb,secret, with a comma\n", "row 4: this row has 3 field"),
        ("subject,text\na,one line and\na secret second\n", "row 3: this row has 1 field"),
        ('subject,text\na,x\nb,"secret cut o', "row 3: this row has a quotation mark"),
        ('subject,text\na,"secret" he said\nb,x\n', "row 2: this row has a quotation mark"),
        ("subject,text,time\na,x,01/02/2024\n", "row 2: day and month cannot be told apart"),
        ("subject,text,time\na,x,13/02/2024\na,x,02/13/2024\n", "row 3: the time"),
        ("subject,text,time\na,x,2024-01-01\na,x,soon\n", "row 3: the time 'soon'"),
        ("subject,text,time\na,x,1700000000\na,x,soon\n", "row 3: the time 'soon'"),
        ("subject,text,time\na,x,1700000000\na,x,inf\n", "row 3: the time 'inf'"),
        ("subject,text,label\na,one line\na secret,1\n", "row 2: this row has 2 field"),
        ("dialogue,speaker,text\nd1,user,secret\n", "no column 'subject'"),
        ("subject,text,remark\na,,secret\n", "every post is blank"),
        ("a,secret words\nb,more secret words\n", "there is no column"),
    ],
)
def test_a_fault_is_named_and_no_post_is_quoted(tmp_path, content, message):
    with pytest.raises(InputError, match=message) as caught:
        read_bytes(tmp_path, content)
    assert "secret" not in str(caught.value)


def test_a_folder_must_say_which_table_is_meant(tmp_path):
    with pytest.raises(InputError, match=r"no posts\.csv"):
        read(tmp_path)
    for name in ("posts.csv", "posts.jsonl"):
        (tmp_path / name).touch()
    with pytest.raises(InputError, match="could each be the posts"):
        read(tmp_path)
