from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction import FeatureHasher
from sklearn.feature_extraction.text import TfidfTransformer

from earlyrisk.features import terms
from earlyrisk.features.sentences import LONGEST_BYTES, split_sentences


@pytest.mark.parametrize(
    "sentences",
    [
        ["It costs 3.50 now. ", '"Really?" ', "Yes...\n", "See example.org today"],
        ["¿Qué tal? ", "¡Fatal! ", "No duermo."],
        ["我睡不着。", "他说：“真的吗？”好吧！！", "再见"],
        ["it was late.", "Then I left."],
        ["मुझे नींद नहीं आती। ", "मैं थक गया हूँ।।", "उसने कहा “ठीक है।” ", "अच्छा"],
        ["كيف حالك؟ ", "حقا؟! ", "لماذا؟؟", "لا أنام"],
    ],
)
def test_sentences(sentences):
    assert split_sentences("".join(sentences)) == [sentence.strip() for sentence in sentences]


@given(
    st.lists(
        st.text() | st.sampled_from(["word ", "好，", "।", "؟", ". ", "x"]).map(lambda s: s * 150)
    )
)
def test_only_white_space_is_lost(parts):
    sentences = split_sentences("".join(parts))
    assert "".join("".join(sentences).split()) == "".join("".join(parts).split())
    assert all(sentences)


def test_a_run_on_sentence_is_cut_between_words():
    pieces = split_sentences("and then " * 300)
    assert {word for piece in pieces for word in piece.split()} == {"and", "then"}
    assert max(map(len, pieces)) <= LONGEST_BYTES + 5


def hashed(sentences):
    hasher = FeatureHasher(terms.HASHES, input_type="string", alternate_sign=False)
    return hasher.transform(sentences)


def assert_same_counts(ours, theirs):
    for part in ("indptr", "indices", "data"):
        np.testing.assert_array_equal(getattr(ours, part), getattr(theirs, part))


def test_terms():
    expected = [
        ["i", "cant", "sleep", "i cant", "cant sleep", "sleep-"],
        [],
        ["ok_2", "?", "im", "ok_2 ?", "? im"],
        ["想", "死", "👍", "想 死", "死 👍"],
    ]
    assert_same_counts(
        terms.count_terms(["I CAN’T sleep", "", " OK_2?\tI'm.", "想死👍🏽"]), hashed(expected)
    )
    assert terms.count_terms([]).shape == (0, terms.HASHES)


@given(st.lists(st.lists(st.text("añж𐐨7", min_size=1, max_size=20), max_size=5), min_size=1))
def test_terms_have_scikit_learns_hashes(sentences):
    expected = [
        [*words, *map(" ".join, pairwise(words)), *(f"{w[:5]}-" for w in words if len(w) >= 5)]
        for words in sentences
    ]
    assert_same_counts(terms.count_terms(list(map(" ".join, sentences))), hashed(expected))


def test_many_sentences_keep_their_rows():
    words = [[f"{number:x}"] for number in range(5000)]
    assert_same_counts(terms.count_terms([word for (word,) in words]), hashed(words))


def test_tfidf_equals_scikit_learns():
    counts = terms.count_terms(["a b a", "b c", "", "a b zebra", "a a a b c"])
    known = terms.in_vocabulary(counts, terms.choose_vocabulary(counts, np.arange(5)))
    assert sorted(known.sum(axis=0)) == [3, 4, 6]  # "a b", "b", "a"
    ours = terms.tfidf(known, terms.inverse_frequency(known))
    theirs = TfidfTransformer(sublinear_tf=True).fit_transform(known)
    np.testing.assert_allclose(ours.toarray(), theirs.toarray(), atol=1e-6)
