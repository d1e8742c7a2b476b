"""The invented files that the manual's examples name.

Posts are made of a few sentences, so that encoding them takes no time.
"""

import random
from datetime import timedelta
from pathlib import Path

import polars as pl
from chats import write_dump, write_whatsapp
from pictures import write_pictures
from releases import START, put, write_erisk, write_mentalriskes, zipped

import earlyrisk as er
from earlyrisk.metrics.tasks.catalogue import find_task

SIGNS = ["I feel empty.", "I am so alone.", "Nothing matters now.", "I cry all day."]
ORDINARY = ["We baked bread.", "The bus was late.", "Nice match!", "It rained.", "Lunch at two."]
ORDINARY += ["The bike is fixed.", "See you soon.", "Good film.", "We need milk.", "Sunny again."]


def invented(numbers, length=10):
    """Return the subjects p01, p02 and so on. Every third is at risk."""
    posts, labels = [], {}
    for number in numbers:
        chance, subject = random.Random(number), f"p{number:02}"
        labels[subject] = int(number % 3 == 0)
        sentences = ORDINARY + SIGNS * 2 * labels[subject]
        for day in range(length):
            time = START + timedelta(days=day, minutes=chance.randrange(1440))
            posts.append((subject, time, " ".join(chance.sample(sentences, 2))))
    frame = pl.DataFrame(posts, ["subject", "time", "text"], orient="row")
    return er.Cohort.from_frame(frame, labels)


def labels_of(cohort):
    labels = pl.DataFrame(list(cohort.labels.items()), ["subject", "label"], orient="row")
    return labels.cast({"label": pl.Int8}).with_columns(
        severity=pl.col("label") * (1 + pl.int_range(pl.len()) % 2)
    )


def write_tables(folder, **tables):
    for name, table in tables.items():
        put(folder / f"{name}.csv", table.write_csv())


def write_study(folder, cohort):
    row = pl.int_range(pl.len())
    subjects = labels_of(cohort).select(
        "subject", age=20 + row, gender=(row % 2).replace_strict({0: "f", 1: "m"})
    )
    write_tables(folder, posts=cohort.posts, labels=labels_of(cohort), subjects=subjects)


def write_with_pictures(folder, cohort):
    """Those at risk post dark pictures. rated.csv labels the pictures themselves."""
    kinds = [write_pictures(folder, 3, dark=dark) for dark in (False, True)]
    names = [[Path(path).name for path in paths] for paths in kinds]
    subjects = enumerate(cohort.posts["subject"])
    images = [names[cohort.labels[subject]][row % 3] for row, subject in subjects]
    rated = pl.DataFrame({"image": names[0] + names[1], "label": [0, 0, 0, 1, 1, 1]})
    posts = cohort.posts.with_columns(image=pl.Series(images))
    write_tables(folder, posts=posts, labels=labels_of(cohort), rated=rated)


def write_with_contexts(folder, cohort, split):
    """Write a release of MentalRiskES 2024, task 2."""
    write_mentalriskes(folder, er.Cohort.from_frame(cohort.posts), split=split)
    severity = pl.col("severity")
    flags = dict.fromkeys(find_task("mentalriskes-2024-2").contexts, 0)
    gold = labels_of(cohort).select(
        Subject="subject",
        label=severity.replace_strict({0: "none", 1: "anxiety", 2: "depression"}),
        **flags | {"work": (severity == 1) * 1, "family": (severity == 2) * 1},
    )
    write_tables(folder, gold_task2=gold)


def write_unlabelled(folder, cohort):
    """For `select`: hashtags and bios say who is at risk."""
    is_at_risk = pl.col("subject").replace_strict(dict(cohort.labels)).cast(pl.Boolean)

    def either(at_risk, control):
        return pl.when(is_at_risk).then(pl.lit(at_risk)).otherwise(pl.lit(control))

    write_tables(
        folder,
        posts=cohort.posts.with_columns(pl.col("text") + either(" #depression", " #happy")),
        subjects=labels_of(cohort).select("subject", bio=either("I have depression", "Baker")),
    )


def write_workspace(folder):
    cohort, newcomers = invented(range(1, 37)), invented(range(51, 63))
    write_study(folder / "study", cohort)
    write_study(folder / "new-study", newcomers)
    write_tables(folder, **{"new-posts": newcomers.posts, "new-labels": labels_of(newcomers)})
    write_with_pictures(folder / "with-pictures", invented(range(1, 19), length=4))
    write_unlabelled(folder / "export", invented(range(1, 10), length=50))

    write_erisk(folder / "2018", cohort, chunks="chunk{}")
    zipped(write_erisk(folder / "erisk-2022", newcomers)).rename(folder / "2022.zip")
    write_mentalriskes(folder / "mentalriskes-2023", cohort)
    write_with_contexts(folder / "train", cohort, "train")
    write_with_contexts(folder / "test", newcomers, "test")

    said = [("Ana", START + timedelta(days=day), text) for day, text in enumerate(ORDINARY * 2)]
    zipped(write_whatsapp(folder / "WhatsApp Chat with Bo", said).parent)
    (folder / "dumps").mkdir()
    write_dump(folder / "dumps" / "RC_2020-01.zst", said)
    put(folder / "names.txt", "Ana\n")

    er.Detector(encoder=er.Encoder(cache=folder / "cache")).fit(cohort).save(folder / "detector")
