"""A method author's job: the guide as it is written, and the mistakes that are easy to make."""

import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from helpers import KeywordCount
from manual import ROOT, blocks_of, run_shell
from sklearn.linear_model import LogisticRegression

import earlyrisk as er
from earlyrisk.models import Tfidf
from earlyrisk.models.base import Vectoriser
from earlyrisk.models.registry import find_model
from earlyrisk.models.settings import configured

GUIDE = blocks_of(ROOT / "docs" / "guides" / "own-model.md")
MODELS, *SCRIPTS = (block.code for block in GUIDE if block.mark == "python")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "my_model.py").write_text(MODELS)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path
    sys.modules.pop("my_model", None)


@pytest.mark.slow
def test_the_guide_runs(folder, cohort, newcomers):
    er.write(cohort, "study/posts.csv")
    er.write(newcomers, "new-subjects/posts.csv")
    printed = run_shell("".join(block.code for block in GUIDE if block.mark == "sh"))
    for script in SCRIPTS:
        exec(script, {})
    assert "Holds: Later posts never" in printed
    assert er.score(er.read_run("results/run-drift.csv"), cohort.labels)["auc"] > 0.6
    in_memory = er.Detector(sys.modules["my_model"].Words(c=1)).fit(cohort).predict(newcomers)
    np.testing.assert_allclose(er.read_run("run.csv").score, in_memory.score, atol=1e-6)


def test_loading_runs_only_the_code_that_is_named(folder, cohort):
    er.Detector("my_model.py:Words").fit(cohort).save("detector")
    assert "my_model" not in Path("detector/detector.json").read_text()
    assert "may include their words" in Path("detector/README.md").read_text()
    for named in (None, "my_model.py:Drift"):
        with pytest.raises(er.InputError, match=r"no model 'words'.*--model FILE"):
            er.Detector.load("detector", model=named)
    loaded = er.Detector.load("detector", model="my_model:Drift,my_model.py:Words")
    assert "empty" in loaded.fitted.learned["words"]

    Path("later.py").write_text(MODELS.replace("c: float", "strength: float"))
    with pytest.raises(er.InputError, match="lacks the setting 'c'"):
        er.Detector.load("detector", model="later.py:Words")

    description = Path("detector/detector.json")
    description.write_text(description.read_text().replace('"words"', '"planted.py:Words"'))
    Path("planted.py").write_text("raise SystemExit")
    with pytest.raises(er.InputError, match="has no model"):
        er.Detector.load("detector")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("absent.py:Words", "no file absent.py"),
        ("absent:Words", "no module 'absent'"),
        ("my_model.py:Word", "no such function or class"),
        ("my_model.py:CountVectorizer", "Subclass earlyrisk.Model"),
        ("my_model.py:er.Model", "cannot be made"),
        ("my_model.py", "FILE.py:CLASS"),
    ],
)
def test_a_wrong_name_is_explained(folder, name, message):
    with pytest.raises(er.InputError, match=message):
        find_model(name)


def test_a_file_may_be_named_as_a_module_that_is_loaded(folder):
    Path("json.py").write_text(MODELS)
    assert find_model("json.py:Words").name == "words"
    assert hasattr(sys.modules["json"], "loads")


def test_a_subclass_never_passes_for_one_of_ours(cohort, tmp_path):
    class Mine(Tfidf):
        pass

    er.Detector(Mine).fit(cohort).save(tmp_path)
    with pytest.raises(er.InputError, match="no model 'Mine'"):
        er.Detector.load(tmp_path)
    with pytest.raises(er.InputError, match="Give it another"):
        er.Detector(type("Mine", (Tfidf,), {"name": "tfidf"}))


def test_settings_go_by_their_annotations_and_come_back(cohort, tmp_path):
    @dataclass(frozen=True)
    class Mine(KeywordCount):
        c: float = 1
        most: int | None = None
        sizes: tuple[int, ...] = (1, 2)

    (model,) = configured([Mine()], {"c": "0.5", "most": "7"})
    er.Detector(model).fit(cohort).save(tmp_path)
    assert er.Detector.load(tmp_path, model=Mine).model == Mine(c=0.5, most=7)
    with pytest.raises(er.InputError, match=r"its setting c is a \w+Path"):
        er.Detector(Mine(c=tmp_path)).fit(cohort).save(tmp_path)


def altered(fit=lambda *given: given, advance=lambda batch, *given: given):
    class Mine(KeywordCount):
        def fit(self, batch, labels, seed):
            return fit(*super().fit(batch, labels, seed))

        def advance(self, learned, batch, states):
            return advance(batch, *super().advance(learned, batch, states))

    return Mine


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (altered(fit=lambda learned, _: learned), "`fit` returned a dict"),
        (altered(fit=lambda learned, _: (learned, [0.5])), r"`fit` gave .* shape \(1,\)"),
        (altered(advance=lambda _, scores, states: scores), "Return `scores, new_states`"),
        (altered(advance=lambda b, s, states: (s[b.timelines.last], states)), "for each post"),
        (altered(advance=lambda _, s, states: (np.c_[s, s], states)), "for each post"),
        (altered(advance=lambda _, s, states: (s * np.nan, states)), "NaN or infinity"),
        (altered(advance=lambda _, s, states: (s, states[0])), "a dict for each subject"),
        (type("Mine", (KeywordCount,), {"gives_probability": True}), "outside 0 to 1"),
    ],
)
def test_a_wrong_return_is_named(cohort, model, message):
    with pytest.raises(er.InputError, match=message):
        er.Detector(model).fit(cohort)


