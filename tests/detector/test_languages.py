"""What a detector does with posts that it cannot read."""

from itertools import product

import polars as pl
import pytest
from helpers import cohort_of

import earlyrisk as er
from earlyrisk.models import SS3, Doc2vec, FeatureForest, ForestDoc2vec, MultimodalCnn, Tfidf

SPANISH = [
    " ".join(parts)
    for parts in product(
        ["Esta mañana", "Anoche", "El domingo pasado", "Después del trabajo"],
        ["mi hermano", "una vecina", "la niña"],
        ["perdió el autobús.", "no quiso hablar con nadie.", "estuvo llorando en la cocina."],
    )
]
CHINESE = [
    "".join(parts)
    for parts in product(
        ["今天早上", "昨天晚上", "这个星期", "下班以后"],
        ["我的哥哥", "一个邻居", "我们"],
        ["没有赶上公交车。", "不想和任何人说话。", "在厨房里哭了很久。"],
    )
]


def writing(texts, name="new"):
    return cohort_of({f"{name}{number}": texts[number::6] for number in range(6)})


def joined(*cohorts):
    return er.Cohort.from_frame(
        pl.concat(cohort.posts.select("subject", "text") for cohort in cohorts)
    )


@pytest.fixture(scope="module")
def english(cohort):
    return er.Detector("tfidf").fit(cohort)


@pytest.mark.slow
@pytest.mark.parametrize(
    "model",
    [
        Tfidf(),
        SS3(),
        Doc2vec(size=4, epochs=1),
        FeatureForest(trees=2),
        ForestDoc2vec(size=4, epochs=1, trees=2),
        MultimodalCnn(use=("text",), size=4, epochs=1, word_epochs=1, length=10),
    ],
    ids=lambda model: model.name,
)
def test_a_model_of_words_refuses_a_cohort_in_another_language(model, cohort, newcomers, tmp_path):
    er.Detector(model).fit(cohort).save(tmp_path / "detector")
    detector = er.Detector.load(tmp_path / "detector")
    assert len(detector.predict(newcomers).score) == len(newcomers.posts)
    for language, texts in {"es": SPANISH, "zh": CHINESE}.items():
        with pytest.raises(er.InputError, match=f"mostly in '{language}'.* only words of 'en'"):
            detector.predict(writing(texts))


def test_single_posts_live_rounds_and_mixed_cohorts_are_scored(english, newcomers):
    spanish = writing(SPANISH)
    assert len(english.advance(spanish, {})[0].score) == len(SPANISH)
    for cohort in (
        cohort_of({"a": [" ".join(SPANISH)]}),
        cohort_of({"a": ["".join(CHINESE)]}),
        cohort_of({"a": ["😭😭 https://example.org/a 12"] * 100}),
        joined(spanish, er.Cohort(newcomers.posts.head(5))),
    ):
        assert len(english.predict(cohort).score) == len(cohort.posts)


def test_each_language_of_training_is_read(cohort):
    texts = pl.Series(SPANISH).sample(len(cohort.posts), with_replacement=True, seed=0)
    text = pl.when(pl.Series(cohort.timelines.k % 4 == 0)).then(texts).otherwise("text")
    detector = er.Detector("tfidf").fit(
        er.Cohort(cohort.posts.with_columns(text=text), cohort.labels)
    )
    assert len(detector.predict(writing(SPANISH)).score) == len(SPANISH)
    with pytest.raises(er.InputError, match="only words of 'en', 'es'"):
        detector.predict(writing(CHINESE))


def test_a_multilingual_model_reads_another_language(cohort, encoder):
    detector = er.Detector("evidence", encoder=encoder).fit(cohort)
    assert len(detector.predict(writing(CHINESE)).score) == len(CHINESE)


def test_a_cohort_without_any_text_is_refused(english):
    assert len(english.predict(cohort_of({"a": [""] * 19})).score) == 19
    with pytest.raises(er.InputError, match="relies on text, which the posts lack"):
        english.predict(cohort_of({"a": [""] * 20}))
