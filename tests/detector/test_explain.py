"""`Detector.explain`, and the command."""

from dataclasses import replace
from datetime import datetime, timedelta
from io import BytesIO

import numpy as np
import polars as pl
import pytest
from browser import opened
from helpers import KeywordCount, cohort_of, with_classes
from hypothesis import given, settings
from hypothesis import strategies as st
from pictures import write_pictures
from PIL import Image
from scipy.special import logit
from typer.testing import CliRunner

import earlyrisk as er
from earlyrisk.cli.main import app
from earlyrisk.features.batch import Batch
from earlyrisk.models import Evidence

SIGN = "I feel worthless and sure that nothing will change."
TEXTS = ["", " ", "🙂", SIGN, "We baked bread. I missed the bus.", "今天很累。晚上散步。"]


@pytest.fixture(scope="module")
def detector(cohort, encoder):
    return er.Detector(encoder=encoder).fit(cohort)


@pytest.fixture(scope="module")
def tfidf(cohort):
    return er.Detector("tfidf").fit(cohort)


def explained(detector, texts, **options):
    return detector.explain(cohort_of({"a": texts}), "a", **{"symptoms": False} | options)


def assert_exact(found):
    parts = [part for part in found.parts if part.contribution is not None]
    rest = pytest.approx(logit(found.score) - found.baseline, abs=1e-6)
    assert sum(term.value for term in found.terms) == rest
    assert sum(part.contribution for part in parts) == rest
    for term in found.terms:
        own = [part for part in parts if part.source == term.source]
        assert sum(part.terms[term.expert] for part in own) == pytest.approx(term.value, abs=1e-12)
        shares = [part.pool_shares[term.expert] for part in own]
        assert not own or (min(shares) >= 0 and sum(shares) == pytest.approx(1, abs=1e-12))


