import numpy as np
import pytest
from helpers import cohort_of

import earlyrisk as er
from earlyrisk.evaluation.audit.audit import audit

EDITS = {
    "no full stop": lambda posts: [post.rstrip(".") for post in posts],
    "other marks": lambda posts: [
        post.translate(str.maketrans("', .", "\u2019;-\u2026")) for post in posts
    ],
    "no apostrophe": lambda posts: [post.replace("'", "") for post in posts],
    "upper case": lambda posts: [post.upper() for post in posts],
    "reversed": lambda posts: posts[::-1],
    "all at once": lambda posts: sorted(post.upper().replace(".", "!") for post in posts),
}


def diaries(people=20):
    """The posts are too short for any one of them to tell a copy."""
    random = np.random.default_rng(0)
    return {
        f"p{person:02}": [f"It's groß, {word:x}." for word in random.integers(2**32, size=12)]
        for person in range(people)
    }


@pytest.mark.parametrize("copies", [1, 3, 12])
@pytest.mark.parametrize("edit", EDITS.values(), ids=EDITS)
def test_copies_that_differ_in_punctuation_case_or_order_are_one_group(edit, copies):
    timelines = diaries(70)
    twins = {f"twin{number:02}": edit(timelines["p03"]) for number in range(copies)}
    timelines |= twins
    cohort = cohort_of(timelines, {name: int(name[-1]) % 2 for name in timelines})
    assert [found.subjects for found in audit(cohort)] == [("p03", *twins)]
    assert len(set(cohort.labelled()[1].groups)) == 70


def test_a_shuffled_part_of_a_timeline_is_a_copy():
    timelines = diaries()
    timelines["twin"] = [*sorted(timelines["p03"])[:8], "And one post of its own."]
    assert [found.subjects for found in audit(cohort_of(timelines))] == [("p03", "twin")]


def test_a_test_cohort_with_such_a_copy_is_refused():
    timelines = diaries()
    test = {"twin": EDITS["all at once"](timelines["p03"]), "new": ["Something else."]}
    cohort = cohort_of(timelines, {name: int(name[-1]) % 2 for name in timelines})
    with pytest.raises(er.InputError, match=r"same posts as one .*twin"):
        er.evaluate(cohort, "tfidf", test=cohort_of(test, {"twin": 1, "new": 0}))
