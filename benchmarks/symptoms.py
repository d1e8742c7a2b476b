"""The model `symptoms`, which reads no labels: on every cohort, and on model-written sentences."""

import zlib
from pathlib import Path

import numpy as np
import polars as pl
from common import parser, unseen_third
from printing import print_header, print_row
from sklearn.metrics import roc_auc_score

import earlyrisk as er
from earlyrisk.features.symptoms.anchors import Anchors, read_anchors
from earlyrisk.features.symptoms.similarity import SymptomEmbeddings

CONDITIONS = {
    "cssrs": "suicide",
    "esconv": "depression",
    "composed-depression-en": "depression",
    "composed-eating-en": "eating",
    "composed-depression-es": "depression",
    "composed-multimodal-zh": "suicide",
}
MISTAKEN = ["negated", "other", "thing", "past"]


def cohorts(data: Path, encoder: er.Encoder) -> None:
    print_header("Cohort", "All", "All, unseen third", "Condition", "AUC", "AUC, unseen third")
    for name, condition in CONDITIONS.items():
        cohort = er.read(data / name)
        labels = np.array([cohort.labels[subject] for subject in cohort.subjects])
        unseen, figures = unseen_third(cohort.subjects), []
        for chosen in ("all", condition):
            profile = er.symptoms(cohort, condition=chosen, encoder=encoder).profile
            scores = profile["overall"].to_numpy()[cohort.timelines.last]
            figures += [roc_auc_score(labels[part], scores[part]) for part in (..., unseen)]
        print_row([name, *figures[:2], condition, *figures[2:]])


def sentences(encoder: er.Encoder) -> None:
    """AUC of real symptoms against each kind of mistaken sentence, and within each language."""
    table = pl.read_csv(Path(__file__).with_name("symptom_sentences.csv"))
    kind, language = table["kind"].to_numpy(), table["language"].to_numpy()
    real, embeddings = ~np.isin(kind, MISTAKEN), encoder.encode(table["sentence"])
    unseen = np.array([zlib.crc32(text.encode()) % 2 == 1 for text in table["sentence"]])
    parts = {"All": np.ones(len(table), bool)}
    parts |= {mistake: real | (kind == mistake) for mistake in MISTAKEN}
    parts |= {code: language == code for code in dict.fromkeys(language)}
    ours = read_anchors()
    print_header("Half", "Contrasts", *parts, "Real at 0.2", "Mistaken at 0.2")
    for contrasts, anchors in (("no", Anchors(ours.symptoms, ())), ("yes", ours)):
        scores = SymptomEmbeddings.of(anchors, encoder).similarities(embeddings).max(axis=1)
        for name, half in (("tuning", ~unseen), ("unseen", unseen)):
            aucs = [
                roc_auc_score(real[half & part], scores[half & part]) for part in parts.values()
            ]
            shown = [(scores[half & side] >= 0.2).mean() for side in (real, ~real)]
            print_row([f"{name} ({half.sum()})", contrasts, *aucs, *shown])


def main() -> None:
    options = parser(__doc__, cache=True).parse_args()
    encoder = er.Encoder(cache=options.cache)
    cohorts(options.data, encoder)
    sentences(encoder)


if __name__ == "__main__":
    main()
