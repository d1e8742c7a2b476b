import weakref
from datetime import timedelta

import polars as pl
import pytest
from chats import write_dump, write_reddit, write_whatsapp
from exports import (
    START,
    posts_of,
    telegram_account,
    telegram_chat,
    telegram_id,
    telegram_message,
    timelines,
    write_instagram,
    write_json,
    write_telegram,
    zipped,
)
from hypothesis import given
from hypothesis import strategies as st

import earlyrisk as er
from earlyrisk.data.read_report import ReadReport
from earlyrisk.readers.exports import study
from earlyrisk.readers.exports.export import Export, Platform

MARTA, IKER = (f"user{telegram_id(name)}" for name in ("Marta", "Iker"))


def chat(file, *lines, number=7, first=1):
    """Write a Telegram chat from lines such as "Marta: hello"."""
    pairs = (line.split(": ") for line in lines)
    messages = [
        telegram_message(first + n, text, sender, START + timedelta(minutes=n))
        for n, (sender, text) in enumerate(pairs)
    ]
    return write_json(file, telegram_chat(messages, number))


def platform_of_notes(export):
    def files_in(bundle):
        return bundle.ending(".notes")

    return Platform(lambda bundle, _: map(export, files_in(bundle)), files_in, ".notes")


@pytest.fixture
def notebooks(monkeypatch):
    """Add a platform that, like WhatsApp, has only names and local times."""

    def export(file):
        lines = [line.split(": ") for line in file.read_text("utf-8").splitlines()]
        messages = pl.DataFrame(lines, ["author", "text"], orient="row")
        messages = messages.with_columns(time=START.replace(tzinfo=None), key="text")
        return Export("Notebook", file, file.parent, messages, ReadReport())

    def write(file, *lines):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("\n".join(lines), "utf-8")

    monkeypatch.setattr(study, "PLATFORMS", [*study.PLATFORMS, platform_of_notes(export)])
    return write


def test_each_subfolder_or_zip_is_a_participant_whose_exports_merge_in_time(tmp_path):
    root = tmp_path / "study"
    write_instagram(root / "007/ig", posts_of(["first", "third"]))
    write_telegram(root / "007/tg", posts_of(["second"], START + timedelta(minutes=5)))
    zipped(write_telegram(tmp_path / "x", posts_of(["alone"]), donor="Ane"), root / "p.2.zip")
    (root / "empty").mkdir()
    write_json(root / "other/settings.json", {})
    (root / "labels.csv").write_text("subject,label\n007,1\np.2,0\n")
    cohort = er.read(root)
    assert timelines(root) == {"007": ["first", "second", "third"], "p.2": ["alone"]}
    assert cohort.posts["platform"][:2].to_list() == ["Instagram", "Telegram"]
    assert dict(cohort.labels) == {"007": True, "p.2": False}
    assert cohort.read_report.notes == (
        "No post can be read in 2 subfolders: 'empty', 'other'.",
        "Not read as posts: 1 file in no known export ('other/settings.json').",
    )
    for inside in ("", "study"):
        packed = er.read(zipped(root, tmp_path / f"all{inside}.zip", inside))
        assert packed.posts.equals(cohort.posts)
        assert dict(packed.labels) == dict(cohort.labels)
    with pytest.raises(er.InputError, match="no time zone 'Bilbao'"):
        er.read(root, timezone="Bilbao")


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(1, 6)), min_size=1, max_size=3))
def test_overlapping_exports_count_once(tmp_path_factory, spans):
    root, posts = tmp_path_factory.mktemp("study"), posts_of(["ok"] * 12)
    for n, (start, length) in enumerate(spans):
        part = posts[start : start + length]
        write_instagram(root / f"p1/ig{n}", part)
        write_telegram(root / f"p1/tg{-n}", part, whole_account=n == 0)
    covered = sorted({row for start, length in spans for row in range(start, start + length)})
    times = [posts[row]["time"] for row in covered for _platform in range(2)]
    assert er.read(root).posts["time"].to_list() == times


def test_chats_may_share_message_ids_and_a_copy_with_its_picture_wins(tmp_path):
    chat(tmp_path / "p1/a.json", "Marta: ok", number=1)
    chat(tmp_path / "p1/b.json", "Marta: ok", number=2)
    again = telegram_chat([telegram_message(1, "ok", time=START, photo="1.jpg")], 1)
    write_json(tmp_path / "p1/c.json", again)
    (tmp_path / "p1/1.jpg").touch()
    cohort = er.read(tmp_path, author="Marta")
    assert sorted(cohort.posts["image"].list.len()) == [0, 1]
    assert cohort.read_report.skipped == {"copies in overlapping exports": 1}


