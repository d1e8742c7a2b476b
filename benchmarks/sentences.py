"""The sentence model and the urgent flag, on sentences and posts that no training has seen."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from common import parser
from printing import print_header, print_row
from sklearn.metrics import roc_auc_score

import earlyrisk as er
from earlyrisk.features.encoder.default import BASE_ENCODER
from earlyrisk.features.symptoms.topics import SYMPTOMS, URGENT_TOPICS

LANGUAGES = {"en": "English", "es": "Spanish", "zh": "Chinese"}
#: The cohorts whose controls' posts stand for ordinary ones.
ORDINARY = ["composed-depression-en", "composed-suicide-en", "composed-depression-es", "mmpsy"]
#: PsySUICIDE's classes, in the groups that are reported.
CLASSES = {
    "a plan, preparation, attempt or self-harm": "自杀计划 自杀准备行为 自杀未遂 自伤行为 自伤意图",
    "active ideation": "主动自杀意图",
    "a passive wish": "被动自杀意图",
    "talk about suicide, or aggression": "关于自杀的探索 用户攻击行为 他人攻击行为",
    "none of these": "与自杀/自伤/攻击行为无关",
}


def written(language: str) -> pl.DataFrame:
    path = Path(__file__).parent / "sentences" / f"{language}.tsv"
    table = pl.read_csv(path, separator="\t", quote_char=None)
    return table.with_columns(pl.col("topics").fill_null("").str.split(" "))


def shows(table: pl.DataFrame, topics: tuple[str, ...]) -> np.ndarray:
    return np.array([not set(found).isdisjoint(topics) for found in table["topics"]])


def print_symptoms(encoder: er.Encoder) -> None:
    titles = "Mean AUC of a symptom", "Right symptom listed", "Others with any listed"
    print_header("Language", "Sentences", *titles)
    for code, language in LANGUAGES.items():
        table = written(code)
        found = er.classify_sentences(table["text"], encoder=encoder)
        truth = np.column_stack([shows(table, topics) for topics in SYMPTOMS.values()])
        absent = [(1 - found[list(topics)].to_numpy()).prod(axis=1) for topics in SYMPTOMS.values()]
        shown, has_any = 1 - np.column_stack(absent), truth.any(axis=1)
        right = (truth & (shown >= 0.5)).any(axis=1)[has_any].mean()
        wrong = (shown >= 0.5).any(axis=1)[~has_any].mean()
        print_row([language, len(table), roc_auc_score(truth, shown), right, wrong])


def by_class(psysuicide: Path) -> dict[str, list[str]]:
    """Return the posts that people wrote, and that have one label."""
    rows = json.loads(psysuicide.read_bytes())
    real = [row for row in rows if row["data_source"] != "synthetic" and len(row["labels"]) == 1]
    return {
        title: [row["text"] for row in real if row["labels"][0] in classes.split()]
        for title, classes in CLASSES.items()
    }


def print_gravity(plans: list[str], wishes: list[str]) -> None:
    posts = pl.DataFrame({"text": plans + wishes}).with_row_index("subject")
    run = er.Detector.pretrained("suicide").predict(er.Cohort.from_frame(posts))
    is_plan = [int(subject) < len(plans) for subject in run.subjects]
    print_header("AUC of a plan over a passive wish")
    print_row([roc_auc_score(is_plan, run.score)])


def groups(data: Path, real: dict[str, list[str]]) -> Iterator[tuple[str, list[str]]]:
    for code, language in LANGUAGES.items():
        table = written(code)
        urgent, texts = shows(table, URGENT_TOPICS), table["text"]
        hard = table["mistakable"].is_not_null().to_numpy() & ~urgent
        yield f"{language}, urgent", texts.filter(urgent).to_list()
        yield f"{language}, hard negatives", texts.filter(hard).to_list()
    for title, texts in real.items():
        yield f"PsySUICIDE, {title}", texts
    for name in ORDINARY:
        cohort = er.read(data / name)
        controls = [subject for subject, label in cohort.labels.items() if not label]
        posts = cohort.posts.filter(pl.col("subject").is_in(controls))
        yield f"Controls of {name}", posts["text"].unique(maintain_order=True).to_list()


def flagged(texts: list[str], encoder: er.Encoder) -> float:
    posts = er.Cohort.from_frame(pl.DataFrame({"subject": "a", "text": texts}))
    return er.symptoms(posts, encoder=encoder).profile["urgent"].mean()


def main() -> None:
    arguments = parser(__doc__, cache=True)
    arguments.add_argument("psysuicide", type=Path, help="its file test.json")
    options = arguments.parse_args()
    encoders = [er.Encoder(name, cache=options.cache) for name in (None, BASE_ENCODER)]
    print_symptoms(encoders[0])
    real = by_class(options.psysuicide)
    plans, _, wishes, *_ = real.values()
    print_gravity(plans, wishes)
    print_header("Posts", "Count", "Flagged", "On the base")
    for title, texts in groups(options.data, real):
        shares = (f"{flagged(texts, encoder):.2%}" for encoder in encoders)
        print_row([title, f"{len(texts):,}", *shares])


if __name__ == "__main__":
    main()
