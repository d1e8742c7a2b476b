import json
import logging
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import compress

import numpy as np
import polars as pl
import pytest
from helpers import cohort_of, run_python
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.numpy import save_file
from scipy.sparse import csr_array
from sklearn.metrics import roc_auc_score
from sklearn.metrics.pairwise import paired_cosine_distances

import earlyrisk as er
from earlyrisk.features.batch import Batch
from earlyrisk.features.linguistic.columns import FEATURES
from earlyrisk.models import Doc2vec, FeatureForest, ForestDoc2vec
from earlyrisk.models.gensim_vectors import Paragraphs

SMALL = {"size": 12, "epochs": 8}


def batch_of(cohort, model):
    return Batch.of(cohort, model.reads, er.Encoder())


def at_risk(cohort):
    return np.array([cohort.labels[subject] for subject in cohort.subjects])


def kept_by(model, cohort):
    learned, _ = model.fit(batch_of(cohort, model), at_risk(cohort), 0)
    return [feature.name for feature in compress(FEATURES, learned["kept"])]


def two_groups(sign, ordinary="We walked to the shop and then we had lunch.", hours=(12, 12)):
    """Six subjects who write `sign` at the first hour, and six who write `ordinary`.

    A number keeps them from being copies of one timeline.
    """
    rows = [
        (
            f"s{number:02}",
            f"{text} {number % 6}{number // 6}",
            datetime(2020, 1, 1, hour) + timedelta(day),
        )
        for number, (text, hour) in enumerate([(sign, hours[0])] * 6 + [(ordinary, hours[1])] * 6)
        for day in range(3)
    ]
    posts = pl.DataFrame(rows, ["subject", "text", "time"], orient="row")
    return er.Cohort.from_frame(posts, {f"s{number:02}": number < 6 for number in range(12)})


@pytest.fixture(scope="module")
def vectors(cohort):
    return Doc2vec(**SMALL).needs().vectoriser.fit(batch_of(cohort, Doc2vec()), 0)


def inferred(learned, texts):
    return (
        Doc2vec(**SMALL)
        .needs()
        .vectoriser.transform(learned, batch_of(cohort_of({"a": texts}), Doc2vec()))
    )


@pytest.mark.parametrize("memory", [False, True])
def test_inference_is_gensims(memory):
    from gensim.models.doc2vec import Doc2Vec, TaggedDocument

    chance = np.random.default_rng(0)
    posts = chance.integers(50, size=(100, 100)) + 50 * (np.arange(100) % 10)[:, None]
    words = csr_array((np.ones(posts.size), posts.ravel(), np.arange(101) * 100))
    documents = [TaggedDocument(post, [tag]) for tag, post in enumerate(posts.tolist())]
    ours = Paragraphs(memory, size=10, window=5, epochs=20)
    learned = ours.train(words, seed=1)
    theirs = Doc2Vec(dm=int(memory), vector_size=10, min_count=1, sorted_vocab=0, workers=1)
    theirs.dv.index_to_key = list(range(100))
    theirs.build_vocab_from_freq(dict(enumerate(np.bincount(posts.ravel()).tolist())))
    theirs.train(documents, total_words=posts.size, epochs=20)
    np.testing.assert_array_equal(learned["output"], theirs.syn1neg)
    theirs.wv.key_to_index = {str(word): word for word in range(500)}
    expected = [theirs.infer_vector(list(map(str, post))) for post in posts[:10]]
    assert paired_cosine_distances(ours.infer(learned, words[:10]), expected).mean() < 0.05


def test_training_in_threads_repeats_and_logs_no_text(cohort, vectors, caplog):
    batch = batch_of(cohort, Doc2vec())
    with caplog.at_level(logging.DEBUG, "gensim"), ThreadPoolExecutor(2) as threads:
        same, other = threads.map(
            lambda seed: Doc2vec(**SMALL).needs().vectoriser.fit(batch, seed), [0, 1]
        )
    np.testing.assert_equal(same, vectors)
    assert not np.allclose(other["dm.input"], vectors["dm.input"])
    assert "training" in caplog.text
    assert not any(word in caplog.text for word in ("tomatoes", "worthless", "invented"))


