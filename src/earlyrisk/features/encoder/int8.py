"""Run a BERT-family encoder in 8-bit integers (int8) with CTranslate2."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import ctranslate2
import joblib
import numpy as np
from tokenizers import Tokenizer

from earlyrisk._utils.arrays import Floats
from earlyrisk.features.encoder.bert_config import POOLINGS, BertConfig
from earlyrisk.features.encoder.convert import converted
from earlyrisk.features.encoder.default import (
    BASE_FINGERPRINT,
    default_fingerprint,
    default_networks,
    in_other_language,
)
from earlyrisk.features.encoder.devices import load_network
from earlyrisk.features.encoder.model_files import explaining_load_errors, file_hash

_BATCH_TOKENS = {"cpu": 512, "cuda": 16_384}

#: A network, and the rows of the texts that pass through it together.
_Batch = tuple[Any, list[int]]


class Int8Backend:
    """Runs a converted model on the GPU, or else with a single-threaded worker on each core.

    Only texts with the same number of tokens share a batch, so nothing is padded. As activations
    are scaled token by token, a text's embedding on a CPU is then the same, bit for bit, whatever
    else is in its batch.
    """

    def __init__(self, bert: BertConfig, fingerprint: str) -> None:
        self.max_tokens, self.width, self._bert = bert.max_tokens, bert.width, bert
        # Use twice as many calling threads as there are workers, so that no worker stands idle.
        self._callers = ThreadPoolExecutor(2 * joblib.cpu_count())
        with converted(bert, fingerprint) as folder:
            loading = self._callers.submit(load_network, folder)
            vocabulary = bert.folder / "tokenizer.json"
            self._tokenizer = _read_tokenizer(vocabulary, file_hash(vocabulary))
            self._network = loading.result()

    def tokenize(self, texts: list[str]) -> list[list[int]]:
        texts = [self._bert.prompt + text for text in texts]
        texts = [text.lower() for text in texts] if self._bert.lower_case else texts
        return [encoding.ids for encoding in self._tokenizer.encode_batch_fast(texts)]

    def embed(
        self, texts: list[str], tokens: list[list[int]], report: Callable[[int], None]
    ) -> Floats:
        embeddings = np.empty((len(tokens), self._bert.config["hidden_size"]), np.float32)

        def forward(batch: _Batch) -> None:
            network, rows = batch
            states = network.forward_batch([tokens[row] for row in rows]).last_hidden_state
            if states.device != "cpu":
                states = states.to(ctranslate2.DataType.float32).to_device(ctranslate2.Device.cpu)
            embeddings[rows] = POOLINGS[self._bert.pooling](np.asarray(states))
            report(len(rows))

        batches = self._batches(texts, tokens)
        list(self._callers.map(forward, batches) if len(batches) > 1 else map(forward, batches))
        if self._bert.normalise:
            embeddings /= np.linalg.norm(embeddings, axis=1, keepdims=True)
        return embeddings[:, : self.width]

    def _batches(self, texts: list[str], tokens: list[list[int]]) -> list[_Batch]:
        return _by_length(self._network, tokens, range(len(tokens)))


class DefaultBackend(Int8Backend):
    """Runs our own layers, and for other languages the base, which is loaded when first needed."""

    def __init__(self, base_folder: Path) -> None:
        networks = default_networks(base_folder)
        self._base = networks[BASE_FINGERPRINT]
        # Converting takes seconds and much memory, so do it now and not in the midst of the work.
        with converted(self._base, BASE_FINGERPRINT):
            pass
        super().__init__(networks[default_fingerprint()], default_fingerprint())

    def _batches(self, texts: list[str], tokens: list[list[int]]) -> list[_Batch]:
        is_other = in_other_language(texts, tokens, self.tokenize)
        own = _by_length(self._network, tokens, np.flatnonzero(~is_other).tolist())
        if not is_other.any():
            return own
        return _by_length(self._base_network, tokens, np.flatnonzero(is_other).tolist()) + own

    @cached_property
    def _base_network(self) -> Any:
        on_gpu = self._network.device != "cpu"
        with (
            explaining_load_errors(self._base.folder),
            converted(self._base, BASE_FINGERPRINT) as folder,
        ):
            return self._callers.submit(load_network, folder, try_gpu=on_gpu).result()


def _by_length(network: Any, tokens: list[list[int]], rows: Iterable[int]) -> list[_Batch]:
    """Group these rows in batches of texts of equal length, the longest first."""
    rows_by_length = defaultdict(list)
    for row in rows:
        rows_by_length[len(tokens[row])].append(row)
    batches = []
    for length, alike in sorted(rows_by_length.items(), reverse=True):
        size = max(1, _BATCH_TOKENS[network.device] // length)
        batches += [(network, alike[start : start + size]) for start in range(0, len(alike), size)]
    return batches


@lru_cache(maxsize=1)
def _read_tokenizer(path: Path, _hash: bytes) -> Tokenizer:
    """Read a tokenizer. The latest is kept for the next encoder, as reading takes a second."""
    tokenizer = Tokenizer.from_file(str(path))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer
