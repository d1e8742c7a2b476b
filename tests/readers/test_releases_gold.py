from dataclasses import replace

import pytest
from releases import messages, put

import earlyrisk as er
from earlyrisk.metrics.tasks.catalogue import find_task
from earlyrisk.readers.archives import Bundle
from earlyrisk.readers.options import ReadOptions
from earlyrisk.readers.releases import gold
from earlyrisk.readers.releases.labelling import gold_for

OF_2023 = {
    "task2a": "Subject,label\na,1\nb,0\n",
    "task2b": "Subject,label\na,0.6\nb,0.1\n",
    "task2c": "Subject,label\na,suffer+in favour\nb,control\n",
    "task2d": "Subject,control,suffer_in_favour,suffer_against,suffer_other\n"
    "a,0.4,0.3,0.2,0.1\nb,0.9,0,0.1,0\n",
}
CONTEXTS = (
    "Subject,label,addiction,emergency,family,work,social,other,none\n"
    "a,anxiety,0,0,1,1,0,0,0\nb,none,0,0,0,0,0,0,1\n"
)
CORPUS = (
    "nick,bs,bsf,bsa,bso,bc,rbs,rbc,rsf,rsa,rso,rc\n"
    "a,1,1,0,0,0,0.6,0.4,0.3,0.2,0.1,0.4\nb,0,0,0,0,1,0.1,0.9,0,0.1,0,0.9\n"
)


def release(folder, golds, subjects="subjects_train"):
    for subject in "ab":
        said = [("2021-03-04 05:06:07", f"{subject} en {subjects}")]
        put(folder / subjects / f"{subject}.json", messages(said))
    for name, content in golds.items():
        put(folder / name, content)
    return folder


def task(ending):
    return replace(find_task("erisk"), gold=ending)


def shares_of_a(cohort):
    assert dict(cohort.labels) == {"a": True, "b": False}
    shares = zip(cohort.labels.target.classes, cohort.labels.shares[0], strict=True)
    return {name: round(share, 9) for name, share in shares if share}


@pytest.mark.parametrize("corpus", [False, True])
@pytest.mark.parametrize(
    ("ending", "classes", "shares"),
    [
        ("task2a", 1, {"label": 1}),
        ("task2b", 1, {"label": 0.6}),
        ("task2c", 4, {"suffer+in favour": 1}),
        (
            "task2d",
            4,
            {"suffer_in_favour": 0.3, "suffer_against": 0.2, "suffer_other": 0.1, "control": 0.4},
        ),
    ],
)
def test_a_task_or_labels_picks_the_gold_of_2023(ending, classes, shares, corpus, tmp_path):
    golds = {f"gold_train_{name}.txt": content for name, content in OF_2023.items()}
    release(tmp_path, {"gold/gold_label.csv": CORPUS} if corpus else golds)
    found = er.read(tmp_path, task=task(ending))
    assert shares_of_a(found) == shares
    assert len(found.labels.target.classes) == classes
    if not corpus:
        named = er.read(tmp_path, labels=tmp_path / f"gold_train_{ending}.txt")
        assert shares_of_a(named) == shares


def test_without_a_task_the_binary_gold_is_taken_if_there_is_one(tmp_path, caplog):
    release(tmp_path, {f"gold_train_{name}.txt": content for name, content in OF_2023.items()})
    assert shares_of_a(er.read(tmp_path)) == {"label": 1}
    assert "gold_train_task2a.txt" in caplog.text
    with pytest.raises(er.InputError, match=r"'task1a'.*task2a\.txt"):
        er.read(tmp_path, task=task("task1a"))
    (tmp_path / "gold_train_task2a.txt").unlink()
    with pytest.raises(er.InputError, match=r"task2b\.txt.*task2d\.txt.*--task.*--labels"):
        er.read(tmp_path)


def test_2024_gives_the_disorder_or_the_contexts(tmp_path):
    release(tmp_path, {"gold_task2.txt": CONTEXTS})
    found = er.read(tmp_path)
    assert shares_of_a(found) == {"anxiety": 1}
    assert set(found.labels.target.positive) == {"anxiety", "depression"}
    contexts = er.read(tmp_path, target="addiction,emergency,family,work,social,other")
    assert shares_of_a(contexts) == {"family": 1, "work": 1}


