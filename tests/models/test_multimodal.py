import logging
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from pictures import write_pictures
from torch.nn import functional

import earlyrisk as er
from earlyrisk.data.timelines import Timelines
from earlyrisk.features.captions import Captions
from earlyrisk.features.hashing import hash_words
from earlyrisk.models import MultimodalCnn
from earlyrisk.models.multimodal import external, network
from earlyrisk.models.multimodal.inputs import VectorWindows, learn_scaling, scaled
from earlyrisk.models.multimodal.word2vec import Word2vec

pytestmark = pytest.mark.slow

SMALL = MultimodalCnn(size=16, length=12, batch_size=8, word_epochs=300, language="en")
TOPICS = [
    ["tennis", "golf", "rugby", "hockey", "cricket"],
    ["empty", "numb", "hopeless", "安柏寧", "失眠"],
]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """Bright pictures, and dark ones."""
    folder = tmp_path_factory.mktemp("pictures")
    return [write_pictures(folder, 5, dark=dark) for dark in (False, True)]


@pytest.fixture(scope="module")
def rated(files, tmp_path_factory):
    """Pictures that look like `files`, and are other files."""
    folder = tmp_path_factory.mktemp("rated")
    for file in map(Path, chain(*files)):
        (folder / file.name).write_bytes(file.read_bytes() + b"\0")
    return [[str(folder / Path(file).name) for file in kind] for kind in files]


def invented(files, subjects, seed):
    """Each source alone tells who is at risk: every second subject."""
    random, rows = np.random.default_rng(seed), []
    for subject in range(subjects):
        risk = subject % 2
        for k in range(6):
            time = datetime(2024, 3, 1 + 2 * k, 2 if risk else 14) + timedelta(minutes=subject)
            rows.append(
                {
                    "subject": f"{seed}-{subject:02}",
                    "text": " ".join(random.choice(TOPICS[risk], 4 * (k != 2))),
                    "image": random.choice(files[risk], k % 3).tolist(),
                    "time": f"{time}+08:00",
                    "likes": None if k == 1 else int(random.integers(5)) + 20 * (1 - risk),
                    "label": risk,
                }
            )
    return er.Cohort.from_frame(pl.DataFrame(rows))


@pytest.fixture(scope="module")
def study(files):
    return invented(files, 30, 0)


@pytest.fixture(scope="module")
def others(files):
    return invented(files, 8, 1)


@pytest.fixture(scope="module")
def detector(study, encoder):
    return er.Detector(SMALL, encoder=encoder).fit(study)


def write_posts(cohort, path):
    cohort.posts.with_columns(pl.col("image").list.join("|")).write_csv(path)
    return path


def write_set(files, path):
    rows = [(file, label) for label in (0, 1) for file in files[label]]
    pl.DataFrame(rows, ["image", "label"], orient="row").write_csv(path)
    return path


def test_scaling_is_by_the_training_range():
    scaling = learn_scaling(np.array([[0, 7, np.nan], [10, 7, np.nan]]), pl.DataFrame())
    rows = np.array([[2.5, 0, 1], [99, 0, 1], [np.nan, 0, 1]])
    assert scaled(scaling, rows).tolist() == [[-0.25], [0.5], [0]]


@given(
    st.lists(st.lists(st.integers(0, 90), min_size=1, max_size=4), min_size=1, max_size=3),
    st.sampled_from([5, 31, 200]),
)
def test_the_network_equals_plain_convolutions_on_padded_windows(counts, length):
    random, timelines = np.random.default_rng(0), Timelines.of(list(map(len, counts)))
    table, counts = random.normal(size=(9, 4)).astype("f"), np.hstack(counts)
    words = random.integers(9, size=counts.sum())
    weights = {
        f"w.{layer}": torch.tensor(random.normal(size=(width, 15)) / 3, dtype=torch.float32)
        for layer, width in enumerate([4, 3, 3])
    }
    earlier = [words[:0]] * len(timelines)
    windows = VectorWindows.after_each_post(words, counts, timelines, earlier, length, table=table)
    found = network.summarise(weights, "w", windows)

    of_post = np.split(words, counts.cumsum()[:-1])
    for post, first in enumerate(timelines.first[timelines.owner]):
        latest = table[np.hstack(of_post[first : post + 1])[::-1][:length]]
        rows = functional.pad(torch.tensor(latest.T), (0, length - len(latest)))
        for layer, weight in enumerate(weights.values()):
            kernel = weight.view(-1, 5, 3).permute(2, 0, 1)
            rows = functional.conv1d(functional.pad(rows, (0, 4 * (layer > 0))), kernel).relu()
            rows = functional.max_pool1d(functional.pad(rows, (0, 4)), 5)
        np.testing.assert_allclose(found[post], rows.amax(1), atol=1e-4)


