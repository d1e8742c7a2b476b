import shutil
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pytest
from chats import write_reddit
from hypothesis import given
from hypothesis import strategies as st

import earlyrisk as er
from earlyrisk.readers.exports.reddit import is_own_export

START = datetime(2023, 7, 23, 18, 40, tzinfo=UTC)
HEADER = "id,permalink,date,ip,subreddit,gildings,link,parent,body,media"


def hourly(*texts):
    return [("ana", START + timedelta(hours=n), text) for n, text in enumerate(texts)]


@pytest.mark.parametrize("zipped", [False, True])
def test_posts_and_comments_make_one_timeline(tmp_path, zipped):
    first, second, third = hourly('Slow day\none\n\n"two"', "NA", "A link")
    path = write_reddit(tmp_path / "p1", [third, first], [second])
    (path / "messages.csv").write_text("id,permalink,date,ip,from,to,body\n1,x,2023-07-23,,a,b,c")
    cohort = er.read(shutil.make_archive(path, "zip", path) if zipped else path)
    assert cohort.posts.select("subject", "time", "text", "kind").rows() == [
        ("p1", *first[1:], "post"),
        ("p1", *second[1:], "comment"),
        ("p1", *third[1:], "post"),
    ]
    assert "192.0.2.7" not in str(cohort.posts.rows())
    assert cohort.read_report.formats == {"Reddit export": 2}


@pytest.mark.parametrize(
    ("markdown", "words"),
    [
        ("> theirs\n>\n>> older\n\nmine", "mine"),
        ("a\r\n&gt; theirs\r\nb &amp; c &amp;lt;", "a\nb & c &lt;"),
        (">!it ends well!< I hear", "it ends well I hear"),
        (">.< oops, 3 > 2", ">.< oops, 3 > 2"),
        ("see [this](https://a.invalid/b_(c)) now", "see this now"),
        ("# Day 2\n\n&amp;#x200B;\n\n**so** *very* ~~fine~~", "Day 2\n\nso very fine"),
        (r"f*ck this sh*t, 2 * 3 * 4, a\_b \*c\*", "f*ck this sh*t, 2 * 3 * 4, a_b *c*"),
        ("I [deleted] it", "I [deleted] it"),
        ("[removed] is all it says [sigh]", "[removed] is all it says [sigh]"),
        ("null", "null"),
        ("1e5", "1e5"),
        pytest.param("long " * 40_000 + ".", "long " * 40_000 + ".", id="long"),
    ],
)
def test_only_the_authors_words_are_kept(tmp_path, markdown, words):
    cohort = er.read(write_reddit(tmp_path, comments=hourly(markdown)))
    assert cohort.posts["text"].to_list() == [words]


def test_what_is_gone_is_counted_and_a_title_survives(tmp_path):
    posts = hourly("Still here\n[removed]", "[deleted by user]\n[removed]")
    comments = hourly("[deleted]", "[ Removed by Reddit ]", "> theirs", "![gif](giphy|x)")
    cohort = er.read(write_reddit(tmp_path, posts, comments))
    assert cohort.posts["text"].to_list() == ["Still here"]
    assert +cohort.read_report.skipped == {
        "deleted or removed texts": 3,
        "posts with no words of their own": 2,
    }


def test_overlapping_exports_count_once_and_accounts_stay_apart(tmp_path):
    said = hourly("a", "b", "c")
    write_reddit(tmp_path / "p1/old", comments=said[:2])
    write_reddit(tmp_path / "p1/new", comments=said[1:])
    write_reddit(tmp_path / "p2/new", comments=said[:1])
    rows = er.read(tmp_path).posts.select("subject", "text").rows()
    assert rows == [("p1", "a"), ("p1", "b"), ("p1", "c"), ("p2", "a")]
    assert er.read(tmp_path, all_authors=True).subjects == ["p1", "p2"]


def test_a_file_saved_from_a_spreadsheet_is_read_by_its_header(tmp_path):
    file = tmp_path / "mine.csv"
    header = "Body;ID;Permalink;Date;Subreddit;gildings_silver"
    file.write_text(f"{header}\nsí;c1;x;07/08/2023 18:40;ferns;0\n", encoding="utf-16")
    with pytest.raises(er.InputError, match="day and month"):
        er.read(file)
    posts = er.read(file, date_order="month-first").posts
    assert posts.select("text", "time").rows() == [("sí", START.replace(day=8))]


@pytest.mark.parametrize(
    "header",
    ["Comment ID,Channel ID,Comment Create Timestamp,Comment Text", f"{HEADER},author", ""],
)
def test_other_tables_are_not_reddits(tmp_path, header):
    (tmp_path / "comments.csv").write_text(header)
    assert not is_own_export(tmp_path / "comments.csv")


@pytest.mark.parametrize("date", ["", "soon"])
def test_a_bad_date_is_pointed_to(tmp_path, date):
    (tmp_path / "comments.csv").write_text(f"{HEADER}\nc1,x,{date},,ferns,0,,,hi,\n")
    with pytest.raises(er.InputError, match=r"comments\.csv, row 2"):
        er.read(tmp_path)


CELLS = st.text(max_size=6) | st.sampled_from(["[deleted]", ">", '"'])
DATES = st.sampled_from(["2023-07-23 18:40:00 UTC", "1690137600", "", "0"])


@given(st.lists(st.tuples(CELLS, DATES, CELLS), max_size=3))
def test_any_input_gives_a_cohort_or_a_clear_error(tmp_path_factory, rows):
    folder = tmp_path_factory.mktemp("reddit")
    lines = [f"{name},x,{date},,ferns,0,,,{body}," for name, date, body in rows]
    (folder / "comments.csv").write_bytes("\n".join([HEADER, *lines]).encode())
    with suppress(er.InputError):
        assert (er.read(folder).posts["text"] != "").all()
