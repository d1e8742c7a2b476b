import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from earlyrisk import InputError, read
from earlyrisk.cli.main import app
from earlyrisk.readers.table.encoding import as_utf8

SPANISH = "Mañana será otro día. ¿Qué más da? Últimamente el niño está triste y no sé por qué"
CHINESE = "我最近总是睡不着，觉得生活没有意思。"


def table(folder, text, encoding, name="posts.csv"):
    (folder / name).write_bytes(("subject,text\n" + f"a,{text}\n" * 5).encode(encoding))
    return folder / name


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (SPANISH, "cp1252"),
        (SPANISH, "mac-roman"),
        (SPANISH, "cp850"),
        (SPANISH, "utf-16"),
        (SPANISH, "utf-16-le"),
        ("Dziś znowu nie mogę spać i czuję się źle. Wszystko mnie męczy już od świąt", "cp1250"),
        ("Bugün çok yorgunum ve uyuyamıyorum. Her şey anlamsız geliyor değil mi", "cp1254"),
        ("Я не могу спать и очень устала. Всё кажется бессмысленным", "cp1251"),
        ("요즘 잠을 잘 못 자고 너무 피곤해요", "euc-kr"),
        (CHINESE, "gb18030"),
        ("我最近總是睡不著，覺得生活沒有意思。", "big5"),
    ],
)
def test_another_encoding_is_read_and_named(tmp_path, caplog, text, encoding):
    assert read(table(tmp_path, text, encoding)).posts["text"].to_list() == [text] * 5
    assert caplog.text.count("posts.csv is not UTF-8, and was read as") == 1


#: Each would pass for a mark of another encoding.
LOOKALIKES = [
    "Hi +AGEAYgBj- there",
    "~{<:Ky2;S{#,NpJ)l6HK!#~}",
    "\x1b$B$3$s\x1b(B" + " and so on" * 30,
    '<meta charset="cp864"> 5%',
    '<meta charset="shift_jis">',
    '<meta charset="cp037">',
    "# coding: latin-1",
    "x" * 210_000,
]


@given(
    st.lists(
        st.sampled_from(LOOKALIKES) | st.text(st.characters(exclude_categories=["Cs", "Cc"])),
        max_size=4,
    )
)
def test_utf8_is_read_as_it_is(tmp_path_factory, parts):
    file = tmp_path_factory.mktemp("t") / "posts.txt"
    file.write_bytes(content := "\n".join(["subject,text", *parts]).encode())
    assert as_utf8(file) == content


@pytest.mark.parametrize("text", ["a\x01b\x02c", "\x1b[0m red", "a\0b", "sí\x07no"])
def test_control_characters_do_not_make_a_short_file_binary(tmp_path, text):
    (file := tmp_path / "posts.jsonl").write_text(f'{{"subject": "a", "text": "{text}"}}', "utf-8")
    assert as_utf8(file) == file.read_bytes()
    assert read(table(tmp_path, text, "utf-8")).subjects == ["a"]


def test_a_picture_is_no_table(tmp_path):
    (tmp_path / "posts.csv").write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(range(256)))
    with pytest.raises(InputError, match="cannot be read as utf-8"):
        read(tmp_path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_nothing_is_said_of_utf8(tmp_path, caplog, encoding):
    for text in ("plain", SPANISH):
        as_utf8(table(tmp_path, text, encoding))
    assert not caplog.text


def test_the_users_word_settles_a_file_that_is_valid_utf8_by_chance(tmp_path):
    file = table(tmp_path, "Ich weiß…", "cp1252")
    assert read(file, encoding="cp1252").posts["text"][0] == "Ich weiß…"
    out = tmp_path / "out.jsonl"
    result = CliRunner().invoke(app, f"convert {file} --out {out} --encoding cp1252")
    assert result.exit_code == 0
    assert json.loads(out.read_bytes().splitlines()[0])["text"] == "Ich weiß…"


def test_the_encoding_is_that_of_every_table(tmp_path):
    (tmp_path / "posts.jsonl").write_bytes('{"subject": "Íñigo", "text": "sí"}'.encode("cp850"))
    (tmp_path / "labels.csv").write_bytes("subject,label\nÍñigo,1\n".encode("cp850"))
    cohort = read(tmp_path, encoding="cp850")
    assert (cohort.posts.rows(), dict(cohort.labels)) == ([("Íñigo", "sí")], {"Íñigo": True})


@pytest.mark.parametrize(
    ("encoding", "message"),
    [
        ("klingon", "There is no encoding 'klingon'"),
        ("hex", "There is no encoding 'hex'"),
        ("utf-8", "posts.csv: this cannot be read as utf-8"),
    ],
)
def test_a_wrong_encoding_is_refused(tmp_path, encoding, message):
    with pytest.raises(InputError, match=message) as caught:
        read(table(tmp_path, SPANISH, "cp1252"), encoding=encoding)
    assert "otro" not in str(caught.value)


@pytest.mark.parametrize("encoding", ["utf-8", "gb18030"])
def test_a_file_that_is_cut_within_a_character_is_refused(tmp_path, encoding):
    file = table(tmp_path, CHINESE, encoding)
    file.write_bytes(file.read_bytes()[:-2])
    with pytest.raises(InputError, match=r"cut off|or is damaged"):
        read(file)


@pytest.mark.parametrize("last", [b"b,caf\xe9\n", "b,好累".encode()[:-1]])
def test_damaged_utf8_is_refused_at_its_line(tmp_path, last):
    file = tmp_path / "posts.csv"
    file.write_bytes(("subject,text\n" + "a,El niño está triste\n" * 20).encode() + last)
    with pytest.raises(InputError, match="line 22: this is UTF-8 but for"):
        read(file)
