import shutil
from contextlib import suppress
from datetime import datetime, timedelta

import pytest
from chats import Said, write_whatsapp
from hypothesis import given
from hypothesis import strategies as st

import earlyrisk as er
from earlyrisk.readers.archives import Bundle
from earlyrisk.readers.exports.whatsapp import reader as whatsapp
from earlyrisk.readers.options import ReadOptions

ANDROID, IPHONE = "23/07/2023, 18:40 - ", "[23/07/2023, 18:40:00] "
START = datetime(2023, 7, 23, 18, 40)


def exports(path, **options):
    return list(whatsapp.find(Bundle(path), ReadOptions(**options)))


def chat(folder, *lines, name="chat.txt", **options):
    (folder / name).write_bytes("\n".join(lines).encode())
    (export,) = exports(folder, **options)
    return export


def texts(export):
    return export.messages["text"].to_list()


@pytest.mark.parametrize(
    ("header", "clock"),
    [
        ("7/23/23, 6:40\u202fPM - ", "18:40"),
        ("7/23/23, 12:40 am - ", "00:40"),
        ("7/23/23, 12:40 PM – ", "12:40"),
        ("23/07/2023, 18:40 - ", "18:40"),
        ("23/7/2023 6:40 p.\u00a0m. - ", "18:40"),
        ("23/7/23, 12:40 a. m. - ", "00:40"),
        ("23/7/23, 6:40\u2009p.m. - ", "18:40"),
        ("[23/7/23, 18:40:07] ", "18:40:07"),
        ("\ufeff\u200e[23/07/2023, 6:40:07\u202fPM] ", "18:40:07"),
        ("[23/7/23, 6:40:07\u202fp.\u00a0m.] ", "18:40:07"),
        ("\u200f23/07/2023, 18:40\u200f - ", "18:40"),
        ("2023/7/23 18:40 - ", "18:40"),
        ("2023-07-23, 6:40 p.m. - ", "18:40"),
        ("[2023/7/23 下午6:40:07] ", "18:40:07"),
        ("2023/7/23 6:40 下午 - ", "18:40"),
        ("2023/7/23 上午 6:40 - ", "06:40"),
        ("2023/7/23 凌晨12:40 - ", "00:40"),
        ("2023/7/23 中午11:40 - ", "11:40"),
        ("2023/7/23 中午12:40 - ", "12:40"),
        ("2023/7/23 中午1:40 - ", "13:40"),
        ("2023/7/23 晚上8:40 - ", "20:40"),
        ("2023. 7. 23. 오후 6:40 - ", "18:40"),
        ("23.07.23, 18:40 - ", "18:40"),
        ("23-07-2023 18:40 - ", "18:40"),
        ("23/07/23 18.40 - ", "18:40"),
        ("23.7.2023 klo 6.40 - ", "06:40"),
    ],
)
def test_every_spelling_of_a_header(tmp_path, header, clock):
    export = chat(tmp_path, f"{header}Ana: well: so - so [1] x")
    time = datetime.fromisoformat(f"2023-07-23 {clock}")
    assert export.messages.select("author", "text", "time").rows() == [
        ("Ana", "well: so - so [1] x", time)
    ]


def dated(folder, *dates, **options):
    export = chat(folder, *(f"{date}/23, 10:00 - Ana: hi" for date in dates), **options)
    return [f"{time:%b %d}" for time in export.messages["time"]]


def test_the_order_of_dates_is_chosen_once_a_file(tmp_path):
    assert dated(tmp_path, "1/2", "13/2") == ["Feb 01", "Feb 13"]
    assert dated(tmp_path, "1/2", "1/13", date_order="day-first") == ["Jan 02", "Jan 13"]
    assert dated(tmp_path, "9/2", "1/3") == ["Feb 09", "Mar 01"]
    assert dated(tmp_path, "2/9", "3/1") == ["Feb 09", "Mar 01"]
    assert dated(tmp_path, "4/4") == ["Apr 04"]
    assert dated(tmp_path, "1/2", "1/3", date_order="month-first") == ["Jan 02", "Jan 03"]
    with pytest.raises(er.InputError, match=r"line 1.*--date-order"):
        dated(tmp_path, "1/2", "1/3")
    with pytest.raises(er.InputError, match="line 3: there is no such date"):
        dated(tmp_path, "13/2", "14/2", "2/15")


