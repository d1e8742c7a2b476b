"""Turn BERT-family safetensors weights into an int8 CTranslate2 model, without torch."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import cached_assets_path
from safetensors.numpy import load_file

from earlyrisk._utils.arrays import Floats
from earlyrisk._utils.drafts import draft_folder
from earlyrisk.features.encoder.recipe import ACTIVATIONS, Recipe

_VERSION = "int8-v1"
#: Rows that are rounded at a time, which bounds the memory.
_AT_ONCE = 1024


def _carried(recipe: Recipe, fingerprint: str) -> Path:
    """Where a model that `download` copied has its conversion."""
    return recipe.folder / f"{_VERSION}-{fingerprint[:16]}"


def carry(recipe: Recipe, fingerprint: str) -> None:
    """Give a copied model its conversion: the one in the hub's cache, if that still loads."""
    import ctranslate2

    folder = _carried(recipe, fingerprint)
    folder.mkdir(exist_ok=True)
    try:
        for file in _kept(recipe, fingerprint).iterdir():
            shutil.copyfile(file, folder / file.name)
        ctranslate2.Encoder(str(folder))
    except (OSError, ValueError, RuntimeError):
        convert(recipe, folder)


def convert(recipe: Recipe, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    _specification(recipe).save(str(folder))


@contextmanager
def converted(recipe: Recipe, fingerprint: str) -> Iterator[Path]:
    """Yield the folder of the converted model. Where none can be kept, it is a temporary one."""
    folder = _carried(recipe, fingerprint)
    try:
        folder = folder if folder.is_dir() else _kept(recipe, fingerprint)
    except (OSError, ValueError):  # the hub's client has the second for a path under a file
        with tempfile.TemporaryDirectory() as temporary:
            convert(recipe, Path(temporary))
            yield Path(temporary)
    else:
        yield folder


def _kept(recipe: Recipe, fingerprint: str) -> Path:
    """Convert once, into the hub's cache."""
    home = cached_assets_path("earlyrisk", subfolder=_VERSION)
    folder = home / fingerprint
    if not folder.exists():
        with draft_folder(home, private=False) as draft:
            convert(recipe, draft)
            try:
                draft.rename(folder)
            except OSError:
                if not folder.exists():  # otherwise another process got there first
                    raise
    return folder


def _specification(recipe: Recipe) -> Any:
    from ctranslate2 import specs  # imports torch where that is installed

    config = recipe.config
    weights = {
        name.removeprefix("bert.").removeprefix("roberta."): array.astype(np.float32, copy=False)
        for name, array in load_file(recipe.folder / "model.safetensors").items()
    }

    def fill_linear(spec: Any, *names: str) -> None:
        _fill_int8(spec, np.concatenate([weights[f"{name}.weight"] for name in names]))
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
    words = weights["embeddings.word_embeddings.weight"]
    _fill_int8(encoder.embeddings[0], words)
    # Every token is of type 0, so that type's vector can ride on the positions.
    encoder.position_encodings.encodings = (
        weights["embeddings.position_embeddings.weight"][recipe.first_position :]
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
    model.config.layer_norm_epsilon = config["layer_norm_eps"]
    # The format wants a vocabulary, but is only ever given token ids.
    model.register_vocabulary([str(token) for token in range(len(words))])
    model.config.unk_token = "0"
    model.validate()
    return model


def _fill_int8(spec: Any, weight: Floats) -> None:
    """Round each row to int8, scaled so that no two neighbours sum past 128.

    Processors without VNNI add two neighbouring products, of a weight and an input up to 255, in
    16 bits, and clip what overflows. CTranslate2's own scaling lets that happen, which doubles
    the error.
    """
    scales, rounded = [], []
    for rows in np.split(weight, range(_AT_ONCE, len(weight), _AT_ONCE)):
        pairs = rows[:, :-1:2] + rows[:, 1::2]
        largest = np.maximum(np.abs(rows).max(axis=1), np.abs(pairs).max(axis=1))
        scales.append(127 / largest.clip(1e-12))
        rounded.append(np.rint(rows * scales[-1][:, None]).astype(np.int8))
    spec.weight_scale, spec.weight = np.concatenate(scales), np.concatenate(rounded)
