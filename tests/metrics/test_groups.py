import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import earlyrisk as er
from earlyrisk.data.targets import Labels, Target
from earlyrisk.data.timelines import Timelines
from earlyrisk.metrics.groups import FEWEST_PEOPLE, THE_REST, Grouping
from earlyrisk.metrics.readings import Readings
from earlyrisk.metrics.tasks.catalogue import ERISK


def grouping(values):
    subjects = [f"{number:04}" for number in range(len(values))]
    attributes = pl.DataFrame({"subject": subjects, "x": values}).reverse()
    posts = pl.DataFrame({"subject": subjects, "text": "a"})
    return Grouping.of(er.Cohort(posts, attributes=attributes), "x")


def breakdown(values, at_risk, *alerts, people=None):
    count, subjects = len(values), [f"{number:04}" for number in range(len(values))]
    labels = Labels(subjects, np.array(at_risk, float)[:, None], Target(), people)
    ones = np.ones(count, int)
    runs = [
        er.Run(subjects, Timelines(ones), ones, ones / 2, np.array(flags, bool)) for flags in alerts
    ]
    return grouping(values).errors(labels, {"m": [Readings.of(run, labels, ERISK) for run in runs]})


def test_errors_are_counted_by_group_as_a_mean_over_repeats():
    values, at_risk = ["Sí"] * 19 + [" sí"] + ["none"] * 20, [1, 0] * 20
    found = breakdown(values, at_risk, [1] * 10 + [0] * 30, [1] * 6 + [0] * 34)
    assert list(found.missed) == ["Sí", "none"]
    assert [errors.shares["m"][0] for errors in found.missed.values()] == [0.6, 1]
    assert [errors.shares["m"][0] for errors in found.falsely_alerted.values()] == [0.4, 0]


def test_a_small_group_takes_the_next_smallest_with_it():
    values = ["a"] * 30 + ["b"] * 20 + ["rare"] * 2
    found = breakdown(values, [1] * 52, [1] * 52).missed
    assert {name: errors and errors.subjects for name, errors in found.items()} == {
        "a": 30,
        "b": None,
        THE_REST: 22,
    }


def test_many_cases_of_a_few_people_are_a_small_group():
    people = np.r_[np.arange(40) % 3, 10 + np.arange(24)]
    found = breakdown(["few"] * 40 + ["a", "b"] * 12, [1] * 64, [1] * 64, people=people).missed
    assert "few" not in found and found[THE_REST].subjects == 52


@given(st.lists(st.tuples(st.integers(0, 25), st.integers(0, 25)), min_size=1, max_size=5))
def test_neither_a_row_nor_what_the_totals_leave_is_of_few_people(sizes):
    rows = [
        (f"g{group}", side)
        for group, both in enumerate(sizes)
        for side, size in enumerate(both)
        for _ in range(size)
    ]
    values, at_risk = zip(*rows, ("z", 0), ("z", 1), strict=True)
    found = breakdown(values, at_risk, at_risk)
    for side, groups in enumerate([found.falsely_alerted, found.missed]):
        shown = [errors.subjects for name, errors in groups.items() if errors and name != THE_REST]
        left = at_risk.count(side) - sum(shown)
        assert not shown or min(*shown, left) >= FEWEST_PEOPLE
        assert all(values.count(name) >= FEWEST_PEOPLE for name in groups.keys() - {THE_REST})


@pytest.mark.parametrize(
    ("values", "names"),
    [
        ([*range(18, 68), 104, "n/a"], ["under 40", "40 and over", "(blank)"]),
        ([*range(1960, 2000)], ["under 1980", "1980 and over"]),
        ([f"0,{n}" for n in range(10, 50)], ["under 0.3", "0.3 and over"]),
        ([0] * 50 + [*range(1, 9)], ["under 1", "1 and over"]),
        ([10, 2, 1] * 5, ["1", "2", "10"]),
    ],
)
def test_numbers_go_in_bands_with_round_edges(values, names):
    found = grouping([str(value) for value in values])
    assert [found.names[group] for group in np.unique(found.group)] == names


def test_a_column_of_blanks_is_one_group():
    found = grouping(["", "NA", None])
    assert [found.names[group] for group in found.group] == ["(blank)"] * 3


def groups_by(cohort, column):
    found = Grouping.of(cohort, column)
    return dict(zip(cohort.subjects, (found.names[place] for place in found.group), strict=True))


def folder_with(path, labels):
    path.mkdir()
    (path / "posts.csv").write_text("subject,text,time\na,hi,2024-03-01\nb,ho,2024-03-01\n")
    (path / "labels.csv").write_text(labels)
    return path


def test_a_column_of_the_labels_groups_too_and_yields_to_the_subjects(tmp_path):
    first = folder_with(tmp_path / "1", "user,label,Sex,site\nb,0,m,x\na,1,f,x\n")
    second = folder_with(tmp_path / "2", "user,label\na,1\nb,0\n")
    (first / "subjects.csv").write_text("subject,site\na,Lima\nb,Vigo\n")
    assert groups_by(er.read(first), "sex") == {"a": "f", "b": "m"}
    assert groups_by(er.read(first), "site") == {"a": "Lima", "b": "Vigo"}
    assert list(groups_by(er.read([first, second]), "Sex").values()) == [
        "f",
        "m",
        "(blank)",
        "(blank)",
    ]


def test_a_case_is_grouped_by_its_own_row_of_the_labels(tmp_path):
    rows = "b,2024-03-09,,out\na,2024-04-09,0,second\na,2024-03-09,1,first\nb,2024-04-09,0,late\n"
    cohort = er.read(folder_with(tmp_path / "1", "subject,date,label,wave\n" + rows))
    assert groups_by(cohort, "wave") == {
        "a@2024-03-09": "first",
        "a@2024-04-09": "second",
        "b@2024-04-09": "late",
    }
