"""Chinese as words, the same whether it is written in Traditional or Simplified characters."""

import re
import threading
from operator import ne
from typing import Any

from earlyrisk.features.linguistic.word_lists import own_list

HAN = re.compile("[\u3400-\u9fff\U00020000-\U0003134f]")

#: A frequency that lets a listed word win over any other way to cut its characters.
_OFTEN = 100_000
_OWN_TERMS = [("captions", "drugs"), ("zh", "antidepressants"), ("zh", "symptoms_and_drugs")]


class _Tools(threading.local):
    """Each thread's own converters and segmenters, made at first use."""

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
            for term in sorted(set(terms).union(*(own_list(*name) for name in _OWN_TERMS))):
                jieba.add_word(simplified(term), _OFTEN, None)
            self.segmenters[terms] = jieba
        return self.segmenters[terms]


_tools = _Tools()


def simplified(text: str) -> str:
    """Return the text in Simplified characters, judging its script from itself alone.

    Taiwan's variants must be undone (睡不著), but that would spoil Simplified text (显著, 什么).
    """
    if not HAN.search(text):
        return text
    plain, traditional = _tools.convert("t2s", text), _tools.convert("s2tw", text)
    is_simplified = sum(map(ne, text, traditional)) > sum(map(ne, text, plain))
    return plain if is_simplified else _tools.convert("tw2s", text)


def segment(text: str, terms: tuple[str, ...] = ()) -> list[str]:
    """Cut Simplified text into words. The listed drugs and symptoms, and `terms`, stay whole."""
    words: list[str] = _tools.segmenter(terms).cut(text)
    return words
