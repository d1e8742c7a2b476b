"""A table that is read in pieces gives the posts, the errors and the messages of one read whole."""

import gzip
import logging

import polars as pl
import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import earlyrisk as er
from earlyrisk.data.columns import pictures, times
from earlyrisk.data.columns.posts import Context
from earlyrisk.readers.options import ReadOptions
from earlyrisk.readers.reading import read_posts
from earlyrisk.readers.streaming import pieces
from earlyrisk.readers.streaming import scan as streaming
from earlyrisk.readers.streaming.delimited import DelimitedPieces
from earlyrisk.readers.streaming.survey import survey

ROWS = 60


@pytest.fixture(autouse=True)
def tiny(monkeypatch):
    monkeypatch.setattr(streaming, "LARGE_FILE", 0)
    monkeypatch.setattr(streaming, "PART_BYTES", 4000)
    monkeypatch.setattr(pieces, "PIECE_BYTES", 500)
    monkeypatch.setattr(pictures, "_ROWS_FOR_ADVICE", 1)
    monkeypatch.setattr(times, "_TRIAL_ROWS", 5)


def table(**columns):
    """A column is a function of the row, or a usual cell with others by row."""
    columns = {
        "subject": lambda row: f"s{row * 5 % 12}",
        "text": lambda row: f'Post {row}, "quoted"\nand on.',
    } | columns
    return pl.DataFrame(
        {
            name: [
                spec(row) if callable(spec) else spec[1].get(row, spec[0]) for row in range(ROWS)
            ]
            for name, spec in columns.items()
        }
    )


def saved(frame, path):
    write = {".csv": frame.write_csv, ".jsonl": frame.write_ndjson, ".parquet": frame.write_parquet}
    write[path.suffix](path)
    return path


def outcome(read, caplog):
    caplog.clear()
    with caplog.at_level(logging.INFO, "earlyrisk"):
        try:
            return read(), sorted(caplog.messages)
        except er.InputError as error:
            return str(error), []


def check_alike(path, caplog, **options):
    """Return the posts, or the error."""

    def in_parts():
        scan = er.scan(path, **options)
        parts = list(scan.parts())
        assert len(parts) > 1
        assert scan.timelines.lengths.tolist() == [n for p in parts for n in p.timelines.lengths]
        return pl.concat(part.posts for part in parts)

    whole, said = outcome(lambda: read_posts(path, ReadOptions(**options)).posts, caplog)
    streamed, also_said = outcome(in_parts, caplog)
    if isinstance(whole, str) or isinstance(streamed, str):
        assert str(streamed) == str(whole)
    else:
        assert_frame_equal(streamed, whole, check_column_order=False)
    assert also_said == said
    return whole


def either_order(row):
    return f"{row % 11 + 1:02}/{row % 7 + 1:02}/2024"


def but(usual, others):
    return lambda row: others.get(row, usual(row))


