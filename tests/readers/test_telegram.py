import json
from codecs import BOM_UTF8
from datetime import timedelta

import pytest
from exports import (
    START,
    spoilt,
    telegram_account,
    telegram_chat,
    telegram_id,
    telegram_message,
    timelines,
    write_json,
    zipped,
)
from hypothesis import given, settings
from hypothesis import strategies as st

import earlyrisk as er
from earlyrisk.features.pictures.files import read_file

MARTA = f"user{telegram_id('Marta')}"
MIXED = [
    {"id": 1, "type": "service", "actor": "Leire", "members": ["Unai", None], "text": ""},
    telegram_message(2, ["so ", {"type": "italic", "text": "tired"}, " today"]),
    telegram_message(3, "a saying", forwarded_from=None),
    telegram_message(4, "a headline", forwarded_from="Nerea"),
    {"id": 5, "type": "unsupported"},
    telegram_message(6, "me too", "Iker", reactions=[{"recent": [{"from": "Jon"}]}]),
    telegram_message(7, [{"type": "blockquote", "text": "me too"}, "\nI know"]),
    telegram_message(8, "", file="stickers/1.webp", media_type="sticker"),
    telegram_message(9, "a recipe", via_bot="@cook_bot"),
    telegram_message(10, ["ask ", {"type": "mention", "text": "@ane_z"}]),
]


def account(folder, messages):
    return write_json(folder / "result.json", telegram_account([telegram_chat(messages)]))


def test_an_account_gives_the_donors_own_words_and_counts_the_rest(tmp_path):
    cohort = er.read(account(tmp_path / "p1", MIXED).parent)
    assert cohort.subjects == ["p1"]
    assert cohort.posts["text"].to_list() == ["so tired today", "I know", "ask @ane_z"]
    assert cohort.read_report.formats == {"Telegram export": 1}
    assert cohort.read_report.skipped == {
        "system lines": 1,
        "forwards": 2,
        "unsupported messages": 1,
        "other people's messages": 1,
        "quoted passages": 1,
        "messages without text or picture": 1,
        "messages made by bots": 1,
    }
    assert cohort.read_report.names == {"Marta"}
    [circle] = cohort.read_report.circles
    assert circle.names == {"Marta", "Iker", "Leire", "Unai", "Nerea", "Jon", "ane_z"}


@pytest.mark.parametrize("author", ["Marta", " marta", MARTA, MARTA.removeprefix("user")])
def test_one_chat_is_known_by_content_and_its_donor_by_name_or_id(tmp_path, author):
    file = write_json(tmp_path / "p7.JSON", telegram_chat(MIXED), sort_keys=True)
    file.write_bytes(BOM_UTF8 + file.read_bytes().replace(b"\n", b"\r\n"))
    assert timelines(file, author=author) == {"p7": ["so tired today", "I know", "ask @ane_z"]}


def test_left_chats_are_read_and_login_codes_never(tmp_path):
    unreadable = [{"id": "no decoder would take this"}]
    chats = [
        telegram_chat(unreadable, 1, "verification_codes"),
        telegram_chat(unreadable, 777000, "personal_chat", "Telegram"),
        telegram_chat([telegram_message(1, "note")], telegram_id("Marta"), "saved_messages"),
    ]
    left = [telegram_chat([telegram_message(1, "bye")], 2, "private_supergroup", None)]
    # Without personal information, the chat with oneself tells the donor.
    write_json(tmp_path / "result.json", {"chats": {"list": chats}, "left_chats": {"list": left}})
    cohort = er.read(tmp_path)
    assert cohort.posts["text"].to_list() == ["note", "bye"]
    assert cohort.read_report.skipped == {"chats of verification codes": 2}


def test_the_exporting_clock_gives_the_offset_unless_the_user_gives_a_zone(tmp_path):
    account(tmp_path, [telegram_message(0, "a"), telegram_message(1, "b", offset_hours=-3.5)])
    posts = er.read(tmp_path).posts
    assert posts["time"].to_list() == [START, START + timedelta(minutes=1)]
    assert posts["utc_offset_minutes"].to_list() == [120, -210]
    posts = er.read(tmp_path, timezone="Asia/Taipei").posts
    assert (posts["time"][0], posts["utc_offset_minutes"].to_list()) == (START, [480, 480])