def test_each_combination_of_sources_learns(study, others, encoder):
    result = er.evaluate(study, SMALL, test=others, ablate=True, encoder=encoder)
    assert [model.metrics["auc"] for model in result.summary.models.values()] == [1] * 7


def test_post_by_post_and_saved_it_scores_the_same(detector, others, cache, tmp_path):
    detector.save(tmp_path)
    loaded, states, parts = er.Detector.load(tmp_path, cache=cache), {}, []
    for k in range(1, 7):
        posts = er.Cohort.from_frame(others.posts.filter(others.timelines.k == k))
        run, states = loaded.advance(posts, states)
        parts.append(run.score)
    whole = detector.predict(others).score
    np.testing.assert_allclose(np.column_stack(parts).ravel(), whole, atol=1e-5)
    assert (whole[others.timelines.last] > 0.5).tolist() == [False, True] * 4
    assert states["1-00"]["model.words"].shape == (12,)
    assert states["1-00"]["model.pictures"].shape == (6, 64)


@pytest.mark.parametrize(
    ("column", "message"),
    [("image", "pictures"), ("time", "times"), ("likes", "likes"), ("utc_offset_minutes", "local")],
)
def test_posts_without_a_column_that_it_kept_are_refused(detector, others, column, message):
    lacking = er.Cohort(others.posts.drop(column))
    for read in (detector.predict, lambda cohort: detector.advance(cohort, {})):
        with pytest.raises(er.InputError, match=f"relies on {message}"):
            read(lacking)


def test_classes_are_learned_though_one_subject_alone_has_pictures(study, encoder):
    image = pl.when(subject="0-01").then("image").otherwise(pl.lit([], pl.List(pl.String)))
    classes = {
        subject: ["control", "a", "control", "b"][n % 4] for n, subject in enumerate(study.subjects)
    }
    cohort = er.Cohort.from_frame(study.posts.with_columns(image), classes, positive="a,b")
    model = replace(SMALL, epochs=2, word_epochs=1)
    run = er.Detector(model, encoder=encoder).fit(cohort).predict(cohort)
    np.testing.assert_allclose(run.probabilities.sum(axis=1), 1, atol=1e-6)


def test_word_vectors_repeat_and_rare_words_are_pruned(encoder):
    posts = pl.DataFrame({"text": ["yak emu owl"] * 9 + ["emu owl"]})
    captions, subjects = Captions()(posts, encoder), np.array([0] * 8 + [1, 2])
    with ThreadPoolExecutor(2) as threads:
        a, b = threads.map(lambda _: Word2vec(400, 3).learn(captions, subjects, 0), range(2))
    assert a["vocabulary"].tolist() == sorted(hash_words(["emu", "owl"]))
    assert a["word_vectors"].shape == (2, 400)
    assert (a["word_vectors"] == b["word_vectors"]).all()


def test_words_can_be_asked_about(detector, others):
    assert er.word_similarity(detector, "安柏寧", "安柏宁") == pytest.approx(1)
    assert (
        er.word_similarity(detector, "Numb", "失眠")
        > 0
        > er.word_similarity(detector, "numb", "golf")
    )
    nearest = er.nearest_words(detector, "numb", others, top=4)
    assert set(nearest) == {"empty", "hopeless", "安柏宁", "失眠"}
    assert list(nearest.values()) == sorted(nearest.values(), reverse=True)
    for word, message in {
        "zebra": "fewer than three",
        "the": "stop word",
        "a cat dog": "2 words",
    }.items():
        with pytest.raises(er.InputError, match=message):
            er.word_similarity(detector, word, "golf")


