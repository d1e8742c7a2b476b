import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from helpers import cohort_of
from pictures import write_pictures
from typer.testing import CliRunner

import earlyrisk as er
from earlyrisk.cli.main import app
from earlyrisk.features.batch import Batch
from earlyrisk.features.encoder import cache as caches
from earlyrisk.features.encoder.cache import EmbeddingCache, key_of
from earlyrisk.features.messages import Messages
from earlyrisk.features.pictures.posts import Pictures

SMALL = "sentence-transformers/all-MiniLM-L6-v2"
STAYS = [f"post {number}" for number in range(200)]
LEAVES = [f"secret {number}" for number in range(200)]
COHORT = cohort_of({"stays": STAYS, "leaves": LEAVES})


def rows_of(folder):
    rows = set()
    for file in folder.glob("*.sqlite"):
        with closing(sqlite3.connect(file)) as database:
            rows |= set(database.execute("SELECT key, vector FROM embeddings"))
    return rows


def on_disk(folder):
    return b"".join(file.read_bytes() for file in folder.iterdir())


@pytest.fixture
def filled(tmp_path):
    """A cache's file, and a few bytes of every key and vector of the subject who leaves."""
    random = np.random.default_rng(0)
    vectors = {text: random.random(384, np.float32) for text in sorted(STAYS + LEAVES, key=key_of)}
    EmbeddingCache(tmp_path / "cache", "a" * 64).put(vectors)
    (file,) = (tmp_path / "cache").iterdir()
    return file, [part for text in LEAVES for part in (key_of(text), vectors[text][:4].tobytes())]


def test_all_that_models_made_of_a_subject_goes_and_the_rest_stays(tmp_path):
    def encode(cohort, cache):
        features = [Messages("en", ("hi",)), Messages("es", ("hi",)), Pictures("dinov2-small")]
        Batch.of(cohort, ["embeddings", *features], er.Encoder(SMALL, cache=cache))

    posts = pl.DataFrame(
        {
            "subject": ["a", "a", "b", "b"],
            "text": ["A walk. Then tea 🙂", "hi", "I cried. All night 😭", "hi"],
            "image": write_pictures(tmp_path, 4),
        }
    )
    posts.write_csv(tmp_path / "posts.csv")
    cache = tmp_path / "cache"
    encode(er.Cohort.from_frame(posts.filter(subject="a")), cache)
    own = {row for row in rows_of(cache) if row[0] != key_of("hi")}  # both wrote that
    encode(er.read(tmp_path), cache)
    encode(cohort_of({"b": ["An older export, [name]"]}), cache)
    gone = rows_of(cache) - own

    done = CliRunner().invoke(app, ["purge", str(cache), str(tmp_path), "--subject", "b"])

    assert f"Removed {len(gone)} vectors. Kept {len(own)}," in done.stdout
    assert rows_of(cache) == own
    assert not any(vector[:16] in on_disk(cache) for _, vector in gone)


@pytest.mark.parametrize("journal", ["DELETE", "PERSIST", "WAL"])
def test_no_byte_is_left_in_free_pages_or_journals(filled, tmp_path, journal):
    file, secrets = filled
    with closing(sqlite3.connect(file, isolation_level=None)) as database:
        database.executescript(
            f"PRAGMA journal_mode = {journal}; PRAGMA secure_delete = OFF;"
            "CREATE TABLE spare AS SELECT * FROM embeddings; DROP TABLE spare;"
            "UPDATE embeddings SET rowid = -rowid;"
        )
        crashed = shutil.copytree(file.parent, tmp_path / "crashed")
    assert all(map(on_disk(crashed).__contains__, secrets))
    os.link(crashed / file.name, tmp_path / "same-blocks")

    assert er.purge(crashed, COHORT, "leaves") == (200, 200)

    assert not any(map(on_disk(crashed).__contains__, secrets))
    assert not any((tmp_path / "same-blocks").read_bytes())
    assert [path.name for path in crashed.iterdir()] == [file.name]
    assert os.name != "posix" or not (crashed / file.name).stat().st_mode & 0o077
    assert set(EmbeddingCache(crashed, "a" * 64).get(STAYS + LEAVES)) == set(STAYS)


def test_a_subject_whose_posts_are_deleted_goes_too(filled):
    halves = [cohort_of({"stays": STAYS[:50]}), cohort_of({"too": STAYS[50:]})]
    assert er.purge(filled[0].parent, halves) == (200, 200)
    assert er.purge(filled[0].parent, halves) == (0, 200)
    assert er.purge(filled[0].parent, halves, ["stays", "too"]) == (200, 0)


def test_damaged_files_and_lone_journals_go_whole(filled, caplog):
    file, _ = filled
    file.with_name("embeddings-v1-b.sqlite").write_bytes(file.read_bytes()[100:])
    file.with_name("embeddings-v1-c.sqlite-wal").write_bytes(file.read_bytes())
    file.with_name("notes.txt").write_text("mine")
    assert er.purge(file.parent, COHORT, "leaves") == (200, 200)
    assert {path.name for path in file.parent.iterdir()} == {file.name, "notes.txt"}
    assert "2 unreadable" in caplog.text


def test_a_mistake_is_never_taken_for_a_purge(filled, monkeypatch):
    file, _ = filled
    before = on_disk(file.parent)
    with pytest.raises(er.InputError, match="no subject 'Leaves'"):
        er.purge(file.parent, COHORT, "Leaves")
    with pytest.raises(er.InputError, match="holds no cache"):
        er.purge(Path(file.parent, "typo"), COHORT, "leaves")
    monkeypatch.setattr(caches, "_WAIT_SECONDS", 0)
    with closing(sqlite3.connect(file)) as busy:
        busy.execute("BEGIN IMMEDIATE")
        with pytest.raises(er.InputError, match="was not purged"):
            er.purge(file.parent, COHORT, "leaves")
    assert on_disk(file.parent) == before


def test_in_a_cohort_of_cases_it_is_the_person_who_leaves(filled):
    posts = COHORT.posts.with_columns(time=pl.date(2024, 1, 1))
    visits = {"subject": ["stays", "leaves", "leaves"], "date": ["2024-02-01"] * 2 + ["2024-03-01"]}
    cases = er.Cohort.from_frame(posts, pl.DataFrame(visits).with_columns(label=1))
    assert er.purge(filled[0].parent, cases, "leaves") == (200, 200)
