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
from earlyrisk.features.terms import count_terms
from earlyrisk.models import MODELS

#: A few epochs are enough to hold a model to the contract.
ALL_MODELS = [
    replace(kind(), epochs=4) if hasattr(kind, "epochs") else kind()
    for kind in (*MODELS.values(), KeywordCount)
]
#: The model's own policy on yes or no, and a tuned one on classes.
POLICIES = {"own": None, "classes": er.Threshold(least_k=4, consecutive=2, max_false_alerts=0.2)}
each_model = pytest.mark.parametrize("model", ALL_MODELS, ids=lambda model: model.name)


@pytest.fixture(
    scope="module",
    params=list(product(ALL_MODELS, POLICIES)),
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


def assert_same(run, expected, *, alerts=True):
    floats = pl.col(pl.Float64)
    np.testing.assert_allclose(run.select(floats), expected.select(floats), rtol=0, atol=1e-5)
    rest = pl.exclude(pl.Float64) if alerts else pl.col("subject", "k")
    assert run.select(rest).equals(expected.select(rest))


def test_later_posts_never_change_an_earlier_score(detector, strangers):
    whole = detector.predict(strangers).to_frame()
    for k in (1, 6):
        early = strangers.posts.filter(strangers.timelines.k <= k)
        run = detector.predict(er.Cohort.from_frame(early)).to_frame()
        assert_same(run, whole.filter(pl.col("k") <= k))


def test_a_subject_can_be_explained(detector, strangers):
    found = detector.explain(strangers, "long", symptoms=False)
    run, row = detector.predict(strangers), strangers.subjects.index("long")
    assert (found.alert_k or 0) == run.alert_k[row]
    assert found.score == pytest.approx(run.score[run.timelines.last[row]], abs=1e-5)
    total = found.to_frame()["contribution"].sum()
    assert found.score == pytest.approx(
        1 / (1 + np.exp(-total)) if found.terms else total, abs=1e-5
    )
    assert f'id="post-{found.k}"' in found.to_html()


@settings(max_examples=4)
@given(seed=st.integers(0, 99), rounds=st.integers(2, 25))
def test_any_batching_gives_the_same_run(detector, strangers, seed, rounds):
    drawn = np.random.default_rng(seed).integers(rounds, size=len(strangers.posts))
    arrival = pl.col("arrival").sort().over("subject")
    scheduled = strangers.posts.with_columns(arrival=drawn).with_columns(arrival)
    states, parts = {}, []
    for posts in scheduled.sort("arrival", maintain_order=True).partition_by("arrival"):
        run, new_states = detector.advance(er.Cohort.from_frame(posts), states)
        states |= new_states
        parts.append(run.to_frame())
    whole = detector.predict(strangers).to_frame()
    assert whole["score"].n_unique() > 1
    run = pl.concat(parts).sort("subject", "k")
    assert_same(run, whole, alerts=not detector.rule.ranks_within_cohort)


def test_round_by_round_gives_the_same_alerts(detector, newcomers):
    rounds = newcomers.posts.with_columns(k=newcomers.timelines.k).filter(pl.col("k") <= 8)
    states, parts = {}, []
    for posts in rounds.sort("k", maintain_order=True).partition_by("k"):
        run, new_states = detector.advance(er.Cohort.from_frame(posts), states)
        states |= new_states
        parts.append(run.to_frame(answers=True))
    whole = detector.predict(er.Cohort.from_frame(rounds)).to_frame(answers=True)
    assert_same(pl.concat(parts).sort("subject", "k"), whole)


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


def test_states_are_plain_arrays_and_are_not_changed_in_place(detector, newcomers):
    _, states = detector.advance(newcomers, {})
    arrays = [array for state in states.values() for array in state.values()]
    assert all(isinstance(array, np.ndarray) and array.dtype != object for array in arrays)
    for array in arrays:
        array.flags.writeable = False
    run, _ = detector.advance(newcomers, states)
    assert run.k[0] == newcomers.timelines.lengths[0] + 1


def test_a_saved_detector_scores_the_same_in_a_new_process(detector, newcomers, tmp_path):
    detector.save(tmp_path / "detector")
    newcomers.posts.write_csv(tmp_path / "posts.csv")
    code = (
        "import earlyrisk as er, helpers; folder = sys.argv[1]\n"
        "detector = er.Detector.load(folder + '/detector', model=helpers.KeywordCount)\n"
        "detector.predict(er.read(folder)).write_csv(folder + '/run.csv')"
    )
    run_python(NO_NETWORK + code, tmp_path)
    assert_same(
        er.read_run(tmp_path / "run.csv").to_frame(), detector.predict(newcomers).to_frame()
    )


def test_the_same_seed_gives_the_same_result(trained, newcomers):
    detector, cohort = trained
    again = er.Detector(detector.model, detector.policy, encoder=detector.encoder).fit(cohort)
    assert again.rule == detector.rule
    assert again.predict(newcomers).to_frame().equals(detector.predict(newcomers).to_frame())


@pytest.mark.parametrize(
    "texts", [[""], [" \n", ""], ["😭😭", "🙂"], ["Only one."], ["no puedo dormir", "我睡不着。"]]
)
def test_odd_timelines_get_a_score(detector, texts):
    run = detector.predict(cohort_of({"a": texts}))
    assert run.k.tolist() == list(range(1, len(texts) + 1))
    assert np.isfinite(run.score).all()
    if detector.model.gives_probability:
        assert ((run.score >= 0) & (run.score <= 1)).all()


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
    assert_same(
        first_subject(er.Cohort.from_frame(changed, flipped)),
        first_subject(newcomers),
        alerts=not model.own_policy().ranks_within_cohort,
    )


@pytest.mark.parametrize(
    "model",
    [one for one in ALL_MODELS if "terms" in one.reads or one.name.endswith(("doc2vec", "ss3"))],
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
