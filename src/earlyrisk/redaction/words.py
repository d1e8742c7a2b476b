"""Ordinary words that contacts are also called by."""

import tomllib
from importlib.resources import files

_LISTS = tomllib.loads((files("earlyrisk.redaction") / "words.toml").read_text(encoding="utf-8"))
WORDS = {name: frozenset(words.split()) for name, words in _LISTS.items()}