def test_subjects_csv_names_donors_and_zones(tmp_path, notebooks):
    chat(tmp_path / "p1/chat.json", "Marta: telegram", "Iker: his")
    notebooks(tmp_path / "p1/a.notes", "\u202a+34 600-111\u202c: notebook", "Iker: his")
    notebooks(tmp_path / "p2/a.notes", "Marta: hers", "~ Na: mine")
    table = "Subject;Author;Timezone\np1;marta | 34600111;{}\np2;Na;\n"
    (tmp_path / "subjects.csv").write_text(table.format(""))
    assert "in UTC are mixed for 1 participant:" in er.read(tmp_path).read_report.notes[0]
    (tmp_path / "subjects.csv").write_text(table.format("Europe/Madrid"))
    cohort = er.read(tmp_path, timezone="America/Lima")
    assert cohort.posts.select("text", "time", "utc_offset_minutes").rows() == [
        ("notebook", START - timedelta(hours=2), 120),
        ("telegram", START, 120),
        ("mine", START + timedelta(hours=5), -300),
    ]
    assert cohort.read_report.notes == ()
    (tmp_path / "subjects.csv").write_text(table.format("Bilbao"))
    with pytest.raises(er.InputError, match=r"subjects\.csv, subject 'p1': .* zone 'Bilbao'"):
        er.read(tmp_path)


@pytest.mark.parametrize(
    ("author", "fault"),
    [
        ((), "does not say who made it"),
        ("Martha", "no author goes by 'Martha'"),
        (["Marta", "Iker"], "several authors go by"),
    ],
)
def test_an_unidentified_donor_is_an_error_that_lists_the_candidates(tmp_path, author, fault):
    write_instagram(tmp_path / "p1/ig", posts_of(["a post"]))
    chat(tmp_path / "p1/chat.json", "Marta: one", "Iker: two")
    with pytest.raises(er.InputError, match=fault) as refusal:
        er.read(tmp_path, author=author)
    assert all(part in str(refusal.value) for part in (f"Marta ({MARTA})", "Iker (user", "'p1'"))


def test_a_chat_in_which_the_donor_never_wrote_passes_but_no_misspelt_name(tmp_path, notebooks):
    chat(tmp_path / "p1/a.json", "Iker: his", number=1)
    chat(tmp_path / "p1/b.json", "Marta: hers", number=2)
    notebooks(tmp_path / "p1/c.notes", "Marta R: hers too")
    (tmp_path / "subjects.csv").write_text("subject,author\np1,Marta\n")
    cohort = er.read(tmp_path)
    assert cohort.posts["text"].to_list() == ["hers"]
    assert "'p1: a.json', 'p1: c.notes'" in cohort.read_report.notes[0]
    (tmp_path / "subjects.csv").write_text("subject,author\np1,Marta|Martha R\n")
    with pytest.raises(er.InputError, match=r"c\.notes: no author goes by 'Martha R'"):
        er.read(tmp_path)


def test_another_participants_words_are_never_taken_for_the_donors(tmp_path, notebooks):
    notebooks(tmp_path / "p1/a.notes", "Marta: hers")
    notebooks(tmp_path / "p1/b.notes", "Iker: his")
    with pytest.raises(er.InputError, match="several authors"):
        er.read(tmp_path, author=["Marta", "Iker"])


def test_a_namesake_is_told_from_the_donor_by_id(tmp_path):
    chat(tmp_path / "p1/a.json", "Marta: hers", number=1)
    namesake = telegram_message(1, "not hers", from_id="user5")
    write_json(tmp_path / "p1/b.json", telegram_chat([namesake], 2))
    with pytest.raises(er.InputError, match="several authors go by 'Marta'"):
        er.read(tmp_path, author="Marta")
    assert timelines(tmp_path, author=MARTA) == {"p1": ["hers"]}
    write_json(tmp_path / "p1/c.json", telegram_account([]))
    assert timelines(tmp_path, author="Marta") == {"p1": ["hers"]}


def test_an_author_who_is_not_the_donor_is_reported(tmp_path):
    cohort = er.read(write_telegram(tmp_path, posts_of(["hers"])), author="Iker")
    assert cohort.posts["text"].to_list() == ["hers"]
    assert cohort.read_report.notes == ("No donor goes by 1 name given with --author: 'Iker'.",)


def test_two_accounts_merge_only_where_subjects_csv_says_so(tmp_path):
    write_instagram(tmp_path / "p1/a", posts_of(["public"]), username="marta.r")
    write_instagram(
        tmp_path / "p1/b", posts_of(["for friends"], START + timedelta(1)), username="m.again"
    )
    with pytest.raises(er.InputError, match="several Instagram accounts"):
        er.read(tmp_path)
    (tmp_path / "subjects.csv").write_text("subject,author\np1,@marta.r|m.again\n")
    assert timelines(tmp_path) == {"p1": ["public", "for friends"]}


def test_one_account_in_two_subfolders_is_reported(tmp_path):
    for name in ("p1", "p2"):
        write_telegram(tmp_path / name, posts_of(["hers"]))
    assert "may be one person: 'p1', 'p2'" in er.read(tmp_path).read_report.notes[0]


