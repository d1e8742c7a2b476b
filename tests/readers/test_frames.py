import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from earlyrisk.readers.frames import times_before


@given(st.lists(st.tuples(st.sampled_from([None, 1, 2]), st.sampled_from([None, "", "a"]))))
def test_the_earlier_rows_that_are_alike_are_counted(rows):
    frame = pl.DataFrame(rows, {"number": pl.Int64, "word": pl.String}, orient="row")
    counts = frame.select(times_before("number", "word")).to_series().to_list()
    assert counts == [rows[:index].count(row) for index, row in enumerate(rows)]
