"""Real worker processes, which spill to disk all that Dask lets them."""

import os
import signal
import socket
import sys
from dataclasses import dataclass
from pathlib import Path

import cloudpickle
import dask
import helpers
import joblib
import numpy as np
import polars as pl
import pytest
from distributed import Client, LocalCluster
from helpers import INTENT, KeywordCount, cohort_of
from pictures import write_pictures
from typer.testing import CliRunner

import earlyrisk as er
from earlyrisk.cli.main import app
from earlyrisk.features.batch import Batch
from earlyrisk.features.behaviour import Behaviour
from earlyrisk.features.cluster import connecting as cluster
from earlyrisk.features.cluster import jobs, scheduling
from earlyrisk.features.pictures.posts import Pictures
from earlyrisk.features.sentences import split_sentences
from earlyrisk.features.words import Words
from earlyrisk.models.evidence.knowledge import Knowledge

pytestmark = pytest.mark.slow

LOOPBACK = {
    "host": "127.0.0.1",
    "dashboard_address": None,
    "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
}
SPILL_ALL = {
    "distributed.worker.memory.target": 1e-12,
    "distributed.worker.memory.spill-compression": False,
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("workers")


@pytest.fixture(scope="module")
def client(folder):
    """Models of this file and of `helpers` travel whole, as those of a user's script do."""
    modules = [sys.modules[__name__], helpers]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    with (
        dask.config.set(SPILL_ALL),
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            memory_limit="8GB",
            local_directory=folder,
            **LOOPBACK,
        ) as workers,
        Client(workers, set_as_default=False) as client,
    ):
        yield client
    for module in modules:
        cloudpickle.unregister_pickle_by_value(module)


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(jobs, "_SMALLEST_BLOCK", 1)
    monkeypatch.setattr(jobs, "_BLOCKS_A_WORKER", 3)


def assert_alike(run, wanted):
    assert run.to_frame().drop("score").equals(wanted.to_frame().drop("score"))
    np.testing.assert_allclose(run.score, wanted.score, atol=1e-6, rtol=0)


def test_workers_keep_to_a_detectors_window(client, cohort):
    timed = cohort.posts.with_columns(time=pl.datetime(2024, 1, pl.lit(cohort.timelines.k)))
    visits = pl.DataFrame(list(cohort.labels.items()), ["subject", "label"], orient="row")
    cases = er.Cohort.from_frame(timed, visits.with_columns(date=pl.date(2024, 1, 9)), window="5d")
    detector, timelines = er.Detector("tfidf").fit(cases), er.Cohort.from_frame(timed)
    assert_alike(detector.predict(timelines, client=client), detector.predict(timelines))


def plugins(client):
    names = client.run(lambda dask_worker: list(dask_worker.plugins)).values()
    return [name for some in names for name in some if name.startswith("earlyrisk")]


def test_features_are_the_same_bit_for_bit(client, newcomers, encoder):
    asked = ["embeddings", "terms", Knowledge(), Words(), Behaviour()]
    few = er.Cohort(newcomers.posts.head(60))
    here = Batch.of(few, asked, encoder)
    there = jobs.compute_batch(few, asked, er.Encoder(), client)
    for name in ("embeddings", "sentence_counts"):
        np.testing.assert_array_equal(getattr(there, name), getattr(here, name))
    np.testing.assert_equal(there[Knowledge()], here[Knowledge()])
    assert (there.terms != here.terms).nnz == 0
    assert there[Words()].equals(here[Words()])
    np.testing.assert_array_equal(there[Behaviour()], here[Behaviour()])


def test_the_default_model_predicts_alike_and_loads_once(client, cohort, newcomers, encoder):
    detector, few = er.Detector(encoder=encoder).fit(cohort), er.Cohort(newcomers.posts.head(60))
    wanted = detector.predict(few)
    detector.encoder = er.Encoder()
    assert_alike(detector.predict(few, client=client), wanted)
    for loads in client.run(lambda: tuple(jobs._encoder.cache_info())).values():
        assert loads[1] <= 1


