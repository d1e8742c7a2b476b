"""The cache stays with the client, which lends each block the embeddings that it may need."""

from dataclasses import dataclass, field
from typing import Self

import polars as pl

from earlyrisk._utils.arrays import Floats
from earlyrisk.features.encoder.cache import Cache
from earlyrisk.features.sentences import split_sentences


@dataclass(frozen=True)
class Loan:
    """A worker's cache for one block, in memory. What it adds goes back to the client."""

    lent: dict[str, Floats]
    fresh: dict[str, Floats] = field(default_factory=dict)

    @classmethod
    def of(cls, cache: Cache, posts: pl.DataFrame) -> Self:
        """Models encode sentences, or whole posts."""
        texts = {one for text in posts["text"] for one in (text, *split_sentences(text))}
        return cls(cache.get(list(texts)))

    def get(self, texts: list[str]) -> dict[str, Floats]:
        return {text: self.lent[text] for text in texts if text in self.lent}

    def put(self, embeddings: dict[str, Floats]) -> None:
        self.fresh.update(embeddings)
