"""Read word lists: the built-in ones, and those in the data files of Empath and TextBlob."""

import tomllib
from functools import cache
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import polars as pl

from earlyrisk._utils.imports import require
from earlyrisk.features.linguistic.tokens import WHOLE_WORDS

_EMPATH_NAMES = """
    achievement affection aggression air_travel alcohol ancient anger animal anonymity anticipation
    appearance art attractive banking beach beauty blue_collar_job body breaking business car
    celebration cheerfulness childish children cleaning clothing cold college communication
    competing computer confusion contentment cooking crime dance death deception disappointment
    disgust dispute divine domestic_work dominant_heirarchical dominant_personality driving eating
    economics emotional envy exasperation exercise exotic fabric family farming fashion fear
    feminine fight fire friends fun furniture gain giving government hate healing health hearing
    help heroic hiking hipster home horror hygiene independence injury internet irritability
    journalism joy kill law leader legend leisure liquid listen love lust magic masculine
    medical_emergency medieval meeting messaging military money monster morning movement music
    musical negative_emotion neglect negotiate nervousness night noise occupation ocean office
    optimism order pain party payment pet philosophy phone plant play politeness politics poor
    positive_emotion power pride prison programming rage reading real_estate religion restaurant
    ridicule royalty rural sadness sailing school science sexual shame shape_and_size ship shopping
    sleep smell social_media sound speaking sports stealing strength suffering superhero surprise
    swearing_terms swimming sympathy technology terrorism timidity tool torment tourism toy
    traveling trust ugliness urban vacation valuable vehicle violence war warmth water weakness
    wealthy weapon weather wedding white_collar_job work worship writing youth zest
"""
#: Empath's categories are listed here, so that the columns are known even if it is not installed.
CATEGORIES = tuple(f"empath_{name}" for name in _EMPATH_NAMES.split())


def packaged_lines(package: str, path: str) -> pl.Series:
    """Return the lines of a package's data file, without comments. The package is not imported."""
    require("classic", "The table of 256 features", package)
    spec = find_spec(package)
    text = (Path(str(spec and spec.origin)).parent / path).read_text(encoding="utf-8")
    lines = pl.Series(text.splitlines()).str.strip_chars()
    return lines.filter((lines != "") & ~lines.str.starts_with(";;;"))


@cache
def word_list(language: str, name: str) -> frozenset[str]:
    """Return the entries of the built-in list `name`, from the file lists/`language`.toml."""
    return frozenset(_read_lists(language)[name].split())


@cache
def empath_entries() -> pl.DataFrame:
    """Return Empath's lexicon, with the columns word and category. Phrases are joined by _ or -."""
    cells = packaged_lines("empath", "data/categories.tsv").str.split("\t")
    entries = pl.DataFrame(
        {"word": cells.list.slice(1), "category": "empath_" + cells.list.first()}
    )
    return entries.explode("word").filter(pl.col("word").str.contains(WHOLE_WORDS))


@cache
def _read_lists(language: str) -> dict[str, Any]:
    path = files("earlyrisk.features.linguistic") / "lists" / f"{language}.toml"
    return tomllib.loads(path.read_text(encoding="utf-8"))
