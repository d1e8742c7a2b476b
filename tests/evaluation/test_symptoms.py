import json
import stat
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from helpers import cohort_of
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

import earlyrisk as er
from earlyrisk.cli.main import app
from earlyrisk.data.timelines import Timelines
from earlyrisk.evaluation import symptom_profiles as profiles
from earlyrisk.features.sentences import split_sentences
from earlyrisk.features.symptoms import anchors
from earlyrisk.features.symptoms.anchors import read_anchors
from earlyrisk.features.symptoms.similarity import pooled, subject_profile
from earlyrisk.models import Symptoms

OWN = """
[gambling]
losses = ["I lost my wages betting.", "Perdí el sueldo en el casino."]
urges = "I can't stop placing bets."
"""
TIMELINES = {
    "awake": ["The bus was late.", "", "Nice weather. I haven't slept properly for weeks."],
    "blank": [" "],
    "content": ["We painted the fence.", "The match starts at eight."],
    "gambler": ["I gambled away the rent at the casino."],
    "purging": ["Hoy llovió.", "Vomito todo lo que como para no engordar."],
}


@pytest.fixture
def own(tmp_path):
    (tmp_path / "own.toml").write_text(OWN, "utf-8")
    return tmp_path / "own.toml"


@pytest.fixture(scope="module")
def tables(encoder):
    return er.symptoms(cohort_of(TIMELINES), encoder=encoder)


def run(*arguments):
    return CliRunner().invoke(app, ["symptoms", *map(str, arguments)], catch_exceptions=False)


def test_every_language_lists_the_same_symptoms(tmp_path):
    shapes = set()
    for language in anchors.LANGUAGES:
        (tmp_path / "printed.toml").write_bytes(run("--print-anchors", language).stdout_bytes)
        printed = read_anchors(tmp_path / "printed.toml").symptoms
        shapes.add(
            tuple((symptom.condition, symptom.name, len(symptom.sentences)) for symptom in printed)
        )
    assert len(shapes) == 1
    assert len(read_anchors(condition="depression").symptoms) == 9


def test_no_test_sentence_is_an_anchor():
    ours = read_anchors()
    tested = pl.read_csv(Path(__file__).parents[2] / "benchmarks" / "symptom_sentences.csv")
    listed = {
        *ours.contrasts,
        *(sentence for symptom in ours.symptoms for sentence in symptom.sentences),
    }
    assert not listed & set(tested["sentence"])


@pytest.mark.parametrize(
    "texts",
    [
        ["I am depressed.", "I am not depressed.", "My aunt is depressed.", "It's a sad film."],
        ["Estoy deprimido.", "No estoy deprimido.", "Mi tía está deprimida.", "Es un film triste."],
        ["我很抑郁。", "我不抑郁。", "我阿姨很抑郁。", "这部电影很悲伤。"],
    ],
)
def test_the_real_thing_beats_what_is_mistaken_for_it(texts, encoder):
    cohort = cohort_of({str(number): [text] for number, text in enumerate(texts)})
    real, *mistaken = er.symptoms(cohort, encoder=encoder).summary["overall"]
    assert real > max(mistaken) + 0.05


def test_the_tables_name_the_symptom_and_its_sentence(tables):
    summary = {row["subject"]: row for row in tables.summary.to_dicts()}
    assert [summary["awake"][key] for key in ("posts", "peak_k", "strongest")] == [3, 3, "sleep"]
    assert summary["purging"]["strongest"] == "purging"
    assert summary["blank"]["overall"] == 0
    assert summary["blank"]["strongest"] is summary["content"]["strongest"] is None
    behind = tables.sentences.filter(subject="awake", symptom="sleep")
    assert behind.select("k", "sentence", "nearest", "text").rows() == [
        (3, 2, "sleep", "I haven't slept properly for weeks.")
    ]
    assert "content" not in tables.sentences["subject"]
    first, blank, third = tables.profile.filter(subject="awake")["sleep"]
    assert first == blank < third


