"""The fast path: CTranslate2 in int8, on batches that hold no padding."""

import logging
import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import ctranslate2
import joblib
import numpy as np
from tokenizers import Tokenizer

from earlyrisk._utils.arrays import Floats
from earlyrisk.features.encoder.convert import converted
from earlyrisk.features.encoder.recipe import POOLINGS, Recipe

log = logging.getLogger(__name__)

_BATCH_TOKENS = {"cpu": 512, "cuda": 16_384}
_KERNELS = "CT2_FORCE_CPU_ISA"


class Int8Backend:
    """Runs one single-threaded worker a core, or the GPU.

    Only texts of exactly equal length share a batch. Activations are scaled token by token, so
    on a CPU a text then has the same embedding, bit for bit, whatever else is in the batch.
    """

    def __init__(self, recipe: Recipe, fingerprint: str) -> None:
        self.max_tokens = recipe.max_tokens
        self.width: int = recipe.config["hidden_size"]
        self._recipe = recipe
        # The two load side by side. CTranslate2 also sets the OpenMP count of the thread that
        # loads it, and torch would share that.
        with (
            converted(recipe, fingerprint) as folder,
            _widest_kernels(),
            ThreadPoolExecutor(1) as aside,
        ):
            model = aside.submit(_load, str(folder), joblib.cpu_count())
            self._tokenizer = self._read_tokenizer(recipe.folder, fingerprint)
        self._model = model.result()

    @staticmethod
    @lru_cache(maxsize=1)
    def _read_tokenizer(folder: Path, _fingerprint: str) -> Tokenizer:
        """The latest is kept: a large one takes a second to read, and a third of that to free."""
        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        tokenizer.no_padding()
        tokenizer.no_truncation()
        return tokenizer

    def tokenize(self, texts: list[str]) -> list[list[int]]:
        texts = [text.lower() for text in texts] if self._recipe.lower_case else texts
        return [encoding.ids for encoding in self._tokenizer.encode_batch_fast(texts)]

    def embed(
        self, texts: list[str], tokens: list[list[int]], report: Callable[[int], None]
    ) -> Floats:
        embeddings = np.empty((len(tokens), self.width), np.float32)

        def forward(rows: list[int]) -> None:
            states = self._model.forward_batch([tokens[row] for row in rows]).last_hidden_state
            if states.device != "cpu":
                states = states.to(ctranslate2.DataType.float32).to_device(ctranslate2.Device.cpu)
            embeddings[rows] = POOLINGS[self._recipe.pooling](np.asarray(states))
            report(len(rows))

        # Twice as many callers as workers, so that no worker waits for its next batch.
        with ThreadPoolExecutor(2 * self._model.num_encoders) as callers:
            list(callers.map(forward, self._batches(tokens)))
        if self._recipe.normalise:
            embeddings /= np.linalg.norm(embeddings, axis=1, keepdims=True)
        return embeddings

    def _batches(self, tokens: list[list[int]]) -> list[list[int]]:
        rows_by_length = defaultdict(list)
        for row, ids in enumerate(tokens):
            rows_by_length[len(ids)].append(row)
        batches = []
        for length, rows in sorted(rows_by_length.items(), reverse=True):
            size = max(1, _BATCH_TOKENS[self._model.device] // length)
            batches += [rows[start : start + size] for start in range(0, len(rows), size)]
        return batches


@contextmanager
def _widest_kernels() -> Iterator[None]:
    """CTranslate2 uses AVX-512 only if asked. It is, from Ice Lake and Zen 4 on.

    The request is then withdrawn, as a job that inherited it could not run on another processor.
    """
    extensions = np.show_config("dicts").get("SIMD Extensions", {}).get("found", [])
    if _KERNELS in os.environ or "AVX512_ICL" not in extensions:
        yield
        return
    os.environ[_KERNELS] = "AVX512"
    try:
        yield
    finally:
        os.environ.pop(_KERNELS, None)


def _load(folder: str, cores: int) -> Any:
    model = _on_gpu(folder) or ctranslate2.Encoder(folder, inter_threads=cores, intra_threads=1)
    model.forward_batch([[0]])  # the first batch settles the process's kernels
    return model


def _on_gpu(folder: str) -> Any:
    if not ctranslate2.get_cuda_device_count():
        return None
    try:
        model = ctranslate2.Encoder(folder, "cuda", compute_type="auto")
        model.forward_batch([[0]])  # cuBLAS is looked for only at the first batch
    except RuntimeError as error:
        log.warning("The GPU cannot be used (%s). Encoding on the CPU.", error)
        return None
    return model
