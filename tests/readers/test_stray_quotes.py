import csv
import io

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from earlyrisk import InputError, read, scan
from earlyrisk.readers.streaming import pieces
from earlyrisk.readers.streaming import scan as streaming

TEXTS = ['"I am so tired', "Lovely day at the beach", 'She said goodbye"', "ok"]
NUMBERED, NAMED = ["p1", "p2", "p3", "p4"], ["ana", "bob", "eva", "ian"]


def unquoted(folder, separator, end="\n", **columns):
    rows = [columns, *zip(*columns.values(), strict=True)]
    (folder / "posts.txt").write_text("".join(separator.join(row) + end for row in rows))
    return folder / "posts.txt"


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize("ids", [NUMBERED, ["1", "2", "3", "4"], ["ana", "ana", "ana", "eva"]])
def test_tsv_without_quoting_keeps_its_rows(tmp_path, ids, end):
    expected = list(zip(ids, TEXTS, strict=True))
    assert read(unquoted(tmp_path, "\t", end, subject=ids, text=TEXTS)).posts.rows() == expected
    assert read(unquoted(tmp_path, "\t", end, text=TEXTS, subject=ids)).posts.rows() == expected


@given(st.lists(st.text('a "', min_size=1, max_size=5), min_size=1, max_size=6))
def test_no_quotation_marks_in_tsv_cost_a_row(tmp_path_factory, texts):
    texts = [*texts, "last"]
    ids = [f"p{number}" for number in range(len(texts))]
    file = unquoted(tmp_path_factory.mktemp("t"), "\t", subject=ids, text=texts)
    assert read(file).subjects == ids


@pytest.mark.parametrize("separator", ",;|")
@pytest.mark.parametrize(
    "columns",
    [
        {"subject": NUMBERED, "text": TEXTS},
        {"subject": NAMED, "text": TEXTS},
        {"subject": ["1", "2", "3", "4"], "text": TEXTS},
        {"subject": NAMED, "text": TEXTS, "time": ["2024-03-01"] * 4},
        {"subject": NUMBERED, "text": [TEXTS[0], "Sun, sand; sea", *TEXTS[2:]]},
    ],
)
def test_csv_whose_cell_holds_rows_is_refused(tmp_path, separator, columns):
    with pytest.raises(InputError, match="row 2: a quotation mark opens here") as caught:
        read(unquoted(tmp_path, separator, **columns))
    assert "tired" not in str(caught.value)


def test_rows_of_labels_are_not_swallowed_by_a_remark(tmp_path):
    (tmp_path / "posts.csv").write_text("subject,text\np1,a\np2,b\np3,c\n")
    (tmp_path / "labels.csv").write_text('subject,label,remark\np1,1,"\np2,0,"\np3,0,\n')
    with pytest.raises(InputError, match=r"labels\.csv, row 2: a quotation mark opens here"):
        read(tmp_path)


@pytest.mark.parametrize("separator", ",\t")
@pytest.mark.parametrize(
    "text",
    [
        "Dear diary\nWell, today was bad\nOh, well",
        "I wrote to him\np2, are you there?",
        "My week\nMon\t3\nTue\t4",
        "It cost\n1,000 dollars",
        "hi\nok,bye",
        "One\n\np2,two\nthree",
    ],
)
def test_a_post_of_several_lines_stays_one(tmp_path, separator, text):
    rows = [("p1", text), ("p2", "fine")]
    csv.writer(content := io.StringIO(), delimiter=separator).writerows(
        [("subject", "text"), *rows]
    )
    (tmp_path / "posts.csv").write_text(content.getvalue(), newline="")
    assert read(tmp_path).posts.rows() == rows


@pytest.mark.parametrize("ids", [["101", "102"], ["1", "2"], ["p1", "p2"]])
@pytest.mark.parametrize("names", [("subject", "text"), ("text", "subject")])
@pytest.mark.parametrize(
    "text",
    [
        "I counted\n1,200 calories",
        "1,200\n1,200,000 steps,",
        "Bebo\n1,5 litros\n2,5 mañana",
        "It cost $1,200\n$1,200",
        "I ate 1,200\nyesterday",
    ],
)
def test_a_comma_within_a_number_parts_no_fields(tmp_path, ids, names, text):
    posts = pl.DataFrame({"subject": ids, "text": [text, "hello"]})
    posts.select(names).write_csv(tmp_path / "posts.csv")
    assert read(tmp_path).posts.rows() == posts.rows()


def test_a_joined_row_that_starts_with_a_number_hides_no_others(tmp_path):
    texts = [TEXTS[0], "5 hours of sleep", *TEXTS[2:]]
    with pytest.raises(InputError, match="row 2: a quotation mark opens here"):
        read(unquoted(tmp_path, ",", subject=["1", "2", "3", "4"], text=texts))


def test_a_large_table_is_read_alike(tmp_path, monkeypatch):
    monkeypatch.setattr(streaming, "LARGE_FILE", 0)
    monkeypatch.setattr(pieces, "PIECE_BYTES", 200)
    texts = ["fine"] * 100 + TEXTS + ["fine"] * 100
    columns = {"subject": [f"p{number:03}" for number in range(len(texts))], "text": texts}
    parts = scan(unquoted(tmp_path, "\t", **columns)).parts()
    assert [text for part in parts for text in part.posts["text"]] == texts
    with pytest.raises(InputError, match="row 102: a quotation mark opens here"):
        scan(unquoted(tmp_path, ",", **columns))
