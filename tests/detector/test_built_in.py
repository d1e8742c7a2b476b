"""The detectors that need no training. test_contract.py holds their model to the contract too."""

import json
import logging
from pathlib import Path

import numpy as np
import pytest
from helpers import KeywordCount, cohort_of
from serving import assert_as_predicted, posts_of, served
from typer.testing import CliRunner

import earlyrisk as er
from earlyrisk.campaign.client import run_campaign
from earlyrisk.campaign.rehearsal import Rehearsal
from earlyrisk.cli.main import app
from earlyrisk.detector import contract
from earlyrisk.detector.detector import content_hash
from earlyrisk.features.symptoms.topics import CONDITIONS
from earlyrisk.models import Symptoms, built_in
from earlyrisk.models.registry import identifying_settings

SIGNS = {
    "depression": "I feel empty and worthless, and nothing brings me joy any more.",
    "anxiety": "I keep having panic attacks and I can't stop worrying.",
    "eating": "I make myself throw up after every meal so that I won't get fat.",
    "suicide": "I keep thinking about killing myself.",
    "gambling": "I can't stop betting, and I lost my wages at the casino again.",
}
ORDINARY = ["We baked bread.", "I finished the report.", "The bus was late."]
POSTS = cohort_of({name: [sign] * 5 for name, sign in SIGNS.items()} | {"plain": ORDINARY})


@pytest.fixture(scope="module")
def detector(cache):
    return er.Detector.pretrained("depression", cache=cache)


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    POSTS.posts.write_csv("posts.csv")
    return lambda line: CliRunner().invoke(app, line.split(), catch_exceptions=False)


def test_every_condition_has_a_detector_and_a_threshold():
    assert built_in.BUILT_IN.keys() == built_in.THRESHOLDS.keys() == CONDITIONS.keys()


@pytest.mark.parametrize("name", SIGNS)
def test_each_alerts_on_its_own_condition(name, encoder):
    run = er.Detector.pretrained(name, cache=encoder.cache_folder).predict(POSTS)
    alert_k = dict(zip(run.subjects, run.alert_k, strict=True))
    assert alert_k[name] and not alert_k["plain"]
    overall = er.symptoms(POSTS, condition=name, encoder=encoder).profile["overall"]
    np.testing.assert_allclose(run.score, overall, atol=1e-4)


@pytest.mark.parametrize("holds", contract.PROMISES.values(), ids=lambda check: check.__name__)
def test_each_promise_holds(detector, newcomers, holds):
    holds(detector, newcomers)


def test_a_saved_copy_outlives_the_shipped_weights(detector, cache, tmp_path, monkeypatch):
    expected = detector.predict(POSTS)
    detector.save(tmp_path)
    monkeypatch.delattr(built_in, "shipped_weights")
    monkeypatch.setitem(built_in.THRESHOLDS, "depression", 2.0)
    loaded = er.Detector.load(tmp_path, cache=cache)
    assert loaded.predict(POSTS).to_frame().equals(expected.to_frame())
    assert content_hash(loaded) == content_hash(detector)
    card = (tmp_path / "README.md").read_text("utf-8")
    assert "no probability of a diagnosis" in card and "Trained on" not in card

    loaded.fitted.learned["sentence_model.output.bias"] += 1
    assert not np.allclose(loaded.predict(POSTS).score, expected.score)


def test_the_hash_leaves_out_the_memory_that_it_always_has():
    assert identifying_settings(Symptoms(memory=40)) == {}
    assert identifying_settings(Symptoms(memory=41)) == {"memory": 41}


@pytest.mark.parametrize("by_anchors", [False, True])
def test_the_explanation_finds_the_sentences(by_anchors, detector, cohort, encoder, tmp_path):
    sign = SIGNS["depression"]
    if by_anchors:
        (tmp_path / "own.toml").write_text('low = ["I feel worthless and empty."]')
        detector = er.Detector(Symptoms(anchors=tmp_path / "own.toml"), encoder=encoder).fit(cohort)
    posts = cohort_of({"a": [f"Hello. {sign}", "", *ORDINARY, f"{sign} It rained."], "b": [""]})
    found, blank = detector.explain(posts, "a"), detector.explain(posts, "b")
    recent, older, *rest = found.strongest(9)
    assert [(part.k, part.text) for part in (recent, older)] == [(6, sign), (1, sign)]
    assert older.contribution / recent.contribution == pytest.approx(
        (1 - 1 / detector.model.memory) ** 4, abs=1e-3
    )
    assert sum(part.contribution for part in rest) < older.contribution
    assert found.baseline == pytest.approx(blank.score) == pytest.approx(blank.baseline)
    assert "no probability of a diagnosis" in found.to_html()


