import logging
import os
import shutil
from datetime import datetime, timedelta
from io import BytesIO

import numpy as np
import pillow_heif
import polars as pl
import pytest
from chats import write_whatsapp
from exports import posts_of, write_telegram, zipped
from hypothesis import given
from hypothesis import strategies as st
from pictures import draw
from PIL import Image, PngImagePlugin

import earlyrisk as er
from earlyrisk.features.pictures.decoding import read_picture
from earlyrisk.features.pictures.files import Fault
from earlyrisk.prepare.pseudonymising.metadata import without_metadata
from earlyrisk.pseudonymising import Key

KEY = Key(b"0123456789abcdef")
IDS = ["Oihana Zubiri", "p_002", "p_003", "p_004"]
SECRETS = ["oihana", "zubiri", "p_00", "iker", "marta", "quixley", "example.org", "600 111 222"]
SECRETS += ["1990", "77123", "seaside", "holiday", "donated", "lives with", "2024-05-03"]
SCORED = {"target": "phq9", "cutoff": 10, "window": "1d"}


def tagged(kind, **options):
    exif, file, text = Image.Exif(), BytesIO(), PngImagePlugin.PngInfo()
    exif.update({0x0112: 6, 0x013B: "seaside"})
    exif.get_ifd(0x8825)[18] = "seaside"
    text.add_text("Comment", "seaside")
    tags = {"xmp": b"<x>seaside</x>", "comment": b"seaside", "icc_profile": b"seaside"}
    if kind == "HEIF":
        pillow_heif.from_pillow(draw(0)).save(file, exif=exif.tobytes(), xmp=tags["xmp"])
    else:
        picture = draw(0).convert(options.pop("mode", "RGB"))
        picture.save(file, kind, exif=exif.tobytes(), pnginfo=text, **tags, **options)
    return file.getvalue()


@pytest.fixture
def key(tmp_path):
    (tmp_path / "key").write_bytes(KEY.secret)
    return tmp_path / "key"


@pytest.fixture
def study(tmp_path):
    folder, picture, broken = tmp_path / "donated", tmp_path / "holiday.jpg", tmp_path / "b.jpg"
    picture.write_bytes(tagged("JPEG"))
    broken.write_bytes(b"seaside")
    texts = ["Oihana here, P_003 to them", "ask Iker or me@example.org", "ring +34 600 111 222"]
    posts = posts_of(texts, step=timedelta(hours=20))
    posts[1]["image"], posts[2]["image"] = [picture], [broken]
    for person in IDS[:2]:
        write_telegram(folder / person, posts, donor=f"Marta {person[-1]}")
    zipped(write_telegram(tmp_path / "z", posts), folder / f"{IDS[2]}.zip")
    said = [("Quixley", datetime(2024, 5, 2, 3), "it's quixley"), ("Bo", datetime(2024, 5, 3), "x")]
    write_whatsapp(folder / IDS[3], [*said, ("Quixley", datetime(2024, 5, 23), "later")])
    (folder / "p_005").mkdir()
    (folder / "subjects.csv").write_text(
        "subject,author,age,gender,DOB,fnac,tel,enrolled,bio,site\n"
        + "".join(
            f"{person},{'Quixley' * (n == 3)},{30 + n},{'fmfx'[n]},01/02/1990,1990-02-01,"
            f"06 12 34 56 7{n},2024-05-03,seaside,{'AB'[n % 2]}\n"
            for n, person in enumerate(IDS)
        )
    )
    (folder / "labels.csv").write_text(
        "subject,visit_date,phq9,gad7,hospital,seq,remark_text,other,email\n"
        + "".join(
            f"{person},2024-05-0{day},{4 * n + day},{n},77123{n},{n + 1},fine,"
            f"lives with {n},a@b.es\n"
            for n, person in enumerate(IDS)
            for day in (3, 4)
        )
    )
    return folder


def files_in(folder):
    return {
        str(file.relative_to(folder)): file.read_bytes()
        for file in folder.rglob("*")
        if file.is_file()
    }


@pytest.mark.parametrize("name", ["folder", "posts.jsonl", "posts.csv"])
def test_nothing_old_is_left_in_the_bytes_or_the_messages(tmp_path, study, key, name, caplog):
    caplog.set_level(logging.INFO)
    er.convert(study, tmp_path / "out" / name, pseudonymise=key)
    everything = repr(files_in(tmp_path / "out")).lower()
    assert [secret for secret in [*SECRETS, tmp_path.name.lower()] if secret in everything] == []
    assert everything.count(".jpg'") == 3 and "[name] here, [user] to them" in everything
    assert "p_00" not in caplog.text and "Oihana" not in caplog.text
    assert "3 pictures that cannot be cleaned" in caplog.text
    assert all(file.stat().st_mode & 0o077 == 0 for file in (tmp_path / "out").rglob("*"))


