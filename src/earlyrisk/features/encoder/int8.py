"""Run a BERT-family encoder in 8-bit integers (int8) with CTranslate2."""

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
from earlyrisk.features.encoder.bert_config import POOLINGS, BertConfig
from earlyrisk.features.encoder.convert import converted

log = logging.getLogger(__name__)

_BATCH_TOKENS = {"cpu": 512, "cuda": 16_384}
#: The environment variable that chooses CTranslate2's instruction set.
_ISA_VARIABLE = "CT2_FORCE_CPU_ISA"


class Int8Backend:
    """Runs a converted model on the GPU, or else with a single-threaded worker on each core.

    Only texts with the same number of tokens share a batch, so nothing is padded. As activations
    are scaled token by token, a text's embedding on a CPU is then the same, bit for bit, whatever
    else is in its batch.
    """

    def __init__(self, bert: BertConfig, fingerprint: str) -> None:
        self.max_tokens = bert.max_tokens
        self.width: int = bert.config["hidden_size"]
        self._bert = bert
        self._tokenizer = _read_tokenizer(bert.folder, fingerprint)
        # Load on another thread, as CTranslate2 sets the OpenMP thread count of the thread that
        # loads it, and torch would then use that count too.
        with (
            converted(bert, fingerprint) as folder,
            _requesting_avx512(),
            ThreadPoolExecutor(1) as loader,
        ):
            self._model = loader.submit(_load, str(folder)).result()

    def tokenize(self, texts: list[str]) -> list[list[int]]:
        texts = [text.lower() for text in texts] if self._bert.lower_case else texts
        return [encoding.ids for encoding in self._tokenizer.encode_batch_fast(texts)]

    def embed(
        self, texts: list[str], tokens: list[list[int]], report: Callable[[int], None]
    ) -> Floats:
        embeddings = np.empty((len(tokens), self.width), np.float32)

        def forward(rows: list[int]) -> None:
            states = self._model.forward_batch([tokens[row] for row in rows]).last_hidden_state
            if states.device != "cpu":
                states = states.to(ctranslate2.DataType.float32).to_device(ctranslate2.Device.cpu)
            embeddings[rows] = POOLINGS[self._bert.pooling](np.asarray(states))
            report(len(rows))

        # Use twice as many calling threads as there are workers, so that no worker stands idle.
        with ThreadPoolExecutor(2 * self._model.num_encoders) as callers:
            list(callers.map(forward, self._batches(tokens)))
        if self._bert.normalise:
            embeddings /= np.linalg.norm(embeddings, axis=1, keepdims=True)
        return embeddings

    def _batches(self, tokens: list[list[int]]) -> list[list[int]]:
        """Group the rows of the texts in batches of equal length, the longest first."""
        rows_by_length = defaultdict(list)
        for row, ids in enumerate(tokens):
            rows_by_length[len(ids)].append(row)
        batches = []
        for length, rows in sorted(rows_by_length.items(), reverse=True):
            size = max(1, _BATCH_TOKENS[self._model.device] // length)
            batches += [rows[start : start + size] for start in range(0, len(rows), size)]
        return batches


@lru_cache(maxsize=1)
def _read_tokenizer(folder: Path, _fingerprint: str) -> Tokenizer:
    """Read a tokenizer. The latest is kept for the next encoder, as reading takes a second."""
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer


@contextmanager
def _requesting_avx512() -> Iterator[None]:
    """Have CTranslate2 use AVX-512 from Ice Lake and Zen 4 on, unless the user has chosen.

    It takes this request only from an environment variable. The variable is removed once the model
    has loaded, as a job that inherited it would crash on a processor without AVX-512.
    """
    extensions = np.show_config("dicts").get("SIMD Extensions", {}).get("found", [])
    if _ISA_VARIABLE in os.environ or "AVX512_ICL" not in extensions:
        yield
        return
    os.environ[_ISA_VARIABLE] = "AVX512"
    try:
        yield
    finally:
        os.environ.pop(_ISA_VARIABLE, None)


def _load(folder: str) -> Any:
    model = _load_on_gpu(folder)
    if model is None:
        model = ctranslate2.Encoder(folder, inter_threads=joblib.cpu_count(), intra_threads=1)
    model.forward_batch([[0]])  # CTranslate2 chooses its instruction set at the first batch.
    return model


def _load_on_gpu(folder: str) -> Any:
    """Return the model on the GPU, or None if there is no GPU that works."""
    if not ctranslate2.get_cuda_device_count():
        return None
    try:
        model = ctranslate2.Encoder(folder, "cuda", compute_type="auto")
        model.forward_batch([[0]])  # A missing cuBLAS library shows only at the first batch.
    except RuntimeError as error:
        log.warning("The GPU cannot be used (%s). Encoding on the CPU.", error)
        return None
    return model