def test_all_authors_neither_merges_namesakes_nor_splits_an_id(tmp_path, notebooks):
    chat(tmp_path / "p1/a.json", "Marta: ok", "Iker: fine")
    chat(tmp_path / "p2/a.json", "Marta: ok", "Iker: fine", "Marta: later", first=0)
    renamed = telegram_message(8, "renamed", "M.", from_id=MARTA)
    namesake = telegram_message(9, "namesake", from_id="user5")
    write_json(tmp_path / "p2/b.json", telegram_chat([renamed, namesake], 8))
    notebooks(tmp_path / "p1/a.notes", "Mum: eat")
    notebooks(tmp_path / "p2/a.notes", "Mum: sleep")
    assert timelines(tmp_path, all_authors=True) == {
        MARTA: ["ok", "later", "renamed"],
        IKER: ["fine"],
        "user5": ["namesake"],
        "p1/Mum": ["eat"],
        "p2/Mum": ["sleep"],
    }


def test_an_export_in_no_subfolder_and_a_donor_without_posts_are_refused(tmp_path):
    write_json(tmp_path / "p1/a.json", telegram_account([]))
    with pytest.raises(er.InputError, match="no post here is the donor's own"):
        er.read(tmp_path)
    chat(tmp_path / "loose.json", "Marta: hers")
    with pytest.raises(er.InputError, match=r"'loose\.json' is in none"):
        er.read(tmp_path)


def test_other_peoples_messages_are_let_go_before_the_next_export_is_read(tmp_path, monkeypatch):
    earlier = []

    def export(file):
        assert [frame() for frame in earlier] == [None] * len(earlier)
        messages = pl.DataFrame({"author": ["me", "you"], "text": "a", "time": START, "key": "1"})
        earlier.append(weakref.ref(messages))
        return Export("Notebook", file, file.parent, messages, ReadReport(), donor="me")

    monkeypatch.setattr(study, "PLATFORMS", [platform_of_notes(export)])
    for name in "abc":
        (tmp_path / name).mkdir()
        (tmp_path / name / "x.notes").touch()
    assert er.read(tmp_path).subjects == ["a", "b", "c"]


def test_a_dump_in_a_participants_folder_is_one_more_export(tmp_path):
    write_telegram(tmp_path / "p1", posts_of(["by telegram"]), donor="Marta")
    write_reddit(tmp_path / "p2", comments=[("Ana_x", START + timedelta(1), "by export")])
    dump = tmp_path / "p2" / "RC.zst"
    write_dump(dump, [("Ana_x", START, "by dump"), ("bo", START, "another's")])
    with pytest.raises(er.InputError, match=r"RC.zst: .*participant 'p2'\? Name one"):
        er.read(tmp_path)
    (tmp_path / "subjects.csv").write_text("subject,author\np2,u/ana_x\n")
    assert er.read(tmp_path).posts.select("subject", "text").rows() == [
        *(("p1", "by telegram"), ("p2", "by dump"), ("p2", "by export"))
    ]
    dump.rename(tmp_path / dump.name)
    with pytest.raises(er.InputError, match=r"'p1/result.json' and the dump 'RC.zst'"):
        er.read(tmp_path)


def test_a_study_of_dumps_alone(tmp_path):
    for subject in ("p1", "p2"):
        (tmp_path / subject).mkdir()
        write_dump(tmp_path / subject / "RC.zst", [("ana", START, "hers"), ("bo", START, "his")])
    assert er.read(tmp_path, author="bo").subjects == ["bo"]  # only dumps, sorted into folders
    (tmp_path / "subjects.csv").write_text("subject,author\np1,ana\np2,bo\n")
    assert er.read(tmp_path).posts.select("subject", "text").rows() == [
        ("p1", "hers"),
        ("p2", "his"),
    ]


def test_the_dumps_of_a_study_within_data_are_not_one_participants(tmp_path):
    write_telegram(tmp_path / "p1", posts_of(["by telegram"]), donor="Marta")
    (tmp_path / "wave" / "p2").mkdir(parents=True)
    write_dump(tmp_path / "wave" / "p2" / "RC.zst", [("Marta", START, "by dump")])
    (tmp_path / "wave" / "labels.csv").write_text("subject,label\np2,1\n")
    with pytest.raises(er.InputError, match="looks like a study"):
        er.read(tmp_path, author="Marta")


def test_all_who_need_a_name_are_listed_at_once(tmp_path):
    for subject in ("p1", "p2", "p3"):
        write_whatsapp(tmp_path / subject, [("Ana", START, "hi"), ("Bo", START, "hello")])
    with pytest.raises(er.InputError, match=r"participant 'p1'.* 2 more .*: 'p2', 'p3'"):
        er.read(tmp_path, date_order="day-first")
