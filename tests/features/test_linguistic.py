from collections import Counter
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from helpers import run_python
from hypothesis import given, settings
from hypothesis import strategies as st

import earlyrisk as er
from earlyrisk.features.batch import Batch
from earlyrisk.features.linguistic.columns import AT, FEATURES, LANGUAGES, NAMES, dropped_columns
from earlyrisk.features.linguistic.english import syllables
from earlyrisk.features.linguistic.learning import (
    LINGUISTIC_FEATURES,
    feature_names,
    learn_features,
    running_features,
    subject_features,
)
from earlyrisk.features.linguistic.lexicon import Lexicon
from earlyrisk.features.linguistic.tallies import post_languages
from earlyrisk.features.linguistic.tokens import Tokens
from earlyrisk.features.linguistic.word_lists import CATEGORIES, empath_entries

ENGLISH = "I feel the rain, and I feel the cold. The garden is grey."
SPANISH = "No puedo dormir y estoy deprimida, yo misma lo noto con mi sertralina"
CHINESE = "我睡不着，我们都很难过，我的抑郁症"
FRENCH = "Je suis tellement triste et je ne dors pas"
TEXTS = [ENGLISH, SPANISH, CHINESE, FRENCH, "", "😭", "I WANT to die!!", "We walked home. :)"]


def batch_of(timelines=None, **columns):
    if timelines:
        columns["subject"] = [subject for subject, texts in timelines.items() for _ in texts]
        columns["text"] = [text for texts in timelines.values() for text in texts]
    return Batch.of(er.Cohort(pl.DataFrame(columns), {}), LINGUISTIC_FEATURES, er.Encoder())


@pytest.fixture(scope="module")
def learned():
    return learn_features(batch_of({subject: [ENGLISH] for subject in "abc"}), np.ones(3, bool))


@pytest.fixture(scope="module")
def features(learned):
    def of(*texts, **columns):
        row = subject_features(learned, batch_of({"a": texts}, **columns))[0]
        return dict(zip(NAMES, row.tolist(), strict=True))

    return of


def missing(values):
    return {name for name, value in values.items() if np.isnan(value)}


def assert_has(values, per=1, **expected):
    assert {name: values[name] * per for name in expected} == pytest.approx(expected)


def test_the_columns_are_the_papers():
    families = [column.family for column in FEATURES]
    assert len(set(NAMES)) == 256
    assert families[58:] == ["seasons"] * 4 + ["empath"] * 194
    assert (NAMES[21], NAMES[36], NAMES[46]) == ("nouns", "myself", "depress")
    assert set(empath_entries()["category"]) == set(CATEGORIES)


def test_english_counts_are_shares_of_the_words(features):
    text = (
        "I'm so tired. I never slept, I took my PROZAC yesterday and was depressed. I want to die"
    )
    assert_has(
        features(text),
        per=18,
        **{"i": 4, "me": 0, "my": 1, "first_person": 5, "i_am": 1, "i_adjective": 1},
        **{"negation": 1, "overgeneralisation": 1, "capitals": 1, "sleep": 2, "depress": 1},
        **{"past_time": 1, "past_verbs": 4, "past_auxiliaries": 1, "past_time_and_verbs": 5},
        **{"antidepressants": 1, "symptoms_and_drugs": 1, "suicidal_3grams": 1},
        **{"suicidal_5grams": 0, "positive": 0, "negative": 2, "negative_emotions": 1},
    )
    parts = features("The happy dogs quickly ate the blorfs")
    assert_has(parts, per=7, adjectives=1, nouns=2, adverbs=1, verbs=1)


def test_a_self_description_skips_adverbs_but_stays_in_its_post(features):
    assert_has(features("I just feel so very empty"), per=6, i_adjective=1)
    assert_has(features("I am", "happy people sing", "she is happy"), i_adjective=0)


def test_marks_are_counted_by_post(features):
    values = features("what?! really? :) see http://a.b/c at 10:30", "👍🏽👨‍👩‍👧", "好吗？[泪]", "")
    assert_has(values, per=4, punctuation=3, emoticons=4)


def test_readability_follows_the_four_formulas(features):
    words = ["the", "make", "table", "walked", "wanted", "boxes", "beautiful", "hmm"]
    assert syllables(pl.Series(words)).tolist() == [1, 1, 2, 1, 2, 2, 3, 1]
    assert_has(  # 10 words in 2 sentences, 12 syllables, and one word both long and rare
        features("The man saw a kangaroo. It ran to the door"),
        gunning_fog=0.4 * (5 + 10),
        flesch_reading_ease=206.835 - 1.015 * 5 - 84.6 * 1.2,
        linsear_write=(9 + 3) / 2 / 2 - 1,
        dale_chall=0.1579 * 10 + 0.0496 * 5 + 3.6365,
    )


