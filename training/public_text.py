"""Read the openly licensed text that the networks learn from. docs/methods/cards.md names it."""

import csv
import html
import json
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

#: SmileChat shares posts with PsySUICIDE, on which the urgent flag is measured. So no dialogue is
#: read that speaks of dying or of self-harm, or shares a run of characters with `excluded.txt`.
_OF_DYING = re.compile(
    "自杀|自残|自伤|轻生|想死|去死|不想活|活不下去|割腕|跳楼|遗书|结束.{0,4}生命"
)
_RUN = 10


class Source(NamedTuple):
    language: str
    #: How many of its sentences are drawn. Each language gets about as many tokens.
    drawn: int
    read: Callable[[Path], Iterable[str]]


def _column(folder: Path, pattern: str, *names: str) -> Iterator[str]:
    for file in sorted(folder.glob(pattern)):
        with file.open(encoding="utf-8-sig", newline="") as table:
            yield from (row[name] for row in csv.DictReader(table) for name in names)


def _field(folder: Path, pattern: str, number: int = 0) -> Iterator[str]:
    for file in sorted(folder.glob(pattern)):
        lines = (line.split("\t") for line in file.read_text("utf-8").splitlines())
        yield from (fields[number].strip('"') for fields in lines if len(fields) > number)


def _elements(folder: Path, pattern: str, tag: str, encoding: str) -> Iterator[str]:
    for file in sorted(folder.glob(pattern)):
        for inner in re.findall(f"(?s)<{tag}>(.*?)</{tag}>", file.read_text(encoding, "ignore")):
            yield html.unescape(re.sub(r"<[^>]+>|\n", " ", inner))


def _turns(folder: Path, role: str) -> Iterator[str]:
    excluded = set(_runs((folder / "smile/excluded.txt").read_text("utf-8")))
    for file in sorted(folder.glob("smile/data/*.json")):
        turns = json.loads(file.read_bytes())
        texts = [turn["content"] for turn in turns if turn["role"] == role]
        is_of_dying = any(_OF_DYING.search(turn["content"]) for turn in turns)
        if not is_of_dying and excluded.isdisjoint(_runs("".join(texts))):
            yield from texts


def _runs(text: str) -> Iterator[str]:
    letters = re.sub(r"\W", "", text)
    return (letters[start : start + _RUN] for start in range(len(letters) - _RUN + 1))


_COUNSEL = "counselchat/*.csv"
SOURCES = {
    "goemotions": Source("en", 80_000, lambda text: _field(text, "goemotions/*.tsv")),
    "counsel-questions": Source(
        "en", 5000, lambda text: _column(text, _COUNSEL, "questionTitle", "questionText")
    ),
    "counsel-answers": Source("en", 12_000, lambda text: _column(text, _COUNSEL, "answerText")),
    "civil-comments": Source(
        "en", 18_000, lambda text: _column(text, "civilcomments/comments.csv", "comment_text")
    ),
    "tatoeba-en": Source("en", 22_000, lambda text: _field(text, "tatoeba/spa-eng/spa.txt")),
    "tatoeba-es": Source("es", 70_000, lambda text: _field(text, "tatoeba/spa-eng/spa.txt", 1)),
    "muchocine": Source(
        "es", 20_000, lambda text: _elements(text, "muchocine/*/xml/*.xml", "body", "cp1252")
    ),
    "eltec": Source("es", 12_000, lambda text: _elements(text, "eltec/*.xml", "p", "utf-8")),
    "smile-clients": Source("zh", 55_000, lambda text: _turns(text, "client")),
    "smile-counsellors": Source("zh", 5000, lambda text: _turns(text, "counselor")),
    "cold": Source("zh", 20_000, lambda text: _column(text, "cold/*.csv", "TEXT")),
    "tatoeba-zh": Source("zh", 18_000, lambda text: _field(text, "tatoeba/cmn.txt", 1)),
    "moztw": Source("zh", 10_000, lambda text: _field(text, "moztw/zh-TW/*.txt")),
}
