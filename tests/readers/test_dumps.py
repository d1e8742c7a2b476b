import bz2
import gzip
import json
import lzma
import tracemalloc
from contextlib import suppress
from datetime import UTC, datetime

import pytest
import zstandard
from chats import write_dump
from hypothesis import given
from hypothesis import strategies as st

import earlyrisk as er
from earlyrisk.readers.exports.dumps import LONGEST_LINE

START = datetime(2023, 7, 23, 18, 40, tzinfo=UTC)
SECONDS = int(START.timestamp())
PACKERS = {
    ".zst": zstandard.compress,
    ".bz2": bz2.compress,
    ".gz": gzip.compress,
    ".xz": lzma.compress,
    ".jsonl": bytes,
    "": bytes,
}


def comment(name="c1", author="Ana_x", body="hi", **fields):
    known = {"id": name, "author": author, "created_utc": SECONDS, "link_id": "t3_p", "body": body}
    return json.dumps(known | fields).encode()


def submission(name="p1", title="Slow day", selftext="", **fields):
    known = {"id": name, "author": "Ana_x", "created_utc": SECONDS, "score": None}
    return json.dumps(known | {"title": title, "selftext": selftext} | fields).encode()


def dump(file, *lines):
    file.write_bytes(PACKERS[file.suffix](b"\n".join([*lines, b""])))
    return file


def texts(path, author="ana_x"):
    return er.read(path, author=author).posts["text"].to_list()


@pytest.mark.parametrize("suffix", PACKERS)
def test_a_dump_is_filtered_and_one_cut_off_is_refused(tmp_path, suffix):
    file = dump(
        tmp_path / f"RC_2023-07{suffix}",
        comment("c1", body="&gt; ok?\n\nflat &amp; 😢", created_utc=str(SECONDS + 60), score=5),
        comment("c2", "bo", 'she wrote "author": "Ana_x"', parent={"author": "Ana_x"}),
        submission(selftext="[removed]", created=1),
    )
    cohort = er.read(file, author="u/ANA_X")
    assert cohort.posts.drop("platform").rows() == [
        ("Ana_x", "Slow day", "post", START),
        ("Ana_x", "flat & 😢", "comment", START.replace(minute=41)),
    ]
    assert cohort.read_report.skipped == {"other people's posts": 1}
    file.write_bytes(file.read_bytes()[:-12])
    with pytest.raises(er.InputError, match="cut off"):
        er.read(file, author="Ana_x")


def test_everyone_is_read_only_on_request(tmp_path):
    authors = ["ana", "Bo", "bo", "[deleted]", "AutoModerator", None]
    file = write_dump(tmp_path / "RC.zst", [(author, START, "hi") for author in authors])
    with pytest.raises(er.InputError, match=r"--author .*--all-authors"):
        er.read(file)
    cohort = er.read(file, all_authors=True)
    assert cohort.posts["subject"].to_list() == ["Bo", "Bo", "ana"]
    assert cohort.read_report.skipped == {"posts of deleted accounts and of AutoModerator": 3}
    assert cohort.read_report.names == {"Bo", "ana"}


def test_authors_who_are_not_found_are_counted(tmp_path):
    file = dump(tmp_path / "RC.zst", comment())
    names = ["https://www.reddit.com/user/Ana_x/", *(f"n{number}" for number in range(5000))]
    (note,) = er.read(file, author=names).read_report.notes
    assert note.startswith("No post is left to read for 5,000 authors")
    with pytest.raises(er.InputError, match=r"no post is left.*'cy'"):
        er.read(file, author="cy")


def test_a_folder_of_dumps_counts_each_post_once(tmp_path):
    dump(tmp_path / "a.zst", comment("1", body="[removed]"), comment("2"), comment("3"))
    later = comment("3", _meta={"was_deleted_later": True})
    dump(tmp_path / "b.gz", comment("1", body="saved"), comment("2"), later)
    crosspost = submission("4", crosspost_parent="t3_9")
    dump(tmp_path / "c.jsonl", submission("1", selftext="body"), crosspost)
    (tmp_path / "labels.csv").write_text("subject,label\nAna_x,1\n")
    (tmp_path / "notes.txt").write_text("Downloaded in July")
    cohort = er.read(tmp_path, author="ana_x")
    assert sorted(cohort.posts["text"]) == ["Slow day\nbody", "hi", "saved"]
    assert cohort.read_report.skipped == {
        "copies in overlapping dumps": 3,
        "crossposts": 1,
        "posts that were deleted later": 1,
    }
    assert cohort.read_report.formats == {"Reddit dump": 3}
    assert cohort.read_report.notes == (
        "Not read as posts: 1 file beside the dumps ('notes.txt').",
    )
    assert list(cohort.labels) == ["Ana_x"]