@settings(max_examples=10)
@given(rows=st.lists(st.integers(0, 9), min_size=1))
def test_a_posts_vector_hangs_on_no_other_post(vectors, newcomers, rows):
    texts = newcomers.posts["text"][:10]
    np.testing.assert_array_equal(inferred(vectors, texts[rows]), inferred(vectors, texts)[rows])


def test_inference_in_threads_shares_no_memory():
    words = np.random.default_rng(0).permutation(20_000) % 3000
    posts = csr_array((np.ones(len(words)), words, np.arange(0, len(words) + 1, 200)), (100, 3000))
    for paragraphs in (Paragraphs(memory, 100, 5, 3) for memory in (False, True)):
        learned = paragraphs.train(posts, 0)
        with ThreadPoolExecutor(4) as threads:
            found = list(threads.map(paragraphs.infer, [learned] * 8, [posts] * 8))
        np.testing.assert_array_equal(found, [paragraphs.infer(learned, posts)] * 8)


@pytest.mark.slow
def test_a_vector_is_the_same_under_another_hash_seed(vectors, tmp_path):
    save_file(vectors, tmp_path / "vectors")
    code = f"""
import sys, helpers, safetensors.numpy, earlyrisk as er
from earlyrisk.features.batch import Batch
from earlyrisk.models import Doc2vec
model = Doc2vec(**{SMALL})
batch = Batch.of(helpers.cohort_of({{"a": ["I feel numb"]}}), model.reads, er.Encoder())
print(model.needs().vectoriser.transform(safetensors.numpy.load_file(sys.argv[1]), batch).tolist())
"""
    printed = run_python(code, tmp_path / "vectors", env=os.environ | {"PYTHONHASHSEED": "123"})
    assert json.loads(printed) == inferred(vectors, ["I feel numb"]).tolist()
    assert np.count_nonzero(json.loads(printed)) == 2 * SMALL["size"]


def test_the_end_of_a_very_long_post_is_read():
    words = csr_array((np.ones(4000), np.arange(4000) % 2000, [0, 4000]))
    paragraphs = Paragraphs(memory=False, size=4, window=1, epochs=1)
    learned = paragraphs.train(words, 0)
    learned["output"][:] = 0
    learned["output"][0] = 1
    learned["noise"][0] = 0  # so word 0 alone moves a vector, and only where it is written
    post = np.r_[np.arange(12_000) % 1999 + 1, np.zeros(500, int)]
    assert paragraphs.infer(learned, csr_array((post * 0 + 1, post, [0, len(post)]))).min() > 0.1


def test_doc2vec_reads_the_mean_of_the_posts_with_known_words():
    batch = batch_of(cohort_of({"a": ["", "x", "", "y"]}), Doc2vec())
    batch = replace(batch, vectors=np.array([[0.0], [2], [0], [-4]]))
    identity = {"centre": np.zeros(1), "terms": np.array([[0], [1], [0]]), "bias": np.array(0)}
    score, _ = Doc2vec().advance(identity, batch, [{}])
    np.testing.assert_allclose(np.log(score / (1 - score)), [0, 2, 2, -1], atol=1e-12)


@pytest.mark.parametrize("classifier", ["forest", "logistic", "svm", "bayes"])
@pytest.mark.parametrize(
    "model", [Doc2vec(size=12, trees=10), FeatureForest(trees=10)], ids=["doc2vec", "features"]
)
def test_each_classifier_learns_from_each_representation(model, classifier):
    cohort = two_groups(
        "I feel so empty and I cannot sleep at night. " * 20,
        "We walked to the shop and had lunch. " * 20,
    )
    run = er.Detector(replace(model, classifier=classifier)).fit(cohort).predict(cohort)
    assert roc_auc_score(at_risk(cohort), run.score[run.timelines.last]) == 1


def test_selection_keeps_what_tells_the_groups_apart(cohort):
    text = "We had lunch at the shop."
    owls = two_groups(text, text, hours=(3, 12))
    assert kept_by(FeatureForest(trees=1), owls) == ["night"]
    assert kept_by(FeatureForest(trees=1, drop=("night",)), owls) == []
    selected = kept_by(FeatureForest(trees=1), cohort)
    everything = kept_by(FeatureForest(trees=1, select=False), cohort)
    assert set() < set(selected) < set(everything)
    assert "night" not in everything  # it is missing for everyone
    assert kept_by(FeatureForest(trees=1, drop=selected), cohort) == [
        name for name in everything if name not in selected
    ]


