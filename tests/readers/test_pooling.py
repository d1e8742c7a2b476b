import polars as pl
import pytest
from releases import put, timelines_of, write_erisk, write_mentalriskes, zipped

import earlyrisk as er
from earlyrisk.cli.demo_cohort import invented_cohort


def study(folder, labels, posts="subject,text\na,x\nb,y\n"):
    put(folder / "posts.csv", posts)
    if labels:
        put(folder / "labels.csv", "subject,label\n" + labels)
    return folder


def test_releases_of_any_format_are_pooled_and_train_a_detector(tmp_path):
    first, second = invented_cohort(20), invented_cohort(20, seed=1)
    second = er.Cohort.from_frame(
        second.posts.with_columns(pl.col("subject").str.replace("-1-", "-0-")), dict(first.labels)
    )
    data = [
        write_erisk(tmp_path / "2018", first),
        zipped(write_mentalriskes(tmp_path / "es", second)),
    ]
    pooled = er.read(data)
    assert timelines_of(pooled) == {
        prefix + subject: posts
        for prefix, cohort in (("2018/", first), ("es.zip/", second))
        for subject, posts in timelines_of(cohort).items()
    }
    assert pooled.labels.at_risk.sum() == 2 * first.labels.at_risk.sum()
    assert pooled.read_report.formats == {"eRisk XML": 20, "MentalRiskES messages": 20}
    assert not pooled.read_report.notes
    assert er.Detector(model="tfidf").fit(pooled).predict(pooled).subjects == pooled.subjects


def test_folders_of_one_name_are_told_apart_and_keep_their_own_labels(tmp_path):
    parts = {"x/data": "a,1\nb,0\n", "y/data": "a,0\nb,0.8\n", "z/data": None}
    pooled = er.read([study(tmp_path / name, labels) for name, labels in parts.items()])
    assert [subject for subject, label in pooled.labels.items() if label] == [
        "x/data/a",
        "y/data/b",
    ]
    assert pooled.labels.target.soft
    assert "2 subjects without a label" in pooled.unmatched


def test_columns_that_one_cohort_lacks_are_blank(tmp_path):
    rich = study(tmp_path / "rich", None, "subject,text,time,image\na,x,2020-01-02 03:04,p.jpg\n")
    put(rich / "subjects.csv", "subject,age\na,30\n")
    pooled = er.read([rich, study(tmp_path / "bare", None)])
    assert pooled.posts["image"].list.len().to_list() == [0, 0, 1]
    assert pooled.posts["time"].null_count() == 2
    assert pooled.attributes.rows() == [
        ("bare/a", None, "corpus 1"),
        ("bare/b", None, "corpus 1"),
        ("rich/a", "30", "corpus 2"),
    ]


def test_classes_are_joined_by_name(tmp_path):
    data = [
        study(tmp_path / "x", "a,Low mood\nb,none\n"),
        study(tmp_path / "y", "a,other\nb,low_mood\n"),
    ]
    labels = er.read(data, positive="low mood").labels
    names = [labels.target.classes[place] for place in labels.shares.argmax(axis=1)]
    assert names == ["Low mood", "none", "other", "Low mood"]


def test_labels_of_different_kinds_are_refused(tmp_path):
    classes = write_mentalriskes(tmp_path / "x", er.read(study(tmp_path / "y", "a,1\nb,0\n")))
    put(classes / "gold_train_task2a.txt", "a,anxiety\nb,none\n")
    with pytest.raises(er.InputError, match="cannot be pooled"):
        er.read([classes, tmp_path / "y"])


def test_one_path_twice_is_refused_and_one_person_twice_is_one_group(tmp_path):
    cohort = invented_cohort(5)
    first, second = (write_erisk(tmp_path / name, cohort) for name in "xy")
    with pytest.raises(er.InputError, match="named twice"):
        er.read([first, second / ".." / "x"])
    groups = er.read([first, second]).labelled()[1].groups
    assert groups[:5].tolist() == groups[5:].tolist() == [0, 1, 2, 3, 4]
    (tmp_path / "labels.csv").write_text("subject,label\ninvented-0-000,1\n")
    with pytest.raises(er.InputError, match="cannot label them apart"):
        er.read([first, second], labels=tmp_path / "labels.csv")
