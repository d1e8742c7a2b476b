"""Cohorts as plain tables, and the other tables that commands take."""

import json
import random
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import earlyrisk as er
from earlyrisk.cli.demo_cohort import invented_cohort
from earlyrisk.features.sentences import split_sentences
from earlyrisk.features.symptoms.anchors import read_anchors
from inputs.posts import CHAT, invented, labels_of

_TIME = "%Y-%m-%d %H:%M:%S"


def write_cohort(folder: Path, posts: pl.DataFrame) -> None:
    posts.write_csv(folder / "posts.csv", datetime_format=_TIME)
    labels_of(posts).write_csv(folder / "labels.csv")


def forum(folder: Path, size: int, **options: int) -> None:
    write_cohort(folder, invented(size, **options))


chat = partial(forum, words=CHAT, each=20)
training = partial(chat, seed=1)


def demo(folder: Path, size: int) -> None:
    """The demo's own cohort, whose size is in subjects."""
    cohort = invented_cohort(size)
    cohort.posts.write_csv(folder / "posts.csv")
    labels = pl.DataFrame(list(cohort.labels.items()), ["subject", "label"], orient="row")
    labels.cast({"label": pl.Int8}).write_csv(folder / "labels.csv")


def by_time(folder: Path, size: int) -> None:
    write_cohort(folder, invented(size).sort("time"))


def json_lines(folder: Path, size: int) -> None:
    invented(size).sort("time").write_ndjson(folder / "posts.jsonl")


def workbook(folder: Path, size: int) -> None:
    invented(size).sort("time").write_excel(folder / "posts.xlsx")


def named(folder: Path, size: int) -> None:
    """One post in five holds a participant's name, a number, a handle or a link."""
    chance, posts = random.Random(0), invented(size, each=1000)
    subjects = labels_of(posts).drop("label")

    def word() -> str:
        return "".join(chance.choice("bdfgklmrtz") + chance.choice("aeiou") for _ in "abc").title()

    def ending() -> str:
        number, link = f"+34 6{chance.randrange(10**8):08}", f"https://example.org/{word()}"
        return chance.choice([chance.choice(names), number, f"@{word()}", link])

    names = [f"{word()} {word()}" for _ in range(len(subjects))]
    endings = [f" {ending()}" if chance.random() < 0.2 else "" for _ in range(size)]
    write_cohort(folder, posts.with_columns(pl.col("text") + pl.Series(endings)))
    subjects.with_columns(name=pl.Series(names)).write_csv(folder / "subjects.csv")
    (folder.parent / "key").write_text("for this benchmark alone")


def tagged(folder: Path, size: int) -> None:
    """Accounts with bios and hashtags, and no labels."""
    posts, random = invented(size), np.random.default_rng(0)
    subjects = labels_of(posts)
    tag = pl.when(pl.col("label") == 1).then(pl.lit(" #depression")).otherwise(pl.lit(" #happy"))
    text = pl.col("text") + pl.when(pl.Series(random.random(size) < 0.05)).then(tag).fill_null("")
    posts = posts.join(subjects, "subject", maintain_order="left").with_columns(text=text)
    posts.drop("label").write_csv(folder / "posts.csv", datetime_format=_TIME)
    bio = pl.col("label").replace_strict({1: "Living with depression", 0: "Tea and books"})
    subjects.select("subject", bio=bio).write_csv(folder / "subjects.csv")


def run(folder: Path, size: int) -> None:
    subjects = pl.DataFrame({"subject": np.arange(size) // 500})
    scores = subjects.with_columns(score=np.random.default_rng(0).random(size))
    scores.with_columns(
        k=pl.int_range(1, pl.len() + 1).over("subject"),
        alert=(pl.col("score") > 0.999).cum_max().over("subject").cast(pl.Int8),
    ).write_csv(folder / "run.csv")
    labels_of(subjects).write_csv(folder / "labels.csv")


def one_timeline(folder: Path, size: int) -> None:
    write_cohort(folder, invented(size, words=CHAT).with_columns(subject=pl.lit("one")))
    _write_anchors(folder.parent)


def chat_and_anchors(folder: Path, size: int) -> None:
    chat(folder, size)
    _write_anchors(folder.parent)


def _write_anchors(folder: Path) -> None:
    """The rival compares with the same sentences."""
    anchors = read_anchors()
    listed = {symptom.name: symptom.sentences for symptom in anchors.symptoms}
    (folder / "anchors.json").write_text(json.dumps(listed | {"contrasts": anchors.contrasts}))


def cached(folder: Path, size: int) -> None:
    """A cohort, and a cache with a random vector for each of its sentences."""
    chat(folder, size)
    texts = pl.read_csv(folder / "posts.csv")["text"]
    sentences = [sentence for text in texts for sentence in split_sentences(text)]
    vectors = np.random.default_rng(0).random((len(sentences), 384), np.float32)
    er.Encoder(cache=folder.parent / "start").cache.put(dict(zip(sentences, vectors, strict=True)))
