"""The labelled sentences: our model-written corpus, and model-labelled public sentences."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import NamedTuple

import polars as pl
import torch
from torch import Tensor
from torch.nn import functional

from earlyrisk.features.symptoms.topics import TOPICS, URGENT_TOPICS
from training.network import DEVICE
from training.public_text import SOURCES
from training.texts import respelt

CORPUS = Path(__file__).parent / "corpus"
LANGUAGES = ("en", "es", "zh")
#: The corpus grades distress from 0, clearly well, through 2, neutral, to 5, severe.
_DISTRESS = (-1, -0.5, 0, 1 / 3, 2 / 3, 1)
#: In the loss, distress and urgency each weigh as much as so many topics.
_DISTRESS_WEIGHT, _URGENCY_WEIGHT = 5, 2


class Labelled(NamedTuple):
    text: str
    language: str
    #: A value for each of the head's outputs: each topic, then distress and urgency.
    targets: list[float]
    #: Whether it is not urgent, and was written to resemble a symptom that it does not show.
    is_hard_negative: bool = False


def written() -> list[Labelled]:
    """Return the model-written corpus."""
    return [
        Labelled(text, language, targets, is_mistakable and not targets[-1])
        for language in LANGUAGES
        for text, targets, is_mistakable in _rows(CORPUS / f"{language}.tsv")
    ]


def public(sentences: dict[str, list[str]]) -> list[Labelled]:
    """Return the public sentences that have labels. The corpus knows them only by their hashes."""
    known = {key: targets for key, targets, _ in _rows(CORPUS / "public-labels.tsv")}
    return [
        Labelled(text, SOURCES[name].language, targets)
        for name, texts in sentences.items()
        for text in texts
        if (targets := known.pop(hash_of(text), None))
    ]


def varied(labelled: list[Labelled], copies: int) -> list[Labelled]:
    """Return copies of the sentences, many respelt, and some run together with a neutral one."""
    random, neutral = Random(copies), defaultdict(list)
    for sentence in labelled:
        if not any(sentence.targets):
            neutral[sentence.language].append(sentence.text)
    found = []
    for text, language, targets, _ in labelled * copies:
        if random.random() < 0.12:
            first, second = random.sample([text, random.choice(neutral[language])], 2)
            text = first.rstrip(".。") + ("，" if language == "zh" else ", ") + second
        text = respelt(text, language, random) if random.random() < 0.6 else text
        found.append(Labelled(text, language, targets))
    return found


def is_held_back(text: str) -> bool:
    """Whether it is among the one sentence in sixteen that no network learns from."""
    return hash_of(text).startswith("0")


def hash_of(text: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=6).hexdigest()


def as_targets(outputs: Tensor) -> Tensor:
    """Turn a head's outputs into targets for another."""
    targets = outputs.sigmoid()
    targets[:, -2] = outputs[:, -2].tanh()
    return targets


def error(outputs: Tensor, targets: Tensor) -> Tensor:
    """Return the mean loss of a head's outputs."""
    losses = functional.binary_cross_entropy_with_logits(outputs, targets, reduction="none")
    distress = (outputs[:, -2].tanh() - targets[:, -2]).square()
    weighted = _DISTRESS_WEIGHT * distress + _URGENCY_WEIGHT * losses[:, -1]
    return (losses[:, : len(TOPICS)].sum(dim=1) + weighted).mean()


def targets_of(labelled: list[Labelled]) -> Tensor:
    return torch.tensor([sentence.targets for sentence in labelled], device=DEVICE)


def _rows(path: Path) -> Iterator[tuple[str, list[float], bool]]:
    table = pl.read_csv(path, separator="\t", quote_char=None)
    for names, mistakable, grade, text in table.rows():
        topics = set((names or "").split())
        shown = [float(topic in topics) for topic in TOPICS]
        is_urgent = not topics.isdisjoint(URGENT_TOPICS)
        yield text, [*shown, _DISTRESS[grade], float(is_urgent)], bool(mistakable)