def test_a_corpus_and_a_picture_set_are_learned_once(
    study, others, files, rated, encoder, tmp_path, caplog
):
    corpus = er.Cohort(others.posts.with_columns(pl.col("text") + " zebra"))
    model = replace(
        SMALL,
        epochs=1,
        corpus=str(write_posts(corpus, tmp_path / "corpus.csv")),
        pictures=str(write_set(rated[::-1], tmp_path / "set.csv")),
        picture_epochs=30,
    )
    caches = external._corpus_vectors, external._picture_set_layers
    before = [cache.cache_info().misses for cache in caches]
    with caplog.at_level(logging.INFO, "earlyrisk"):
        er.evaluate(study, model, folds=2, ablate=True, encoder=encoder)
        detector = er.Detector(model, encoder=encoder).fit(study)
    assert [cache.cache_info().misses - 1 for cache in caches] == before
    assert caplog.text.count("accuracy is 1.000 on 2 held-out pictures") == 1
    assert er.word_similarity(detector, "zebra", "zebra") == pytest.approx(1)
    degrees = er.picture_degrees(detector, others)  # this set calls the bright ones depressive
    assert ((degrees["degree"] > 0.5) == degrees["image"].is_in(files[0])).all()

    detector.save(tmp_path / "detector")
    for file in (tmp_path / "detector").iterdir():
        assert not any(secret in file.read_bytes() for secret in (b"zebra", tmp_path.name.encode()))
    with pytest.raises(er.InputError, match="does not keep the path of"):
        er.Detector.load(tmp_path / "detector").fit(study)


def test_a_corpus_may_hold_only_subjects_that_are_not_scored(study, others, tmp_path):
    renamed = er.Cohort(study.posts.head(36).with_columns(pl.col("subject") + "x"))
    corpus = str(write_posts(renamed, tmp_path / "c.csv"))
    model = replace(SMALL, use=("text",), epochs=1, word_epochs=1, corpus=corpus)
    for cohort, how in [(study, {}), (study, {"holdout": 0.2}), (others, {"test": study})]:
        with pytest.raises(er.InputError, match=r"posts of 6 subject.* to be scored: '0-00'"):
            er.evaluate(cohort, model, **how)
    assert er.evaluate(study, model, test=others).summary.subjects == 8


def test_a_picture_set_may_not_label_a_scored_subjects_picture(study, files, rated, tmp_path):
    copy = shutil.copy(files[1][0], tmp_path / "copy.jpg")
    path = write_set([rated[0], [*rated[1], str(copy)]], tmp_path / "set.csv")
    with pytest.raises(er.InputError, match=r"labels 1 picture.* to be scored: 'copy.jpg'"):
        er.evaluate(study, replace(SMALL, pictures=str(path)))


@pytest.mark.parametrize(
    ("setting", "content", "message"),
    [
        ("pictures", "file,label\na.jpg,1", "no column 'image'"),
        ("pictures", "image,label\na.jpg,1\nb.jpg,", "row 3: the label is blank"),
        ("pictures", "image,label\na.jpg,1\na.jpg,0", "row 3: an earlier row"),
        ("pictures", "image,label\na.jpg,1\nb.jpg,0", "at least 3"),
        ("pictures", "image,label\n" + "".join(f"{n}.jpg,{n % 2}\n" for n in range(6)), "None of"),
        ("corpus", "subject,text\na,hello", "used by three subjects"),
        ("dictionary", "aspirin", "no Chinese term"),
    ],
)
def test_faulty_files_are_refused(study, encoder, tmp_path, setting, content, message):
    (tmp_path / "given.csv").write_text(content)
    model = replace(SMALL, **{setting: str(tmp_path / "given.csv")})
    with pytest.raises(er.InputError, match=f"given.csv.*{message}"):
        er.Detector(model, encoder=encoder).fit(study)


def test_the_commands(detector, others, files, cache, tmp_path):
    def earlyrisk(line):
        command = [sys.executable, "-m", "earlyrisk", *line.split()]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
        return done.returncode, done.stdout

    detector.save(tmp_path / "d")
    write_posts(others, tmp_path / "posts.csv")
    similarity = er.word_similarity(detector, "golf", "numb")
    assert earlyrisk("words d golf numb") == (0, f"{similarity:.3f}\n")
    ((word, cosine),) = er.nearest_words(detector, "golf", others, top=1).items()
    assert earlyrisk("words d golf --among posts.csv --top 1") == (0, f"{word}\t{cosine:.3f}\n")
    assert earlyrisk("words d golf") == (2, "")
    others.posts.select("subject", pie="text").write_csv(tmp_path / "own.csv")
    said = "--among own.csv --column text=pie --top 1"
    assert earlyrisk(f"words d golf {said}") == (0, f"{word}\t{cosine:.3f}\n")

    code, printed = earlyrisk(f"pictures d posts.csv --out degrees.csv --cache {cache}")
    assert code == 0
    assert "accuracy is 1.000 on 36 held-out pictures" in printed  # six whole subjects
    degrees = pl.read_csv(tmp_path / "degrees.csv")
    assert degrees["k"].to_list() == [2, 3, 3, 5, 6, 6] * 8
    assert ((degrees["degree"] > 0.5) == degrees["image"].is_in(files[1])).all()
