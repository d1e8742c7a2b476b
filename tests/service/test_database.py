import json
import shutil
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from serving import GRIM, PLAIN, assert_as_predicted, on_disk, path, posts_of, served

import earlyrisk as er
from earlyrisk.service.monitor import Monitor
from earlyrisk.service.records import SubjectsPost

STORED = Path(__file__).parents[1] / "stored"


def refusal(detector, db):
    with pytest.raises(er.InputError) as caught, Monitor.opened(detector, db):
        pass
    return str(caught.value)


def test_a_deleted_subject_leaves_no_byte(client, db):
    subjects = [f"withdrawn-{number:03}-x" for number in range(150)]
    for k in range(3):  # rows grow, and move between pages
        posts = [
            {"subject": one, "id": k, "text": f"{GRIM} I feel empty, {one}."} for one in subjects
        ]
        client.post("/posts", json=posts).raise_for_status()
    for subject in subjects[::30]:
        client.review(subject, "confirm", note=f"note on {subject}").raise_for_status()
        with closing(sqlite3.connect(db)) as database:
            query = (
                "SELECT id_hash, content_hash FROM posts, subjects ON subject = number AND id = ?"
            )
            traces = [one for row in database.execute(query, [subject]) for one in row]
        traces.append(subject.encode())
        assert all(one in on_disk(db) for one in traces)
        assert client.delete(path(subject)).status_code == 204
        assert not any(one in on_disk(db) for one in traces)
        assert client.get(path(subject)).status_code == 404
    assert client.delete(path(subjects[0])).status_code == 404
    assert len(client.queue(limit=500)) == 145
    assert client.say(subjects[0], 2, PLAIN).json()["k"] == 1


def test_a_deletion_cut_short_is_finished_at_the_next_start(detector, db, tmp_path):
    with Monitor.opened(detector, db) as monitor:
        monitor.add([SubjectsPost(subject="withdrawn", id=1, text=GRIM)])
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
        monitor.add([SubjectsPost(subject="a", id=1, text=GRIM)])
        assert [file.stat().st_mode & 0o777 for file in db.parent.iterdir()] == [0o600] * 4
        assert "another server" in refusal(detector, db)
    other = er.Detector.load(STORED / "detector-format-3" / "tfidf")
    assert "another detector" in refusal(other, db)
    with closing(sqlite3.connect(db)) as database:
        database.execute("PRAGMA user_version = 2")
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
            return lengths, [{"all": one} for one in np.split(lengths, batch.timelines.first[1:])]

    policy = er.Threshold(threshold=1, least_k=1, consecutive=1)
    assert "is the history" in refusal(er.Detector(Hoarder(), policy).fit(cohort), db)


def test_format_1_goes_on(db):
    """It holds all but the last two posts of each timeline, and two reviews."""
    detector = er.Detector.load(STORED / "detector-format-3" / "tfidf")
    cohort = er.read(STORED / "detector-format-3" / "posts.csv")
    shutil.copy(STORED / "service-format-1" / "live.sqlite", db)
    expected = json.loads((STORED / "service-format-1" / "subjects.json").read_text("utf-8"))
    with served(detector, db) as client:
        for subject, then in expected.items():
            assert then.items() <= client.subject(subject).items()
        assert client.queue(status="dismissed") == ["dismissed"]
        assert not client.write("dismissed", PLAIN, start=50)[0]["alert"]
        answers = client.post("/posts", json=posts_of(cohort)).json()
    assert_as_predicted(answers, detector.predict(cohort))
