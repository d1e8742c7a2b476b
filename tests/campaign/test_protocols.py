"""What one side of a protocol writes, the other reads back."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from earlyrisk.campaign.answers import parse_answer
from earlyrisk.campaign.protocols import protocol_of
from earlyrisk.metrics.tasks.catalogue import find_task

SHARES = st.floats(0, 1)
VALUES = {
    "erisk": st.tuples(st.booleans(), st.floats(allow_nan=False, allow_infinity=False)),
    "mentalriskes-2023-1a": st.booleans(),
    "mentalriskes-2023-1b": SHARES,
    "mentalriskes-2023-2c": st.sampled_from(["control", "suffer+against"]),
    "mentalriskes-2023-2d": st.lists(SHARES, min_size=4, max_size=4),
    "mentalriskes-2024-2": st.tuples(
        st.just("anxiety"), st.sets(st.sampled_from(["work", "family"]))
    ),
    "mentalriskes-2025-2": st.tuples(st.booleans(), st.sampled_from(["betting", "trading"])),
}


@pytest.mark.parametrize("name", VALUES)
@given(data=st.data())
def test_a_submission_is_read_as_it_was_written(name, data):
    task = find_task(name)
    protocol = protocol_of(task)
    values = data.draw(st.dictionaries(st.text(), VALUES[name], max_size=3))
    answers = {subject: parse_answer(task, value) for subject, value in values.items()}
    received, _ = protocol.decode_submission(protocol.encode_submission(answers, {}))
    assert {subject: parse_answer(task, value) for subject, value in received.items()} == answers
