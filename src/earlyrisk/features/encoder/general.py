"""The general path: sentence-transformers itself, for models outside the BERT family."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from earlyrisk.arrays import Floats
from earlyrisk.extras import require


class TorchBackend:
    def __init__(self, folder: Path) -> None:
        require("torch", "An encoder outside the BERT family", "sentence_transformers")
        from sentence_transformers import SentenceTransformer

        self._model = SentenceTransformer(str(folder), local_files_only=True)
        self._prompt: str = self._model.prompts.get(self._model.default_prompt_name) or ""
        self.max_tokens: int = self._model.max_seq_length
        self.width: int = self._model.get_embedding_dimension()

    def tokenize(self, texts: list[str]) -> list[list[int]]:
        prompted = [self._prompt + text for text in texts]
        return list(self._model.tokenizer(prompted, truncation=False, verbose=False)["input_ids"])

    def embed(
        self, texts: list[str], tokens: list[list[int]], report: Callable[[int], None]
    ) -> Floats:
        embeddings = np.asarray(self._model.encode(texts, show_progress_bar=False), np.float32)
        report(len(texts))
        return embeddings
