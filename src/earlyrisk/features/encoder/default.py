"""The default encoder: three layers of our own, on the token table of a public model, its base.

The layers were trained on English, Spanish and Chinese. Other languages go to the base itself,
whose embeddings lie in the same space.
"""

import hashlib
import re
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from itertools import chain
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from earlyrisk._utils.arrays import Arrays, Bools
from earlyrisk._utils.errors import InputError
from earlyrisk.features.encoder.bert_config import BertConfig, read_bert_config
from earlyrisk.features.encoder.model_files import file_hash, find_local, locate, model_fingerprint
from earlyrisk.features.encoder.models_folder import available_models

DEFAULT_ENCODER = "earlyrisk-minilm-3"
BASE_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
BASE_REVISION = "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
BASE_FINGERPRINT = "c1c97b63878bd8544936fb74af30c1bffcff80ca120699df26dffdc46d0d1318"

#: Our layers under BERT's names. A matrix is in int8, and `NAME_scale` holds its rows' scales.
LAYERS = Path(__file__).with_name("layers.safetensors")
#: For each token, `log_odds` that its text is in another language than those of our layers.
LANGUAGES = Path(__file__).with_name("languages.safetensors")

#: Links, usernames and hashtags, whose letters belong to no language.
_ADDRESS = re.compile(r"(?:https?://|www\.|[@#])[!-~]+")


@cache
def default_fingerprint() -> str:
    """Hash all that the default encoder's embeddings depend on."""
    rule = file_hash(LANGUAGES) + _ADDRESS.pattern.encode()
    return hashlib.sha256(BASE_FINGERPRINT.encode() + file_hash(LAYERS) + rule).hexdigest()


def locate_base(models_folder: Path | None) -> Path:
    """Return the base's folder: its own commit, or another with the same files."""
    for model, folder in available_models(models_folder):
        if model.fingerprint == BASE_FINGERPRINT:
            return folder
    if folder_of_commit := find_local(BASE_ENCODER, BASE_REVISION, models_folder):
        return folder_of_commit
    latest = find_local(BASE_ENCODER, None, models_folder)
    if latest and model_fingerprint(latest) == BASE_FINGERPRINT:
        return latest
    return locate(BASE_ENCODER, BASE_REVISION)


def default_networks(folder: Path) -> dict[str, BertConfig]:
    """Return our network and the base's by their fingerprints, given the base's folder.

    The base is hashed only when its weights are read to be converted, which saves time at start-up.
    """
    damaged = InputError(f"{folder}: this copy of {BASE_ENCODER} is damaged. Get it afresh.")
    if not (base := read_bert_config(folder)):
        raise damaged

    def base_weights() -> Arrays:
        if model_fingerprint(folder) != BASE_FINGERPRINT:
            raise damaged
        return base.read_weights()

    own = replace(
        base,
        config=base.config | {"num_hidden_layers": 3},
        read_weights=lambda: base_weights() | load_file(LAYERS),
    )
    return {default_fingerprint(): own, BASE_FINGERPRINT: replace(base, read_weights=base_weights)}


def in_other_language(
    texts: list[str], tokens: list[list[int]], tokenize: Callable[[list[str]], list[list[int]]]
) -> Bools:
    """Flag the texts whose tokens' log-odds sum to more than 0, leaving out their addresses."""
    tokens = [
        tokenize([_ADDRESS.sub(" ", text)])[0] if _ADDRESS.search(text) else ids
        for text, ids in zip(texts, tokens, strict=True)
    ]
    log_odds = _languages()["log_odds"][np.fromiter(chain.from_iterable(tokens), np.intp)]
    rows = np.repeat(np.arange(len(tokens)), [len(ids) for ids in tokens])
    return np.bincount(rows, log_odds, len(tokens)) > 0


@cache
def _languages() -> Arrays:
    return load_file(LANGUAGES)