@pytest.mark.parametrize("headers", [("", ""), ("Subject,Risk\n", "Subject,Type\n")])
def test_2025_has_a_header_or_none(headers, tmp_path):
    golds = {"gold_task1.txt": "a,1\nb,0\n", "gold_task2.txt": "a,betting\nb,trading\n"}
    headed = zip(golds.items(), headers, strict=True)
    release(tmp_path, {name: header + rows for (name, rows), header in headed}, "subjects")
    assert shares_of_a(er.read(tmp_path)) == {"label": 1}
    types = er.read(tmp_path / "subjects", task=task("task2"))
    assert shares_of_a(types) == {"betting": 1}
    assert set(types.labels.target.classes) == set(gold.TYPES)


def test_train_and_trial_each_take_their_own_gold(tmp_path):
    release(tmp_path, {"gold_train_task1a.txt": "Subject,label\na,1\nb,0\n"})
    release(tmp_path, {"gold_trial_task1a.txt": "Subject,label\na,0\nb,1\n"}, "subjects_trial")
    at_risk = [subject for subject, label in er.read(tmp_path).labels.items() if label]
    assert at_risk == ["subjects_train/a", "subjects_trial/b"]
    assert dict(er.read(tmp_path / "subjects_trial").labels) == {"a": False, "b": True}
    release(tmp_path, {}, "subjects_test")
    assert not er.read(tmp_path / "subjects_test").labels


@pytest.mark.parametrize(
    "content",
    [
        "a 1\nb 0",
        "\ufeffa\t\t1 \r\n\r\nb   0\r\n",
        '"SUBJECT";"Label"\n"a";"1"\n;\n"b";"0"\n',
        "label, Subject\n1, a\n0, b\n",
        "a\t1\nb\t0\n".encode("utf-16"),
        CORPUS,
    ],
)
def test_gold_as_people_save_it(content, tmp_path):
    data, file = release(tmp_path / "release", {}), put(tmp_path / "any.txt", content)
    assert shares_of_a(er.read(data, labels=file)) == {"label": 1}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("a 1\n\nb\n", "row 3: this row has 1"),
        ("a 1\nb 2\n", "row 2: 'label' is '2'"),
        ("a 1\na 0\n", "row 2: subject 'a' has another"),
        ("see,the paper\nfor,these\n", "does not list subjects"),
    ],
)
def test_a_fault_in_gold_is_pointed_to(content, cause, tmp_path):
    with pytest.raises(er.InputError, match=rf"gold\.txt.*{cause}"):
        er.read(release(tmp_path, {"gold.txt": content}))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("labels.csv", "subject,label\na,anxiety\nb,none\n"),
        ("labels.csv", "person,outcome\na,1\n"),
        ("labels.csv", "Wave 2\nsubject,label\na,1\n"),
        ("labels.txt", "subject,condition\na,1\n"),
        ("gold.csv", 'subject,label,note\na,1,"two\nlines"\n'),
        ("gold.jsonl", '{"subject": "a", "label": 1}\n'),
    ],
)
def test_an_ordinary_table_is_not_gold(name, content, tmp_path):
    assert gold.read(put(tmp_path / name, content), ReadOptions()) is None


def test_a_runs_gold_is_that_of_its_own_splits_unless_ids_recur(tmp_path):
    def listed(*subjects):
        found = gold_for(Bundle(tmp_path), ReadOptions(), subjects)
        return found and sorted(found.table.subjects())

    for split, ids in {"train": "ab", "trial": "cd", "test": "ef"}.items():
        for subtask, label in {"a": 1, "b": 0.5}.items():
            rows = "".join(f"{subject},{label}\n" for subject in ids)
            put(tmp_path / split / f"gold_task2{subtask}.txt", "Subject,label\n" + rows)
        put(tmp_path / split / "subjects" / f"{ids[0]}.json", "never read")
    assert listed("c") == ["c", "d"]
    assert listed("a", "e") == ["a", "b", "e", "f"]
    assert listed("a", "stranger") is None
    put(tmp_path / "unlabelled" / "c.json", "never read")
    assert listed("c") is None


def test_the_gold_beside_a_folder_with_a_spanish_name_is_found(tmp_path):
    release(tmp_path, {"risk_golden_truth.txt": "a 1\nb 0\n"}, "datos")
    assert dict(er.read(tmp_path / "datos").labels) == {"a": True, "b": False}


def test_beside_a_tab_an_id_may_hold_a_space(tmp_path):
    put(tmp_path / "posts.csv", "subject,text\nAna María,x\nb,y\nc,z\n")
    put(tmp_path / "gold.txt", "Ana María\t1\nb \t\t0\nc 1\n")
    cohort = er.read(tmp_path / "posts.csv", labels=tmp_path / "gold.txt")
    assert cohort.labels == {"Ana María": True, "b": False, "c": True}
