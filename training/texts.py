"""Draw the unlabelled texts for training, and respell texts as people type them."""

import re
import unicodedata
from functools import cache
from pathlib import Path
from random import Random
from typing import NamedTuple

from opencc import OpenCC

from earlyrisk.features.sentences import split_sentences
from training.public_text import SOURCES

#: The share of a source's draw that is added as several sentences in a row, as posts are.
_PASSAGES = 0.04


class Text(NamedTuple):
    text: str
    language: str
    source: str


def public_sentences(folder: Path) -> dict[str, list[str]]:
    """Return each source's distinct sentences, in their order."""
    return {
        name: list(dict.fromkeys(s for text in source.read(folder) for s in split_sentences(text)))
        for name, source in SOURCES.items()
    }


def drawn_texts(sentences: dict[str, list[str]]) -> list[Text]:
    """Return a sample of each source's sentences, some of them respelt, and a few passages."""
    random, texts = Random(0), []
    for name, (language, count, _) in SOURCES.items():
        found = sentences[name]
        drawn = random.sample(found, min(count, len(found)))
        starts = random.sample(range(len(found)), round(_PASSAGES * len(drawn)))
        drawn += [" ".join(found[start : start + random.randint(2, 7)]) for start in starts]
        texts += [
            Text(respelt(text, language, random) if random.random() < 0.3 else text, language, name)
            for text in drawn
        ]
    return texts


def respelt(text: str, language: str, random: Random) -> str:
    """Change what says nothing of a text's meaning: case, accents, punctuation or script."""
    if language == "zh" and random.random() < 0.4:
        text = _converter(random.choice(["s2twp", "s2t", "t2s"])).convert(text)
    if random.random() < 0.5:
        text = text.lower()
    if language == "es" and random.random() < 0.6:
        text = re.sub("[\u0301¿¡]", "", unicodedata.normalize("NFD", text))
        text = unicodedata.normalize("NFC", text)
    if random.random() < 0.35:
        text = re.sub("['’,]", "", text).replace("，", random.choice(["", " "]))
    if random.random() < 0.7:
        stops = (
            ["", "", "。", "。", "……", "！"] if language == "zh" else ["", "", ".", ".", "...", "!"]
        )
        text = text.rstrip(".。") + (
            "" if text.endswith(("?", "？", "!", "！")) else random.choice(stops)
        )
    return text


_converter = cache(OpenCC)
