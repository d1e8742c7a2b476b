"""What every model, under every kind of policy, must do. A registered model is tested by itself."""

from itertools import product

import numpy as np
import polars as pl
import pytest
from helpers import NO_NETWORK, KeywordCount, cohort_of, run_python
from hypothesis import given, settings
from hypothesis import strategies as st

import earlyrisk as er
from earlyrisk.features.terms import count_terms
from earlyrisk.models import MODELS

ALL_MODELS = [kind() for kind in (*MODELS.values(), KeywordCount)]
POLICIES = {
    "tuned": er.Threshold(),
    "patient": er.Threshold(least_k=4, consecutive=2, max_false_alerts=0.2),
}
each_model = pytest.mark.parametrize("model", ALL_MODELS, ids=lambda model: model.name)


@pytest.fixture(
    scope="module",
    params=list(product(ALL_MODELS, POLICIES)),
    ids=lambda pair: f"{pair[0].name}-{pair[1]}",
)
def detector(request, cohort, encoder):
    model, policy = request.param
    return er.Detector(model, POLICIES[policy], encoder=encoder).fit(cohort)


@pytest.fixture(scope="module")
def strangers(newcomers):
    """New subjects, one of them long enough to fill every memory, with blank posts too."""
    texts = newcomers.posts["text"].to_list()
    long = [text for pair in zip(texts[:90], ["", *texts[:4]] * 18, strict=True) for text in pair]
    extra = pl.DataFrame({"subject": "long", "text": long})
    return er.Cohort.from_frame(pl.concat([newcomers.posts, extra]))


def assert_same(run, expected):
    np.testing.assert_allclose(run["score"], expected["score"], rtol=0, atol=1e-5)
    assert run.drop("score").equals(expected.drop("score"))


def test_later_posts_never_change_an_earlier_score(detector, strangers):
    whole = detector.predict(strangers).to_frame()
    for k in (1, 6):
        early = strangers.posts.filter(strangers.timelines.k <= k)
        run = detector.predict(er.Cohort.from_frame(early)).to_frame()
        assert_same(run, whole.filter(pl.col("k") <= k))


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
    assert whole["alert"].sum() > 0
    assert_same(pl.concat(parts).sort("subject", "k"), whole)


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


def test_the_same_seed_gives_the_same_result(detector, cohort, newcomers):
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
        assert ((run.score > 0) & (run.score < 1)).all()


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
    assert_same(first_subject(er.Cohort.from_frame(changed, flipped)), first_subject(newcomers))


@pytest.mark.parametrize("model", [one.name for one in ALL_MODELS if "terms" in one.reads])
def test_terms_of_fewer_than_three_subjects_are_pruned(model, cohort, encoder, tmp_path):
    from safetensors.numpy import load_file

    users = {"yak": cohort.subjects[:2], "emu": cohort.subjects[:3]}
    rows = [(subject, word) for word in users for subject in users[word]] * 5
    posts = pl.concat([cohort.posts, pl.DataFrame(rows, ["subject", "text"], orient="row")])
    er.Detector(model, encoder=encoder).fit(er.Cohort.from_frame(posts, cohort.labels)).save(
        tmp_path
    )
    vocabulary = load_file(tmp_path / "weights.safetensors")["vocabulary"]
    assert np.isin(count_terms(["yak", "emu"]).indices, vocabulary).tolist() == [False, True]