SOUND = {
    "interleaved": {},
    "sorted": {"subject": lambda row: f"s{row // 5:02}"},
    "grouped by number": {"subject": lambda row: row // 5},
    "ids with spaces": {"subject": lambda row: f"s{row % 9}" + " " * (row % 2)},
    "times going back": {"time": lambda row: f"2024-01-01 10:{59 - row:02}"},
    "one late day first": {"time": but(either_order, {55: "25/03/2024"})},
    "one early month first": {"time": but(either_order, {7: "03/25/2024"})},
    "one number tells the unit": {"time": but(lambda row: 90_000 - row, {41: 1_700_000_000})},
    "one offset": {"time": ("2024-01-01 10:00", {50: "2024-01-01 10:00+02:00"})},
    "one subject with times": {"time": lambda row: "2024-01-01" if row % 12 == 11 else "NA"},
    "a late bad count": {"likes": ("3", {44: "many", 58: "few"}), "comments": ("", {30: "2"})},
    "kinds": {"kind": ("", {20: "story", 33: "reply", 50: "reel"})},
    "blank posts": {"text": ("", {31: "Only this."}), "padding": ("x" * 30, {})},
    "totals": {
        "subject": but(lambda row: f"s{row % 7}", {59: "Total"}),
        "text": ("x" * 30, {59: ""}),
    },
    "pictures": {"image": ("", {40: "a.jpg|b.jpg"})},
    "day and clock apart": {
        "date": but(either_order, {55: "03/25/2024"}),
        "time": ("", {45: "10:30"}),
    },
    "days that tell before any clock": {
        "date": but(either_order, {20: "25/03/2024"}),
        "time": ("", {45: "10:30"}),
    },
    "a late title": {"title": ("", {40: "Title"}), "text": ("x" * 30, {40: ""})},
    "a late date among clocks": {"time": ("2024-01-01 10:00", {50: "2024-01-02"})},
    "a late zone": {"time": ("2024-01-01 10:00", {50: "2024-01-01 10:00Z"})},
    "a late day that is no year": {"time": ("24/03/21", {50: "24/03/99"})},
    "a late year that is no day": {"time": ("24/03/21", {50: "99/03/21"})},
    "milliseconds": {"timestamp_ms": lambda row: 1_700_000_000_000 - row},
    "newest first": {"date": lambda row: f"2024-01-{9 - row // 24:02}"},
    "one day's posts in a newest-first table": {"date": ("2024-01-02", {55: "2024-01-01"})},
    "one day's posts in a table of both ways": {
        "date": ("2024-01-02", {48: "2024-01-01", 55: "2024-01-03"})
    },
}
FAULTY = {
    "a late exact time": {"date": ("2024-01-01", {}), "timestamp_ms": ("", {50: "1700000000000"})},
    "times under another name": {"when": ("", {41: "2024-01-01"}), "seen": ("2024-01-01", {})},
    "a year that may come first": {"time": ("24/03/24", {37: "24/03/21"})},
    "dates that never tell": {"time": but(lambda _: "01/01/2024", {37: "01/02/2024"})},
    "mostly day first": {"time": ("25/03/2024", {0: "03/25/2024", 1: "03/26/2024"})},
    "mostly month first": {"time": ("03/25/2024", {0: "25/03/2024", 40: "26/03/2024"})},
    "a word for a time": {"time": ("2024-01-01", {48: "soon", 57: "later"})},
    "a word among numbers": {"time": ("1700000000", {48: "soon"})},
    "a blank subject after a bad time": {
        "time": ("2024-01-01", {8: "soon"}),
        "subject": but(lambda row: f"s{row % 7}", {52: " "}),
    },
    "milliseconds after seconds": {"time": ("1700000000", {0: "5", 50: "1700000000000"})},
    "times that stop": {"time": lambda row: "2024-01-01" if row < 30 else ""},
    "times that start": {"time": lambda row: "" if row < 30 else "2024-01-01"},
    "a bad offset beside dates that tell late": {
        "time": but(either_order, {55: "25/03/2024"}),
        "utc_offset_minutes": ("60", {20: "x"}),
    },
    "all blank": {"text": ("", {}), "padding": ("x" * 30, {})},
}


@pytest.mark.slow
@pytest.mark.parametrize("name", [*SOUND, *FAULTY])
def test_a_choice_or_a_fault_of_the_whole_column(name, tmp_path, caplog):
    frame = table(**(SOUND | FAULTY)[name])
    found = check_alike(saved(frame, tmp_path / "posts.csv"), caplog)
    assert isinstance(found, str) == (name in FAULTY)


@pytest.mark.parametrize("suffix", [".jsonl", ".parquet"])
@pytest.mark.parametrize(
    "name", ["grouped by number", "one number tells the unit", "times that stop"]
)
def test_typed_formats(suffix, name, tmp_path, caplog):
    found = check_alike(saved(table(**(SOUND | FAULTY)[name]), tmp_path / f"a{suffix}"), caplog)
    assert isinstance(found, str) == (name in FAULTY)


def test_options_and_a_folders_subjects(tmp_path, caplog):
    frame = table(time=lambda row: f"{either_order(row)} 10:00").rename({"text": "words"})
    saved(frame, tmp_path / "posts.csv")
    (tmp_path / "subjects.csv").write_text("subject,followers\ns1,20\n")
    options = {"columns": {"text": "words"}, "date_order": "month-first", "timezone": "Asia/Taipei"}
    assert check_alike(tmp_path, caplog, **options)["followers"].count() == 5


CSV = table(text=lambda row: f"Post number {row} is here.", likes=("1", {})).write_csv()
GUARDED = "\ufeff" + CSV.replace("Post number 50", "'=50")
PICTURE = '{"subject": "a", "image": %s}\n'
RECORDS = table().write_ndjson()


@pytest.mark.parametrize(
    ("name", "text", "fault"),
    [
        ("a.csv", "\ufeffMy study\n\n" + CSV.replace(",", ";").replace("\n", "\r\n"), None),
        ("a.csv", CSV + "\n" * 1200 + ",,\n" + CSV.strip(), None),
        ("a.csv", CSV + "subject,text,likes\n" * 60, None),
        ("a.csv.gz", CSV, None),
        ("a.csv", table().write_csv().replace("text\n", 'text\ns1,I am 5" tall\n'), None),
        ("a.csv", GUARDED, None),
        ("a.csv", GUARDED.replace("Post number 3", "=3"), None),
        ("a.csv", "Title\n" + CSV.replace("50 is", "50, is"), "row 53"),
        ("a.csv", CSV.replace("50 is here.,1", "50"), "row 52"),
        ("a.csv", CSV.replace("Post number 40", '"Post number 40'), "row 42"),
        ("a.csv", CSV.replace("number 5 ", "\r5 ").replace("50 is", "50, is"), "row 52"),
        ("a.csv", CSV.replace("subject", "who"), "no column"),
        ("a.jsonl", RECORDS + '\n{"subject": 7, "text": 1.5, "likes": 2, "image": "a.jpg"}', None),
        ("a.jsonl", PICTURE % '"a.jpg"' + RECORDS + PICTURE % '["b.jpg"]', None),
        ("a.jsonl", RECORDS + '{}\n{"subject": "", "text": "half \\ud83d"}', "row 62"),
        ("a.jsonl", RECORDS + '{"subject": "a", "te', "line 61"),
    ],
    ids=lambda value: str(value)[:8],
)  # fmt: skip
def test_files_as_people_save_them(name, text, fault, tmp_path, caplog):
    pack = gzip.compress if name.endswith(".gz") else bytes
    (tmp_path / name).write_bytes(pack(text.encode()))
    found = check_alike(tmp_path / name, caplog)
    assert fault in found if fault else isinstance(found, pl.DataFrame)


@pytest.mark.slow
@settings(
    max_examples=40,
    phases=[Phase.generate],
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(
    cells=st.dictionaries(
        st.integers(0, ROWS - 1),
        st.sampled_from(["", "NA", "13/01/2024", "01/13/2024", "1/1/24", "7", " 2 May 2024"]),
    ),
    texts=st.dictionaries(st.integers(0, ROWS - 1), st.text('a,"\n\r é')),
)
def test_any_times_and_texts(cells, texts, tmp_path, caplog):
    frame = table(time=but(either_order, cells), text=("Some words.", texts))
    check_alike(saved(frame, tmp_path / "posts.csv"), caplog)


def test_another_encoding_is_read_whole(tmp_path, caplog):
    path = tmp_path / "posts.csv"
    path.write_bytes(CSV.replace("number 55", "número 55").encode("cp1252"))
    (part,) = er.scan(path).parts()
    assert_frame_equal(part.posts, er.read(path).posts)
    assert "whole, as it is not UTF-8" in caplog.text


def test_sorted_subjects_are_read_straight_through(tmp_path, monkeypatch):
    scan = er.scan(saved(table(**SOUND["sorted"]), tmp_path / "posts.csv"))
    parsed, read_csv = [], pl.read_csv
    monkeypatch.setattr(
        pl, "read_csv", lambda data, **how: parsed.append(data) or read_csv(data, **how)
    )
    assert len(list(scan.parts())) > 1
    assert len(set(parsed)) == len(parsed) > 2


def test_deciding_rows_do_not_grow_with_the_file(tmp_path):
    path = saved(table(time=lambda row: 1_700_000_000 + row), tmp_path / "posts.csv")
    assert survey(DelimitedPieces(path, {}), Context()).deciding_rows.rows.to_list() == [
        2,
        ROWS + 1,
    ]


def test_a_file_that_changes_is_refused(tmp_path):
    scan = er.scan(path := saved(table(), tmp_path / "posts.csv"))
    path.write_text(CSV)
    with pytest.raises(er.InputError, match="changed while it was read"):
        list(scan.parts())