def test_odd_lines_are_read(tmp_path):
    lines = [
        b"\xef\xbb\xbf" + comment("1", body="a") + b"\r",
        b"",
        b"\0\0" + comment("2", body="b"),
        comment("3", body="c \ud83d", score=float("nan")),
        comment("4", body="d\u2028e").replace(b"Ana_x", rb"Ana\u005fx"),
    ]
    assert texts(dump(tmp_path / "RC.jsonl", *lines)) == ["a", "b", "c ?", "d\u2028e"]


def test_malformed_lines_are_counted_and_the_first_is_named(tmp_path):
    bad = [comment()[:-9], comment(created_utc="soon"), b"[" * 10**5, comment(body=[1]), b"\xff"]
    cohort = er.read(dump(tmp_path / "RC.zst", bad[0], comment(), *bad[1:]), author="ana_x")
    assert cohort.read_report.skipped == {"malformed lines": 5}
    assert cohort.read_report.notes[0].endswith("RC.zst, line 1.")


def test_a_line_past_the_limit_is_refused(tmp_path):
    file = dump(tmp_path / "RC.zst", comment(), comment("2", "bo", "a" * LONGEST_LINE))
    with pytest.raises(er.InputError, match=r"line 2.*limit of 16 MB"):
        texts(file)


@pytest.mark.parametrize(
    "data",
    [
        (comment().decode() + "\n").encode("utf-16"),
        comment("1") + b"\r" + comment("2"),
        json.dumps({"data": [json.loads(comment())]}, indent=1).encode(),
    ],
)
def test_a_dump_in_another_shape_is_not_taken_for_a_table(tmp_path, data):
    (tmp_path / "RC.json").write_bytes(data)
    with pytest.raises(er.InputError, match="one post a line in UTF-8"):
        texts(tmp_path / "RC.json")


def test_a_table_with_the_same_columns_is_no_dump(tmp_path):
    row = {"author": "ana", "body": "> kept", "created_utc": SECONDS, "subreddit": "ferns"}
    cohort = er.read(dump(tmp_path / "cohort.jsonl", json.dumps(row).encode()))
    assert cohort.posts["text"].to_list() == ["> kept"]


def test_memory_does_not_grow_with_other_peoples_posts(tmp_path):
    def peak(count):
        file = dump(tmp_path / "RC.jsonl", comment(), *[comment("2", "bo", "a" * 500)] * count)
        tracemalloc.start()
        try:
            assert texts(file) == ["hi"]
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(2_000) + 2**20 > peak(40_000)


VALUES = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.just([{}])
FIELDS = ["id", "author", "created_utc", "title", "selftext", "body", "_meta", "crosspost_parent"]
LINES = st.dictionaries(st.sampled_from(FIELDS), VALUES, max_size=2).map(
    lambda line: comment(**line)
)


@given(
    st.lists(LINES | st.binary().filter(lambda line: b"\n" not in line and line.strip(b"\0 \t\r")))
)
def test_every_line_is_a_post_or_is_counted(tmp_path_factory, lines):
    file = dump(tmp_path_factory.mktemp("dump") / "RC.zst", comment("first"), *lines)
    for options in ({"author": "ana_x"}, {"all_authors": True}):
        cohort = er.read(file, **options)
        assert len(cohort.posts) + cohort.read_report.skipped.total() == 1 + len(lines)


@given(st.sampled_from(list(PACKERS)), st.integers(0, 120), st.binary(max_size=4))
def test_any_damage_gives_a_cohort_or_a_clear_error(tmp_path_factory, suffix, place, damage):
    file = dump(tmp_path_factory.mktemp("dump") / f"RC{suffix}", comment(), submission())
    data = file.read_bytes()
    file.write_bytes(data[:place] + damage + data[place + 2 :])
    with suppress(er.InputError):
        assert texts(file)