def test_workers_flag_urgent_posts(client, cohort, encoder):
    detector = er.Detector("mean-embedding", encoder=encoder).fit(cohort)
    posts = cohort_of({"a": ["We baked bread.", INTENT["en"]], "b": [INTENT["zh"], ""]})
    assert detector.predict(posts, client=client).urgent.tolist() == [False, True, True, False]


def test_a_job_resumes_from_the_clients_cache(client, encoder, tmp_path):
    """A mark stands for what an earlier job left, so that encoding it again would show."""
    posts = cohort_of({"a": ["Read before. Not yet read."], "b": ["Nor was this."]})
    sentences = [sentence for text in posts.posts["text"] for sentence in split_sentences(text)]
    wanted, cached = encoder.encode(sentences), er.Encoder(cache=tmp_path)
    mark = np.eye(wanted.shape[1], dtype=np.float32)[0]
    cached.cache.put({sentences[0]: mark})

    resumed = jobs.compute_batch(posts, {"embeddings"}, cached, client).embeddings
    np.testing.assert_array_equal(resumed[0], mark)
    kept = cached.cache.get(sentences)
    np.testing.assert_array_equal([kept[sentence] for sentence in sentences], [mark, *wanted[1:]])
    uncached = jobs.compute_batch(posts, {"embeddings"}, er.Encoder(), client).embeddings
    np.testing.assert_array_equal(uncached[1:], resumed[1:])
    np.testing.assert_allclose(uncached[0], wanted[0] / np.linalg.norm(wanted[0]), atol=1e-6)


def test_the_commands_write_the_same(client, cohort, tmp_path):
    labels = pl.Series([cohort.labels[subject] for subject in cohort.posts["subject"]])
    cohort.posts.with_columns(label=labels).write_csv(data := tmp_path / "posts.csv")
    for name, more in {"here": [], "there": ["--scheduler", client.scheduler.address]}.items():
        out = tmp_path / name
        for command in (
            ["train", data, "--model", "tfidf", "--policy", "cohort-rank", "--out", out / "d"],
            ["predict", out / "d", data, "--out", out / "predicted.csv"],
            ["evaluate", data, "--model", "tfidf", "--holdout", "0.3", "--out", out / "e"],
        ):
            CliRunner().invoke(app, [*map(str, command), *more], catch_exceptions=False)
    for file in ("d/weights.safetensors", "e/run.csv"):
        assert (tmp_path / "here" / file).read_bytes() == (tmp_path / "there" / file).read_bytes()
    assert_alike(*(er.read_run(tmp_path / place / "predicted.csv") for place in ("here", "there")))
    assert not plugins(client)


def test_a_users_model_and_a_subject_of_many_blocks(client, cohort):
    detector = er.Detector(KeywordCount()).fit(cohort, client=client)
    long = ["I feel so. " * 100, "Nothing."] * 4000
    uneven = cohort_of({"a": ["I feel"], "b": long, "c": ["No.", "I feel"]})
    assert_alike(detector.predict(uneven, client=client), detector.predict(uneven))


def test_workers_keep_to_their_share_of_cores(client):
    assert set(scheduling.map_blocks(client, lambda _: joblib.cpu_count(), range(4))) == {1}


def test_few_blocks_are_in_flight(client):
    blocks = iter(range(1000))
    results = scheduling.map_blocks(client, abs, blocks)
    assert next(results) == 0
    results.close()
    assert next(blocks) < 100


def test_nothing_of_the_posts_is_spilled(client, folder, monkeypatch):
    """Each worker's folder is looked into while a finished task's result is held."""
    seen, fetch = [], scheduling._fetch

    def on_disk():
        files = [file for file in folder.rglob("storage/*") if "earlyrisk" in file.name]
        return [file.read_bytes() for file in files if current[0] in file.name]

    def watched(client, name, future):
        current[0] = future.key
        seen.extend(on_disk())
        return fetch(client, name, future)

    current = [""]
    monkeypatch.setattr(scheduling, "_fetch", watched)
    posts = ["a private post " * 1000] * 4
    assert list(scheduling.map_blocks(client, str.lower, posts)) == posts
    assert len(seen) == 4  # so spilling is at work
    assert all(
        b"tcp://" in result and b"private" not in result and len(result) < 500 for result in seen
    )


