"""Turn BERT-family safetensors weights into an int8 CTranslate2 model, without torch."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import ctranslate2
import numpy as np
from huggingface_hub import cached_assets_path

from earlyrisk._utils.drafts import draft_folder
from earlyrisk.features.encoder.bert_config import ACTIVATIONS, BertConfig
from earlyrisk.features.encoder.weights import round_to_int8

_VERSION = "int8-v1"


@contextmanager
def converted(bert: BertConfig, fingerprint: str) -> Iterator[Path]:
    """Yield the folder of a model's conversion, converting the model if need be.

    A conversion that came with the model is used first, and then the one in the hub's cache. If
    that cache cannot be written, the model is converted into a temporary folder.
    """
    folder = _bundled_folder(bert, fingerprint)
    try:
        folder = folder if folder.is_dir() else _cached_conversion(bert, fingerprint)
    except (OSError, ValueError):  # The hub's client raises ValueError for a path under a file.
        with tempfile.TemporaryDirectory() as temporary:
            _convert(bert, Path(temporary))
            yield Path(temporary)
    else:
        yield folder


def bundle_conversion(bert: BertConfig, fingerprint: str) -> None:
    """Put a model's conversion inside its folder, so that the two can be copied together.

    The conversion in the hub's cache is reused, unless it fails to load.
    """
    folder = _bundled_folder(bert, fingerprint)
    folder.mkdir(exist_ok=True)
    try:
        for file in _cached_conversion(bert, fingerprint).iterdir():
            shutil.copyfile(file, folder / file.name)
        ctranslate2.Encoder(str(folder))
    except (OSError, ValueError, RuntimeError):
        _convert(bert, folder)


def _bundled_folder(bert: BertConfig, fingerprint: str) -> Path:
    return bert.folder / f"{_VERSION}-{fingerprint[:16]}"


def _cached_conversion(bert: BertConfig, fingerprint: str) -> Path:
    """Return the conversion's folder in the hub's cache, converting the model the first time."""
    parent = cached_assets_path("earlyrisk", subfolder=_VERSION)
    folder = parent / fingerprint
    if not folder.exists():
        with draft_folder(parent, private=False) as draft:
            _convert(bert, draft)
            try:
                draft.rename(folder)
            except OSError:
                if not folder.exists():  # If it does exist, another process converted it first.
                    raise
    return folder


def _convert(bert: BertConfig, folder: Path) -> None:
    _specification(bert).save(str(folder))


def _specification(bert: BertConfig) -> Any:
    """Return CTranslate2's description of the network, filled with the model's weights."""
    from ctranslate2 import specs  # This imports torch, if it is installed, which takes seconds.

    config, weights = bert.config, bert.read_weights()

    def fill_int8(spec: Any, *names: str) -> None:
        matrices = [
            (weights[f"{name}.weight"], weights[f"{name}.weight_scale"])
            if f"{name}.weight_scale" in weights  # Our own layers come rounded.
            else round_to_int8(weights[f"{name}.weight"])
            for name in names
        ]
        spec.weight, spec.weight_scale = map(np.concatenate, zip(*matrices, strict=True))

    def fill_linear(spec: Any, *names: str) -> None:
        fill_int8(spec, *names)
        spec.bias = np.concatenate([weights[f"{name}.bias"] for name in names])

    def fill_norm(spec: Any, name: str) -> None:
        spec.gamma, spec.beta = weights[f"{name}.weight"], weights[f"{name}.bias"]

    encoder = specs.TransformerEncoderSpec(
        config["num_hidden_layers"],
        config["num_attention_heads"],
        pre_norm=False,
        activation=specs.Activation[ACTIVATIONS[config["hidden_act"]]],
        layernorm_embedding=True,
    )
    encoder.scale_embeddings = False
    fill_int8(encoder.embeddings[0], "embeddings.word_embeddings")
    # Every token has type 0, so add that type's embedding to the position embeddings in advance.
    encoder.position_encodings.encodings = (
        weights["embeddings.position_embeddings.weight"][bert.first_position :]
        + weights["embeddings.token_type_embeddings.weight"][0]
    )
    fill_norm(encoder.layernorm_embedding, "embeddings.LayerNorm")
    for number, layer in enumerate(encoder.layer):
        block, attention = f"encoder.layer.{number}", layer.self_attention
        projections = (f"{block}.attention.self.{part}" for part in ("query", "key", "value"))
        fill_linear(attention.linear[0], *projections)
        fill_linear(attention.linear[1], f"{block}.attention.output.dense")
        fill_norm(attention.layer_norm, f"{block}.attention.output.LayerNorm")
        fill_linear(layer.ffn.linear_0, f"{block}.intermediate.dense")
        fill_linear(layer.ffn.linear_1, f"{block}.output.dense")
        fill_norm(layer.ffn.layer_norm, f"{block}.output.LayerNorm")

    model = specs.TransformerEncoderModelSpec(encoder)
    model.config.layer_norm_epsilon = config.get("layer_norm_eps", 1e-12)
    # The format requires a vocabulary. Placeholders will do, as the model is only given token ids.
    model.register_vocabulary([str(token) for token in range(len(encoder.embeddings[0].weight))])
    model.config.unk_token = "0"
    model.validate()
    return model
