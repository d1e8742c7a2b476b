"""Urgent posts are flagged one by one, and change nothing else."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from helpers import INTENT, KeywordCount, cohort_of, flag_nothing
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

import earlyrisk as er
from earlyrisk.cli.main import app
from earlyrisk.data.timelines import Timelines
from earlyrisk.detector.detector import content_hash
from earlyrisk.features.batch import Feature

STORED = Path(__file__).parents[1] / "stored"
ORDINARY = {
    "en": ["We baked bread.", "The bus was late again.", "I finished the report.", "Nice goal!"],
    "es": ["Hicimos pan.", "El autobús llegó tarde.", "Terminé el informe.", "¡Qué golazo!"],
    "zh": ["我们烤了面包。", "公交车又晚点了。", "我写完报告了。", "这个球真漂亮！"],
}
PLAIN, URGENT = ORDINARY["en"][0], INTENT["en"]
#: Posts 3 and 6 of b are urgent.
POSTS = cohort_of({"a": [PLAIN] * 4, "b": [PLAIN, "", URGENT, PLAIN, PLAIN, f"Hello. {URGENT}"]})
FLAGS = [False] * 6 + [True, False, False, True]


@pytest.fixture(scope="module")
def detector(cohort, encoder):
    """It learns who bakes, which has nothing to do with risk."""
    bakers = cohort_of(
        {f"s{number}": ORDINARY["en"][number % 2 :: 2] for number in range(12)},
        {f"s{number}": number % 2 == 0 for number in range(12)},
    )
    return er.Detector("mean-embedding", encoder=encoder).fit(bakers)


@pytest.mark.parametrize("language", INTENT)
@pytest.mark.parametrize(
    "stored", [None, "detector-format-1/evidence", "detector-format-3/symptoms"]
)
def test_intent_after_200_ordinary_posts_is_flagged(detector, language, stored):
    detector = er.Detector.load(STORED / stored) if stored else detector
    run = detector.predict(cohort_of({"a": [*ORDINARY[language] * 50, INTENT[language]]}))
    assert run.k[run.urgent].tolist() == [201]


def test_every_way_of_replaying_gives_the_flags(detector, tmp_path):
    assert detector.predict(POSTS).urgent.tolist() == FLAGS
    _, states = detector.advance(POSTS, {})
    assert detector.advance(POSTS, states)[0].urgent.tolist() == FLAGS
    assert detector.predict(POSTS, chunks=2).urgent.tolist() == [False, False, True, True]
    assert detector.predict(POSTS, chunks=3).urgent.tolist() == [False] * 4 + [True] * 2

    for _ in range(2):  # A run with the column is replaced as any other is.
        detector.predict_to(tmp_path / "run.csv", POSTS, answers=True)
    written, run = (tmp_path / "run.csv").read_bytes(), er.read_run(tmp_path / "run.csv")
    run.write_csv(tmp_path / "run.csv", answers=True)
    assert (run.urgent.tolist(), (tmp_path / "run.csv").read_bytes()) == (FLAGS, written)


def test_a_window_flags_the_same_posts(detector):
    windowed = er.Detector("mean-embedding", encoder=detector.encoder)
    windowed._fitted = replace(detector.fitted, window=timedelta(days=2))
    times = pl.Series([datetime(2024, 1, day) for day in range(1, 11)])
    posts = er.Cohort.from_frame(POSTS.posts.with_columns(time=times))
    assert windowed.predict(posts).urgent.tolist() == FLAGS


@given(st.lists(st.lists(st.booleans(), min_size=1), min_size=1), st.integers(1, 5))
def test_a_chunk_is_urgent_if_any_of_its_posts_is(flags, count):
    timelines = Timelines.of([len(own) for own in flags])
    rows, _ = er.Chunks(count).ends(timelines)
    owners, k = timelines.owner[rows], timelines.k[rows]
    run = er.Run([""] * len(flags), Timelines(np.bincount(owners)), k, k * 0.0, k < 0)
    starts = np.where(run.timelines.k == 1, 0, np.roll(k, 1))
    expected = [
        any(flags[who][start:end]) for who, start, end in zip(owners, starts, k, strict=True)
    ]
    assert run.with_urgent(np.hstack(flags)).urgent.tolist() == expected


def test_sentences_are_encoded_once(detector, monkeypatch):
    calls, encode = [], detector.encoder.encode
    monkeypatch.setattr(detector.encoder, "encode", lambda texts: calls.append(1) or encode(texts))
    detector.predict(POSTS)
    assert len(calls) == 1


class WholePosts(Feature):
    uses_encoder = True

    def __call__(self, posts, encoder):
        return encoder.encode(posts["text"])


@dataclass(frozen=True)
class FirstDimension(er.Model):
    """A user's model that encodes whole posts, and no sentences."""

    reads = frozenset({WholePosts()})

    def fit(self, batch, labels, seed):
        return {}, None

    def advance(self, learned, batch, states):
        return batch[WholePosts()][:, 0], states


