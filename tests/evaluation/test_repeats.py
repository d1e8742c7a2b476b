import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import earlyrisk as er
from earlyrisk.metrics.folds import hold_out


@given(st.lists(st.integers(0, 3), min_size=1), st.floats(0.05, 0.95), st.integers(0, 9))
def test_each_class_is_held_out_in_its_share(strata, share, seed):
    strata = np.array(strata)
    flags = hold_out(strata, share, seed)
    for members in (strata >= 0, *(strata == stratum for stratum in range(4))):
        assert abs(flags[members].sum() - share * members.sum()) < 1 + 1e-9


def test_repeats_give_the_mean_of_their_own_runs(cohort, tmp_path):
    result = er.evaluate(cohort, "tfidf", holdout=0.2, repeats=3)
    result.write(tmp_path)
    runs = [er.read_run(tmp_path / f"run-repeat{number}.csv") for number in (1, 2, 3)]
    assert [len(run.subjects) for run in runs] == [12] * 3
    assert len({tuple(run.subjects) for run in runs}) == 3
    each = [er.score(run, cohort.labels.of(run.subjects)) for run in runs]
    for name in ("auc", "f1", "erde30"):
        assert result.metrics[name] == pytest.approx(np.mean([metrics[name] for metrics in each]))
    last = result.by_round().filter(reading="final").row(-1, named=True)
    assert last["f1"] == pytest.approx(result.metrics["f1"])


def test_more_repeats_of_the_same_subjects_do_not_narrow_an_interval(cohort):
    once, often = (er.evaluate(cohort, "ss3", repeats=count).intervals["auc"] for count in (1, 9))
    assert np.ptp(often) > 0.7 * np.ptp(once)  # taken as new subjects, it would be a third


@pytest.mark.parametrize(
    ("options", "message"),
    [({"holdout": 20}, "fraction"), ({"holdout": 0.01}, "larger share"), ({"repeats": 0}, "1 to")],
)
def test_splits_that_cannot_be_made(options, message, cohort):
    with pytest.raises(er.InputError, match=message):
        er.evaluate(cohort, "ss3", **options)
