from xml.sax.saxutils import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st
from releases import individual, put, write_erisk

import earlyrisk as er
from earlyrisk.cli.demo_cohort import invented_cohort
from earlyrisk.readers.reading import read_posts
from earlyrisk.readers.releases.rounds import posts_of


def day(number):
    return f"2016-05-{number:02} 08:30:00"


def on_days(*texts):
    return [(day(number), text) for number, text in enumerate(texts, 1)]


def texts_in(tmp_path, content):
    return er.read(put(tmp_path / "s.xml", content)).posts["text"].to_list()


def test_blank_and_duplicate_writings_count_and_the_title_tells_the_kind(tmp_path):
    writings = [(day(1), "body", "title"), (day(2), "", "link"), (day(3), "[removed]", "gone")]
    writings += [(day(4), ""), (day(5), "again"), (day(5), "again")]
    posts = er.read(put(tmp_path / "s.xml", individual("s", writings))).posts
    assert posts["text"].to_list() == ["title\nbody", "link", "gone", "", "again", "again"]
    assert posts["kind"].to_list() == ["post"] * 3 + ["comment"] * 3


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("it wasn #8217;t me", "it wasn’t me"),
        ("salt  amp; pepper", "salt & pepper"),
        ("gt; a quote  lt;3", "> a quote <3"),
        ("x &amp;amp; y  amp;gt; z", "x & y > z"),
        ("a amp;#x21; &#233;", "a! é"),
        ("my #1; room #101; a lamp; it", "my #1; room #101; a lamp; it"),
        ("so <b>very</b> tired<!-- c --> now", "so very tired now"),
        ("<![CDATA[a < b & c]]>", "a < b & c"),
    ],
)
def test_entities_are_mended_and_no_text_is_lost(written, meant, tmp_path, caplog):
    assert texts_in(tmp_path, individual("s", on_days(written))) == [meant]
    assert not caplog.text


@pytest.mark.parametrize(
    ("written", "encoding", "meant"),
    [
        ("R&D &amp; more&nbsp;x &#233;", "utf-8", "R&D & more\xa0x é"),
        ("I <3 you <a> ]]> ok", "utf-8", "I <3 you <a> ]]> ok"),
        ("bell\x07rang\x00twice", "utf-8", "bell rang twice"),
        ("un café & más", "utf-16", "un café & más"),
    ],
)
def test_a_malformed_file_is_repaired_and_reported(written, encoding, meant, tmp_path, caplog):
    content = individual("s", on_days(written, "next")).encode(encoding)
    assert texts_in(tmp_path, content) == [meant, "next"]
    assert "Repaired 1 file of XML" in caplog.text


def test_xml_in_an_older_encoding_is_read_in_the_one_named(tmp_path):
    (tmp_path / "s.xml").write_bytes(individual("s", on_days("I didn’t go")).encode("cp1252"))
    assert er.read(tmp_path, encoding="cp1252").posts["text"].to_list() == ["I didn’t go"]


def test_a_missing_field_shifts_no_other(tmp_path):
    content = individual("s", [(day(1), "a"), (day(2), "b", "t")])
    assert texts_in(tmp_path, content.replace("<TITLE>  </TITLE>", "")) == ["a", "t\nb"]


@given(
    st.text(
        st.sampled_from([*"a &;#1<\n’", "amp;", "lt;", "#8217;"]).map(lambda s: s[0])
        | st.characters(categories=["L", "P", "S", "Zs"])
    ),
    st.sampled_from(["", " amp; x", "T"]),
)
def test_a_release_and_a_live_round_give_the_same_post(tmp_path_factory, text, title):
    content = individual("s", [(day(1), escape(text), title)])
    released = er.read(put(tmp_path_factory.getbasetemp() / "s.xml", content)).posts
    served = posts_of([{"nick": "s", "title": title.strip(), "content": text, "date": day(1)}])
    assert released.select(served.columns).equals(served)


@given(
    st.lists(st.integers(1, 4), min_size=2).filter(lambda days: len(set(days)) > 1), st.booleans()
)
def test_equal_dates_follow_the_direction_of_the_file(tmp_path_factory, days, newest_first):
    writings = [(day(number), f"n{k}") for k, number in enumerate(sorted(days))]
    content = individual("s", writings[::-1] if newest_first else writings)
    assert texts_in(tmp_path_factory.getbasetemp(), content) == [text for _, text in writings]


def test_a_shuffled_file_is_sorted_stably(tmp_path):
    writings = [(day(3), "d"), (day(2), "b"), (day(2), "c"), (day(1), "a"), (day(4), "e")]
    assert texts_in(tmp_path, individual("s", writings)) == [*"abcde"]


def test_a_writing_without_a_date_keeps_its_place(tmp_path, caplog):
    writings = [(day(3), "c"), ("", "b"), (day(1), "a")]
    assert texts_in(tmp_path, individual("s", writings)) == [*"abc"]
    assert "No date can be read for 1 post." in caplog.text


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (individual("s", on_days("secret", "secret"))[:-40], r"s\.xml, line \d+: .* cut off"),
        (individual("s", [("03/04/2016", "secret")]), r"s\.xml: no date"),
        (individual("s", []), "no subject here has any post"),
    ],
)
def test_a_file_past_repair_is_refused(content, cause, tmp_path):
    with pytest.raises(er.InputError, match=cause) as refusal:
        texts_in(tmp_path, content)
    assert "secret" not in str(refusal.value)


