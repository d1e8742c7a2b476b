"""Read a user's lexicon: a table of words and categories, as NRC's is, or a LIWC dictionary."""

import csv
import logging
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

import polars as pl

from earlyrisk._utils.errors import InputError, examples
from earlyrisk.data.columns.names import plain_name
from earlyrisk.data.columns.table import Table
from earlyrisk.features.linguistic.columns import FEATURES, LANGUAGES
from earlyrisk.features.linguistic.english import tagged_words
from earlyrisk.features.linguistic.tokens import WHOLE_WORDS, Tokens
from earlyrisk.readers.table.encoding import as_utf8

log = logging.getLogger(__name__)

#: For each built-in list, the categories of NRC and LIWC that replace it.
_OTHER_NAMES = {
    "positive": "posemo tone_pos",
    "negative": "negemo tone_neg",
    "negative_emotions": "anger disgust fear sadness anx sad emo_neg",
    "negation": "negate",
}
_LISTS = [column.name for column in FEATURES if column.listed]
_HEADERS = {"word", "term", "entry", "phrase"}


def read_lexicon(path: Path) -> pl.DataFrame:
    """Return the columns word and category, for the categories that name a built-in list."""
    if not path.is_file():
        raise InputError(f"{path}: there is no such lexicon file. Check the path.")
    return _entries(path, as_utf8(path))


@lru_cache(maxsize=1)  # Every fold reads the lexicon, but its warning should appear only once.
def _entries(path: Path, data: bytes) -> pl.DataFrame:
    lines, is_liwc = data.decode().splitlines(), path.suffix.lower() == ".dic"
    entries = _liwc_entries(path, lines) if is_liwc else _table_entries(path, lines)
    entries = entries.filter(pl.col("word").str.contains(WHOLE_WORDS))
    names = {name: name for name in _LISTS}
    names |= {other: name for name, others in _OTHER_NAMES.items() for other in others.split()}
    if is_liwc:
        names["i"] = "first_person"
    list_of_category = {
        name: names.get(plain_name(name)) for name in entries["category"].unique().sort()
    }
    if not any(list_of_category.values()):
        own = ", ".join(name for name in _LISTS if not name.startswith("empath_"))
        raise InputError(
            f"{path}: no word is in a category that a feature counts. Put words in the first "
            f"column, and in the second one of: {own}, empath_<category>."
        )
    if unused := [name for name in list_of_category if not list_of_category[name]]:
        log.warning("%s: no feature counts the categories %s.", path, examples(unused, 8))
    return entries.with_columns(pl.col("category").replace_strict(list_of_category)).drop_nulls()


def lexicon_language(words: pl.Series, otherwise: int) -> int:
    """Return the index in `LANGUAGES` of a lexicon's language.

    If its words show none, as in a list of drug names, return `otherwise`.
    """
    tokens = Tokens.of(words)
    signs = {
        "zh": tokens.words.str.contains(r"\p{Han}").to_numpy().mean() > 0.5,
        "en": tokens.among(tagged_words()).mean() > 0.5,
        "es": tokens.words.str.contains("[áéíóúñ]").to_numpy().mean() > 0.05,
    }
    return next((LANGUAGES.index(code) for code, seen in signs.items() if seen), otherwise)


def _table_entries(path: Path, lines: list[str]) -> pl.DataFrame:
    """Read a table whose rows hold a word, a category and perhaps 0 or 1. A header is optional."""
    separator = max("\t,;", key="".join(lines[:50]).count)
    reader, rows = csv.reader(lines, delimiter=separator, strict=True), []
    try:
        for row in reader:
            rows.append([cell.strip() for cell in row])
    except csv.Error:
        raise InputError(
            f"{path}, row {len(rows) + 1}: a quotation mark is out of place. Mend or remove it."
        ) from None
    header = int(bool(rows and rows[0] and plain_name(rows[0][0]) in _HEADERS))
    cells = pl.Series(rows[header:], dtype=pl.List(pl.String))
    columns = {
        name: cells.list.get(place, null_on_oob=True)
        for place, name in enumerate(["word", "category", "flag", "surplus"])
    }
    table = Table.of(pl.DataFrame(columns), str(path), first_row=header + 1)
    table.require(
        (table.text("word") != "") & (table.text("category") != "") & (table.text("surplus") == ""),
        "this is not a lexicon's row. Write a word, its category and perhaps 0 or 1, with commas "
        "or tabs between them",
    )
    return table.frame.filter(table.flags("flag").fill_null(True)).select("word", "category")


def _liwc_entries(path: Path, lines: list[str]) -> pl.DataFrame:
    rows = list(_liwc_rows(path, lines))
    return pl.DataFrame(rows, {"word": pl.String, "category": pl.String}, orient="row")


def _liwc_rows(path: Path, lines: list[str]) -> Iterator[tuple[str, str]]:
    """Yield the words and categories of a LIWC dictionary.

    It lists numbered categories between two lines of %, and then each word with its numbers.
    """
    fences = [number for number, line in enumerate(lines) if line.strip() == "%"]
    if len(fences) < 2:
        raise InputError(
            f"{path}: this is not a LIWC dictionary, which lists its categories between two "
            "lines of %. If it is a table, name it .csv or .tsv."
        )
    heads = (line.split() for line in lines[fences[0] + 1 : fences[1]])
    categories = {int(head[0]): head[1] for head in heads if head[1:] and head[0].isdecimal()}
    for number, line in enumerate(lines[fences[1] + 1 :], fences[1] + 2):
        # Skip blank lines, and the entries in brackets, which depend on their context.
        if not line.strip() or re.search(r"\(.+\)|<.+>", line):
            continue
        word, *codes = re.split(r"\s+(?=\d+(?:\s|$))", line.strip())
        if not codes or not all(code.isdecimal() and int(code) in categories for code in codes):
            raise InputError(
                f"{path}, row {number}: write a word, then the numbers of its categories as the "
                "top of the file lists them."
            )
        yield from ((word, categories[int(code)]) for code in codes)
