"""Read a model's configuration, to tell whether and how CTranslate2 can run it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from earlyrisk._utils.arrays import Arrays, Floats
from earlyrisk.features.encoder.model_files import module_kind, read_json
from earlyrisk.features.encoder.weights import read_weights

#: Each pooling maps (texts, tokens, width) to (texts, width). No batch is padded, so none of them
#: needs a mask.
POOLINGS: dict[str, Callable[[Floats], Floats]] = {
    "cls": lambda tokens: tokens[:, 0],
    "max": lambda tokens: tokens.max(axis=1),
    "mean": lambda tokens: tokens.mean(axis=1),
    "mean_sqrt_len_tokens": lambda tokens: tokens.sum(axis=1) / np.sqrt(tokens.shape[1]),
}
#: Hugging Face's name for each activation function, and CTranslate2's name for it.
ACTIVATIONS = {"gelu": "GELU", "gelu_new": "GELUTanh", "relu": "RELU"}

_ROBERTAS = {"roberta", "xlm-roberta", "camembert"}
_POOLING_FLAGS = {"cls_token": "cls", "max_tokens": "max", "mean_tokens": "mean"}


@dataclass(frozen=True)
class BertConfig:
    """A model that consists of a BERT-family transformer, a pooling and perhaps a normalisation."""

    #: The folder of the transformer's weights and tokenizer.
    folder: Path
    #: The content of the transformer's config.json.
    config: dict[str, Any]
    read_weights: Callable[[], Arrays]
    #: The row of the position embeddings that a text's first token takes.
    first_position: int
    max_tokens: int
    lower_case: bool
    pooling: str
    normalise: bool
    #: How many of an embedding's numbers are kept.
    width: int
    #: What is put before each text.
    prompt: str
    #: Whether releases up to 0.4 ran this model on torch.
    was_on_torch: bool

    @property
    def is_truncated(self) -> bool:
        return bool(self.width < self.config["hidden_size"])


def read_bert_config(root: Path, prompt: str = "") -> BertConfig | None:
    """Return the configuration of the model in a folder, or None if CTranslate2 cannot run it.

    Without a `prompt`, the model's own default is used, if it has one.
    """
    modules = read_json(root / "modules.json", [])
    kinds = [module_kind(module) for module in modules]
    if kinds not in (["Transformer", "Pooling"], ["Transformer", "Pooling", "Normalize"]):
        return None
    folder = root / modules[0]["path"]
    config = read_json(folder / "config.json", {})
    pooling_config = read_json(root / modules[1]["path"] / "config.json", {})
    pooling = _pooling_name(pooling_config)
    settings = read_json(root / "config_sentence_transformers.json", {})
    prompt_name = settings.get("default_prompt_name")
    prompt = prompt or (prompt_name and settings["prompts"][prompt_name]) or ""
    if (
        config.get("model_type") not in {"bert", *_ROBERTAS}
        or config.get("position_embedding_type", "absolute") != "absolute"
        or config.get("hidden_act") not in ACTIVATIONS
        or pooling not in POOLINGS
        or (prompt and not pooling_config.get("include_prompt", True))
        or not all((folder / name).exists() for name in ("model.safetensors", "tokenizer.json"))
    ):
        return None
    # RoBERTa numbers its positions from just after the padding token.
    first_position = config.get("pad_token_id", 1) + 1 if config["model_type"] in _ROBERTAS else 0
    positions = config["max_position_embeddings"] - first_position
    options = read_json(folder / "sentence_bert_config.json", {})
    tokenizer = read_json(folder / "tokenizer_config.json", {})
    stated_limit = options.get("max_seq_length") or tokenizer.get("model_max_length", positions)
    dtype = config.get("dtype") or config.get("torch_dtype")
    return BertConfig(
        folder=folder,
        config=config,
        read_weights=partial(read_weights, folder / "model.safetensors"),
        first_position=first_position,
        max_tokens=int(min(stated_limit, positions)),
        lower_case=options.get("do_lower_case", False),
        pooling=pooling,
        normalise="Normalize" in kinds,
        width=min(settings.get("truncate_dim") or config["hidden_size"], config["hidden_size"]),
        prompt=prompt,
        was_on_torch=dtype == "bfloat16" or bool(prompt_name),
    )


def _pooling_name(config: dict[str, Any]) -> str:
    """Return the pooling's name. Newer models state it, and older ones have a flag for each."""
    if "pooling_mode" in config:
        return str(config["pooling_mode"])
    prefix = "pooling_mode_"
    flags = [key.removeprefix(prefix) for key, on in config.items() if on and prefix in key]
    return "+".join(_POOLING_FLAGS.get(flag, flag) for flag in flags)
