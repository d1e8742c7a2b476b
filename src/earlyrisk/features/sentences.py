"""Split posts into sentences, in English, Spanish, Chinese, Hindi and Arabic."""

import re
from itertools import pairwise
from math import ceil

#: A longer sentence is cut in pieces. The limit is in bytes, as those predict the number of tokens
#: in different scripts better than characters do.
LONGEST_BYTES = 400

#: The version of the rules. A detector keeps to that of its training, as its scores depend on it.
SPLITTING = 2

# The pattern matches the closing mark before it looks behind, which lets the search skip quickly
# over all other characters.
_SENTENCE_END = r"""([.!?…。！？；\r\n%s](?:
      (?<=[.!?…]) ["'”’)\]]? (?=\s)
    | (?<=[a-z]{2}[.!?]) (?=[A-Z][a-z ])   # The writer forgot the space.
    | (?<=[。！？；]) (?![。！？；”’」』）])
    | (?<=[।؟]) ["'”’»)\]]? (?![।؟.!?])
    | (?<=[\r\n])
    ))"""
#: By version. In the first, the Hindi and Arabic marks end no sentence.
_SENTENCE_ENDS = {
    version: re.compile(_SENTENCE_END % marks, re.VERBOSE)
    for version, marks in ((1, ""), (2, "।؟"))
}


def split_sentences(text: str, splitting: int = SPLITTING) -> list[str]:
    """Return the sentences of a post. Nothing but white space is dropped."""
    sentences, parts = [], [*_SENTENCE_ENDS[splitting].split(text), ""]
    for body, ending in zip(parts[::2], parts[1::2], strict=True):
        if sentence := " ".join((body + ending).split()):
            sentences += split_evenly(sentence, ceil(len(sentence.encode()) / LONGEST_BYTES))
    return sentences


def encoded_forms(text: str) -> set[str]:
    """Return a post, and its sentences by every version of the rules: all that may be encoded."""
    return {text}.union(*(split_sentences(text, version) for version in _SENTENCE_ENDS))


def split_evenly(text: str, pieces: int) -> list[str]:
    """Cut a text in pieces of about equal length, at a space or a Chinese comma if one is near."""
    if pieces == 1:
        return [text]
    size = len(text) / pieces
    cuts = [0]
    for piece in range(1, pieces):
        ideal = round(piece * size)
        earliest = ideal - int(size / 4)
        separator = max(text.rfind(" ", earliest, ideal), text.rfind("，", earliest, ideal))
        cuts.append(separator + 1 if separator >= 0 else ideal)
    parts = (text[start:end].strip() for start, end in pairwise([*cuts, len(text)]))
    return [part for part in parts if part]