def test_cases_hours_and_weekdays_outlive_the_shift_and_a_move(tmp_path, study, key):
    er.convert(study, tmp_path / "first", pseudonymise=key)
    shutil.move(tmp_path / "first", tmp_path / "out")
    old, new = er.read(study, **SCORED), er.read(tmp_path / "out", **SCORED)
    for person in IDS:
        before = old.posts.filter(person=person)
        after = new.posts.filter(person=KEY.pseudonym(person))
        assert set(after["time"] - before["time"]) == {KEY.shift(person)}
        same = ["days_before", "utc_offset_minutes"]
        assert after.select(same).equals(before.select(same))
        assert [*map(new.labels.get, after["subject"])] == [*map(old.labels.get, before["subject"])]
    assert all(map(os.path.exists, paths := new.posts["image"].explode().drop_nulls())) and len(
        paths
    )
    for name in ("posts", "labels", "subjects"):
        assert pl.read_csv(tmp_path / f"out/{name}.csv")["subject"].is_sorted()


def test_no_change_of_the_clocks_tells_the_true_date(tmp_path, key):
    written = ["10-26T23:00+02:00", "10-27T02:40+02:00", "10-27T02:10+01:00", "10-28T23:00+01:00"]
    rows = [f"a,2024-{time},post {k}" for k, time in enumerate(written)]
    rows += ["b,2024-10-26T23:00-05:00,elsewhere"]
    (tmp_path / "posts.csv").write_text("\n".join(["subject,time,text", *rows]))
    er.convert(tmp_path / "posts.csv", tmp_path / "out", pseudonymise=key)
    local = pl.col("time") + pl.duration(minutes="utc_offset_minutes")
    posts = er.read(tmp_path / "out").posts.sort(pl.col("text") == "elsewhere", maintain_order=True)
    assert posts.select("text", local.dt.strftime("%a %R"), "utc_offset_minutes").rows() == [
        ("post 0", "Sat 23:00", 60),
        ("post 1", "Sun 02:40", 60),
        ("post 2", "Sun 02:40", 60),
        ("post 3", "Mon 23:00", 60),
        ("elsewhere", "Sat 23:00", -300),
    ]


def test_only_scores_dates_age_and_shared_categories_pass(tmp_path, study, key, caplog):
    er.convert(study, tmp_path / "out", pseudonymise=key, keep="bio")
    labels, subjects = (
        pl.read_csv(tmp_path / f"out/{stem}.csv") for stem in ("labels", "subjects")
    )
    assert labels.columns == ["subject", "visit_date", "phq9", "gad7"]
    assert subjects.columns == ["subject", "age", "gender", "enrolled", "bio", "site"]
    assert "'hospital', 'seq', 'remark_text', 'other', 'email'" in caplog.text
    assert "'author', 'DOB', 'fnac', 'tel'" in caplog.text
    with pytest.raises(er.InputError, match="no sheet has"):
        er.convert(study, tmp_path / "again", pseudonymise=key, keep="boi")


def test_a_date_that_cannot_be_shifted_is_refused_and_not_dropped(tmp_path, study, key):
    (study / "labels.csv").write_text("subject,date,phq9\np_002,03/05/2024,4\n")
    with pytest.raises(er.InputError, match="--date-order"):
        er.convert(study, tmp_path / "out", pseudonymise=key)
    assert not (tmp_path / "out").exists()


def test_an_absent_key_is_made_and_gives_the_same_again(tmp_path, study, key, caplog):
    made = tmp_path / "keys/new"
    er.convert(study, tmp_path / "a", pseudonymise=made)
    assert "Made a new random key" in caplog.text and made.stat().st_mode & 0o777 == 0o600
    made.write_bytes(b"\xef\xbb\xbf" + made.read_bytes().strip() + b"\r\n")
    er.convert(study, tmp_path / "b", pseudonymise=made)
    er.convert(study, tmp_path / "c", pseudonymise=key)
    assert files_in(tmp_path / "a") == files_in(tmp_path / "b")
    ids = [set(pl.read_csv(tmp_path / folder / "posts.csv")["subject"]) for folder in "ac"]
    assert ids[0].isdisjoint(ids[1])


@pytest.mark.parametrize(
    ("name", "content", "out", "message"),
    [
        ("k", b"", "out", "too short"),
        ("k", b"secret" + b"\n" * 30, "out", "too short"),
        ("k", b"x" * 5000, "out", "too long"),
        ("out/k", None, "out", "out of the output"),
        ("a.pictures/k", None, "a.csv", "out of the output"),
        ("k.csv", KEY.secret, "k.csv", "out of the output"),
        (".", None, "../out", "is a folder"),
    ],
)
def test_a_bad_key_is_refused_and_left_alone(tmp_path, name, content, out, message):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    before = files_in(tmp_path)
    with pytest.raises(er.InputError, match=message):
        er.convert(tmp_path / "unread", tmp_path / out, pseudonymise=tmp_path / name)
    assert files_in(tmp_path) == before


