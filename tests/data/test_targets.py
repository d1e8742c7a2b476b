import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import earlyrisk as er
from earlyrisk.data.targets import Target


def labels_of(columns, **options):
    subjects = list("abcdefgh"[: len(next(iter(columns.values())))])
    posts = pl.DataFrame({"subject": subjects, "text": "x"})
    return er.Cohort.from_frame(
        posts, pl.DataFrame({"subject": subjects} | columns), **options
    ).labels


@pytest.mark.parametrize(
    ("columns", "options", "target", "at_risk"),
    [
        ({"label": ["yes", "0"]}, {}, Target(), "10"),
        ({"label": ["0,5", "０．４", "1"]}, {}, Target(soft=True), "101"),
        (
            {"label": ["PTSD", " ptsd", "None", "PTSD", "NA", "low_mood"]},
            {"positive": "Ptsd,low mood"},
            Target("classes", ("low_mood", "None", "PTSD"), ("low_mood", "PTSD")),
            "11011",
        ),
        (
            {"s": [10.0, 2.0, 0.0]},
            {"target": "s", "positive": [2, 10]},
            Target("levels", ("0", "2", "10"), ("2", "10")),
            "110",
        ),
        (
            {"label": ["self-harm", "Self harm.", "ｓｅｌｆ_harm", "self-harm", "#N/A", "?", "ok"]},
            {"positive": "self-harm"},
            Target("classes", ("ok", "self-harm"), ("self-harm",)),
            "11110",
        ),
        (
            {"label": ["1", "1", "0", "0", "yes", "no", "TRUE"]},
            {"positive": np.int64(1)},
            Target("levels", ("0", "1"), ("1",)),
            "1100101",
        ),
        (
            {"label": [0, 1, 2, 3]},
            {"positive": "3,0"},
            Target("classes", tuple("0123"), ("0", "3")),
            "1001",
        ),
        (
            {"label": [-1, 1]},
            {"positive": 1.0, "levels": np.array([-1, 0, 1])},
            Target("levels", ("-1", "0", "1"), ("1",)),
            "01",
        ),
        (
            {"x": [0.3, 0.3, 0], "y": [0.3, 0.3, 0.1], "z": [0.4, 0.3, 0.9]},
            {"target": "x,y,z", "positive": "x,y"},
            Target("classes", ("x", "y", "z"), ("x", "y"), soft=True),
            "110",
        ),
        ({"label": [0, 1, 2]}, {"positive": 1}, Target("classes", ("0", "1", "2"), ("1",)), "010"),
        (
            {"label": ["low", "high"]},
            {"levels": "low,mid,high", "positive": "mid,high"},
            Target("levels", ("low", "mid", "high"), ("mid", "high")),
            "01",
        ),
        (
            {"label": ["sad, tired", "fine"]},
            {"positive": "sad, tired"},
            Target("classes", ("fine", "sad, tired"), ("sad, tired",)),
            "10",
        ),
        (
            {"x": [1, 0, 1], "y": [1, 0, 0]},
            {"target": "x,y"},
            Target("labels", ("x", "y"), ("x", "y")),
            "101",
        ),
        (
            {"x": [1, 0, 1], "y": [1, 0, 0]},
            {"target": ["x", "y"], "positive": "y"},
            Target("labels", ("x", "y"), ("y",)),
            "100",
        ),
        (
            {"x": [0.1, 0.33], "y": [0.4, 0], "z": [0.5, 0.66]},
            {"target": "x,y,z", "positive": "x,y"},
            Target("classes", ("x", "y", "z"), ("x", "y"), soft=True),
            "10",
        ),
    ],
)
def test_the_kind_of_target_is_told_from_the_values(columns, options, target, at_risk):
    columns = {name: pl.Series(values, strict=False) for name, values in columns.items()}
    labels = labels_of(columns, **options)
    assert labels.target == target
    assert "".join(str(int(flag)) for flag in labels.values()) == at_risk


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"label": ["sad", "fine"]}, {}, "--positive"),
        ({"label": ["sad", "fine"]}, {"positive": "sda"}, "names 'sda', and the classes are"),
        ({"label": ["sad", "fine"]}, {"positive": "sad,fine"}, "but not all"),
        ({"label": ["sad", "fine"]}, {"levels": "fine,ok", "positive": "ok"}, "row 1: .*--levels"),
        ({"label": ["a|b", "c"]}, {"positive": "c"}, "column of its own"),
        ({"label": ["0", "1", "None"]}, {"positive": 1}, "row 3: .*unlike the other numbers"),
        ({"label": [0, -99, 1]}, {"positive": 1}, "row 2: .*unlike the other numbers"),
        ({"label": ["", "NA"]}, {"positive": "x"}, "is blank"),
        ({"label": ["a", "c"]}, {"levels": "a,b,c", "positive": "b"}, "at one end"),
        ({"x": [0.3, 0.5, 0], "y": [0.7, 0.5, 0]}, {"target": "x,y"}, "row 3: .*sum to 1"),
        ({"label": [0, 1]}, {"kind": "ranks"}, "no kind"),
        ({"label": [0.2, 0.7]}, {"positive": "0.7"}, "shares"),
        ({"x": [1, 0], "y": [None, 1]}, {"target": "x,y"}, "row 1: some of"),
        ({"x": [1, 0], "y": [1, 1]}, {"target": "x,y", "kind": "classes"}, "sum to 1"),
        ({"x": [1, 0]}, {"target": "x,X"}, "twice"),
        ({"x": [1, 0]}, {"target": ","}, "no column"),
    ],
)
def test_labels_that_cannot_be_understood(columns, options, message):
    with pytest.raises(er.InputError, match=message):
        labels_of(columns, **options)


@given(
    st.lists(st.floats(0, 1), min_size=4, max_size=4),
    st.booleans(),
    st.sampled_from(["classes", "labels"]),
)
def test_a_prediction_agrees_with_the_answer(chances, at_risk, kind):
    target = Target(kind, tuple("abcd"), ("b", "d"))
    flags = target.choose(np.array([chances]), np.array([at_risk]))[0]
    assert flags[target.alerting].any() == at_risk
    if target.exclusive:
        side = np.compress(target.alerting == at_risk, chances)
        assert np.compress(flags, chances).tolist() == [side.max()]
    else:
        assert flags[~target.alerting].tolist() == [chances[0] >= 0.5, chances[2] >= 0.5]