@pytest.mark.parametrize("frozen", [dataclass(frozen=True), lambda kind: kind])
def test_nothing_learned_may_stay_on_the_model(cohort, frozen):
    @frozen
    class Mine(KeywordCount):
        def fit(self, batch, labels, seed):
            self.seen = labels
            return super().fit(batch, labels, seed)

    with pytest.raises(er.InputError, match=r"'seen'.*return what `fit` learns"):
        er.evaluate(cohort, Mine)


def test_an_estimator_can_be_evaluated_and_not_saved(cohort, tmp_path):
    model = altered(fit=lambda learned, _: (learned | {"own": LogisticRegression()}, None))
    assert er.evaluate(cohort, model).metrics["auc"] > 0.5
    with pytest.raises(er.InputError, match="'own' as a LogisticRegression"):
        er.Detector(model).fit(cohort).save(tmp_path / "detector")
    assert not any(tmp_path.iterdir())


PEEKS = altered(advance=lambda b, s, states: (s[b.timelines.last][b.timelines.owner], states))


def test_evaluate_refuses_a_model_that_looks_ahead(cohort):
    with pytest.raises(er.InputError, match="looks ahead"):
        er.evaluate(cohort, ["tfidf", PEEKS])


def test_evaluate_asks_nothing_of_states(cohort):
    model = altered(advance=lambda _, scores, states: (scores * 1e6, [{"a": "b"}] * len(states)))
    assert er.evaluate(cohort, model).metrics["auc"] > 0.5


class InPlace(KeywordCount):
    def advance(self, learned, batch, states):
        scores, new_states = super().advance(learned, batch, states)
        for state in filter(None, states):
            state["total"] += 1
        return scores, new_states


def none_for_blanks(batch, scores, states):
    return np.where(batch.posts["text"] == "", np.nan, scores), states


@pytest.mark.parametrize(
    ("model", "broken"),
    [
        (PEEKS, "Later posts"),
        (altered(advance=lambda _, s, states: (s, [{} for _ in states])), "Any batching"),
        (altered(advance=lambda _, s, states: (s, [{"last": "a"} for _ in states])), "States are"),
        (InPlace, "States are"),
        (altered(advance=none_for_blanks), "Blank posts"),
        (altered(fit=lambda learned, _: (learned | {"more": {}}, None)), "Saved and loaded"),
        (
            altered(fit=lambda *_: ({"rate": np.random.default_rng().random()}, None)),
            "The same seed",
        ),
    ],
)
def test_check_names_the_broken_promise(cohort, model, broken):
    with pytest.raises(er.InputError, match=f"\n- {broken}"):
        er.check(model, cohort)


def test_models_with_equal_vectorisers_fit_them_once_in_a_fold(cohort):
    fits = []

    class Counting(Vectoriser):
        def fit(self, batch, seed):
            fits.append(len(batch.timelines))
            return {}

        def transform(self, learned, batch):
            return np.zeros(len(batch.posts))

    @dataclass(frozen=True)
    class Mine(KeywordCount):
        def needs(self, learned=None):
            return er.Needs(vectoriser=Counting())

    er.evaluate(cohort, [Mine(), "tfidf", Mine(word="empty")], folds=3)
    assert fits == [40] * 3


@pytest.mark.parametrize("method", ["prepare", "fit", "advance", "explain"])
@pytest.mark.parametrize("ask", [lambda posts: posts["mood"], lambda posts: posts.select("mood")])
def test_a_missing_column_is_named_beside_those_that_exist(method, ask, cohort):
    def asking(self, *arguments):
        ask(next(value.posts for value in arguments if hasattr(value, "posts")))

    detector = er.Detector(type("Moody", (KeywordCount,), {method: asking, "__module__": __name__}))
    with pytest.raises(er.InputError, match=r"column 'mood'.*They have: subject, text"):
        detector.fit(cohort).explain(cohort, cohort.subjects[0], symptoms=False)


def test_so_is_one_that_a_feature_asks_for(cohort):
    class Mood(er.Feature):
        def __call__(self, posts, encoder):
            return posts["mood"]

    class Moody(KeywordCount):
        reads = frozenset({Mood()})

    with pytest.raises(er.InputError, match=r"Mood.__call__ asks for the column 'mood'"):
        er.evaluate(cohort, Moody(), folds=2)


def test_a_trained_detector_refuses_posts_without_a_declared_column(cohort):
    class Mine(KeywordCount):
        def needs(self, learned=None):
            return er.Needs(columns=("likes",))

    detector = er.Detector(Mine()).fit(cohort)
    for score in (detector.predict, lambda posts: detector.advance(posts, {})):
        with pytest.raises(er.InputError, match="relies on likes"):
            score(cohort)