def test_empath_counts_equal_its_own_on_bare_words(features):
    from empath import Empath

    words = empath_entries().filter(pl.col("word").str.contains("^[a-z]+$"))["word"]
    words = words.sample(400, seed=0).to_list()
    expected = Empath().analyze(" ".join(words), normalize=True)
    values = features(" ".join(f"“{word.title()}”," for word in words))
    assert_has(values, **{f"empath_{name}": share for name, share in expected.items()})


def test_empath_reads_phrases_and_apostrophes(features):
    assert_has(features("we met my in-law"), per=5, empath_wedding=1)
    assert_has(features("we met them in", "law and order"), empath_wedding=0)
    assert_has(features("I'll go and he’ll stay"), empath_health=0, empath_swearing_terms=0)
    assert (
        features("the doctor's bag")["empath_health"]
        == features("the doctor bag")["empath_health"]
        > 0
    )


@given(
    entries=st.lists(st.lists(st.sampled_from("abc"), min_size=1, max_size=4), min_size=1),
    texts=st.lists(st.lists(st.sampled_from("abcd"), max_size=9), min_size=1, max_size=4),
)
def test_a_lexicon_counts_the_places_where_an_entry_begins(entries, texts):
    lexicon = Lexicon.of(pl.DataFrame({"word": list(map("_".join, entries)), "category": "sleep"}))
    counts = lexicon.count(Tokens.of(pl.Series(list(map(" ".join, texts))))).toarray()
    expected = [
        sum(
            any(text[at : at + len(entry)] == entry for entry in entries) for at in range(len(text))
        )
        for text in texts
    ]
    assert counts[:, AT["sleep"]].tolist() == counts.sum(axis=1).tolist() == expected


def test_times_and_kinds_are_counted_or_missing(features):
    times = [datetime(2024, *when, tzinfo=UTC) for when in [(2, 1, 6), (6, 1, 7), (12, 1, 23)]]
    texts = "one two", "three four five six", "seven"
    assert_has(
        features(*texts, time=times, kind=["post", None, "comment"]),
        **{"night": 1 / 3, "dec_to_feb": 2, "mar_to_may": 0, "jun_to_aug": 1, "sep_to_nov": 0},
        **{"posts": 2, "words_per_post": 3, "comments": 1, "words_per_comment": 1},
    )
    bare = features(*texts)
    assert_has(bare, posts=3, words_per_post=7 / 3)
    needy = {column.name for column in FEATURES if column.needs}
    assert missing(bare) - set(NAMES[:18]) == needy and len(needy) == 8


def test_fewest_posts_is_over_blocks_of_ten(learned):
    kinds = [{"p": "post", "c": "comment"}[letter] for letter in "pcpppppppc" + "cccppppppp" + "cp"]
    rows, _ = running_features(learned, batch_of({"a": ["hi"] * 22}, kind=kinds), [{}])
    assert rows[[0, 1, 9, 11, 12, 21], AT["fewest_posts"]].tolist() == [1, 1, 8, 8, 7, 7]


@pytest.mark.parametrize(
    ("language", "texts"),
    [
        ("en", [ENGLISH, "thanks", "lol same", "We had a siesta in La Paz", "my café closed"]),
        ("es", [SPANISH, "hola", "me siento fatal", "qué día", "odio mi trabajo full time"]),
        ("zh", [CHINESE, "累", "我的iPhone坏了"]),
        (None, [FRENCH, "Ich bin so müde und traurig", "eu não estou bem", "non ho più voglia"]),
        (None, ["мне грустно", "今日は学校に行く", "aku sangat sedih hari ini", "no", "42", ""]),
    ],
)
def test_a_posts_language_is_told_from_its_own_words(language, texts):
    found = post_languages(Tokens.of(pl.Series(texts)))
    assert [[*LANGUAGES, None][place] for place in found] == [language] * len(texts)


@pytest.mark.parametrize(("language", "text"), [("es", SPANISH), ("zh", CHINESE), ("fr", FRENCH)])
def test_what_cannot_serve_a_language_is_missing(features, language, text):
    unserved = {
        column.name
        for column in FEATURES
        if column.needs or (column.languages and language not in column.languages)
    }
    assert missing(features(text, "thanks")) == unserved | set(NAMES[:18])


def test_spanish_and_chinese_have_their_own_lists(features):
    shared = {"negation": 1, "sleep": 1, "depress": 1, "i": 1, "my": 1, "first_person": 2}
    assert_has(features(SPANISH), per=13, **shared, myself=1, antidepressants=1)
    assert_has(features(CHINESE), per=15, **shared, myself=0, negative_emotions=2)
    assert_has(
        features("我睡不著，我們都很難過，我的憂鬱症"), per=15, **shared, negative_emotions=2
    )