def test_an_unknown_half_of_the_day_is_not_guessed(tmp_path):
    with pytest.raises(er.InputError, match="24-hour"):
        chat(tmp_path, "23.07.23, 6:40 nachm. - Ana: hallo")


def test_a_message_goes_on_to_the_next_header(tmp_path):
    family = "👩\u200d👧 a\u2028b\x85c"
    export = chat(tmp_path, f"{ANDROID}Ana: one", "", "note: two", f"{ANDROID}Bo: {family}", "")
    assert texts(export) == ["one\n\nnote: two", family]


def test_pasted_chats_are_not_the_senders_words(tmp_path):
    export = chat(
        tmp_path,
        f"{ANDROID}Ana: look",
        "[7/20/23, 9:00:00 AM] Cy: theirs",
        "and more of theirs",
        "7/20/23, 9:01 AM - Cy: theirs",
        "can you believe it",
        f"{ANDROID}Ana: [20/7 9:00] Cy: theirs",
        "[9:01, 20/7/2023] Cy: theirs",
        f"{ANDROID}Ana: my plan",
        "24/7/23 9:00 - dentist",
    )
    assert texts(export) == ["look\ncan you believe it", "my plan\n24/7/23 9:00 - dentist"]
    assert export.read_report.skipped["chats pasted into a message"] == 2


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        (f"{ANDROID}Bo left", "system lines"),
        (f"{ANDROID}Bo left\nwith: more", "system lines"),
        (f'{ANDROID}Bo created group "Trip: May"', "system lines"),
        (f'{ANDROID}Bo changed the subject from "A" to "B: c"', "system lines"),
        (f"{ANDROID}Bo creó el grupo “Viaje: mayo”.", "system lines"),
        (f"{ANDROID}Ana: Missed voice call", "system lines"),
        (f"{ANDROID}Ana: POLL:\nWhen?\nOPTION: now (1 vote)", "system lines"),
        (f"{IPHONE}Trip: \u200eBo hat die Gruppe verlassen", "system lines"),
        (f"{IPHONE}Bo: Messages and calls are end-to-end encrypted. No one else.", "system lines"),
        (f"{ANDROID}Ana: This message was deleted", "deleted messages"),
        (f"{IPHONE}Ana: \u200eEliminaste este mensaje.", "deleted messages"),
        (f"{ANDROID}Ana: 你已刪除此訊息", "deleted messages"),
        (f"{ANDROID}Ana: 这条消息已删除", "deleted messages"),
        (f"{ANDROID}Ana: <Media omitted>", "media and files without words"),
        (f"{ANDROID}Ana: <Multimedia omitido>", "media and files without words"),
        (f"{ANDROID}Ana: <省略影音内容>", "media and files without words"),
        (f"{ANDROID}Ana: <Без медиафайлов>", "media and files without words"),
        (f"{ANDROID}Ana: null", "media and files without words"),
        (f"{ANDROID}Ana: tax.pdf (file attached)\ntax.pdf", "media and files without words"),
        (f"{ANDROID}Ana: STK-20230723-WA1.webp (file attached)", "media and files without words"),
        (f"{IPHONE}Ana: \u200eimage omitted", "media and files without words"),
        (f"{IPHONE}Ana: imagen omitida", "media and files without words"),
        (f"{IPHONE}Ana: \u200e貼圖已略去", "media and files without words"),
        (f"{IPHONE}Ana: a.pdf • 2 pages \u200edocument omitted", "media and files without words"),
        (f"{IPHONE}Ana: a.pdf \u200e<attached: 01-a.pdf>", "media and files without words"),
        (f"{IPHONE}Ana: \u200e<附件: gone.jpg>", "pictures whose file is missing"),
        (f"{ANDROID}Ana: ubicación: https://maps.google.com/?q=1.5,2.5", "locations"),
        (f"{IPHONE}Ana: Cafe\n1 Elm St\n\u200eOrt: https://maps.google.com/?q=1,2", "locations"),
        (f"{ANDROID}Ana: Dr Lee.vcf (Datei angehängt)", "contact cards"),
        (f"{IPHONE}Ana: \u200e<attached: 02-Dr Lee.vcf>", "contact cards"),
        (f"{ANDROID}Ana:", "blank messages"),
    ],
)
def test_what_the_sender_did_not_type_is_counted(tmp_path, line, reason):
    header = IPHONE if line.startswith("[") else ANDROID
    export = chat(tmp_path, line, f"{header}Ana: hi")
    assert (texts(export), export.read_report.skipped) == (["hi"], {reason: 1})


