"""Rules that compare distant rows give the same result when a table is read in parts."""

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import earlyrisk as er
from earlyrisk.data.columns import table
from earlyrisk.readers.streaming import pieces
from earlyrisk.readers.streaming import scan as streaming

ROWS = 60
#: By name, the columns as functions of the row, and a part of the message that refuses them.
TABLES = {
    "an account's date": ({"registered": lambda row: f"2020-01-{row % 30 + 1:02}"}, None),
    "a post's date": ({"registered": lambda row: f"2020-01-{row // 30 + 1:02}"}, "time=registered"),
    "a late clock": (
        {"date": lambda _: "2024-01-01", "at": lambda row: "22:00" if row > 50 else ""},
        "time of day",
    ),
    "one day each": (
        {"subject": lambda row: f"s{row // 5}", "date": lambda row: f"2024-01-{20 - row // 5:02}"},
        None,
    ),
    "one day each, in no order": (
        {
            "subject": lambda row: f"s{row // 5}",
            "date": lambda row: f"2024-01-{20 - row // 5 % 11:02}",
        },
        None,
    ),
    "own titles": ({"title": lambda row: f"Title {row % 30}"}, None),
    "threads' titles": ({"title": lambda row: f"Title {row % 29}"}, "share a title"),
    "shared titles of known kinds": (
        {"title": lambda _: "Help", "kind": lambda row: "post" if row % 2 else "comment"},
        None,
    ),
}


@pytest.mark.parametrize("name", TABLES)
def test_a_scan_reads_as_the_whole_table_does(name, tmp_path, monkeypatch):
    monkeypatch.setattr(streaming, "LARGE_FILE", 0)
    monkeypatch.setattr(streaming, "PART_BYTES", 4000)
    monkeypatch.setattr(pieces, "PIECE_BYTES", 500)
    monkeypatch.setattr(table, "_SAMPLED_KEYS", 5)
    columns, fault = TABLES[name]
    usual = {"subject": lambda row: f"s{row % 30}", "text": lambda row: f"Post {row}, and so on."}
    cells = {column: list(map(cell, range(ROWS))) for column, cell in (usual | columns).items()}
    pl.DataFrame(cells).write_csv(file := tmp_path / "posts.csv")
    if fault:
        for reader in (er.read, er.scan):
            with pytest.raises(er.InputError, match=fault):
                reader(file)
    else:
        parts = [part.posts for part in er.scan(file).parts()]
        assert len(parts) > 1
        assert_frame_equal(pl.concat(parts), er.read(file).posts, check_column_order=False)