def test_a_post_in_another_language_is_left_out_of_both_counts(features):
    alone, mixed = features(ENGLISH), features(ENGLISH, SPANISH, FRENCH)
    for name in ("unigram_1", "nouns", "empath_weather", "gunning_fog"):
        assert mixed[name] == alone[name] > 0
    assert_has(mixed, per=13 + 13, depress=1)


def test_unigrams_are_content_words_of_those_at_risk_that_three_subjects_use():
    timelines = {subject: [ENGLISH, "football " * 9 * (subject > "b")] for subject in "abcde"}
    timelines["a"] += ["my secret " * 20, SPANISH, "the rain 12 x"]
    batch = batch_of(timelines)
    learned = learn_features(batch, np.arange(5) < 2)
    names = feature_names(learned, batch)
    assert names[:2] == ["unigram_feel", "unigram_rain"]
    assert set(names[2:6]) == {"unigram_cold", "unigram_garden", "unigram_grey", "unigram_6"}
    row = subject_features(learned, batch)[1]
    assert row[:5] * 13 == pytest.approx([2, 1, 1, 1, 1]) and np.isnan(row[5:18]).all()
    assert all(array.dtype.kind == "i" for array in learned.values())


@pytest.mark.parametrize("text", ["", FRENCH])
def test_a_cohort_with_no_words_that_can_be_read_has_no_unigrams(text):
    batch = batch_of({subject: [text] for subject in "abc"})
    rows = subject_features(learn_features(batch, np.ones(3, bool)), batch)
    present = {NAMES[place] for place in np.flatnonzero(~np.isnan(rows[0]))}
    assert present == {"punctuation", "emoticons", "posts", "words_per_post"}


@settings(max_examples=8)
@given(seed=st.integers(0, 999), rounds=st.integers(2, 4))
def test_any_batching_gives_the_very_same_values(learned, seed, rounds):
    random = np.random.default_rng(seed)
    posts = pl.DataFrame(
        {
            "subject": np.sort(random.choice(list("abc"), 60, p=[0.6, 0.05, 0.35])),
            "text": random.choice(TEXTS, 60),
            "kind": [["post", "comment", None][kind] for kind in random.integers(3, size=60)],
            "time": [
                datetime(2024, 1, 1, tzinfo=UTC) + timedelta(hours=131 * n) for n in range(60)
            ],
            "arrival": random.integers(rounds, size=60),
        }
    ).with_columns(pl.col("arrival").sort().over("subject"), row=pl.int_range(60))
    batch = batch_of(**posts.to_dict())
    whole, _ = running_features(learned, batch, [{}] * len(batch.timelines))
    np.testing.assert_array_equal(whole[batch.timelines.last], subject_features(learned, batch))
    states = {}
    for part in posts.sort("arrival", "row").partition_by("arrival"):
        subjects = part["subject"].unique(maintain_order=True)
        earlier = [states.get(subject, {}) for subject in subjects]
        rows, later = running_features(learned, batch_of(**part.to_dict()), earlier)
        np.testing.assert_array_equal(rows, whole[part["row"]])
        states |= dict(zip(subjects, later, strict=True))
    assert {sum(array.size for array in state.values()) for state in states.values()} == {270}


def test_features_are_dropped_by_name_word_or_family(learned):
    flags = dropped_columns(["Depress", "seasons", "unigram_feel", "unigram_absent"], learned)
    assert Counter(FEATURES[place].family for place in np.flatnonzero(flags)) == {
        "unigrams": 1,
        "depression": 1,
        "seasons": 4,
    }
    assert flags[0] and not dropped_columns(["unigram_feel"]).any()


@pytest.mark.parametrize(
    ("name", "advice"),
    [("depres", "mean 'depress'"), ("shame", "mean 'empath_shame'"), ("unigram_19", "a family")],
)
def test_an_unknown_name_gets_advice(name, advice):
    with pytest.raises(er.InputError, match=f"no feature '{name}'.*{advice}"):
        dropped_columns([name])


@pytest.mark.slow
def test_a_missing_extra_gives_the_command():
    run_python("""
import sys
import earlyrisk as er
from earlyrisk import feature_table
from helpers import cohort_of

cohort = cohort_of({"a": ["I feel the cold"]})
sys.modules["textblob"] = None
try:
    feature_table(cohort)
    sys.exit("no refusal")
except er.InputError as error:
    assert 'pip install ".[classic]"' in str(error)
del sys.modules["textblob"]
assert feature_table(cohort)["i"][0] == 0.25
""")
