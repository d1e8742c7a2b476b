"""Features of the user's own, of each unit, as a batch computes and slices them."""

import numpy as np
import pytest
from helpers import cohort_of
from hypothesis import given
from hypothesis import strategies as st

import earlyrisk as er
from earlyrisk.features.batch import Batch

TIMELINES = {"a": ["It rained all day. We stayed in.", ""], "b": ["Nice match!"], "c": ["", "No."]}


class Count(er.Feature):
    def __init__(self, letter):
        self.letter = letter

    def __call__(self, posts, encoder):
        return [text.count(self.letter) for text in posts["text"]]


class CountInSentences(Count):
    unit = "sentence"


class Constant(er.Feature):
    unit = "constant"

    def __call__(self, posts, encoder):
        return np.arange(7)


FEATURES = [Count("a"), Count("e"), CountInSentences("a"), Constant()]


def batch_of(subjects, features=FEATURES):
    cohort = cohort_of({subject: TIMELINES[subject] for subject in subjects})
    return Batch.of(cohort, features, er.Encoder())


def test_each_unit_has_its_rows_and_settings_tell_features_apart():
    batch = batch_of("abc")
    assert batch[Count("a")].tolist() == [4, 0, 1, 0, 0]
    assert batch[Count("e")].tolist() == [3, 0, 1, 0, 0]
    assert batch[CountInSentences("a")].tolist() == [3, 1, 1, 0]
    without_first = batch.keep_sentences(np.arange(4) > 0)
    assert (without_first.by_post @ without_first[CountInSentences("a")])[0] == 1


@given(st.sets(st.integers(0, 2), min_size=1).map(sorted))
def test_a_slice_equals_the_batch_of_those_subjects(subjects):
    taken, afresh = batch_of("abc").take(np.array(subjects)), batch_of("abc"[n] for n in subjects)
    for feature in FEATURES:
        assert taken[feature].tolist() == afresh[feature].tolist()


def test_mistakes_with_features_are_named():
    class Short(er.Feature):
        def __call__(self, posts, encoder):
            return np.zeros(1)

    with pytest.raises(er.InputError, match="Short got 2 posts"):
        batch_of("a", [Short()])
    for wrong in (Short, "embedding"):
        with pytest.raises(er.InputError, match="is not a feature"):
            batch_of("a", [wrong])
    with pytest.raises(er.InputError, match="does not ask for it"):
        batch_of("a")[Count("z")]
