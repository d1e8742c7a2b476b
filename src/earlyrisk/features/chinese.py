"""Convert Chinese to Simplified characters, and segment it into words."""

import re
import threading
from operator import ne
from typing import Any

from earlyrisk.features.linguistic.word_lists import word_list

HAN = re.compile("[\u3400-\u9fff\U00020000-\U0003134f]")

#: A word frequency so high that the segmenter never splits a word that has it.
_HIGH_FREQUENCY = 100_000
#: The word lists of drugs and symptoms, whose entries stay whole.
_MEDICAL_LISTS = [("captions", "drugs"), ("zh", "antidepressants"), ("zh", "symptoms_and_drugs")]


class _Tools(threading.local):
    """Each thread's own converters and segmenters. They need an extra, so are made at first use."""

    def __init__(self) -> None:
        self.segmenters: dict[tuple[str, ...], Any] = {}
        self.converters: dict[str, Any] = {}

    def convert(self, conversion: str, text: str) -> str:
        if conversion not in self.converters:
            from opencc import OpenCC

            self.converters[conversion] = OpenCC(conversion)
        return str(self.converters[conversion].convert(text))

    def segmenter(self, terms: tuple[str, ...]) -> Any:
        if terms not in self.segmenters:
            from rjieba import Jieba

            jieba = Jieba()
            for term in sorted(set(terms).union(*(word_list(*name) for name in _MEDICAL_LISTS))):
                jieba.add_word(simplified(term), _HIGH_FREQUENCY, None)
            self.segmenters[terms] = jieba
        return self.segmenters[terms]


_tools = _Tools()


def simplified(text: str) -> str:
    """Return the text in Simplified characters.

    Traditional text needs Taiwan's variants converted too (睡不著), but that conversion would spoil
    Simplified text (显著, 什么). So the script is judged first: a text is Simplified if
    converting it to Traditional changes more characters than converting it to Simplified does.
    """
    if not HAN.search(text):
        return text
    converted, traditional = _tools.convert("t2s", text), _tools.convert("s2tw", text)
    is_simplified = sum(map(ne, text, traditional)) > sum(map(ne, text, converted))
    return converted if is_simplified else _tools.convert("tw2s", text)


def segment(text: str, terms: tuple[str, ...] = ()) -> list[str]:
    """Split Simplified text into words. The listed drugs and symptoms, and `terms`, stay whole."""
    words: list[str] = _tools.segmenter(terms).cut(text)
    return words