def test_a_family_can_be_dropped_but_not_every_feature(cohort):
    kept = kept_by(FeatureForest(trees=1, select=False, drop=("empath",)), cohort)
    assert "nouns" in kept
    assert not any(name.startswith("empath") for name in kept)
    with pytest.raises(er.InputError, match="leaves no feature"):
        ForestDoc2vec(drop=tuple(feature.family for feature in FEATURES))
    with pytest.raises(er.InputError, match="no feature 'nuns'"):
        FeatureForest(drop=("nuns",))


def test_posts_without_times_are_refused_if_kept_features_need_them():
    owls, untimed = two_groups("Hello.", "Hello.", hours=(3, 12)), cohort_of({"a": ["Hello."]})
    detector = er.Detector(FeatureForest(trees=5)).fit(owls)
    for replay in (detector.predict, lambda posts: detector.advance(posts, {})):
        with pytest.raises(er.InputError, match=r"relies on times.*on posts without it"):
            replay(untimed)
    assert len(er.Detector("feature-forest").fit(two_groups("I am sad.")).predict(untimed).k) == 1


def test_a_cohort_in_another_language_is_refused():
    english = two_groups("I feel so sad and I cannot sleep.")
    spanish = two_groups(
        "No puedo dormir y me siento muy triste.", "Hoy fui con mi amiga a la playa."
    )
    for trained, other in [(english, spanish), (spanish, english)]:
        detector = er.Detector(FeatureForest(trees=5)).fit(trained)
        assert detector.predict(trained).alert.tolist() == [True] * 18 + [False] * 18
        with pytest.raises(er.InputError, match="not in the language of training"):
            detector.predict(other)


@pytest.mark.parametrize("kind", [FeatureForest, ForestDoc2vec])
def test_a_lexicon_is_saved_without_its_path_or_words(kind, tmp_path):
    lexicon = tmp_path / "private-list.csv"
    lexicon.write_text("word,category\nblue,negative\nmauve,negative\n")
    others = [feature.name for feature in FEATURES if feature.name != "negative"]
    model = kind(lexicon=str(lexicon), drop=others, trees=5)
    cohort = two_groups("The door is blue.", "The door is green.")
    er.Detector(model, er.Threshold(threshold=0.5, least_k=1, consecutive=1)).fit(cohort).save(
        tmp_path / "saved"
    )
    lexicon.unlink()
    saved = b"".join(file.read_bytes() for file in (tmp_path / "saved").iterdir())
    assert b"private-list" not in saved
    assert b"mauve" not in saved
    loaded = er.Detector.load(tmp_path / "saved")
    run = loaded.predict(cohort_of({"a": ["The door is mauve."], "b": ["The door is brown."]}))
    assert run.alert.tolist() == [True, False]
    with pytest.raises(er.InputError, match="name it in the setting lexicon"):
        loaded.fit(cohort)


def test_the_combination_alerts_when_either_part_does(cohort, newcomers):
    doc2vec, forest, both = (
        er.Detector(model).fit(cohort).predict(newcomers)
        for model in (
            Doc2vec(**SMALL, l2=0.01),
            FeatureForest(trees=10),
            ForestDoc2vec(**SMALL, l2=0.01, trees=10),
        )
    )
    np.testing.assert_allclose(both.score, (doc2vec.score + forest.score) / 2)
    assert both.alert.tolist() == (doc2vec.alert | forest.alert).tolist()
    assert (doc2vec.alert & ~forest.alert).any()
    assert (forest.alert & ~doc2vec.alert).any()


def test_a_missing_extra_is_named(monkeypatch):
    cohort = two_groups("I am sad.")
    trained = er.Detector(Doc2vec(**SMALL)).fit(cohort)
    for package in ("gensim", "empath"):
        monkeypatch.setitem(sys.modules, package, None)
    for use in (trained.predict, er.Detector("doc2vec").fit, er.Detector("feature-forest").fit):
        with pytest.raises(er.InputError, match="needs the extra 'classic'"):
            use(cohort)
