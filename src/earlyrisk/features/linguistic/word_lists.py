"""Where word lists come from: our own files, and the data files of installed packages."""

import tomllib
from functools import cache
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import polars as pl

from earlyrisk.extras import require


def packaged_lines(package: str, path: str) -> pl.Series:
    """Return the lines of a file in a package, less comments, without importing the package."""
    require("classic", "The table of 256 features", package)
    spec = find_spec(package)
    text = (Path(str(spec and spec.origin)).parent / path).read_text(encoding="utf-8")
    lines = pl.Series(text.splitlines()).str.strip_chars()
    return lines.filter((lines != "") & ~lines.str.starts_with(";;;"))


@cache
def own_list(language: str, name: str) -> frozenset[str]:
    """Return a list's entries as written."""
    return frozenset(_lists(language)[name].split())


@cache
def _lists(language: str) -> dict[str, Any]:
    path = files("earlyrisk.features.linguistic") / "lists" / f"{language}.toml"
    return tomllib.loads(path.read_text(encoding="utf-8"))