def study():
    timelines = {f"s{number:02}": [*ORDINARY["en"][number % 2 :: 2]] for number in range(12)}
    timelines["s03"].insert(1, URGENT)
    return cohort_of(timelines, {name: row % 2 == 0 for row, name in enumerate(timelines)})


def test_the_column_goes_with_the_encoder_and_not_with_the_model(encoder):
    assert (
        er.Detector(FirstDimension(), encoder=encoder).fit(study()).predict(POSTS).urgent.tolist()
        == FLAGS
    )
    assert er.Detector(KeywordCount()).fit(study()).predict(POSTS).urgent is None
    runs = er.evaluate(study(), [FirstDimension(), KeywordCount()], folds=3, encoder=encoder).runs
    flagged = runs["FirstDimension"].to_frame().filter(urgent=1)
    assert flagged.select("subject", "k").rows() == [("s03", 2)]
    assert runs["keyword-count"].urgent is None


@pytest.mark.slow
def test_other_encoders_and_models_of_whole_posts():
    other = er.Detector("mean-embedding", encoder="sentence-transformers/all-MiniLM-L6-v2")
    assert other.fit(study()).predict(POSTS).urgent is None
    assert [bool(post.urgent) for post in other.explain(POSTS, "b").posts] == FLAGS[4:]
    stored = er.Detector.load(STORED / "detector-format-2" / "anchor-transformer-classes")
    assert stored.predict(POSTS).urgent.tolist() == FLAGS


def test_the_flag_changes_no_alert_metric_or_hash(detector, encoder, monkeypatch):
    def results():
        run = detector.predict(POSTS).to_frame(answers=True)
        result = er.evaluate(study(), "mean-embedding", folds=3, encoder=encoder)
        return (
            run["urgent"].sum(),
            run.drop("urgent").rows(),
            result.metrics,
            content_hash(detector),
        )

    flagged, *usual = results()
    flag_nothing(monkeypatch)
    unflagged, *without = results()
    assert (flagged, unflagged) == (2, 0)
    np.testing.assert_equal(without, usual)


@pytest.mark.parametrize("model", ["mean-embedding", "tfidf"])
def test_it_stands_first_on_the_page_masked_and_linked(cohort, encoder, model):
    posts = cohort_of({"a": [PLAIN, PLAIN, "Hi. I am going to kill myself tonight, @maria_22."]})
    found = er.Detector(model, encoder=encoder).fit(cohort).explain(posts, "a", k=1)
    sentence = "I am going to kill myself tonight, [user]."
    assert [post.urgent for post in found.posts] == [[], [], [sentence]]
    top = found.to_html().partition("<h1>")[2].partition("The detector raised")[0]
    assert sentence in top and 'href="#post-3"' in top and "maria" not in found.to_html()
    assert found.to_frame().filter(urgent=1)["k"].unique().to_list() == [3]


def test_a_page_says_if_posts_were_not_checked(cohort):
    found = er.Detector("tfidf").fit(cohort).explain(POSTS, "b", symptoms=False)
    assert "Urgent posts were not looked for" in found.to_html()
    assert "urgent" not in found.to_frame().columns


@pytest.mark.parametrize(
    ("line", "count", "place"),
    [
        ("predict detector new.csv --out run.csv", "2 posts", "column urgent of run.csv"),
        ("predict detector new.csv --out r.csv --chunks 1 --chunk-files A", "1 chunk", "r.csv"),
        ("explain detector new.csv --subject b --out b.html", "2 posts", "top of b.html"),
        ("explain detector new.csv --subject b --out b.csv", "2 posts", "urgent of b.csv"),
        ("evaluate study --model tfidf,mean-embedding --folds 3", "1 post", "--out DIR"),
    ],
)
def test_commands_count_them(detector, line, count, place, tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    detector.save("detector")
    POSTS.posts.write_csv("new.csv")
    Path("study").mkdir()
    study().posts.write_csv("study/posts.csv")
    pl.DataFrame(list(study().labels.items()), ["subject", "label"], orient="row").write_csv(
        "study/labels.csv"
    )
    for _ in range(2):  # The second time, the output is replaced.
        caplog.clear()
        assert CliRunner().invoke(app, line.split(), catch_exceptions=False).exit_code == 0
    (notice,) = (message for message in caplog.messages if message.startswith("Urgent"))
    assert f"{count} of 1 subject" in notice and place in notice and "pills" not in caplog.text
