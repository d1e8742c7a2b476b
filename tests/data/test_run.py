import csv

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import earlyrisk as er
from earlyrisk import InputError, Run, read_run
from earlyrisk.data.timelines import Timelines

ids = st.text("=+-@'a1 ,\"é中", min_size=1, max_size=4).map(str.strip).filter(bool)


@given(st.lists(ids, min_size=1, max_size=5, unique=True))
@example(["=1+1", "'=1+1", "-100123", "-1+cmd", "007", "NA"])
def test_a_run_reads_back_unchanged_and_holds_no_formula(tmp_path_factory, subjects):
    path, timelines = tmp_path_factory.mktemp("run") / "run.csv", Timelines.of([2] * len(subjects))
    scores = np.random.default_rng(0).random(2 * len(subjects))
    run = Run(subjects, timelines, timelines.k, scores, timelines.k > 1)
    run.write_csv(path)
    assert read_run(path).to_frame().equals(run.to_frame())
    for cell, *_ in csv.reader(path.read_text("utf-8").splitlines()):
        assert cell[0] not in "=+-@" or (cell[0] == "-" and cell[1:].isdigit())


def test_another_systems_run_may_skip_k_and_withdraw_an_alert(tmp_path):
    path = tmp_path / "run.csv"
    path.write_text("Subject;K;Score;Alert\nb;9;0,3;0\na;2;-1;no\nb;4;0,8;1\nb;1;0,1;0\n")
    run = read_run(path)
    assert dict(zip(run.subjects, run.alert_k, strict=True)) == {"b": 4, "a": 0}
    np.testing.assert_equal(run.score_at(1), [0.1, np.nan])
    np.testing.assert_equal(run.score_at(5), [0.8, -1])


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("a,0,0.5,0", "k is '0'"),
        ("a,2.5,0.5,0", "k is '2.5'"),
        ("a,1,0.5,0", "subject 'a' has this k twice"),
        ("a,2,nan,0", "'score' is 'nan'"),
        ("a,2,0.5,2", "'alert' is '2'"),
        ("a,2,0.5,", "the alert is blank"),
    ],
)
def test_a_bad_row_is_named(tmp_path, row, message):
    (tmp_path / "run.csv").write_text(f"subject,k,score,alert\na,1,0.5,0\n{row}\n")
    with pytest.raises(InputError, match=f"row 3: {message}"):
        read_run(tmp_path / "run.csv")


def test_chunk_files_keep_the_mark_of_training_subjects(cohort, newcomers, tmp_path):
    detector = er.Detector("tfidf", chunks=2).fit(cohort)
    detector.predict(cohort).write_chunks(tmp_path / "org")
    assert (tmp_path / "org_trained_on.txt").read_text().split() == cohort.subjects
    detector.predict(newcomers).write_chunks(tmp_path / "org")
    assert not (tmp_path / "org_trained_on.txt").exists()