@pytest.mark.parametrize("header", [ANDROID, IPHONE])
def test_words_that_look_like_placeholders_stay(tmp_path, header):
    said = [
        "is this end-to-end encrypted?",
        "This message was deleted by mistake",
        "the paper had an image omitted",
        "<sigh>",
        "<3 you >",
        "notes.txt (the old one)",
        'she said "go"',
    ]
    export = chat(tmp_path, *(f'{header}Ana "Nita": {text}' for text in said))
    assert texts(export) == said


def test_captions_and_edited_messages_keep_their_words(tmp_path):
    android = ["a <This message was edited>", "<Media omitted>\nb", "c <Se editó este mensaje.>"]
    assert texts(chat(tmp_path, *(f"{ANDROID}Ana: {body}" for body in android))) == ["a", "b", "c"]
    iphone = ["a \u200e<Nachricht bearbeitet>", "b \u200eimage omitted", "c \u200e<adjunto: 1.mp4>"]
    assert texts(chat(tmp_path, *(f"{IPHONE}Ana: {body}" for body in iphone))) == ["a", "b", "c"]


@pytest.mark.parametrize("iphone", [False, True])
@pytest.mark.parametrize("zipped", [False, True])
def test_pictures_come_with_their_captions(tmp_path, iphone, zipped):
    picture = tmp_path / "picture.jpg"
    picture.write_bytes(b"\xff\xd8\xff")
    posts = [Said("Ana", START, "grey\nsky", picture), Said("Ana", START, "", picture)]
    path = write_whatsapp(tmp_path / "p1", [*posts, ("Ana", START, "hi")], iphone=iphone).parent
    path = shutil.make_archive(path, "zip", path) if zipped else path
    cohort = er.read(path, author="ana")
    assert cohort.posts["text"].to_list() == ["grey\nsky", "", "hi"]
    assert cohort.posts["image"].list.len().to_list() == [1, 1, 0]


def test_a_picture_is_found_in_any_language_but_never_outside(tmp_path):
    (tmp_path / "p1").mkdir()
    for name in ("outside.jpg", "p1/IMG-20230723-WA0001.jpg"):
        (tmp_path / name).touch()
    lines = ["IMG-20230723-WA0001.jpg (Datei angehängt)", "../outside.jpg (Datei angehängt)\nhi"]
    export = chat(tmp_path, *(f"{ANDROID}Ana: {line}" for line in lines), name="p1/c.txt")
    inside = str(tmp_path / "p1/IMG-20230723-WA0001.jpg")
    assert export.messages.select("text", "image").rows() == [("", [inside]), ("hi", [])]


def test_overlapping_exports_count_once_and_repeats_stay(tmp_path):
    said = [("Ana", "one"), ("Bo", "hm"), ("Ana", "ok"), ("Ana", "ok"), ("Ana", "two\nlines")]
    posts = [
        (who, START + timedelta(seconds=25 * n), text) for n, (who, text) in enumerate(said, 1)
    ]
    posts[2] = ("Ana", posts[3][1], "ok")
    write_whatsapp(tmp_path / "p1/old", posts[:4])
    renamed = [(who.replace("Bo", "Bob"), time, text) for who, time, text in posts[1:]]
    write_whatsapp(tmp_path / "p1/new", renamed, iphone=True)
    cohort = er.read(tmp_path, author="Ana")
    assert cohort.posts["text"].to_list() == ["one", "ok", "ok", "two\nlines"]


def test_words_sent_to_two_chats_count_twice(tmp_path):
    for other in ("Bo", "Cy"):
        posts = [("Ana", START, "good night"), (other, START, f"{other} waves")]
        write_whatsapp(tmp_path / "p1", posts, title=other)
    assert er.read(tmp_path, author="Ana").posts["text"].to_list() == ["good night"] * 2