def test_an_error_quotes_no_post(client):
    with pytest.raises(RuntimeError, match="raised ValueError") as raised:
        list(scheduling.map_blocks(client, int, ["a private post"]))
    told = [raised.value, client.get_worker_logs(), client.get_scheduler_logs()]
    assert "private post" not in repr([*told, client.get_events()])


def test_pictures(client, tmp_path, caplog):
    paths = [*write_pictures(tmp_path, 2), str(tmp_path / "missing.jpg")]
    posts = er.Cohort.from_frame(pl.DataFrame({"subject": list("abc"), "text": "", "image": paths}))
    pictures = Pictures("dinov2-small")
    there = jobs.compute_batch(posts, [pictures], er.Encoder(), client)[pictures]
    assert "Left out 1 of" in caplog.text
    here = pictures(posts.posts, er.Encoder())
    assert there.counts.tolist() == here.counts.tolist() == [1, 1, 0]
    np.testing.assert_allclose(there.vectors, here.vectors, atol=1e-5)


def test_pictures_that_a_worker_lacks_are_refused(client, tmp_path, monkeypatch):
    monkeypatch.setattr(jobs, "_picture_sizes", lambda _: {str(tmp_path / "here-only.jpg"): 10})
    with pytest.raises(er.InputError, match="mount them at the same path"):
        jobs.compute_batch(cohort_of({"a": [""]}), [Pictures()], er.Encoder(), client)


def test_another_encoder_or_version_is_refused(client, monkeypatch):
    encoder = er.Encoder()
    encoder.fingerprint = "0" * 64
    with pytest.raises(er.InputError, match=r"On the worker .* content hash"):
        jobs.compute_batch(cohort_of({"a": ["Hello."]}), {"embeddings"}, encoder, client)
    monkeypatch.setattr("earlyrisk.features.cluster.worker.version", lambda _: "0.0.1")
    with pytest.raises(er.InputError, match=r"needs earlyrisk 0\.0\.1"):
        list(scheduling.map_blocks(client, abs, [1]))


def test_what_a_killed_client_left_is_cleared(client):
    client.register_plugin(scheduling.JobPlugin(b""), "earlyrisk-0/Client-gone")
    assert list(scheduling.map_blocks(client, abs, [-1])) == [1]
    assert not plugins(client)


def test_a_cluster_that_cannot_serve(monkeypatch):
    monkeypatch.setattr(cluster, "PATIENCE_SECONDS", 1)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(er.InputError, match="No Dask scheduler answers"):
            cluster.connect(f"tcp://127.0.0.1:{deaf.getsockname()[1]}")
    with LocalCluster(n_workers=0, **LOOPBACK) as empty:
        address = empty.scheduler_address
        monkeypatch.setattr(cluster, "PATIENCE_SECONDS", 2)
        with pytest.raises(er.InputError, match="has no workers"):
            cluster.connect(address)
    monkeypatch.setattr("earlyrisk._utils.imports.find_spec", lambda _: None)
    with pytest.raises(er.InputError, match=r"\[dask\]"):
        cluster.connect(address)


@dataclass(frozen=True)
class Fatal(KeywordCount):
    """The first worker to read the last subject is killed."""

    mark: str = ""

    def advance(self, learned, batch, states):
        if "last" in batch.posts["subject"] and Path(self.mark).exists():
            Path(self.mark).unlink()
            os.kill(os.getpid(), signal.SIGKILL)
        return super().advance(learned, batch, states)


def test_a_worker_killed_midway(client, cohort, tmp_path):
    detector = er.Detector(Fatal(mark=str(tmp_path / "mark"))).fit(cohort)
    posts = cohort_of(
        {name: ["I feel " * size] * 5 for size, name in enumerate([*"abcdefg", "last", *"mnop"])}
    )
    wanted = detector.predict(posts)
    (tmp_path / "mark").touch()
    assert_alike(detector.predict(posts, client=client), wanted)
    assert not (tmp_path / "mark").exists()
