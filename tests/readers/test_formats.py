"""Workbooks, JSON, packed tables, and the names and options that say what is what."""

import gzip
import io
import json
import lzma
from datetime import UTC, date, datetime
from zipfile import ZipFile

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from earlyrisk import InputError, read
from earlyrisk.readers.options import ReadOptions
from earlyrisk.readers.table.loading import read_table

POSTS = [["subject", "text"], ["a", "x"], ["b", "y"]]
LABELS = [["ID", "Label"], ["a", True], ["b", 0]]
RECORDS = [{"subject": "a", "text": "x"}, {"subject": "b", "text": "y"}]
ROWS = [("a", "x"), ("b", "y")]


def saved(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def workbook(**sheets):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"default_date_format": "dd/mm/yy hh:mm"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 1, row)
            if name == "hidden":
                sheet.hide()
    return file.getvalue()


def zipped(files):
    file = io.BytesIO()
    with ZipFile(file, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def test_a_sheet_as_people_keep_it(tmp_path):
    rows = [
        [],
        ["Study of sleep"],
        ["Participant", "Message", "Date", "", ""],
        [123456789012345, "NA", datetime(2024, 3, 4, 5, 6, 7)],
        [],
        ["007", 1500, date(2024, 1, 2), "", "a stray note"],
        [7, "null", "2024-05-06 07:08"],
    ]
    cohort = read(saved(tmp_path / "a.xlsx", workbook(one=rows)))
    assert cohort.posts.rows() == [
        ("007", "1500", datetime(2024, 1, 2, tzinfo=UTC)),
        ("123456789012345", "NA", datetime(2024, 3, 4, 5, 6, 7, tzinfo=UTC)),
        ("7", "null", datetime(2024, 5, 6, 7, 8, tzinfo=UTC)),
    ]
    assert cohort.read_report.skipped == {"rows above the header": 2, "empty rows": 1}
    with pytest.raises(InputError, match="row 8: the subject is blank"):
        read(saved(tmp_path / "a.xlsx", workbook(one=[*rows, ["", "x"]])))


def test_sheets_of_posts_and_of_labels_are_told_apart(tmp_path):
    book = workbook(notes=[["Read me"], ["first"]], gold=LABELS, data=POSTS, hidden=POSTS, bare=[])
    path = saved(tmp_path / "a.xlsx", book)
    for cohort in (read(path), read(path, labels=path)):
        assert (cohort.posts.rows(), cohort.labels) == (ROWS, {"a": True, "b": False})
        assert cohort.read_report.skipped == {"other sheets or lists": 1}


def test_one_of_several_sheets_of_posts_must_be_named(tmp_path):
    path = saved(tmp_path / "a.xlsx", workbook(May=POSTS, June=POSTS[:2]))
    labels = saved(tmp_path / "b.xlsx", workbook(gold=LABELS))
    assert read(path, sheet="june", labels=labels).subjects == ["a"]
    for sheet in (None, "July"):
        with pytest.raises(InputError, match=r"(?=.*'May', 'June').*--sheet"):
            read(path, sheet=sheet)


def test_an_open_document_sheet(tmp_path):
    cell = '<table:table-cell office:value-type="string"><text:p>%s</text:p></table:table-cell>'
    rows = "".join(f"<table:table-row>{cell % a}{cell % b}</table:table-row>" for a, b in POSTS)
    files = {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": "<manifest:manifest/>",
        "content.xml": f'<table:table table:name="one">{rows}</table:table>',
    }
    assert read(saved(tmp_path / "a.ods", zipped(files))).posts.rows() == ROWS


@pytest.mark.parametrize("suffix", ["json", "jsonl"])
@pytest.mark.parametrize(
    "content",
    [
        json.dumps(RECORDS),
        json.dumps(RECORDS, indent=1),
        json.dumps({"count": 2, "data": RECORDS}),
        json.dumps({"result": {"items": RECORDS}}),
        json.dumps({"subject": {"0": "a", "1": "b"}, "text": {"0": "x", "1": "y"}}),
        "\n".join(map(json.dumps, RECORDS)),
        "\n".join(json.dumps(record | {"more": float("nan")}) for record in RECORDS),
        '{"subject": "a", "text": "x", "more": [1]}\n{"subject": "b", "text": "y", "more": {}}',
    ],
)
def test_shapes_of_json(tmp_path, content, suffix):
    assert read(saved(tmp_path / f"a.{suffix}", content)).posts.rows() == ROWS


@pytest.mark.parametrize("suffix", ["json", "jsonl"])
def test_mixed_types_in_json(tmp_path, suffix):
    pairs = [(1234567890123456789, 12), (7.0, "cut \ud83d"), (2**70, None), (8, True)]
    lines = "\n".join(json.dumps({"subject": subject, "text": text}) for subject, text in pairs)
    assert read(saved(tmp_path / f"a.{suffix}", lines)).posts.rows() == [
        (str(2**70), ""),
        ("1234567890123456789", "12"),
        ("7", "cut \ufffd"),
        ("8", "true"),
    ]


def test_labels_in_json(tmp_path):
    both = {"labels": [{"subject": "a", "label": "yes"}], "posts": RECORDS}
    assert read(saved(tmp_path / "posts.json", json.dumps(both))).labels == {"a": True}
    saved(tmp_path / "labels.json", '{"a": 0, "b": 1}')
    assert read(tmp_path, labels=tmp_path / "labels.json").labels == {"a": False, "b": True}


def test_packed_tables(tmp_path):
    posts, labels = b"subject,text\na,x\nb,y\n", b"subject\tlabel\na\t1\n"
    folder = {"s/posts.csv.gz": gzip.compress(posts), "s/labels.txt": labels, "s/p/1.jpg": b""}
    cohort = read(saved(tmp_path / "study.zip", zipped(folder | {"__MACOSX/s/._posts.csv": b""})))
    assert (cohort.posts.rows(), cohort.labels) == (ROWS, {"a": True})
    cohort = read(
        saved(tmp_path / "one.zip", zipped({"any.csv": posts, "README.txt": "Hello"})),
        labels=saved(tmp_path / "gold.zip", zipped({"gold.tsv": labels})),
    )
    assert (cohort.posts.rows(), cohort.labels) == (ROWS, {"a": True})
    assert (
        read(saved(tmp_path / "a.xlsx.XZ", lzma.compress(workbook(a=POSTS)))).posts.rows() == ROWS
    )
    with pytest.raises(InputError, match="cut off"):
        read(saved(tmp_path / "a.csv.gz", gzip.compress(posts)[:-3]))


def test_english_with_curly_apostrophes_is_not_taken_for_chinese(tmp_path):
    texts = ["we walked to the shop and back again before it rained"] * 90
    texts[17], texts[40] = "I’m tired", "it’s late and I don’t care"
    content = "subject,text\n" + "".join(f"a,{text}\n" for text in texts)
    assert (
        read(saved(tmp_path / "a.csv", content.encode("cp1252"))).posts["text"].to_list() == texts
    )


@pytest.mark.parametrize(
    "header", ["UserName,Content,createdAt", "Usuario,Texto,Fecha y hora", "用户,内容,发布时间"]
)
def test_usual_names(tmp_path, header):
    content = f"Usuario,admin\n{header}\na,y,2024-01-02\n{header}\na,x,2024-01-01\n"
    cohort = read(saved(tmp_path / "a.csv", content))
    assert cohort.posts["text"].to_list() == ["x", "y"]
    assert cohort.read_report.skipped == {"rows above the header": 1, "repeated headers": 1}


def test_further_names_leave_a_table_with_usual_ones_alone_but_for_its_times(tmp_path):
    content = "user,username,body,content,fecha,class\na,b,y,c,2024-01-02,d\na,b,x,c,2024-01-01,d\n"
    posts = read(saved(tmp_path / "a.csv", content)).posts
    assert posts.drop("time").rows() == [("a", "x"), ("a", "y")]


@pytest.mark.parametrize("id_column", ["Código", "subject", "user_id", "id"])
def test_columns_that_the_user_names(tmp_path, id_column):
    saved(tmp_path / "posts.csv", "Title\nCódigo;text;Dicho;date\na;no;x;soon\n")
    saved(tmp_path / "labels.csv", f"{id_column},grupo\na,1\n")
    saved(tmp_path / "subjects.csv", f"{id_column},author,followers\na,Ana,5\n")
    cohort = read(
        tmp_path, columns={"subject": "código", "text": "Dicho", "time": "", "label": "grupo"}
    )
    assert (cohort.posts.rows(), cohort.labels) == ([("a", "x", 5)], {"a": True})


@pytest.mark.parametrize(
    ("header", "subject"), [("participant,author", "participant"), ("author,bio", "author")]
)
def test_an_author_beside_the_id_of_a_subject_is_their_name(tmp_path, header, subject):
    table = read_table(saved(tmp_path / "subjects.csv", f"{header}\na,b\n"), ReadOptions())
    assert (table.named("subject"), table.named("author")) == ([subject], ["author"])


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("a.csv", "user,author,text\na,b,secret", {}, "--column subject="),
        ("a.csv", "id,text\n1,secret", {}, "no column 'subject'"),
        ("a.csv", "user,text\na,secret", {"columns": {"time": "wehn"}}, "no column 'wehn'"),
        ("a.csv", "user,text\na,secret", {"columns": {"texto": "text"}}, "our name first"),
        ("a.csv", "user,text,time\na,x,1/2/2024", {}, "--date-order"),
        ("a.csv", "user,text,time\na,x,13/2/2024", {"date_order": "month-first"}, "month first"),
        ("a.csv", "user,text,time\na,x,20240230", {}, "row 2: the time"),
        ("a.jsonl", '{"user": "a", "text": "x"}\n{"user": "a", "text": "secret', {}, "line 2"),
        ("a.jsonl", '{"text": ' + "[" * 10**5 + "]" * 10**5 + "}", {}, "nested too deeply"),
        ("a.json", '["secret"]', {}, "list of records"),
        ("a.xlsx", "user,text\na,secret", {}, "cannot be opened"),
        ("a.pdf", "secret", {}, "not read"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_faults_are_named(tmp_path, name, content, options, message):
    with pytest.raises(InputError, match=message) as caught:
        read(saved(tmp_path / name, content), **options)
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize(
    ("spelling", "order"),
    [
        ("04/03/2024 18:05", "day-first"),
        ("03/04/2024 6:05 p. m.", "month-first"),
        ("2024-03-04 18:05", "day-first"),
        ("20240304180500", None),
        ("20240304T200500+0200", None),
        ("4 de marzo de 2024, 18:05", None),
        ("March 4th, 2024 at 6:05pm", None),
        ("2024年3月4日 下午6:05", None),
        ("Mon Mar 04 18:05:00 +0000 2024", None),
        ("Mon, 04 Mar 2024 18:05:00 GMT", None),
        (" 45355,7534722222 ", None),
    ],
)
def test_more_spellings_of_a_time(tmp_path, spelling, order):
    cohort = read(saved(tmp_path / "a.csv", f"user;text;time\na;x;{spelling}"), date_order=order)
    assert cohort.posts["time"][0] == datetime(2024, 3, 4, 18, 5, tzinfo=UTC)


@given(
    st.lists(
        st.tuples(
            st.sampled_from(["a", "B", "é", "10"]), st.dates(date(1990, 1, 1), date(1990, 1, 4))
        ),
        min_size=1,
    )
)
def test_timelines_are_by_subject_and_time(tmp_path_factory, rows):
    lines = [f"{subject},{row},{day:%Y%m%d}" for row, (subject, day) in enumerate(rows)]
    path = saved(tmp_path_factory.mktemp("t") / "a.csv", "\n".join(["user,text,time", *lines]))
    posts = read(path).posts
    order = posts["text"].cast(int).to_list()
    assert sorted(order) == list(range(len(rows)))
    assert [rows[row] for row in order] == sorted(rows)
    assert posts["time"].dt.date().to_list() == [rows[row][1] for row in order]


def assert_cohort_or_clear_error(path, **options):
    try:
        assert read(path, **options).subjects
    except InputError as error:
        assert path.name in str(error)


NAMES = st.sampled_from(["subject", "text", "time", "image", "likes", "label", "kind", "", "^a$"])
CELLS = st.one_of(
    st.sampled_from(["a", "2024-01-01", "1/2/24", '["a"]', "1e400", "12:00+99", "20240101"]),
    *(st.text(max_size=3), st.integers(), st.floats(), st.booleans(), st.none()),
)
VALUES = st.recursive(
    CELLS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(NAMES, inner, max_size=2),
    max_leaves=4,
)


@given(st.lists(st.dictionaries(NAMES, VALUES), max_size=3), st.sampled_from(["json", "jsonl"]))
def test_any_records_give_a_cohort_or_a_clear_error(tmp_path_factory, records, suffix):
    lines = "\n".join(json.dumps(RECORDS[0] | record) for record in records)
    path = saved(tmp_path_factory.mktemp("t") / f"a.{suffix}", lines)
    assert_cohort_or_clear_error(path, timezone="Asia/Taipei")


@given(VALUES)
def test_any_json_gives_a_cohort_or_a_clear_error(tmp_path_factory, value):
    assert_cohort_or_clear_error(saved(tmp_path_factory.mktemp("t") / "a.json", json.dumps(value)))


@given(st.lists(NAMES, max_size=3), st.lists(st.lists(CELLS.map(str), max_size=6), max_size=3))
def test_any_sheet_gives_a_cohort_or_a_clear_error(tmp_path_factory, names, rows):
    book = workbook(one=[["subject", "text", *names], *rows])
    assert_cohort_or_clear_error(saved(tmp_path_factory.mktemp("t") / "a.xlsx", book))


def parquet():
    file = io.BytesIO()
    pl.DataFrame(RECORDS).write_parquet(file)
    return file.getvalue()


SOUND = {
    "a.xlsx": workbook(one=POSTS),
    "a.zip": zipped({"in/posts.json": json.dumps(RECORDS)}),
    "a.parquet": parquet(),
    "a.json.gz": gzip.compress(json.dumps(RECORDS).encode(), mtime=0),
}


@pytest.mark.parametrize("name", SOUND)
@given(place=st.integers(0, 10_000), patch=st.binary(max_size=4), lost=st.integers(0, 4))
def test_any_damage_gives_a_cohort_or_a_clear_error(tmp_path_factory, name, place, patch, lost):
    place %= len(SOUND[name])
    content = SOUND[name][:place] + patch + SOUND[name][place + lost :]
    assert_cohort_or_clear_error(saved(tmp_path_factory.mktemp("t") / name, content))


@pytest.mark.parametrize("second", ["ok", '6" here', 'she said "no" twice'])
def test_a_quotation_mark_within_a_bare_cell_is_text(tmp_path, second):
    content = f'subject,text\na,he is 5" tall\nb,{second}\nc,"x, ""y"""\n'
    texts = read(saved(tmp_path / "a.csv", content)).posts["text"].to_list()
    assert texts == ['he is 5" tall', second, 'x, "y"']
