import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from earlyrisk.data.timelines import Timelines

lengths = st.lists(st.integers(1, 6), min_size=1, max_size=6)


@given(lengths)
def test_running_sum_equals_a_loop(lengths):
    timelines, random = Timelines.of(lengths), np.random.default_rng(0)
    values, keep = random.normal(size=(sum(lengths), 2)), random.random(sum(lengths))
    start, expected = random.normal(size=(len(lengths), 2)), []
    for row, (owner, k) in enumerate(zip(timelines.owner, timelines.k, strict=True)):
        expected.append(keep[row] * (start[owner] if k == 1 else expected[-1]) + values[row])
    np.testing.assert_allclose(timelines.running_sum(values, keep, start), expected, atol=1e-12)


@given(lengths)
def test_the_gradient_is_the_transpose(lengths):
    timelines, identity = Timelines.of(lengths), np.eye(sum(lengths))
    forward = timelines.running_sum(identity, 0.9)
    np.testing.assert_allclose(timelines.running_sum_gradient(identity, 0.9), forward.T)


def test_a_huge_sum_does_not_round_the_next_subject():
    assert Timelines.of([1, 2]).running_sum(np.array([1e30, 1, 1])).tolist() == [1e30, 1, 2]
