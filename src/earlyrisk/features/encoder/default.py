"""The default encoder: three layers of our own, on the token table of a public model, its base."""

import hashlib
from functools import cache
from importlib.resources import files

BASE_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
BASE_REVISION = "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
BASE_FINGERPRINT = "c1c97b63878bd8544936fb74af30c1bffcff80ca120699df26dffdc46d0d1318"

LAYERS = files("earlyrisk.features.encoder") / "layers.safetensors"


@cache
def default_fingerprint() -> str:
    """Hash all that the default encoder's embeddings depend on."""
    return hashlib.sha256(BASE_FINGERPRINT.encode() + LAYERS.read_bytes()).hexdigest()


def is_in_default_space(fingerprint: str) -> bool:
    """Whether this is the default encoder or its base, whose embeddings can be compared."""
    return fingerprint == BASE_FINGERPRINT or fingerprint == default_fingerprint()
