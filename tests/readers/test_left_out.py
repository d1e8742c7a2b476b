"""What is left out in reading, and that `inspect` tells of it."""

import json

import pytest

import earlyrisk as er

POSTS = "subject,text\np1,hello\np2,goodbye\nMax,thanks\n"
LABELS = {"p1": True, "p2": False, "Max": True}


def study(folder, posts=POSTS, **tables):
    for name, text in {"posts": posts, **tables}.items():
        (folder / f"{name}.csv").write_text(text, "utf-8")
    return folder


@pytest.mark.parametrize(
    "heading",
    [
        "Total",
        "TOTAL:",
        "Grand Total",
        "Total (n = 3)",
        "Mean",
        "Mean ± SD",
        "Std. Dev.",
        "SD",
        "N",
        "Median",
        "Promedio",
        "Media",
        "Desviación estándar",
        "合计",
        "總計：",
        "平均值",
        "标准差",
    ],
)
def test_a_summary_row_is_nobody(tmp_path, heading):
    cohort = er.read(
        study(
            tmp_path,
            labels=f"subject,label\np1,1\np2,0\nMax,1\n\n{heading},0.67\n",
            subjects=f"subject,age\n{heading},30\np1,20\np2,30\nMax,40\n",
        )
    )
    assert cohort.labels == LABELS
    assert not cohort.labels.target.soft
    assert cohort.attributes["subject"].to_list() == list(LABELS)
    assert cohort.read_report.skipped == {"summary rows": 2}


@pytest.mark.parametrize(("low", "high"), [("well", "ill"), ("0", "1")])
def test_a_total_under_any_name_is_no_class(tmp_path, low, high):
    rows = f"subject,label\np1,{high}\np2,{low}\nMax,{high}\n"
    folder = study(tmp_path, labels=rows + "Yhteensä,3\n")
    labels = er.read(folder, positive=high).labels
    (folder / "labels.csv").write_text(rows)
    assert labels.target == er.read(folder, positive=high).labels.target
    assert list(labels) == list(LABELS)


@pytest.mark.parametrize(
    "options", [{"positive": "ill,worse"}, {"positive": "well", "levels": "well,ill,worse"}]
)
def test_a_class_that_is_named_stays_without_posts(tmp_path, options):
    folder = study(tmp_path, labels="subject,label\np1,ill\np2,well\nMax,ill\np9,worse\n")
    assert "worse" in er.read(folder, **options).labels.target.classes


def test_a_summary_may_be_headed_in_another_column(tmp_path):
    labels = "no,subject,phq\n1,p1,12\n2,p2,3\n3,Max,14\nTotal,,29\n"
    assert er.read(study(tmp_path, labels=labels), target="phq", cutoff=10).labels == LABELS


def test_inspect_counts_people_and_their_cases(tmp_path):
    posts = "subject,text,time\np1,hello,2024-03-01\np2,goodbye,2024-03-01\n"
    labels = "subject,label,date\np1,0,2024-03-10\np1,1,2024-04-10\np2,0,2024-03-10\nTotal,1,3\n"
    found = er.inspect(er.read(study(tmp_path, posts, labels=labels)))
    assert (found.people, found.subjects) == (2, 3)
    assert "of 2 people, in 3 cases" in str(found)


def test_inspect_lists_the_columns_that_were_not_used(tmp_path):
    posts = "user,body,mood,label,ocr\np1,hello,3,1,so sad\np2,goodbye,4,0,\n"
    found = er.inspect(er.read(study(tmp_path, posts)))
    assert found.unused_columns == ["mood", "ocr"]
    assert "Not used    'mood', 'ocr'" in str(found)
    assert "Skipped     nothing" not in str(found)


@pytest.mark.parametrize(
    "gone",
    [
        "[deleted]",
        "[deleted by user]",
        "[ Removed by Reddit ]",
        "[ Removed by Reddit on account of violating the [content policy](/help/policy). ]",
    ],
)
def test_a_threads_placeholders_and_other_people_are_counted(tmp_path, gone):
    def piece(author, body, **more):
        return {"author": author, "body": body, "date": "2024-03-01 10:00:00", **more}

    own = "[deleted by me] and now I feel [sad]"
    threads = [
        piece("p1", gone, title=gone, comments=[piece("bo", "why?"), piece("p1", own)]),
        piece("bo", "hello", comments=[piece("eva", gone), piece("p1", gone)]),
    ]
    (tmp_path / "p1.json").write_text(json.dumps([{"targetSubject": "p1"} | it for it in threads]))
    cohort = er.read(tmp_path)
    assert cohort.posts["text"].to_list() == [own, ""]
    assert er.inspect(cohort).skipped == {
        "other people's messages": 3,
        "deleted or removed texts": 3,
    }


def test_a_writing_whose_title_is_gone_is_still_a_post(tmp_path):
    (tmp_path / "p1.xml").write_text(
        "<INDIVIDUAL><ID>p1</ID><WRITING><TITLE> [deleted by user] </TITLE>"
        "<DATE>2024-03-01 10:00:00</DATE><TEXT>hi</TEXT></WRITING></INDIVIDUAL>"
    )
    cohort = er.read(tmp_path)
    assert cohort.posts.select("text", "kind").rows() == [("hi", "post")]
    assert cohort.read_report.skipped == {"deleted or removed texts": 1}


def test_an_exports_files_of_private_messages_are_counted(tmp_path):
    (tmp_path / "comments.csv").write_text(
        "id,permalink,date,subreddit,body\nc,x,2024-03-01,s,hi\n"
    )
    (tmp_path / "messages.csv").write_text("id,from,to,body\nm,bo,ana,hello\n")
    assert er.read(tmp_path).read_report.skipped == {"files of private messages, never opened": 1}
