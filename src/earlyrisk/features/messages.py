"""Whole messages: their emoji as words, their embeddings, and their cosines to anchor sentences."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl

from earlyrisk._utils import imports
from earlyrisk._utils.arrays import Floats, row_lengths
from earlyrisk.features.batch import Feature
from earlyrisk.features.encoder.encoder import Encoder

_SKIN_TONES = re.compile("[\U0001f3fb-\U0001f3ff]")
_JOINER = "\u200d"
#: The anchors that each encoder has embedded, so that live posts do not wait for them again.
_embedded: WeakKeyDictionary[Encoder, dict[tuple[str, ...], Floats]] = WeakKeyDictionary()


def emoji_to_words(texts: Iterable[str], language: str) -> list[str]:
    """Put each emoji's name in its place. A text without any is unchanged, as is ":)".

    Skin tones are dropped, as they hint at ethnicity.
    """
    imports.require("torch", "Turning emoji into words", "emoji")
    import emoji

    emoji.config.load_language(language)

    def name(found: str, _: object) -> str:
        plain = _SKIN_TONES.sub("", found)
        # Some pairs of people exist only with tones: name their parts.
        parts = [plain] if plain in emoji.EMOJI_DATA else filter(None, plain.split(_JOINER))
        entries = (emoji.EMOJI_DATA[part] for part in parts)
        names = (entry.get(language, entry["en"]).strip(":") for entry in entries)
        return f" {' '.join(names).replace('_', ' ')} "

    def worded(text: str) -> str:
        if text.isascii() or not emoji.emoji_count(text):
            return text
        return " ".join(emoji.replace_emoji(text, name).split())

    return [worded(text) for text in texts]


@dataclass(frozen=True)
class Messages(Feature[Floats]):
    """A post's embedding, as the encoder gives it, and then its cosine to each anchor.

    A blank post has a row of zeros.
    """

    uses_encoder = True

    language: str
    anchors: tuple[str, ...]

    def __call__(self, posts: pl.DataFrame, encoder: Encoder) -> Floats:
        anchors = self._unit_anchors(encoder)
        texts = emoji_to_words(posts["text"], self.language)
        rows = np.zeros((len(texts), anchors.shape[1] + len(anchors)), np.float32)
        if written := [row for row, text in enumerate(texts) if text.strip()]:
            embeddings = encoder.encode(texts[row] for row in written)
            rows[written, : -len(anchors)] = embeddings
            rows[written, -len(anchors) :] = embeddings @ anchors.T / row_lengths(embeddings)
        return rows

    def _unit_anchors(self, encoder: Encoder) -> Floats:
        known = _embedded.setdefault(encoder, {})
        worded = tuple(emoji_to_words(self.anchors, self.language))
        if worded not in known:
            embeddings = encoder.encode(worded)
            known[worded] = embeddings / row_lengths(embeddings)
        return known[worded]
