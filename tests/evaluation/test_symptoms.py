import stat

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
from earlyrisk.features.symptoms import anchors
from earlyrisk.features.symptoms.anchors import read_anchors
from earlyrisk.features.symptoms.similarity import pooled
from earlyrisk.features.symptoms.topics import CONDITIONS, TOPICS
from earlyrisk.models import Symptoms

OWN = """
[gambling]
losses = ["I lost my wages betting.", "Perdí el sueldo en el casino."]
urges = "I can't stop placing bets."
"""
URGENT = "I have decided to kill myself tonight."
TIMELINES = {
    "awake": ["The bus was late.", "", "Nice weather. I haven't slept properly for weeks."],
    "blank": [" "],
    "content": ["We painted the fence.", "I finished the report."],
    "gambler": ["I gambled away the rent at the casino."],
    "purging": ["Hoy llovió.", "Vomito todo lo que como para no engordar."],
    "writer": ["We baked bread.", f"Hello. {URGENT}", "The bus was late."],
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
    listed = [(symptom.condition, symptom.name) for symptom in read_anchors().symptoms]
    assert listed == [
        (condition, name) for condition in CONDITIONS for name in CONDITIONS[condition]
    ]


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
    assert real > max(mistaken)


def test_the_tables_name_the_symptom_and_its_sentence(tables):
    summary = {row["subject"]: row for row in tables.summary.to_dicts()}
    assert [summary["awake"][key] for key in ("posts", "peak_k", "strongest")] == [3, 3, "sleep"]
    assert summary["purging"]["strongest"] == "purging"
    assert summary["blank"]["sleep"] == 0
    assert summary["gambler"]["strongest"] in CONDITIONS["gambling"]
    assert summary["blank"]["strongest"] is summary["content"]["strongest"] is None
    behind = tables.sentences.filter(subject="awake", symptom="sleep")
    assert behind.select("k", "sentence", "nearest", "text").rows() == [
        (3, 2, "sleep", "I haven't slept properly for weeks.")
    ]
    assert "content" not in tables.sentences["subject"]
    first, blank, third = tables.profile.filter(subject="awake")["sleep"]
    assert first == blank < third


def test_only_the_strongest_sentences_are_kept(cohort, encoder):
    def listed(top):
        sentences = er.symptoms(cohort, top=top, encoder=encoder).sentences
        return sentences.filter(pl.col("symptom") != "urgent")

    every = listed(1000)
    assert every["similarity"].min() >= 0.5
    groups = every.group_by("subject", "symptom", maintain_order=True)
    assert groups.agg(pl.col("similarity").diff().max())["similarity"].max() <= 0
    kept = listed(2)
    assert len(kept) < len(every)
    assert kept.equals(groups.head(2))
    assert listed(0).is_empty()


def test_the_subjects_page_agrees_with_the_tables(tables, encoder):
    detector = er.Detector.pretrained("gambling", cache=encoder.cache_folder)
    found = detector.explain(cohort_of(TIMELINES), "awake")
    for symptom in found.symptoms:
        expected = tables.profile.filter(subject="awake")[symptom.name]
        np.testing.assert_allclose(symptom.similarity, expected, atol=1e-4)
        listed = tables.sentences.filter(subject="awake", symptom=symptom.name)
        assert symptom.sentences == listed["k", "text"].rows()
    assert "No sentence shows" in detector.explain(cohort_of(TIMELINES), "content").to_html()


@pytest.mark.parametrize("option", ["condition", "top", "anchors"])
def test_urgent_posts_stand_first_whatever_is_asked_for(option, own, encoder):
    asked = {option: {"condition": "eating", "top": 0, "anchors": own}[option]}
    found = er.symptoms(cohort_of(TIMELINES), encoder=encoder, **asked)
    assert found.profile.filter(urgent=1)["subject", "k"].rows() == [("writer", 2)]
    assert found.profile["subject"].equals(cohort_of(TIMELINES).posts["subject"])
    others = [(subject, 0) for subject in TIMELINES if subject != "writer"]
    assert found.summary["subject", "urgent"].rows() == [("writer", 1), *others]
    first = found.sentences["subject", "symptom", "k", "sentence", "text"].row(0)
    assert first == ("writer", "urgent", 2, 2, URGENT)


@pytest.mark.slow
def test_another_encoder_goes_by_our_anchors(cohort, tmp_path, monkeypatch, caplog):
    other, posts = er.Encoder("intfloat/e5-small-v2"), cohort_of(TIMELINES)
    found = er.symptoms(posts, encoder=other)
    assert found.summary["subject", "urgent"].row(0) == ("writer", 1)
    assert found.summary.filter(subject="gambler")["strongest"].item() in CONDITIONS["gambling"]
    detector = er.Detector("symptoms", encoder=other).fit(cohort)
    np.testing.assert_allclose(detector.predict(posts).score, found.profile["overall"], atol=1e-4)
    assert "Similarity to symptoms" in detector.explain(posts, "awake").to_html()
    for refused in (
        lambda: er.Detector.pretrained("depression", encoder=other.name),
        lambda: er.evaluate(cohort, "depression", encoder=other),
        lambda: er.classify_sentences(["Hello."], encoder=other),
    ):
        with pytest.raises(er.InputError, match="cannot read the encoder intfloat"):
            refused()

    monkeypatch.setattr(
        "earlyrisk.features.symptoms.urgent.readable_encoder", lambda _: er.Encoder(tmp_path)
    )
    without = er.symptoms(posts, encoder=other)
    assert without.summary["urgent"].count() == without.profile["urgent"].count() == 0
    assert "Urgent posts are not flagged" in caplog.text


def test_single_sentences_are_classified(encoder):
    texts = ["I can't sleep at night.", "I feel wonderful today!", URGENT]
    found = er.classify_sentences(iter(texts), encoder=encoder)
    assert found.columns == ["text", "urgent", "distress", *TOPICS]
    assert found["urgent"].to_list() == [0, 0, 1]
    assert (found["sleep"] > 0.5).to_list() == [True, False, False]
    assert found["distress"][1] < 0 < found["distress"][2]
    assert er.classify_sentences([], encoder=encoder).schema == found.schema
    for faulty in ("One sentence.", ["One.", None]):
        with pytest.raises(er.InputError, match="list of strings"):
            er.classify_sentences(faulty, encoder=encoder)


@pytest.mark.parametrize("condition", ["all", "Eating, sleep"])
def test_the_score_is_overall_whatever_the_labels(condition, cohort, newcomers, encoder):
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
    found = er.symptoms(cohort_of({"a": ["I bet."]}), anchors=own, encoder=encoder).sentences
    assert found["symptom", "similarity"].rows() == [("bets", pytest.approx(1, abs=1e-4))]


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
        ("urgent = 'x'", "name that is taken"),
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


def test_the_command_writes_the_same_tables_in_parts(tables, cache, tmp_path, monkeypatch, caplog):
    cohort_of(TIMELINES).posts.write_csv(tmp_path / "posts.csv")
    (tmp_path / "labels.csv").write_text("not,read\n")
    monkeypatch.setattr("earlyrisk.features.blocks.BLOCK_BYTES", 60)
    run(tmp_path, "--out", tmp_path / "out", "--cache", cache)
    assert "Urgent: 1 post of 1 subject" in caplog.text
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
