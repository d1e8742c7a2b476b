import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import polars as pl
import pytest
from helpers import with_classes

import earlyrisk as er
from earlyrisk.features import blocks
from earlyrisk.features.sentences import split_sentences
from earlyrisk.readers.streaming import pieces
from earlyrisk.readers.streaming import scan as streaming


@pytest.fixture
def file(cohort, newcomers, tmp_path, monkeypatch):
    """Shuffled posts, of which the last subject's were trained on."""
    monkeypatch.setattr(streaming, "LARGE_FILE", 0)
    monkeypatch.setattr(streaming, "PART_BYTES", 15_000)
    monkeypatch.setattr(pieces, "PIECE_BYTES", 10_000)
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 4000)
    known = cohort.posts.filter(subject=cohort.subjects[0]).with_columns(subject=pl.lit("z"))
    posts = pl.concat([newcomers.posts.with_columns(subject="=" + pl.col("subject")), known])
    turn = pl.int_range(pl.len()).over("subject")
    posts.sort(turn, maintain_order=True).write_csv(tmp_path / "posts.csv")
    return tmp_path / "posts.csv"


@pytest.mark.parametrize(
    ("classes", "options"), [(False, {"policy": "cohort-rank"}), (True, {"chunks": 3})]
)
def test_the_run_is_that_of_the_whole(classes, options, cohort, file, tmp_path):
    detector = er.Detector("tfidf", **options).fit(with_classes(cohort) if classes else cohort)
    whole, scan = detector.predict(er.read(file)), er.scan(file)
    assert len(list(scan.parts())) > 2
    assert whole.trained_on[-1]
    assert detector.predict(scan).to_frame().equals(whole.to_frame())
    whole.write_csv(tmp_path / "whole.csv")
    assert detector.predict_to(tmp_path / "run.csv", scan) == (whole.alert_k > 0).sum()
    assert (tmp_path / "run.csv").read_bytes() == (tmp_path / "whole.csv").read_bytes()


KILLED_AT_THE_THIRD_BLOCK = """
import os, signal
from earlyrisk.cli.main import main
from earlyrisk.features.encoder import encoder
from earlyrisk.readers.streaming import scan

scan.LARGE_FILE, encoder._BLOCK, embed, calls = 0, 10, encoder.Encoder._embed, []
def fatal(*arguments):
    calls.append(1)
    return embed(*arguments) if len(calls) < 3 else os.kill(os.getpid(), signal.SIGKILL)
encoder.Encoder._embed = fatal
main()
"""


@pytest.mark.slow
def test_a_killed_job_resumes_from_the_cache(cohort, newcomers, encoder, tmp_path, monkeypatch):
    folder, cache, out, file = (tmp_path / name for name in ("d", "cache", "run.csv", "posts.csv"))
    detector = er.Detector("mean-embedding", encoder=encoder).fit(cohort)
    detector.save(folder)
    newcomers.posts.head(60).write_csv(file)
    arguments = ["predict", folder, file, "--out", out, "--cache", cache]
    command = [sys.executable, "-c", KILLED_AT_THE_THIRD_BLOCK, *arguments]
    assert subprocess.run(command, check=False).returncode == -signal.SIGKILL
    assert {file.name for file in tmp_path.iterdir()} == {"d", "cache", "posts.csv"}
    with closing(sqlite3.connect(next(cache.glob("*.sqlite")))) as database:
        assert database.execute("SELECT count(*) FROM embeddings").fetchone() == (20,)

    resumed, encoded = er.Detector.load(folder, cache=cache), []
    embed = resumed.encoder._embed
    monkeypatch.setattr(
        resumed.encoder, "_embed", lambda texts, tell: encoded.extend(texts) or embed(texts, tell)
    )
    resumed.predict_to(out, er.scan(file))
    distinct = {
        sentence for text in er.read(file).posts["text"] for sentence in split_sentences(text)
    }
    assert len(encoded) == len(distinct) - 20
    detector.predict(er.read(file)).write_csv(tmp_path / "whole.csv")
    assert out.read_bytes() == (tmp_path / "whole.csv").read_bytes()