def test_an_old_export_has_local_times_and_bare_ids(tmp_path):
    message = telegram_message(0, "a", from_id=telegram_id("Marta"))
    del message["date_unixtime"]
    account(tmp_path, [message])
    assert er.read(tmp_path).posts["time"][0] == START + timedelta(hours=2)
    assert er.read(tmp_path, timezone="Europe/Madrid").posts["time"][0] == START


@given(st.text(st.sampled_from('\\x01u"a é\x01\x1f\n\u2028😶'), max_size=12))
def test_invalid_escapes_and_unquoted_paths_leave_the_text_whole(tmp_path_factory, text):
    file = account(tmp_path_factory.mktemp("p"), [telegram_message(1, ["TEXT", "ENTITY"])])
    text = f'<{text} "document_id": x>'
    written = "".join(f"\\x{ord(c):02X}" if c in "\x01\x1f" else json.dumps(c)[1:-1] for c in text)
    entity = '{\n "document_id": (File not included. Change it, please.),\n "text": "!"\n}, '
    entity += '{\n "text": "?",\n "document_id": stickers/a b.webp\n}'
    file.write_text(file.read_text().replace('"ENTITY"', entity).replace("TEXT", written))
    assert er.read(file).posts["text"].to_list() == [text + "!?"]


def test_photos_load_from_a_zip_and_no_path_leads_outside(tmp_path):
    export = tmp_path / "study" / "p1"
    photos = ["photos/1.jpg", "../secret.jpg", str(tmp_path / "study/secret.jpg"), "(File not in)"]
    account(export, [telegram_message(n, "x" * n, photo=photo) for n, photo in enumerate(photos)])
    (export / "photos").mkdir()
    (export / "photos/1.jpg").write_bytes(b"a picture")
    (export.parent / "secret.jpg").write_bytes(b"not the donor's")
    for data in (export.parent, zipped(export, tmp_path / "p1.zip", "DataExport")):
        cohort = er.read(data)
        pictures = [list(map(read_file, paths)) for paths in cohort.posts["image"]]
        assert (cohort.subjects, pictures) == (["p1"], [[b"a picture"], [], [], []])
        assert cohort.read_report.skipped == {"pictures that are not in the export": 3}


@pytest.mark.parametrize(
    ("spoil", "fault"),
    [
        (lambda data: data[:-40], "is cut off"),
        (lambda data: data.replace(b'"id": 2', b'"id": [2]'), r"not laid out .*\[1\]\.id"),
        (lambda data: data.replace(b"tired", b"tir\xe9d"), "UTF-8"),
        (lambda data: data.replace(b'"sticker"', b"[" * 10**6), "nested too deeply"),
    ],
)
def test_a_damaged_file_is_refused_without_quoting_it(tmp_path, spoil, fault):
    file = account(tmp_path, MIXED)
    file.write_bytes(spoil(file.read_bytes()))
    with pytest.raises(er.InputError, match=fault) as refusal:
        er.read(tmp_path)
    assert "tired" not in str(refusal.value)


def test_html_is_refused_unless_json_lies_beside_it(tmp_path):
    (tmp_path / "messages.html").write_text("<html><head><title>Exported Data</title>")
    with pytest.raises(er.InputError, match="export again as JSON"):
        er.read(tmp_path)
    account(tmp_path, MIXED)
    assert len(er.read(tmp_path).posts) == 3


@settings(max_examples=120)
@given(
    spoilt(telegram_account([telegram_chat([*MIXED[:3], MIXED[5] | {"photo": "1.jpg"}])])),
    st.sampled_from([{}, {"all_authors": True}, {"author": "Marta", "timezone": "Asia/Tokyo"}]),
)
def test_any_file_gives_a_cohort_or_a_clear_error(tmp_path_factory, data, options):
    folder = tmp_path_factory.mktemp("p")
    (folder / "result.json").write_bytes(data)
    try:
        posts = er.read(folder, **options).posts
    except er.InputError as error:
        assert str(folder) in str(error)
        assert "tired" not in str(error)
    else:
        assert len(posts) == posts["text"].count() == posts["time"].count() > 0
