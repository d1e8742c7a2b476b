"""The default encoder, as earlyrisk has downloaded it."""

from pathlib import Path

from huggingface_hub import try_to_load_from_cache

NAME = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def encoder_folder() -> str:
    return str(Path(try_to_load_from_cache(NAME, "modules.json")).parent)
