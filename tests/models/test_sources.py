"""The default model on pictures and behaviour."""

import sys
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from helpers import NO_NETWORK, run_python
from pictures import write_pictures

import earlyrisk as er
from earlyrisk.cli.demo_cohort import invented_cohort
from earlyrisk.features.pictures.encoding import encode_pictures
from earlyrisk.models import Evidence

pytestmark = pytest.mark.slow

SMALL = Evidence(picture_encoder="dinov2-small", reactions=True)


@pytest.fixture(scope="module")
def album(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pictures")
    return {dark: write_pictures(folder, 12, dark=dark) for dark in (False, True)}


def with_sources(cohort, album, telling=("images", "behaviour"), zone="+08:00"):
    """Those at risk post more dark pictures, and more at night, if those sources are telling."""
    random, rows = np.random.default_rng(len(cohort.posts)), []
    for subject, k in zip(cohort.posts["subject"], cohort.timelines.k.tolist(), strict=True):
        dark, night = (
            random.random() < (0.6 if cohort.labels[subject] and source in telling else 0.15)
            for source in ("images", "behaviour")
        )
        time = datetime(2024, 1, 1) + timedelta(days=k, hours=3 if night else 15)
        pictures = random.choice(album[dark], random.integers(3)).tolist()
        rows.append((pictures, time.isoformat() + zone, int(random.integers(30))))
    more = pl.DataFrame(rows, ["image", "time", "likes"], orient="row")
    return er.Cohort.from_frame(cohort.posts.hstack(more), cohort.labels)


@pytest.fixture(scope="module")
def study(cohort, album):
    return with_sources(cohort, album)


@pytest.fixture(scope="module")
def strangers(album):
    return with_sources(invented_cohort(40, 2), album)


@pytest.fixture(scope="module")
def detector(study, encoder):
    return er.Detector(SMALL, encoder=encoder).fit(study)


def test_each_source_is_learned_and_together_they_beat_text(study, strangers, encoder):
    result = er.evaluate(study, SMALL, test=strangers, ablate=True, encoder=encoder)
    auc = {name[9:]: model.metrics["auc"] for name, model in result.summary.models.items()}
    assert list(auc) == [
        *("text+images+behaviour", "text+images", "text+behaviour", "images+behaviour"),
        *("text", "images", "behaviour"),
    ]
    assert min(auc["images"], auc["behaviour"]) > 0.9
    assert auc["text+images+behaviour"] > max(auc["text"], 0.97)


def test_the_default_tells_grim_pictures_without_labels(
    siglip_file, album, study, strangers, tmp_path
):
    bright, dark = (encode_pictures(album[is_dark], cache=tmp_path) for is_dark in (False, True))
    assert (dark.vectors.shape, dark.looks.shape) == ((12, 768), (12, 3))
    assert np.median(dark.looks[:, 2]) > bright.looks[:, 2].max()
    result = er.evaluate(study, use="images", test=strangers, encoder=er.Encoder(cache=tmp_path))
    assert result.metrics["auc"] > 0.9


def test_a_source_that_carries_nothing_changes_nothing(cohort, newcomers, album, encoder):
    detector = er.Detector(SMALL, encoder=encoder).fit(with_sources(cohort, album, telling=()))
    assert detector.sources == ("text",)
    expected = er.Detector(encoder=encoder).fit(cohort).predict(newcomers)
    assert detector.predict(newcomers).to_frame().equals(expected.to_frame())


def test_post_by_post_and_in_a_new_process_the_scores_are_the_same(detector, strangers, tmp_path):
    posts = strangers.posts.with_columns(k=strangers.timelines.k).filter(pl.col("k") <= 4)[:12]
    whole = detector.predict(er.Cohort.from_frame(posts))
    states, scores = {}, []
    for post in posts.iter_slices(1):
        run, changed = detector.advance(er.Cohort.from_frame(post), states)
        states |= changed
        scores += run.score.tolist()
    assert detector.sources == ("text", "images", "behaviour")
    np.testing.assert_allclose(scores, whole.score, atol=1e-3)

    detector.save(tmp_path / "detector")
    posts.write_parquet(tmp_path / "posts.parquet")
    code = (
        "import earlyrisk as er; folder = sys.argv[1]\n"
        "print(*er.Detector.load(folder + '/detector').predict(er.read(folder)).score)"
    )
    printed = run_python(NO_NETWORK + code, tmp_path)
    np.testing.assert_allclose(list(map(float, printed.split())), whole.score, atol=1e-3)


def test_the_date_and_followers_are_never_read(detector, strangers):
    moved = strangers.posts.with_columns(pl.col("time") + timedelta(weeks=300), followers=9.0)
    scores = [detector.predict(posts).score for posts in (er.Cohort.from_frame(moved), strangers)]
    np.testing.assert_array_equal(*scores)


def test_likes_and_comments_are_read_only_when_asked(cohort, album):
    timed = with_sources(cohort, album, ["behaviour"]).posts.drop("image", "likes")
    leak = pl.Series([50 * cohort.labels[subject] for subject in timed["subject"]])
    plain, liked = (
        er.Cohort.from_frame(posts, cohort.labels)
        for posts in (timed, timed.with_columns(likes=leak, comments=leak))
    )
    by_default = er.Detector(use="behaviour").fit(liked)
    expected = er.Detector(use="behaviour").fit(plain).predict(plain).score
    for posts in (plain, liked):
        np.testing.assert_array_equal(by_default.predict(posts).score, expected)
    asked = er.Detector(Evidence(reactions=True), use="behaviour").fit(liked)
    for detector, is_named in ((by_default, False), (asked, True)):
        found = detector.explain(liked, liked.subjects[0], symptoms=False)
        assert ("likes" in found.parts[0].text) == is_named
    with pytest.raises(er.InputError, match=r"relies on.*likes"):
        asked.predict(plain)

    hourless = er.Cohort.from_frame(cohort.posts.with_columns(likes=leak), cohort.labels)
    assert Evidence().prepare(hourless).needs().sources == ("text",)
    with pytest.raises(er.InputError, match="--set reactions=true"):
        er.Detector(use="behaviour").fit(hourless)


def test_hours_are_read_only_where_the_zone_is_known(cohort, album):
    posts = with_sources(cohort, album, zone="Z").posts.drop("likes")
    detector = er.Detector(use="behaviour")
    with pytest.raises(er.InputError, match="no behaviour"):
        detector.fit(er.Cohort.from_frame(posts, cohort.labels))
    zoned = er.Cohort.from_frame(posts, cohort.labels, timezone="Europe/Madrid")
    assert er.evaluate(zoned, use="behaviour", folds=2).metrics["auc"] > 0.9


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ("image", "pictures"),
        ("utc_offset_minutes", "--timezone"),
        ("likes", "likes"),
        ("text", "text"),
    ],
)
def test_posts_without_a_source_that_it_relies_on_are_refused(column, message, detector, strangers):
    lacking = er.Cohort.from_frame(strangers.posts.drop(column))
    with pytest.raises(er.InputError, match=f"relies on.*{message}"):
        detector.predict(lacking)
    if column != "text":
        with pytest.raises(er.InputError, match="relies on"):
            detector.advance(lacking, {})