@settings(max_examples=12)
@given(texts=st.lists(st.sampled_from(TEXTS), min_size=1, max_size=9), times=st.integers(1, 20))
def test_terms_add_up_to_the_logit_and_shares_of_a_pool_to_one(detector, texts, times):
    timeline = ["Hello.", *texts * times]
    assert_exact(explained(detector, timeline))
    assert_exact(explained(detector, timeline, k=len(timeline) // 2))


def test_the_baseline_holds_the_shift_for_long_timelines(detector):
    learned = detector.fitted.learned
    shifted = er.Detector(encoder=detector.encoder)
    baseline = np.append(learned["baseline"][:-1], learned["baseline"][-2] - 1)
    shifted._fitted = replace(detector.fitted, learned=learned | {"baseline": baseline})
    start, end = learned["knots"][-2:].round().astype(int)
    found = [explained(shifted, [SIGN] * k) for k in (start, (start + end) // 2, end + 9)]
    for explanation in found:
        assert_exact(explanation)
    assert found[2].baseline == pytest.approx(found[0].baseline - 1, abs=0.02)


def test_a_timeline_that_starts_blank_has_only_a_baseline_there(detector):
    found = explained(detector, ["", SIGN], k=1)
    assert (found.baseline, found.strongest()) == (pytest.approx(logit(found.score)), [])
    assert "No text" in found.to_html()


def test_the_strongest_sentence_is_the_one_whose_loss_is_felt(detector):
    texts = ["We baked bread.", f"We played cards. {SIGN}", "I missed the bus."]
    found = explained(detector, texts)
    assert [(part.k, part.number, part.text) for part in found.strongest(1)] == [(2, 2, SIGN)]
    assert explained(detector, [text.replace(SIGN, "") for text in texts]).score < found.score - 0.1


def test_new_posts_are_explained_from_the_state_alone(detector, encoder):
    texts, fitted = TEXTS * 12, detector.fitted
    whole, early, late = (
        Batch.of(cohort_of({"a": some}), {"embeddings", "terms"}, encoder)
        for some in (texts, texts[:-3], texts[-3:])
    )
    expected = fitted.model.explain(fitted.learned, whole, {}, np.zeros(len(texts) + 1))
    found = fitted.model.explain(fitted.learned, late, fitted.read(early, [{}])[1][0], np.zeros(4))
    assert [term.value for term in found.terms] == pytest.approx(
        [term.value for term in expected.terms], abs=1e-5
    )
    assert found.items[0].contributions == pytest.approx(
        expected.items[0].contributions[-5:], abs=1e-5
    )


@pytest.mark.slow
def test_pictures_and_behaviour_have_their_shares(cohort, encoder, tmp_path):
    album = {dark: write_pictures(tmp_path, 4, dark=dark) for dark in (False, True)}
    risky = [cohort.labels[subject] for subject in cohort.posts["subject"]]
    start = datetime(2024, 1, 1)
    posts = cohort.posts.with_columns(
        image=pl.Series([album[dark][: row % 3] for row, dark in enumerate(risky)]),
        time=pl.Series(
            (start + timedelta(days=int(k), hours=3 if night else 15)).isoformat() + "+08:00"
            for k, night in zip(cohort.timelines.k, risky, strict=True)
        ),
        likes=pl.int_range(pl.len()) % 5,
    )
    model = Evidence(picture_encoder="dinov2-small")
    detector = er.Detector(model, encoder=encoder).fit(er.Cohort.from_frame(posts, cohort.labels))
    own = posts.head(4).with_columns(
        image=pl.Series([[str(tmp_path / "lost.jpg"), album[True][0]], [], album[False], []]),
        text=pl.Series(["", SIGN, "", ""]),
    )
    long = pl.concat([own] * 20).with_columns(likes=pl.int_range(pl.len()))
    without = own.with_columns(subject=pl.lit("none"), image=pl.lit([], pl.List(pl.String)))
    study = er.Cohort.from_frame(
        pl.concat([own, long.with_columns(subject=pl.lit("long")), without])
    )
    for subject in ("long", "none", cohort.subjects[0]):
        assert_exact(found := detector.explain(study, subject, symptoms=False))
    assert {term.source for term in found.terms} == {"text", "images", "behaviour"}
    picture, behaviour = found.posts[0].parts
    assert Image.open(BytesIO(picture.picture)).size == (200, 150) and picture.contribution > 0
    assert behaviour.text == "Tuesday at 03:00" and behaviour.contribution > 0
    found.write_html(tmp_path / "page.html")
    with opened(tmp_path / "page.html") as page:
        assert (
            page.eval_on_selector_all(".posts img", "all => all.map(image => image.naturalWidth)")
            == [200] * 5
        )


@pytest.mark.parametrize(("model", "start"), [("tfidf", 0.3), (KeywordCount(), 0)])
def test_other_models_show_each_posts_change_of_score(cohort, newcomers, model, start):
    detector = er.Detector(model).fit(cohort)
    found = detector.explain(newcomers, newcomers.subjects[0], symptoms=False)
    scores = detector.predict(newcomers).score[: len(found.posts)]
    assert [part.contribution for part in found.parts] == pytest.approx(
        np.diff(scores, prepend=start)
    )


@pytest.mark.parametrize("reads_pictures", [False, True])
def test_pictures_are_shown_only_if_the_model_reads_them(cohort, tmp_path, reads_pictures):
    class Own(KeywordCount):
        def needs(self, learned=None):
            return er.Needs(sources=("text", "images")[: 1 + reads_pictures])

    paths = [*write_pictures(tmp_path, 1), str(tmp_path / "lost.jpg")]
    posts = er.Cohort.from_frame(pl.DataFrame({"subject": "a", "text": SIGN, "image": [paths]}))
    page = er.Detector(Own()).fit(cohort).explain(posts, "a", symptoms=False).to_html()
    assert page.count("<img") == page.count("A picture that cannot be read") == reads_pictures


@pytest.mark.slow
@pytest.mark.parametrize("chunks", [None, er.Chunks(3, close_below=0.15)], ids=str)
@pytest.mark.parametrize("policy", ["threshold", "four-step", "cohort-rank"])
def test_the_alert_is_that_of_predict(cohort, newcomers, policy, chunks):
    detector = er.Detector("tfidf", policy).fit(cohort)
    run = detector.predict(newcomers, chunks=chunks)
    found = [
        detector.explain(newcomers, subject, symptoms=False, chunks=chunks)
        for subject in run.subjects
    ]
    assert run.alert_k.any() and [own.alert_k or 0 for own in found] == run.alert_k.tolist()
    posts = [found[who].posts[k - 1] for who, k in zip(run.timelines.owner, run.k, strict=True)]
    over = [post.threshold is not None and post.score > post.threshold for post in posts]
    assert over == run.answer.tolist()
    assert all(bool(own.closed_k) == (bool(chunks) and not own.alert_k) for own in found)


def test_the_alert_is_explained_without_later_posts(detector):
    texts = ["We baked bread.", *[SIGN] * 9]
    found = explained(detector, texts, k="alert")
    assert 1 < found.k == found.alert_k < len(texts)
    expected = [part.contribution for part in explained(detector, texts[: found.k]).parts]
    assert [part.contribution for part in found.parts[: found.k]] == pytest.approx(
        expected, abs=1e-5
    )
    assert {part.contribution for part in found.parts[found.k :]} == {None}


def test_classes_are_those_of_predict(cohort, newcomers):
    detector = er.Detector("tfidf", chunks=3).fit(with_classes(cohort))
    found = detector.explain(newcomers, newcomers.subjects[1], symptoms=False, k=1)
    columns = pl.col("k", "prediction", "^p_.*$")
    run = detector.predict(newcomers).to_frame().filter(subject=found.subject).select(columns)
    table = found.to_frame().select(columns).drop_nulls()
    assert table["k", "prediction"].equals(run["k", "prediction"])
    assert table["p_night"].to_numpy() == pytest.approx(run["p_night"].to_numpy())
    assert f"After post {run['k'][0]} the detector's answer" in found.to_html()


def test_any_detector_has_a_masked_symptom_profile(cohort, encoder):
    detector = er.Detector("tfidf", encoder=encoder).fit(cohort)
    texts = ["We baked bread.", "Hi. I cannot sleep and lie awake all night, @maria_22."]
    found = explained(detector, texts, symptoms=True)
    (sleep,) = (symptom for symptom in found.symptoms if symptom.name == "sleep")
    assert sleep.similarity[1] > sleep.similarity[0]
    assert sleep.sentences == [(2, "I cannot sleep and lie awake all night, [user].")]
    assert "<h2>Symptoms</h2>" in found.to_html() and "maria" not in found.to_html()


def test_a_detector_that_needs_no_encoder_is_explained_without_one(cohort, tmp_path, caplog):
    detector = er.Detector("tfidf", encoder=tmp_path).fit(cohort)
    assert not explained(detector, [SIGN], symptoms=True).symptoms
    assert "profile is left out" in caplog.text


@pytest.mark.parametrize(
    ("subject", "k", "message"),
    [
        ("Subject-7 ", "last", "Did you mean 'subject-7'"),
        ("zzz", "last", "no subject 'zzz' among the 1 with posts. Try 'subject-7'"),
        ("subject-7", "alert", "not alerted"),
        *(("subject-7", k, "from 1 to 2") for k in (0, 3, 1.5, "first")),
    ],
)
def test_what_cannot_be_explained_is_refused(tfidf, subject, k, message):
    with pytest.raises(er.InputError, match=message):
        tfidf.explain(cohort_of({"subject-7": ["We baked bread."] * 2}), subject, k=k)


def test_the_command_writes_a_private_page_or_a_safe_table(tfidf, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tfidf.save("detector")
    cohort_of({"007": ["=1+1", SIGN, "Mail ana@example.org"]}).posts.write_csv("posts.csv")

    def explain(rest):
        line = f"explain detector posts.csv --subject 007 --no-symptoms {rest}"
        return CliRunner().invoke(app, line.split(), catch_exceptions=False).exit_code

    assert explain("--out page.html") == explain("--out table.csv --k 2") == 0
    assert SIGN in (tmp_path / "page.html").read_text("utf-8")
    assert {(tmp_path / name).stat().st_mode & 0o777 for name in ("page.html", "table.csv")} == {
        0o600
    }
    table = pl.read_csv("table.csv")
    assert table["text"].to_list() == [None, "'=1+1", SIGN, "Mail [email]"]
    assert table["contribution"].sum() == pytest.approx(table["score"][2])
    for out, message in (("posts.csv", "part of the input"), ("page.pdf", "end the name in")):
        with pytest.raises(er.InputError, match=message):
            explain(f"--out {out}")
