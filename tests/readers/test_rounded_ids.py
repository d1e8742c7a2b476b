import polars as pl
import pytest
import xlsxwriter

from earlyrisk import Cohort, InputError, read

LONG = ["1234567890123456789", "1234567890123450000", "9876543210987654321"]
ROUNDED = "a spreadsheet has rounded"


def write_csv(file, column, ids):
    file.write_text(f"subject;{column}\n" + "".join(f"{subject};1\n" for subject in ids))
    return file


def write_workbook(file, ids):
    with xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet()
        sheet.write_row(2, 1, ["text", "subject"])
        for row, subject in enumerate(ids, 3):
            sheet.write_row(row, 1, ["hello", subject])
    return file


@pytest.mark.parametrize(
    "ids",
    [
        ["7", "1.23457E+18"],
        ["7", "1,23457E+11"],
        ["7", "1E+18"],
        ["7", "1.234567890123457e+18"],
        ["7", "1234567890123450000", "9876543210987650000"],
    ],
)
@pytest.mark.parametrize("name", ["posts", "labels", "subjects"])
def test_rounded_ids_are_refused_in_every_table(tmp_path, name, ids):
    write_csv(tmp_path / "posts.csv", "text", ["7"])
    column = {"posts": "text", "labels": "label", "subjects": "age"}[name]
    write_csv(tmp_path / f"{name}.csv", column, ids)
    with pytest.raises(InputError, match=rf"{name}\.csv, row 3: the id .* {ROUNDED}"):
        read(tmp_path)


@pytest.mark.parametrize("ids", [LONG, ["1e5", "1e+05", "12E345", "1.5"], ["1234567890123450"]])
def test_whole_ids_are_kept(tmp_path, ids):
    assert read(write_csv(tmp_path / "a.csv", "text", ids)).subjects == sorted(ids)
    assert read(write_workbook(tmp_path / "a.xlsx", ids)).subjects == sorted(ids)


def test_a_workbook_rounds_long_numbers_alone(tmp_path):
    assert read(write_workbook(tmp_path / "a.xlsx", [123456789012345])).subjects == [
        "123456789012345"
    ]
    with pytest.raises(InputError, match=f"row 5: .*{ROUNDED}"):
        read(write_workbook(tmp_path / "a.xlsx", ["p1", *map(int, LONG)]))


def test_a_frame_of_floats_is_rounded_too():
    with pytest.raises(InputError, match=ROUNDED):
        Cohort.from_frame(pl.DataFrame({"subject": [float(LONG[0])], "text": ["hello"]}))