def test_only_the_strongest_sentences_are_kept(cohort, encoder):
    every = er.symptoms(cohort, top=1000, encoder=encoder).sentences
    groups = every.group_by("subject", "symptom", maintain_order=True)
    assert groups.agg(pl.col("similarity").diff().max())["similarity"].max() <= 0
    kept = er.symptoms(cohort, top=2, encoder=encoder).sentences
    assert len(kept) < len(every)
    assert kept.equals(groups.head(2))
    assert er.symptoms(cohort, top=0, encoder=encoder).sentences.is_empty()


def test_one_subjects_records_agree_with_the_tables(tables, encoder):
    texts = TIMELINES["awake"]
    for profile in subject_profile(texts, encoder):
        expected = tables.profile.filter(subject="awake")[profile.symptom]
        np.testing.assert_allclose(profile.similarity, expected, atol=1e-4)
        found = [split_sentences(texts[at.k - 1])[at.sentence_index] for at in profile.sentences]
        assert found == list(
            tables.sentences.filter(subject="awake", symptom=profile.symptom)["text"]
        )
    (blank, *_) = json.loads(json.dumps(subject_profile([""], encoder)))
    assert blank == ["low_mood", "depression", [0], []]


@pytest.mark.parametrize("condition", ["all", "Eating, sleep"])
def test_the_score_is_the_overall_similarity_whatever_the_labels(
    condition, cohort, newcomers, encoder
):
    model = Symptoms(condition=condition)
    flipped = er.Cohort.from_frame(newcomers.posts, {s: not v for s, v in newcomers.labels.items()})
    overall = er.symptoms(cohort, condition=condition, encoder=encoder).profile["overall"]
    for training in (cohort, flipped):
        scores = er.Detector(model, encoder=encoder).fit(training).predict(cohort).score
        np.testing.assert_allclose(scores, overall, atol=1e-4)


def test_a_saved_detector_needs_neither_its_file_nor_our_lists(
    own, cohort, encoder, cache, tmp_path, monkeypatch
):
    detector = er.Detector(Symptoms(anchors=own), encoder=encoder).fit(cohort)
    expected = detector.predict(cohort_of(TIMELINES))
    assert expected.subjects[expected.timelines.highest(expected.score).argmax()] == "gambler"
    detector.save(tmp_path / "detector")
    own.unlink()
    monkeypatch.delattr(anchors, "_built_in")
    assert "own.toml" not in (tmp_path / "detector" / "detector.json").read_text("utf-8")
    loaded = er.Detector.load(tmp_path / "detector", cache=cache)
    np.testing.assert_array_equal(loaded.predict(cohort_of(TIMELINES)).score, expected.score)
    with pytest.raises(er.InputError, match="does not keep the path"):
        loaded.fit(cohort)


@given(st.lists(st.lists(st.floats(-1.6, 1.6), max_size=3), min_size=1, max_size=12))
def test_a_pool_is_a_soft_maximum_that_forgets(posts):
    values = np.array([value for post in posts for value in post]).reshape(-1, 1)
    counts = np.array([len(post) for post in posts])
    found = pooled(values, counts, Timelines.of([len(posts)]), memory=4)[0][:, 0]
    total = size = 0.0
    for post, similarity in zip(posts, found, strict=True):
        if post:
            total = 0.75 * total + np.exp(np.array(post) / 0.08).sum()
            size = 0.75 * size + len(post)
        assert similarity == pytest.approx(0.08 * np.log((total + 2) / (size + 2)), abs=1e-9)


