"""What holds for every layout."""

from functools import partial

import polars as pl
import pytest
from releases import (
    put,
    served_thread,
    timelines_of,
    write_erisk,
    write_mentalriskes,
    write_mentalriskes_rounds,
    write_threads,
    zipped,
)

import earlyrisk as er
from earlyrisk.cli.demo_cohort import invented_cohort
from earlyrisk.readers.archives import Bundle
from earlyrisk.readers.options import ReadOptions
from earlyrisk.readers.releases import erisk, mentalriskes, threads

EXAMPLES = ("negative_examples_anonymous_chunks", "positive_examples_anonymous_chunks")
LAYOUTS = {
    "flat": write_erisk,
    "newest first": partial(write_erisk, newest_first=True),
    "chunk1": partial(write_erisk, chunks="chunk{}"),
    "chunk 1": partial(write_erisk, chunks="Chunk {}", newest_first=True),
    "chunks in one folder": partial(write_erisk, chunks="files"),
    "2017": partial(write_erisk, chunks="chunk_{}", classes=EXAMPLES),
    "pos and neg": partial(write_erisk, classes=("neg", "pos")),
    "released threads": write_threads,
    "served threads": partial(write_threads, thread=served_thread),
    "messages": write_mentalriskes,
    "rounds": write_mentalriskes_rounds,
}


@pytest.fixture(scope="module")
def few():
    return invented_cohort(5)


@pytest.mark.parametrize("packed", [lambda folder: folder, zipped], ids=["folder", "zip"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_release_gives_back_the_cohort(layout, packed, few, tmp_path, caplog):
    folder = LAYOUTS[layout](tmp_path / "release", few)
    put(folder / ".DS_Store", b"\0")
    put(folder / "writings-per-subject-all-test.txt", f"{few.subjects[0]}\t\t1\n")
    found = er.read(packed(folder))
    assert timelines_of(found) == timelines_of(few)
    assert found.posts["time"].dtype == pl.Datetime("us", "UTC")
    assert dict(found.labels) == dict(few.labels)
    assert ("other people's messages" in caplog.text) if "threads" in layout else not caplog.text


@pytest.mark.parametrize(
    ("write", "inner"),
    [
        (write_erisk, "data"),
        (write_threads, "all_combined"),
        (write_mentalriskes, "subjects_train"),
    ],
)
def test_gold_is_found_beside_a_folder_of_subjects_or_one_file(write, inner, few, tmp_path):
    folder = write(tmp_path, few) / inner
    assert dict(er.read(folder).labels) == dict(few.labels)
    alone = er.read(min(folder.iterdir()))
    assert alone.subjects == few.subjects[:1]
    assert alone.labels[few.subjects[0]]
    assert "4 labels without posts" in alone.unmatched


def test_gold_beside_a_whole_release_is_another_releases(few, tmp_path):
    write_erisk(tmp_path, few).joinpath("data").rename(tmp_path / "2019")
    assert not er.read(tmp_path / "2019").labels


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("result.json", {"messages": [{"id": 1, "date": "2020-01-01", "message": "hi"}]}),
        ("posts_1.json", [{"media": [{"title": "hi", "creation_timestamp": 1}]}]),
        ("table.json", [{"subject": "a", "message": "hi", "date": "2020-01-01"}]),
        ("table.json", [{"User": "a", "id_message": 1, "message": "hi"}]),
        ("table.json", [{"subject": "a", "text": '"targetSubject": 1', "comments": 2}]),
        ("dump.json", [{"submission": {"author": "a", "selftext": "hi"}, "comments": []}]),
        ("broken.json", "[{"),
        ("feed.xml", "<rss><item>hi</item></rss>"),
    ],
)
def test_other_formats_are_left_to_their_readers(name, content, tmp_path):
    for data in (put(tmp_path / name, content), tmp_path):
        for reader in (erisk, threads, mentalriskes):
            assert reader.read(Bundle(data), ReadOptions()) is None
