import numpy as np
import polars as pl
from hypothesis import example, given
from hypothesis import strategies as st
from sklearn.utils import murmurhash3_32

from earlyrisk.features.hashing import hash_words
from earlyrisk.features.terms import in_vocabulary
from earlyrisk.features.words import Words, count_words, split_words

TEXTS = st.text("abZ09_ .\n\0'’‘“—éÑ\u0301ﬁİΣ我😭") | st.text() | st.text("aB", min_size=28)


def words_of(texts):
    return Words()(pl.DataFrame({"text": texts}), None)


def test_words_lose_case_and_punctuation():
    expected = hash_words(["i", "cant", "sleep", "añoro", "我", "累", "2am"]).tolist()
    assert words_of(["I can’t SLEEP... Añoro—我累, 2am 😭", "?"]).to_list() == [expected, []]


@given(st.lists(TEXTS))
@example(["x" * length for length in (*range(45), 300_001)])
def test_hashes_are_those_of_scikit_learn(words):
    assert hash_words(words).tolist() == [abs(murmurhash3_32(word)) % (2**31 - 1) for word in words]


@given(st.lists(TEXTS, min_size=1, max_size=6))
@example(["long " * 60_000, "", "x" * 300_000, "é", ""])
def test_each_post_has_the_hashes_of_its_split_words(texts):
    expected = [hash_words(words).tolist() for words in split_words(pl.Series(texts))]
    assert words_of(texts).to_list() == expected


# These hashes share their low bits, so most of them miss the table.
HASHES = st.builds(lambda high, low: high << 20 | low, st.integers(0, 4), st.integers(0, 3))


@given(st.lists(st.lists(HASHES), min_size=1), st.sets(HASHES))
def test_known_words_keep_their_order(posts, vocabulary):
    counts = count_words(pl.Series(posts, dtype=pl.List(pl.Int32)))
    vocabulary = np.array(sorted(vocabulary), np.int32)
    found = in_vocabulary(counts, vocabulary)
    assert found.shape == (len(posts), len(vocabulary))
    assert [vocabulary[row].tolist() for row in np.split(found.indices, found.indptr[1:-1])] == [
        [word for word in post if word in vocabulary] for post in posts
    ]
