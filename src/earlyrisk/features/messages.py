"""Embeddings of whole posts, with emoji written out, and their cosines to anchor sentences."""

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
#: Each encoder's embeddings of anchors, kept so that they are not encoded again for each live post.
_anchor_embeddings: WeakKeyDictionary[Encoder, dict[tuple[str, ...], Floats]] = WeakKeyDictionary()


def emoji_to_words(texts: Iterable[str], language: str) -> list[str]:
    """Replace each emoji by its name in this language. Emoticons such as ":)" are unchanged.

    Skin tones are dropped, as they hint at ethnicity.
    """
    imports.require("torch", "Turning emoji into words", "emoji")
    import emoji

    emoji.config.load_language(language)

    def name_of(symbol: str, _: object) -> str:
        plain = _SKIN_TONES.sub("", symbol)
        # Some emoji of two people exist only with skin tones. Name each of their parts instead.
        parts = [plain] if plain in emoji.EMOJI_DATA else filter(None, plain.split(_JOINER))
        entries = (emoji.EMOJI_DATA[part] for part in parts)
        names = (entry.get(language, entry["en"]).strip(":") for entry in entries)
        return f" {' '.join(names).replace('_', ' ')} "

    def spell_out(text: str) -> str:
        if text.isascii() or not emoji.emoji_count(text):
            return text
        return " ".join(emoji.replace_emoji(text, name_of).split())

    return [spell_out(text) for text in texts]


@dataclass(frozen=True)
class Messages(Feature[Floats]):
    """Each post's embedding, not normalised, followed by its cosine to each anchor sentence.

    A blank post has a row of zeros.
    """

    uses_encoder = True

    #: The language of the emoji's names.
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
        """Return the anchors' embeddings, scaled to a length of 1."""
        known = _anchor_embeddings.setdefault(encoder, {})
        anchors = tuple(emoji_to_words(self.anchors, self.language))
        if anchors not in known:
            embeddings = encoder.encode(anchors)
            known[anchors] = embeddings / row_lengths(embeddings)
        return known[anchors]