def test_plain_labels_follow_their_subjects(tmp_path, key):
    posts = pl.DataFrame({"subject": ["a", "b", "c"], "text": ["one", "two", "three"]})
    cohort = er.Cohort.from_frame(posts, {"a": "low", "b": "high", "c": "low"}, positive="high")
    er.write(cohort, tmp_path / "a.parquet", pseudonymise=key)
    found = er.read(tmp_path / "a.parquet")
    assert dict(found.labels) == {KEY.pseudonym(person): person == "b" for person in "abc"}
    assert found.posts.filter(text="two")["subject"][0] == KEY.pseudonym("b")


def test_what_a_key_gives_never_changes():
    assert (KEY.pseudonym("p01"), KEY.shift("p01")) == ("x3e120c151b29fe5b", timedelta(weeks=18))


@given(st.binary(min_size=16), st.text())
def test_a_shift_is_of_whole_weeks_and_never_none(secret, subject):
    assert abs(Key(secret).shift(subject) / timedelta(weeks=1)) in range(1, 27)


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        *((kind, {}) for kind in ("JPEG", "PNG", "WEBP", "GIF", "TIFF", "HEIF")),
        ("JPEG", {"progressive": True, "restart_marker_blocks": 2}),
        ("JPEG", {"mode": "CMYK"}),
        ("JPEG", {"keep_rgb": True}),
        ("PNG", {"mode": "RGBA"}),
        ("PNG", {"mode": "I;16"}),
    ],
)
def test_a_picture_loses_its_metadata_and_looks_the_same(tmp_path, kind, options):
    content = tagged(kind, **options)
    assert b"seaside" in content
    if kind == "JPEG":  # IPTC, and a thumbnail after the end
        content = content[:2] + b"\xff\xed\0\x09seaside" + content[2:] + tagged("JPEG")
    bare, _ = without_metadata(content)
    assert b"seaside" not in bare and set(Image.open(BytesIO(bare)).getexif()) <= {0x0112}
    (tmp_path / "old").write_bytes(content)
    (tmp_path / "new").write_bytes(bare)
    old, new = (np.asarray(read_picture(str(tmp_path / name), 64), int) for name in ("old", "new"))
    assert np.abs(old - new).mean() <= (4 if kind == "HEIF" else 0)


@pytest.mark.filterwarnings("ignore:Tag data")
@given(st.integers(0, 1500), st.binary(max_size=4))
def test_a_damaged_picture_is_cleaned_or_left_out(place, junk):
    content = tagged("JPEG")
    found = without_metadata(content[:place] + junk + content[place + 2 :])
    assert isinstance(found, Fault) or b"seaside" not in found[0]


def test_ids_cost_the_cohort_no_ordinary_word(tmp_path, key):
    ids = ["depressed99", "zubiri_1990", *(f"patient_{number}" for number in range(5))]
    posts = pl.DataFrame({"subject": ids, "text": "a depressed patient, as patient_3 says"})
    posts[1, "text"] = "zubiri here"
    er.write(er.Cohort.from_frame(posts), tmp_path / "a.csv", pseudonymise=key)
    texts = set(er.read(tmp_path / "a.csv").posts["text"])
    assert texts == {"a depressed patient, as [user] says", "[name] here"}


def test_a_date_without_its_year_is_no_category(tmp_path, key):
    dates = ["3-May", "03/05", "May 3", "3rd of May", "3 de abril", "5月3日", "03-05"]
    others = ["18-24", "visit 2", "married"]
    (tmp_path / "in").mkdir()
    (tmp_path / "in/posts.csv").write_text("subject,text\np1,a\np2,b\n")
    names = [f"c{letter}" for letter in "abcdefghij"]
    cells = dict(zip(names, [*dates, *others], strict=True))
    pl.DataFrame({"subject": ["p1", "p2"], **cells}).write_csv(tmp_path / "in/subjects.csv")
    er.convert(tmp_path / "in", tmp_path / "out", pseudonymise=key)
    assert list(pl.read_csv(tmp_path / "out/subjects.csv").row(0)[1:]) == others


def test_a_platform_keeps_no_id(tmp_path, key):
    platforms = ["p_001's chat", "Reddit", None]
    posts = pl.DataFrame({"subject": "p_001", "text": list("abc"), "platform": platforms})
    er.write(er.Cohort.from_frame(posts), tmp_path / "a.csv", pseudonymise=key)
    assert er.read(tmp_path / "a.csv").posts["platform"][:2].to_list() == [
        "[user]'s chat",
        "Reddit",
    ]