def test_names_are_noted_for_pseudonymising(tmp_path):
    export = chat(
        tmp_path,
        f'{ANDROID}You created group "Fern club"',
        f"{ANDROID}~\u202fAna: ask @\u2068Cy Ode\u2069",
        f"{ANDROID}\u202a+1 555 0100\u202c: <Media omitted>",
        name="与小组的 WhatsApp 聊天.txt",
    )
    assert export.read_report.names == {"Fern club", "Ana", "Cy Ode", "+1 555 0100", "小组"}
    assert export.read_report.formats == {"WhatsApp export": 1}


@pytest.mark.parametrize(
    ("count", "last", "warns"),
    [(39_990, "hi", True), (9_990, "hi", False), (9_990, "a.jpg (file attached)", True)],
)
def test_an_export_near_its_cap_is_noted(tmp_path, count, last, warns):
    export = chat(tmp_path, *[f"{ANDROID}Ana: hi"] * count, f"{ANDROID}Ana: {last}")
    assert bool(export.read_report.notes) == warns


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_a_chat_saved_again_reads_the_same(tmp_path, encoding, newline):
    lines = ["of a message cut away", f"{ANDROID}Ana: mañana", "sí", *[f"{ANDROID}Bo: adiós"] * 2]
    (tmp_path / "x.TXT").write_bytes(newline.join(lines).encode(encoding))
    (export,) = exports(tmp_path)
    assert texts(export) == ["mañana\nsí", "adiós", "adiós"]
    assert export.read_report.skipped == {"lines before the first message": 1}


@pytest.mark.parametrize(
    "text",
    [
        "",
        "subject1 1\nsubject2 0",
        "2023-07-23 18:40\tana\tso - note: hi",
        f'subject\ttext\nana\t"look\n{ANDROID}A: a\n{ANDROID}B: b\n{ANDROID}A: c"',
        f"{ANDROID}slept badly",
    ],
)
def test_other_text_files_are_no_chats(tmp_path, text):
    (tmp_path / "file.txt").write_text(text)
    assert exports(tmp_path) == exports(tmp_path / "file.txt") == []


@given(
    st.lists(st.from_regex(r"[a-z安é]([a-z :\n]*[a-z😢])?", fullmatch=True), min_size=1),
    st.booleans(),
)
def test_what_is_written_is_read(tmp_path_factory, said, iphone):
    said = [f"{text}." for text in said]
    posts = [("Ana", START + timedelta(hours=n), text) for n, text in enumerate(said)]
    (export,) = exports(write_whatsapp(tmp_path_factory.mktemp("chat"), posts, iphone=iphone))
    assert export.messages.select("author", "time", "text").rows() == posts
    assert export.messages["key"].is_unique().all()


HEADERS = st.from_regex(
    r"\n\[?[0-9]{1,4}[/.][0-9]{1,2}[/.][0-9]{1,4},? [0-2]?[0-9]:[0-5]0( pm| x)?(\]| -) A: ",
    fullmatch=True,
)
PIECES = [f"\n{ANDROID}", f"\n{IPHONE}", "A: ", "\u200e", "<a: 1.jpg>", "\0.jpg (file attached)"]


@given(st.lists(HEADERS | st.sampled_from(PIECES) | st.text(max_size=5)), st.binary(max_size=2))
def test_any_input_gives_a_cohort_or_a_clear_error(tmp_path_factory, pieces, end):
    folder = tmp_path_factory.mktemp("chat")
    (folder / "chat.txt").write_bytes("".join(pieces).encode() + end)
    with suppress(er.InputError):
        assert not er.read(folder, all_authors=True).posts["time"].has_nulls()


def test_marked_forwards_and_bracketed_placeholders_are_not_the_senders_words(tmp_path):
    bodies = ["[Forwarded] Pass this on", "[Reenviado] <imagen omitida>", "<image omitted>"]
    bodies += ["<documento omitido> plan.pdf", "<image omitted> my fern", "I [Forwarded] it"]
    export = chat(tmp_path, *(f"{IPHONE}Ana: {body}" for body in bodies))
    assert texts(export) == ["my fern", "I [Forwarded] it"]
    assert export.read_report.skipped["forwards"] == 2
