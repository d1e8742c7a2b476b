from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
from helpers import cohort_of

import earlyrisk as er
from earlyrisk.features.captions import WRITING, Captions, read_dictionary
from earlyrisk.features.habits import HABITS, running_habits
from earlyrisk.models import MultimodalCnn


@pytest.mark.parametrize(
    ("language", "text", "words"),
    [
        (
            "en",
            "I can't sleep https://x.org/a#b #sad_again 😭",
            "cant sleep sad loudly crying face",
        ),
        ("es", "Yo no quiero salir de la cama www.x.es", "no quiero salir cama"),
        ("zh", "我昨天吃了安柏寧，還是睡不著 #憂鬱症", "昨天 吃 安柏宁 睡不着 忧郁症"),
        ("zh", "見https://x.tw/a很難過💊", "见 难过 药丸"),
    ],
)
def test_a_post_becomes_its_content_words(language, text, words):
    assert Captions(language).content_words(text) == words.split()


@pytest.mark.parametrize(
    ("traditional", "simplified"),
    [
        ("我睡不著", "我睡不着"),
        ("為什麼效果不顯著", "为什么效果不显著"),
        ("我覺得這裡的醫生怎麼都開百憂解😭", "我觉得这里的医生怎么都开百忧解😭"),
    ],
)
def test_both_scripts_give_the_same_words_in_any_thread(traditional, simplified):
    words = Captions("zh").content_words
    with ThreadPoolExecutor(1) as thread:
        assert thread.submit(words, traditional).result() == words(simplified) != []


def test_a_dictionary_keeps_its_terms_whole(tmp_path):
    (tmp_path / "drugs.txt").write_text("# mine\n夢可樂寧 5 n\n\n", "utf-8")
    terms = read_dictionary(tmp_path / "drugs.txt")
    assert Captions("zh", terms).content_words("醫生開夢可樂寧") == ["医生", "开", "梦可乐宁"]
    assert "梦可乐宁" not in Captions("zh").content_words("醫生開夢可樂寧")
    model = MultimodalCnn(dictionary=str(tmp_path / "drugs.txt")).prepare(cohort_of({"a": "x"}))
    assert (model.dictionary, model.terms) == ("", terms)


def test_writing_is_counted_before_stop_words_go_and_emoji_are_named(encoder):
    counts = {
        "I'll always hate myself, we all do 🌕👍🏽 #depressed#monday #1": (10, 2, 1, 2, 2, 2),
        "Yo nunca duermo, todo me cansa #Depresión": (7, 2, 1, 1, 0, 2),
        "我總是失眠，我們永遠 #憂鬱症": (6, 1, 1, 1, 0, 2),
        "": (0, 0, 0, 0, 0, 0),
    }
    found = Captions()(pl.DataFrame({"text": list(counts)}), encoder)
    assert found.select(WRITING).rows() == list(counts.values())


def test_habits_are_running_values_by_the_local_clock(encoder):
    times = ["2024-03-01 23:30+08:00", "2024-03-02 07:30+08:00", "2024-03-04 23:30+08:00"]
    posts = {"subject": "a", "text": ["I cry", "", "#ok"], "time": times, "likes": [None, 4, 8]}
    cohort = er.Cohort.from_frame(pl.DataFrame(posts))
    captions = Captions()(cohort.posts, encoder)
    rows, _ = running_habits(cohort.posts, captions, cohort.timelines, [{}])
    expected = {
        "posts": [1, 2, 3],
        "posts_a_day": [1, 1.5, 0.75],
        "night": [1, 1 / 2, 2 / 3],
        "weekday": [5, 5.5, 4],
        "weekend": [0, 1 / 2, 1 / 3],
        "likes": [np.nan, 4, 6],
        "followers": [np.nan] * 3,
        "first_person": [1, 1 / 2, 1 / 3],
        "hashtags": [0, 0, 1 / 3],
    }
    assert len(HABITS) == rows.shape[1] == 15
    for name, values in expected.items():
        np.testing.assert_allclose(rows[:, list(HABITS).index(name)], values, err_msg=name)