def test_a_files_contrasts_join_ours_unless_it_says_otherwise(own, encoder):
    assert read_anchors(own).contrasts == read_anchors().contrasts
    plain = read_anchors(own)
    own.write_text(OWN.replace("\n", "\r\n"), "utf-16", newline="")
    assert read_anchors(own) == plain
    own.write_text(OWN + "[contrasts]\nnegated = ['I never bet.']", "utf-8")
    assert read_anchors(own).contrasts == ("I never bet.", *plain.contrasts)
    own.write_text('built_in_contrasts = false\nbets = ["I bet."]')
    (only,) = subject_profile(["I bet."], encoder, read_anchors(own))
    assert only.sentences[0].similarity == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "lists no symptom"),
        ("I feel low.", "not TOML.*line 1"),
        ("a = " + "[" * 5000, "not TOML"),
        ("a = [1]", "'a' is not a list of sentences"),
        ("[a.b]\nc = ['x']", "'b' is not a list of sentences"),
        ("a = [' ']", "'a' has no sentence"),
        ("[a]\nx = 'y'\n[b]\nX = 'z'", "'X' is listed twice"),
        ("[a]\nx = 'y'\ncontrasts = ['z']", "lies within a condition"),
        ("built_in_contrasts = 'no'", "true or false"),
        ("[a]\nbuilt_in_contrasts = false", "top of the file"),
        ("subject = 'x'", "name that is taken"),
        ("'=cmd' = 'x'", "cannot head a column"),
        (f"a = {['x'] * 5001}", "5,001 sentences"),
        ("#" * 1_000_001, "1 MB at most"),
    ],
    ids=lambda value: value[:20],
)
def test_a_faulty_file_is_refused(text, message, own):
    own.write_text(text)
    with pytest.raises(er.InputError, match=f"own.toml: .*{message}"):
        read_anchors(own)


def test_other_faulty_input_is_refused(cohort, tmp_path):
    for arguments, message in [
        ({"condition": "mania"}, "no condition or symptom 'mania'.*all, depression"),
        ({"anchors": tmp_path / "absent"}, "no such file"),
        ({"top": -1}, "top is -1"),
    ]:
        with pytest.raises(er.InputError, match=message):
            er.symptoms(cohort, **arguments)
    with pytest.raises(er.InputError, match="Every post is blank"):
        er.symptoms(cohort_of({"a": [" "]}))


def test_the_command_writes_the_same_tables_in_parts(tables, cache, tmp_path, monkeypatch):
    cohort_of(TIMELINES).posts.write_csv(tmp_path / "posts.csv")
    (tmp_path / "labels.csv").write_text("not,read\n")
    monkeypatch.setattr("earlyrisk.features.blocks.BLOCK_BYTES", 60)
    run(tmp_path, "--out", tmp_path / "out", "--cache", cache)
    assert stat.S_IMODE((tmp_path / "out").stat().st_mode) == 0o700
    assert sorted((tmp_path / "out").iterdir()) == sorted(profiles.files_in(tmp_path / "out"))
    for file, table in zip(profiles.files_in(tmp_path / "out"), tables, strict=True):
        written, floats = pl.read_csv(file), pl.col(pl.Float64)
        np.testing.assert_allclose(written.select(floats), table.select(floats), atol=2e-4)
        assert written.drop(floats).equals(table.drop(floats))
        assert stat.S_IMODE(file.stat().st_mode) == 0o600


def test_no_cell_is_a_formula(encoder, tmp_path):
    er.symptoms(cohort_of({"=a": ["=I hate myself"]}), top=1, encoder=encoder).write(tmp_path)
    assert pl.read_csv(tmp_path / "summary.csv")["subject"][0] == "'=a"
    assert pl.read_csv(tmp_path / "sentences.csv")["text"][0] == "'=I hate myself"


def test_neither_the_input_nor_earlier_tables_are_lost(tables, tmp_path):
    def failing():
        yield tables._replace(summary=tables.summary[:1])
        raise er.InputError("The second part fails.")

    tables.write(tmp_path)
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    with pytest.raises(er.InputError, match="second part"):
        profiles.write_parts(failing(), tmp_path)
    with pytest.raises(er.InputError, match="part of the input"):
        run(tmp_path / "sentences.csv", "--out", tmp_path)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before
