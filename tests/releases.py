"""Write a cohort in the layouts of eRisk and MentalRiskES. Each `write_` returns the folder.

Posts without times are given ones an hour apart.
"""

import json
import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path
from xml.sax.saxutils import escape

START = datetime(2020, 1, 1, tzinfo=UTC)


def put(file, content):
    file.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, list | dict):
        content = json.dumps(content, ensure_ascii=False)
    file.write_bytes(content if isinstance(content, bytes) else content.encode())
    return file


def zipped(folder):
    return Path(shutil.make_archive(str(folder), "zip", folder.parent, folder.name))


def timelines_of(cohort):
    """Return each subject's posts as pairs of a date and a text."""
    timelines = {}
    for post in cohort.posts.iter_rows(named=True):
        posts = timelines.setdefault(post["subject"], [])
        time = post.get("time") or START + timedelta(hours=len(posts))
        posts.append((f"{time:%Y-%m-%d %H:%M:%S}", post["text"]))
    return timelines


def individual(subject, writings):
    """Return an XML file. A writing is a date, a text and perhaps a title, and goes in as it is."""
    written = "".join(
        f"<WRITING>\n\t<TITLE> {''.join(title)} </TITLE>\n\t<DATE> {date} </DATE>\n"
        f"\t<INFO> reddit post </INFO>\n\t<TEXT> {text} </TEXT>\n</WRITING>\n"
        for date, text, *title in writings
    )
    return f"<INDIVIDUAL>\n<ID>{subject}</ID>\n{written}</INDIVIDUAL>\n"


def gold_lines(cohort, separator=" "):
    return "".join(
        f"{subject}{separator}{int(label)}\n" for subject, label in cohort.labels.items()
    )


def write_erisk(folder, cohort, *, chunks=None, classes=None, newest_first=False):
    """`chunks` is a pattern such as "chunk_{}". `classes`, as ("neg", "pos"), replaces gold."""
    for subject, posts in timelines_of(cohort).items():
        writings = [(date, escape(text)) for date, text in posts]
        home = folder / (classes[cohort.labels[subject]] if classes else "" if chunks else "data")
        files = {home / f"{subject}.xml": writings}
        if chunks:
            ends = [len(writings) * number // 10 for number in range(11)]
            files = {
                home / chunks.format(n) / f"{subject}_{n}.xml": writings[ends[n - 1] : ends[n]]
                for n in range(1, 11)
            }
        for file, part in files.items():
            put(file, individual(subject, part[::-1] if newest_first else part))
    if cohort.labels and not classes:
        put(folder / "risk_golden_truth.txt", gold_lines(cohort))
    return folder


def served_thread(subject, number, date, text):
    """The target opens every third thread, and answers in the others."""
    opens = number % 3 == 0
    comments = [("someone", "A stranger's answer."), *([] if opens else [(subject, text)])]
    return {
        "submissionId": f"{subject}-{number}",
        "author": subject if opens else "another",
        "date": date.replace(" ", "T") + ".000+00:00",
        "title": "" if opens else "A stranger's title",
        "body": text if opens else "A stranger's question.",
        "number": number,
        "targetSubject": subject,
        "comments": [
            {"commentId": f"c{n}", "author": who, "date": f"{date}Z", "body": body, "parent": "s"}
            for n, (who, body) in enumerate(comments)
        ],
    }


def released_thread(subject, number, date, text):
    served = served_thread(subject, number, date, text)

    def released(piece, **more):
        who = {"user_id": piece["author"], "target": piece["author"] == subject}
        return {**more, **who, "body": piece["body"], "created_utc": f"{date} UTC"}

    return {
        "submission": released(served, submission_id=served["submissionId"], title=served["title"]),
        "comments": [
            released(comment, comment_id=comment["commentId"]) for comment in served["comments"]
        ],
    }


def write_threads(folder, cohort, *, thread=released_thread):
    for subject, posts in timelines_of(cohort).items():
        threads = [thread(subject, number, *post) for number, post in enumerate(posts)]
        put(folder / "all_combined" / f"{subject}.json", threads)
    if cohort.labels:
        put(folder / "shuffled_ground_truth_labels.txt", gold_lines(cohort, "\t"))
    return folder


def messages(posts):
    return [
        {"id_message": number, "message": text, "date": date}
        for number, (date, text) in enumerate(posts)
    ]


def write_mentalriskes(folder, cohort, *, split="train", task="task2a"):
    for subject, posts in timelines_of(cohort).items():
        put(folder / f"subjects_{split}" / f"{subject}.json", messages(posts))
    if cohort.labels:
        put(folder / f"gold_{split}_{task}.txt", "Subject,label\n" + gold_lines(cohort, ","))
    return folder


def write_mentalriskes_rounds(folder, cohort):
    rounds = {}
    for subject, posts in timelines_of(cohort).items():
        for number, message in enumerate(messages(posts), 1):
            rounds.setdefault(number, []).append({**message, "nick": subject, "round": number})
    for number, items in rounds.items():
        put(folder / f"round_{number}.json", items)
    if cohort.labels:
        put(folder / "gold_task1.txt", gold_lines(cohort, ","))
    return folder