@pytest.mark.parametrize("column", ["image", "likes"])
def test_a_column_that_is_blank_throughout_is_lacking_too(column, detector, strangers):
    blank = strangers.posts.with_columns(pl.lit("").alias(column))
    with pytest.raises(er.InputError, match="relies on"):
        detector.predict(er.Cohort.from_frame(blank))
    assert len(detector.predict(er.Cohort.from_frame(blank[:5])).k) == 5


def test_an_evaluation_says_which_sources_it_left_out(cohort, album):
    result = er.evaluate(
        with_sources(cohort, album, ["behaviour"]), SMALL, use="images,behaviour", folds=3
    )
    kept = result.settings["sources"]["evidence"]
    assert kept["behaviour"] == 3 > kept["images"]
    assert "Sources: images, behaviour. Model 'evidence' left out images" in result.description


def test_a_test_cohort_without_pictures_is_refused(study, newcomers, encoder):
    with pytest.raises(er.InputError, match="relies on pictures"):
        er.evaluate(study, SMALL, use="images", test=newcomers, encoder=encoder)


def test_pictures_without_the_extra_are_an_error_not_a_text_only_result(study, monkeypatch):
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(er.InputError, match=r"(?s)(?=.*images)(?=.*--use text)"):
        er.Detector().fit(study)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"use": "sound"}, "no source 'sound'"),
        ({"use": "text,images"}, "have no images"),
        ({"use": "images", "model": "tfidf"}, "reads only text"),
        ({"ablate": True}, "several sources"),
    ],
)
def test_sources_that_cannot_be_had(options, message, cohort):
    with pytest.raises(er.InputError, match=message):
        er.evaluate(cohort, **options)
