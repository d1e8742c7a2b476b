import json
import re
import shutil
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from serving import GRIM, PLAIN, assert_as_predicted, on_disk, path, posts_of, served

import earlyrisk as er
from earlyrisk.cli.serve import reviews
from earlyrisk.service.database import _MIGRATIONS, FORMAT_VERSION
from earlyrisk.service.monitor import Monitor
from earlyrisk.service.schemas import PostWithSubject

STORED = Path(__file__).parents[1] / "stored"


def refusal(detector, db):
    with pytest.raises(er.InputError) as caught, Monitor.opened(detector, db):
        pass
    return str(caught.value)


def test_a_deleted_subject_leaves_no_byte(client, db):
    subjects = [f"withdrawn-{number:03}-x" for number in range(150)]
    for k in range(3):  # rows grow, and move between pages
        posts = [
            {"subject": name, "id": k, "text": f"{GRIM} I feel empty, {name}."} for name in subjects
        ]
        client.post("/posts", json=posts).raise_for_status()
    for subject in subjects[::30]:
        client.review(subject, "confirm", note=f"note on {subject}").raise_for_status()
        with closing(sqlite3.connect(db)) as database:
            query = (
                "SELECT id_hash, content_hash FROM posts, subjects ON subject = number AND id = ?"
            )
            traces = [value for row in database.execute(query, [subject]) for value in row]
        traces.append(subject.encode())
        assert all(trace in on_disk(db) for trace in traces)
        assert client.delete(path(subject)).status_code == 204
        assert not any(trace in on_disk(db) for trace in traces)
        assert client.get(path(subject)).status_code == 404
    assert client.delete(path(subjects[0])).status_code == 404
    assert len(client.queue(limit=500)) == 145


def test_a_deleted_subject_stays_deleted_until_enrolled_again(detector, db):
    with served(detector, db) as client:
        client.write("withdrawn", GRIM, GRIM)
        assert client.delete(path("withdrawn")).status_code == 204
        assert client.say("withdrawn", 2, GRIM).status_code == 410
        # Their first post may still be on its way.
        assert client.delete(path("never-seen")).status_code == 404
    with served(detector, db) as client:
        for subject in ("withdrawn", " withdrawn ", "never-seen"):
            refused = client.say(subject, 3, GRIM)
            assert (refused.status_code, "enrol" in refused.json()["detail"]) == (410, True)
            assert client.get(path(subject)).status_code == 404
        assert not any(trace in on_disk(db) for trace in (b"withdrawn", b"never-seen", b"numb "))
        assert client.post(f"{path('withdrawn')}/enrol").status_code == 204
        assert client.say("withdrawn", 2, PLAIN).json()["k"] == 1
        assert client.post(f"{path('withdrawn')}/enrol").status_code == 204
        assert client.subject("withdrawn")["k"] == 1
        assert client.say("never-seen", 1, GRIM).status_code == 410


def test_a_deleted_subjects_post_holds_up_nobody_elses(client, db):
    client.write("withdrawn", GRIM)
    client.delete(path("withdrawn"))
    subjects = ["a", "withdrawn", "a", "withdrawn"]
    posts = [{"subject": name, "id": k, "text": GRIM} for k, name in enumerate(subjects)]
    for _ in range(2):
        answers = client.post("/posts", json=posts).raise_for_status().json()
        assert [answer["subject"] for answer in answers] == subjects
        assert [answer["k"] for answer in answers] == [1, 0, 2, 0]
        assert ["deleted" in answer.get("detail", "") for answer in answers] == [False, True] * 2
    assert client.queue() == ["a"]
    assert b"withdrawn" not in on_disk(db)
    assert client.post("/posts", json=posts[1::2]).status_code == 410
    assert client.post("/posts", json=[]).json() == []


def test_a_deletion_cut_short_is_finished_at_the_next_start(detector, db, tmp_path):
    with Monitor.opened(detector, db) as monitor:
        monitor.add([PostWithSubject(subject="withdrawn", id=1, text=GRIM)])
        with monitor.store.database:
            monitor.store.delete("withdrawn")
        for ending in ("", "-wal"):
            shutil.copy(f"{db}{ending}", tmp_path / f"killed{ending}")
    assert b"withdrawn" in on_disk(tmp_path / "killed")
    with Monitor.opened(detector, tmp_path / "killed"):
        assert b"withdrawn" not in on_disk(tmp_path / "killed")


def test_it_is_private_and_for_one_server_and_detector(detector, db):
    with Monitor.opened(detector, db):
        db.chmod(0o644)
    with Monitor.opened(detector, db) as monitor:
        monitor.add([PostWithSubject(subject="a", id=1, text=GRIM)])
        assert [file.stat().st_mode & 0o777 for file in db.parent.iterdir()] == [0o600] * 4
        assert "another server" in refusal(detector, db)
    other = er.Detector.load(STORED / "detector-format-3" / "tfidf")
    assert "another detector" in refusal(other, db)
    with closing(sqlite3.connect(db)) as database:
        database.execute(f"PRAGMA user_version = {FORMAT_VERSION + 1}")
    assert "newer earlyrisk" in refusal(detector, db)


