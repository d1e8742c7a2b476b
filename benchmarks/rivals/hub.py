"""The default encoder's base, as earlyrisk has downloaded it."""

from pathlib import Path

from huggingface_hub import try_to_load_from_cache

NAME = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
REVISION = "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"


def encoder_folder() -> str:
    return str(Path(try_to_load_from_cache(NAME, "modules.json", revision=REVISION)).parent)