def test_an_empty_file_is_not_passed_over(tmp_path):
    put(tmp_path / "a.xml", individual("a", on_days("x")))
    put(tmp_path / "b.xml", "")
    with pytest.raises(er.InputError, match=r"b\.xml: this is empty"):
        er.read(tmp_path)


@pytest.mark.parametrize("more", ["", " & so repaired"])
def test_no_entity_is_expanded(more, tmp_path):
    outside = put(tmp_path / "outside.txt", "private")
    bomb = "".join(f'<!ENTITY e{n} "{f"&e{n + 1};" * 10}">' for n in range(9)) + '<!ENTITY e9 "x">'
    for declared in (bomb, f'<!ENTITY e0 SYSTEM "{outside.as_uri()}">'):
        content = f"<!DOCTYPE INDIVIDUAL [{declared}]>" + individual("s", on_days("&e0;" + more))
        with pytest.raises(er.InputError, match="declares entities"):
            texts_in(tmp_path, content)
    types = put(tmp_path / "outside.dtd", '<!ENTITY e0 "private">')
    content = f'<!DOCTYPE INDIVIDUAL SYSTEM "{types.as_uri()}">' + individual(
        "s", on_days("&e0; a")
    )
    assert texts_in(tmp_path, content) == ["&e0; a"]


def test_an_id_that_ends_in_a_number_is_no_chunk(tmp_path):
    for subject in ("user_1", "user_2"):
        put(tmp_path / f"{subject}.xml", individual(subject, on_days("x")))
    assert er.read(tmp_path).subjects == ["user_1", "user_2"]


def test_the_chunks_so_far_are_read_and_those_missing_are_named(tmp_path, caplog):
    for subject, chunk in [("test_a", 1), ("test_a", 2), ("test_b", 1)]:
        file = tmp_path / f"chunk_{chunk}" / f"{subject}_{chunk}.xml"
        put(file, individual(subject, [(day(1), f"c{chunk}")]))
    assert er.read(tmp_path).posts["text"].to_list() == ["c1", "c2", "c1"]
    assert "only these are here: 1, 2." in caplog.text
    assert "is missing for 1 subject." in caplog.text
    put(tmp_path / "chunk 1" / "test_a_1.xml", individual("test_a", on_days("x")))
    with pytest.raises(er.InputError, match="both chunk 1"):
        er.read(tmp_path)


def test_subjects_that_come_both_whole_and_in_chunks_are_read_once(tmp_path):
    cohort = invented_cohort(4)
    write_erisk(tmp_path, cohort, classes=("negative_examples", "positive_examples"))
    write_erisk(tmp_path, cohort, chunks="chunk{}", classes=("neg", "pos"))
    found = er.read(tmp_path)
    assert found.posts["text"].equals(cohort.posts["text"])
    assert dict(found.labels) == dict(cohort.labels)


def test_years_that_share_an_id_hold_one_person_or_two(tmp_path):
    files = {
        "2017_cases/pos/s1.xml": on_days("a", "b", "c"),
        "2018_cases/pos/s1.xml": on_days("a", "b", "c", "d", "e")[1:],
        "2017_cases/pos/s2.xml": on_days("f"),
        "2018_cases/neg/s2.xml": on_days("g"),
    }
    for name, writings in files.items():
        put(tmp_path / name, individual(name[-6:-4], writings))
    found = er.read(tmp_path)
    assert dict(found.labels) == {"s1": True, "2017_cases/s2": True, "2018_cases/s2": False}
    assert found.posts["text"].to_list() == [*"fgabcde"]


def test_each_year_takes_its_own_gold_file_alone(tmp_path):
    for year in ("2019", "2020", "2021"):
        put(tmp_path / year / "data" / "s.xml", individual("s", on_days(f"in {year}")))
    put(tmp_path / "2019" / "T1_erisk_golden_truth.txt", "s 1\n")
    put(tmp_path / "2020" / "T1_erisk_golden_truth.txt", "s\t0\r\n\r\n")
    assert dict(er.read(tmp_path).labels) == {"2019/data/s": True, "2020/data/s": False}


def test_one_id_for_two_people_in_one_release_is_refused(tmp_path):
    put(tmp_path / "pos" / "s.xml", individual("s", on_days("a")))
    put(tmp_path / "neg" / "s.xml", individual("s", on_days("b")))
    with pytest.raises(er.InputError, match="both of the subject 's'"):
        er.read(tmp_path)


def test_labels_that_disagree_stop_training_but_not_prediction(tmp_path):
    put(tmp_path / "pos" / "s.xml", individual("s", on_days("a")))
    put(tmp_path / "risk_golden_truth.txt", "s 0\n")
    with pytest.raises(er.InputError, match=r"one label in .*truth\.txt and another in .*pos"):
        er.read(tmp_path)
    assert read_posts(tmp_path).subjects == ["s"]
