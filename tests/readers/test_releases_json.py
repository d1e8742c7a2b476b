import json
import shutil
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from releases import messages, put, released_thread, served_thread

import earlyrisk as er
from earlyrisk.readers.releases.rounds import posts_of


def day(number):
    return f"2024-02-{number:02} 09:00:00"


def texts_in(path):
    return er.read(path).posts["text"].to_list()


def said(author, body, date, **more):
    return {"author": author, "body": body, "date": day(date), **more}


def test_a_thread_is_one_post_of_the_targets_words_alone(tmp_path):
    threads = [
        said("me", "mine", 1, title="Title", comments=[said("x", "no", 2), said("me", "too", 3)]),
        said("x", "no", 4, title="No", comments=[said("me", "two", 6), said("me", "one", 5)]),
        said("x", "no", 7, title="No", comments=None),
        said("x", "no", 8, comments=[said("me", "[deleted]", 9), said("me", None, 9)]),
    ]
    threads = [{**thread, "targetSubject": "me", "number": n} for n, thread in enumerate(threads)]
    served = posts_of(threads)
    assert served["text"].to_list() == ["Title\nmine\ntoo", "one\ntwo", "", ""]
    assert served["time"].dt.day().to_list() == [1, 5, 7, 9]
    assert served["kind"].to_list() == ["post", "comment", "comment", "comment"]
    released = er.read(put(tmp_path / "any.json", threads[::-1])).posts
    assert released.select(served.columns).equals(served)


def test_the_target_is_the_flagged_author_or_else_the_files_name(tmp_path):
    threads = [released_thread("me", n, day(n + 1), f"t{n}") for n in range(2)]
    del threads[0]["submission"]["target"]
    found = er.read(put(tmp_path / "other-name.json", threads))
    assert found.posts.select("subject", "text").rows() == [("me", "t0"), ("me", "t1")]
    assert texts_in(put(tmp_path / "me.json", threads[:1])) == ["t0"]
    with pytest.raises(er.InputError, match="every post is blank"):
        er.read(put(tmp_path / "other-name.json", threads[:1]))
    threads[1]["submission"]["target"] = True
    with pytest.raises(er.InputError, match="each flagged as the target"):
        er.read(put(tmp_path / "other-name.json", threads))


def test_threads_keep_the_order_of_their_opening_or_else_take_that_of_time(tmp_path):
    threads = [released_thread("me", 1, day(n), f"t{n}") for n in (1, 2, 3)]
    threads[0]["comments"][1]["created_utc"] = day(20)
    assert texts_in(put(tmp_path / "me.json", threads)) == ["t1", "t2", "t3"]
    assert texts_in(put(tmp_path / "me.json", threads[::-1])) == ["t2", "t3", "t1"]


@pytest.mark.parametrize(
    "item",
    [
        lambda nick, n, date, text: {"nick": nick, "round": n, "message": text, "date": date},
        lambda nick, n, date, text: {"nick": nick, "number": n, "content": text, "date": date},
        served_thread,
    ],
)
def test_saved_rounds_follow_their_numbers_and_count_once(item, tmp_path, caplog):
    for number in (2, 9, 10):
        items = [item(nick, number, day(20 - number), f"{nick}{number}") for nick in "ab"]
        put(tmp_path / f"{number}.json", items)
    shutil.copy(tmp_path / "9.json", tmp_path / "9 again.json")
    put(tmp_path / "11.json", [])
    assert texts_in(tmp_path) == ["a2", "a9", "a10", "b2", "b9", "b10"]
    assert "saved twice (2)" in caplog.text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_subject_file_keeps_blank_and_repeated_messages(encoding, tmp_path):
    listed = messages([(day(2), "mañana"), (day(1), None), (day(3), 7)])
    listed += [listed[0] | {"platform": "Twitch", "unknown": [1]}]
    content = json.dumps(listed, ensure_ascii=False).encode(encoding)
    found = er.read(put(tmp_path / "user1.JSON", content))
    assert found.subjects == ["user1"]
    assert found.posts["text"].to_list() == ["", "mañana", "mañana", "7"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('[{"id_message": 1, "message": "secret', "not well-formed JSON"),
        ("", "empty or cut off"),
        ("[" * 200_000, "nested too deeply"),
        ('[{"id_message": 1, "message": "secret"}, "secret"]', "item 2"),
        ('[{"id_message": 1, "message": "secret", "nick": "a"}, {"message": ""}]', "no 'nick'"),
    ],
    ids=range(5),
)
def test_a_damaged_subject_file_is_refused(content, cause, tmp_path):
    put(tmp_path / "a.json", messages([(day(1), "hola")]))
    put(tmp_path / "b.json", content)
    with pytest.raises(er.InputError, match=rf"b\.json.*{cause}") as refusal:
        er.read(tmp_path)
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize(
    "date",
    ["2024-02-01 09:00:00", "2024-02-01 09:00:00 UTC", "2024-02-01T10:00:00.000+0100", 1706778000],
)
def test_a_servers_date_may_have_any_iso_form(date):
    posts = posts_of([{"nick": "a", "message": "", "date": date}])
    assert posts["time"].to_list() == [datetime(2024, 2, 1, 9, tzinfo=UTC)]


VALUES = st.none() | st.integers() | st.floats() | st.text(st.characters()) | st.just("\ud83d")
ODD_DATES = st.sampled_from(["0001-01-01T00:00+05:00", "24-02-01 09:00:00", "2024-02-31 09:00:00"])


@given(
    st.lists(st.tuples(VALUES, VALUES | ODD_DATES)), st.sampled_from(["message", "content", "body"])
)
def test_no_value_stops_a_round(values, key):
    who = {"targetSubject": "a", "author": "a"} if key == "body" else {"nick": "a"}
    posts = posts_of([{**who, key: text, "date": date} for text, date in values])
    assert posts["subject"].to_list() == ["a"] * len(values)
    assert not posts["text"].has_nulls()
