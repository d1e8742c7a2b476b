"""Set the thresholds of the urgent flag and the built-in detectors, on held-back sentences."""

import json
from random import Random

import numpy as np
import polars as pl
from safetensors.numpy import save_file

import earlyrisk as er
from earlyrisk._utils.arrays import Arrays
from earlyrisk.features.symptoms.sentence_model import WEIGHTS, read_signs
from earlyrisk.models.built_in import BUILT_IN, THRESHOLDS_FILE
from training.labelled import is_held_back, written

#: By language, the sources whose sentences stand for what ordinary people post.
_EVERYDAY = (("goemotions", "civil-comments"), ("tatoeba-es", "muchocine"), ("cold", "tatoeba-zh"))
#: The urgent flag takes at most these shares of everyday sentences, and of hard negatives.
_OF_EVERYDAY, _OF_HARD_NEGATIVES = 1 / 2000, 0.04
#: A built-in detector alerts at most this share of everyday timelines, in each language.
_FALSE_ALERTS = 0.02
_TIMELINES, _POSTS = 400, 50


def write_sentence_model(weights: Arrays, sentences: dict[str, list[str]]) -> None:
    """Write the weights, with the logit of urgency shifted so that a sentence is flagged from 0."""
    encoder = er.Encoder()

    def cut(texts: list[str], share: float) -> float:
        embeddings = encoder.encode(texts)
        embeddings /= np.linalg.norm(embeddings, axis=1, keepdims=True)
        return np.quantile(read_signs(embeddings, weights).urgency, 1 - share)

    everyday = [text for texts in _everyday(sentences) for text in texts]
    hard = [row.text for row in written() if row.is_hard_negative and is_held_back(row.text)]
    weights["output.bias"][-1] -= max(cut(everyday, _OF_EVERYDAY), cut(hard, _OF_HARD_NEGATIVES))
    save_file(weights, WEIGHTS)


def write_alert_thresholds(sentences: dict[str, list[str]]) -> None:
    """Write each built-in detector's threshold, for the weights that the package now has."""
    cohorts, thresholds = [_timelines(texts) for texts in _everyday(sentences)], {}
    for name in BUILT_IN:
        runs = map(er.Detector.pretrained(name).predict, cohorts)
        peaks = [run.timelines.highest(run.score) for run in runs]
        thresholds[name] = round(float(np.quantile(peaks, 1 - _FALSE_ALERTS, axis=1).max()), 3)
    THRESHOLDS_FILE.write_text(json.dumps(thresholds, indent=2) + "\n")


def _everyday(sentences: dict[str, list[str]]) -> list[list[str]]:
    return [
        [text for name in names for text in sentences[name] if is_held_back(text)]
        for names in _EVERYDAY
    ]


def _timelines(sentences: list[str]) -> er.Cohort:
    """Deal the sentences out, one to three in each post."""
    random, subjects = Random(0), np.repeat(np.arange(_TIMELINES), _POSTS)
    texts = ["\n".join(random.sample(sentences, random.randint(1, 3))) for _ in subjects]
    return er.Cohort.from_frame(pl.DataFrame({"subject": subjects, "text": texts}))
