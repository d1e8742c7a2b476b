"""What every model, under every kind of policy, must do. A registered model is tested by itself."""

from dataclasses import replace
from itertools import product

import numpy as np
import polars as pl
import pytest
from helpers import NO_NETWORK, KeywordCount, cohort_of, run_python, with_classes
from hypothesis import given, settings
from hypothesis import strategies as st

import earlyrisk as er
from earlyrisk.detector import contract
from earlyrisk.features.terms import count_terms
from earlyrisk.models.built_in import Depression
from earlyrisk.models.registry import MODELS

#: A few epochs are enough to hold a model to the contract.
ALL_MODELS = [
    replace(kind(), epochs=4) if hasattr(kind, "epochs") else kind()
    for kind in (*MODELS.values(), Depression, KeywordCount)
]
#: The model's own policy on yes or no, and a tuned one on classes.
POLICIES = {"own": None, "classes": er.Threshold(least_k=4, consecutive=2, max_false_alerts=0.2)}


def in_tier(value, model):
    """The quick tier holds only the default model to the contract."""
    return pytest.param(value, marks=() if model.name == "evidence" else pytest.mark.slow)


each_model = pytest.mark.parametrize(
    "model", [in_tier(model, model) for model in ALL_MODELS], ids=lambda model: model.name
)


@pytest.fixture(
    scope="module",
    params=[in_tier(pair, pair[0]) for pair in product(ALL_MODELS, POLICIES)],
    ids=lambda pair: f"{pair[0].name}-{pair[1]}",
)
def trained(request, cohort, encoder):
    model, case = request.param
    cohort = cohort if case == "own" else with_classes(cohort)
    return er.Detector(model, POLICIES[case], encoder=encoder).fit(cohort), cohort


@pytest.fixture(scope="module")
def detector(trained):
    return trained[0]


@pytest.fixture(scope="module")
def strangers(newcomers):
    """New subjects, one of them long enough to fill every memory, with blank posts too."""
    texts = newcomers.posts["text"].to_list()
    long = [text for pair in zip(texts[:90], ["", *texts[:4]] * 18, strict=True) for text in pair]
    extra = pl.DataFrame({"subject": "long", "text": long})
    return er.Cohort.from_frame(pl.concat([newcomers.posts, extra]))


@pytest.mark.parametrize("holds", contract.PROMISES.values(), ids=lambda check: check.__name__)
def test_each_promise_holds(detector, strangers, holds):
    holds(detector, strangers)


@settings(max_examples=3)
@given(seed=st.integers(1, 99), calls=st.integers(2, 25))
def test_any_batching_gives_the_same_run(detector, strangers, seed, calls):
    contract.ignores_batching(detector, strangers, seed, calls)


def test_scores_differ_and_have_a_page(detector, strangers):
    assert len(np.unique(detector.predict(strangers).score)) > 1
    found = detector.explain(strangers, "long", symptoms=False)
    assert f'id="post-{found.k}"' in found.to_html()


def test_class_probabilities_sum_to_one(detector, strangers):
    run = detector.predict(strangers)
    assert run.classes == (detector.target.classes if detector.target.has_classes else ())
    if run.classes:
        assert (run.probabilities >= 0).all()
        np.testing.assert_allclose(run.probabilities.sum(axis=1), 1, atol=1e-6)
        assert (run.prediction @ detector.target.alerting == run.answer).all()
    if run.classes and detector.model.gives_probability:
        at_risk = run.probabilities @ detector.target.alerting
        np.testing.assert_allclose(at_risk, run.score, atol=1e-6)


@pytest.mark.slow
def test_a_saved_detector_scores_the_same_in_a_new_process(detector, newcomers, tmp_path):
    detector.save(tmp_path / "detector")
    newcomers.posts.write_csv(tmp_path / "posts.csv")
    code = (
        "import earlyrisk as er, helpers; folder = sys.argv[1]\n"
        "detector = er.Detector.load(folder + '/detector', model=helpers.KeywordCount)\n"
        "detector.predict(er.read(folder)).write_csv(folder + '/run.csv')"
    )
    run_python(NO_NETWORK + code, tmp_path)
    contract.require_same(
        er.read_run(tmp_path / "run.csv").to_frame(),
        detector.predict(newcomers).to_frame(),
        "in a new process",
    )


@pytest.mark.slow
def test_the_same_seed_gives_the_same_result(trained, newcomers):
    detector, cohort = trained
    contract.fits_alike(cohort, detector, newcomers)


@each_model
def test_odd_timelines_can_be_trained_on(model, encoder):
    timelines = {
        "a": [""],
        "b": ["😭"],
        "c": ["I feel low.", ""],
        "d": ["x"],
        "e": ["", "y"],
        "f": [""],
    }
    tiny = cohort_of(timelines, {subject: subject in "abc" for subject in timelines})
    assert np.isfinite(er.Detector(model, encoder=encoder).fit(tiny).predict(tiny).score).all()


@pytest.mark.slow
@each_model
def test_nothing_is_learned_from_the_subjects_scored(model, cohort, newcomers, encoder):
    def first_subject(test):
        run = er.evaluate(cohort, model, test=test, encoder=encoder).run.to_frame()
        return run.filter(pl.col("subject") == newcomers.subjects[0])

    others = pl.col("subject") != newcomers.subjects[0]
    changed = newcomers.posts.with_columns(
        text=pl.when(others).then(pl.lit("I feel empty. Zebras everywhere.")).otherwise("text")
    )
    flipped = {subject: not label for subject, label in newcomers.labels.items()}
    contract.require_same(
        first_subject(er.Cohort.from_frame(changed, flipped)),
        first_subject(newcomers),
        "when others change",
        alerts=not model.own_policy().ranks_within_cohort,
    )


@pytest.mark.parametrize(
    "model",
    [
        model
        for model in ALL_MODELS
        if "terms" in model.reads or model.name.endswith(("doc2vec", "ss3"))
    ],
    ids=lambda model: model.name,
)
def test_terms_of_fewer_than_three_subjects_are_pruned(model, cohort, encoder, tmp_path):
    from safetensors.numpy import load_file

    users = {"yak": cohort.subjects[:2], "emu": cohort.subjects[:3]}
    rows = [(subject, word) for word in users for subject in users[word]] * 5
    posts = pl.concat([cohort.posts, pl.DataFrame(rows, ["subject", "text"], orient="row")])
    er.Detector(model, encoder=encoder).fit(er.Cohort.from_frame(posts, cohort.labels)).save(
        tmp_path
    )
    weights = load_file(tmp_path / "weights.safetensors")
    (vocabulary,) = (weights[name] for name in weights if name.endswith("vocabulary"))
    assert np.isin(count_terms(["yak", "emu"]).indices, vocabulary).tolist() == [False, True]
