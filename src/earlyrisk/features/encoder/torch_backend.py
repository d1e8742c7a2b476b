"""Run an encoder with sentence-transformers, where CTranslate2 cannot run it."""

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from earlyrisk._utils.arrays import Floats
from earlyrisk._utils.imports import require


class TorchBackend:
    """Runs any sentence-transformers model. Without a `prompt`, the model's own is used."""

    def __init__(self, folder: Path, prompt: str) -> None:
        require("torch", "An encoder that cannot run in int8", "sentence_transformers")
        from sentence_transformers import SentenceTransformer

        self._model = SentenceTransformer(str(folder), local_files_only=True)
        self._prompt = prompt or self._model.prompts.get(self._model.default_prompt_name) or ""
        # The limit of a static model, which only averages its tokens' vectors, is infinite.
        self.max_tokens: int = min(self._model.max_seq_length, sys.maxsize)
        self.width: int = self._model.get_embedding_dimension()

    def tokenize(self, texts: list[str]) -> list[list[int]]:
        prompted, tokenizer = [self._prompt + text for text in texts], self._model.tokenizer
        if isinstance(tokenizer, Tokenizer):  # A static model has this plainer kind.
            tokenizer.no_truncation()
            return [encoding.ids for encoding in tokenizer.encode_batch_fast(prompted)]
        return list(tokenizer(prompted, truncation=False, verbose=False)["input_ids"])

    def embed(
        self, texts: list[str], tokens: list[list[int]], report: Callable[[int], None]
    ) -> Floats:
        embeddings = self._model.encode(texts, prompt=self._prompt or None, show_progress_bar=False)
        report(len(texts))
        return np.asarray(embeddings, np.float32)