def test_evaluate_measures_the_same_detector_unless_asked_to_tune(detector, newcomers, encoder):
    def evaluated(policy=None):
        return er.evaluate(newcomers, "depression", policy, folds=4, encoder=encoder)

    result = evaluated()
    assert set(result.rules["depression"]) == {detector.rule}
    frames = (
        run.to_frame().sort("subject", "k") for run in (result.run, detector.predict(newcomers))
    )
    contract.require_same(*frames, "in an evaluation")
    assert detector.rule not in evaluated("threshold").rules["depression"]


def test_the_command_takes_a_name_and_says_what_it_is(command, detector, caplog):
    caplog.set_level(logging.INFO, "earlyrisk")
    command("predict depression posts.csv --out run.csv")
    assert er.read_run("run.csv").alert.tolist() == detector.predict(POSTS).alert.tolist()
    assert "no probability of a diagnosis" in caplog.text and "of 6 subjects alerted" in caplog.text
    with pytest.raises(er.InputError, match=r"not a detector.*depression, anxiety, eating"):
        command("predict depresion posts.csv --out run.csv")
    with pytest.raises(er.InputError, match="multimodal-cnn"):
        command("words depression sad happy")
    with pytest.raises(er.InputError, match=r"no built-in detector 'mania'.*depression, anxiety"):
        er.Detector.pretrained("mania")


def test_a_path_to_a_missing_folder_is_no_name(command):
    with pytest.raises(er.InputError, match="not a detector"):
        command("predict ./eating/ posts.csv --out run.csv")


def test_urgent_posts_are_counted_in_cases_when_labels_are_dated(command, caplog):
    caplog.set_level(logging.INFO, "earlyrisk")
    Path("dated.csv").write_text(f"subject,time,text\na,2024-01-20,{SIGNS['suicide']}\n")
    Path("visits.csv").write_text("subject,assessed,label\na,2024-01-25,1\na,2024-01-28,0\n")
    command("predict suicide dated.csv --labels visits.csv --out run.csv")
    assert "Urgent: 2 posts of 2 cases" in caplog.text and "outside the cases" in caplog.text


def test_the_card_of_a_tuned_one_claims_no_learning(newcomers, encoder, tmp_path):
    er.Detector("depression", "threshold", encoder=encoder).fit(newcomers).save(tmp_path)
    (card,) = (file.read_text() for file in tmp_path.glob("*.md"))
    assert "no probability of a diagnosis" in card and "weights learned from posts" not in card


def test_a_detectors_folder_wins_but_one_of_posts_does_not(cohort, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("anxiety").mkdir()
    POSTS.posts.write_csv("anxiety/posts.csv")
    assert er.Detector.load("anxiety").model.name == "anxiety"
    er.Detector(KeywordCount()).fit(cohort).save("eating")
    assert er.Detector.load("eating", model=KeywordCount).model == KeywordCount()
    Path("eating/detector.json").unlink()
    with pytest.raises(er.InputError, match="not a detector"):
        er.Detector.load("eating")


def test_a_users_model_may_have_the_name_of_one(cohort, tmp_path):
    class Own(KeywordCount):
        name = "depression"

    er.Detector(Own()).fit(cohort).save(tmp_path)
    assert "built_in" not in json.loads((tmp_path / "detector.json").read_bytes())
    assert er.Detector.load(tmp_path, model=Own).model == Own()
    with pytest.raises(er.InputError, match="If it is your own"):
        er.Detector.load(tmp_path)


@pytest.mark.slow
def test_it_is_served(tmp_path):
    detector = er.Detector.load("depression")
    with served(detector, tmp_path / "live.sqlite", port=0) as client:
        answers = client.post("/posts", json=posts_of(POSTS)).raise_for_status().json()
        assert_as_predicted(answers, detector.predict(POSTS))
        assert "depression" in client.queue()


@pytest.mark.slow
def test_it_answers_a_campaign_that_asks_for_yes_or_no(detector, newcomers, tmp_path, monkeypatch):
    monkeypatch.setenv("EARLYRISK_CAMPAIGN_TOKEN", "token-of-the-tests")
    task = "mentalriskes-2024-3"
    with Rehearsal(newcomers, [task]) as server:
        options = {"url": server.url, "journal": tmp_path / "journal", "country": "ESP"}
        run = run_campaign({task: ["depression"]}, **options)[task][0]
    expected = detector.predict(newcomers)
    assert dict(zip(run.subjects, run.alert_k, strict=True)) == dict(
        zip(expected.subjects, expected.alert_k, strict=True)
    )