def test_other_files_are_left_alone(detector, db):
    for content in (
        b"subject,text\n" * 20,
        (STORED / "journal-format-1/journal.sqlite").read_bytes(),
    ):
        db.write_bytes(content)
        assert "database of earlyrisk serve" in refusal(detector, db)
        assert db.read_bytes() == content


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("anchor-transformer-classes", "is the history"),
        ("multimodal-cnn-sources", "is the history"),
        ("ss3-classes", "within a cohort"),
        ("tfidf-chunks", "chunks"),
    ],
)
def test_unfit_detectors_are_refused(name, reason, db):
    assert reason in refusal(er.Detector.load(STORED / "detector-format-2" / name), db)
    assert not db.exists()


def test_a_users_model_that_hoards_posts_is_refused(cohort, db):
    @dataclass(frozen=True)
    class Hoarder(er.Model):
        name = "hoarder"

        def fit(self, batch, labels, seed):
            return {}, None

        def advance(self, learned, batch, states):
            lengths = batch.posts["text"].str.len_chars().to_numpy().astype(float)
            return lengths, [{"all": part} for part in np.split(lengths, batch.timelines.first[1:])]

    policy = er.Threshold(threshold=1, least_k=1, consecutive=1)
    assert "is the history" in refusal(er.Detector(Hoarder(), policy).fit(cohort), db)


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_stored_database_goes_on(version, db):
    """It holds all but the last two posts of each timeline, two reviews, and a deletion."""
    folder = STORED / f"service-format-{version}"
    detector = er.Detector.load(STORED / "detector-format-3" / "tfidf")
    cohort = er.read(STORED / "detector-format-3" / "posts.csv")
    shutil.copy(folder / "live.sqlite", db)
    expected = json.loads((folder / "subjects.json").read_text("utf-8"))
    with served(detector, db) as client:
        for subject, then in expected.items():
            assert then.items() <= client.subject(subject).items()
        assert client.queue(status="dismissed") == ["dismissed"]
        assert not client.write("dismissed", PLAIN, start=50)[0]["alert"]
        answers = client.post("/posts", json=posts_of(cohort)).json()
        if version == 1:  # It kept no trace of a deletion.
            client.delete(path("deleted"))
        assert client.say("deleted", 1, PLAIN).status_code == 410
    assert_as_predicted(answers, detector.predict(cohort))


def contents(db):
    with closing(sqlite3.connect(db)) as database:
        return database.execute("PRAGMA user_version").fetchone()[0], set(database.iterdump())


def test_a_migration_is_whole_or_not_at_all(detector, db, tmp_path, monkeypatch):
    own = er.Detector.load(STORED / "detector-format-3" / "tfidf")
    shutil.copy(STORED / "service-format-1" / "live.sqlite", db)
    before = contents(db)
    reviews(db, out=tmp_path / "reviewed.csv")
    assert len((tmp_path / "reviewed.csv").read_text("utf-8").splitlines()) == 3
    assert "another detector" in refusal(detector, db)
    with monkeypatch.context() as patch:
        patch.setitem(_MIGRATIONS, 2, f"{_MIGRATIONS[2]} DROP TABLE absent;")
        assert "no such table" in refusal(own, db)
    assert contents(db) == before
    with Monitor.opened(own, db), Monitor.opened(own, tmp_path / "new"):
        pass
    (version, statements), (_, of_new) = contents(db), contents(tmp_path / "new")
    # Format 2 adds the column `urgent` to the posts.
    kept = {re.sub(r", urgent INTEGER|,NULL(?=\);$)", "", line) for line in statements}
    assert (version, kept > before[1]) == (FORMAT_VERSION, True)
    assert {line for line in statements ^ of_new if not line.startswith("INSERT")} == set()


def test_a_database_is_opened_by_its_path_and_never_by_a_uri(detector, tmp_path, monkeypatch):
    """SQLite refuses the URI of a UNC path, file://server/share/live.sqlite, for its host."""
    names, connect = [], sqlite3.connect

    def watched(name, *rest, **options):
        names.append(str(name))
        return connect(name, *rest, **options)

    monkeypatch.setattr(sqlite3, "connect", watched)
    db = tmp_path / "50% of #1 é.sqlite"
    with pytest.raises(er.InputError, match="no database"):
        reviews(db, out=tmp_path / "reviewed.csv")
    assert not db.exists()
    with Monitor.opened(detector, db):
        reviews(db, out=tmp_path / "reviewed.csv")
    assert names.count(str(db.resolve())) == 2
    assert not any(name.startswith("file:") for name in names)
