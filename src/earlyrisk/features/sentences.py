"""Cut posts into sentences, in English, Spanish and Chinese."""

import re
from operator import add

#: Longer sentences are cut in pieces. Bytes follow tokens across scripts better than characters.
LONGEST_BYTES = 400

# It starts with the marks themselves, so that the search skips all other characters at once.
_END = re.compile(
    r"""([.!?…。！？；\r\n](?:
      (?<=[.!?…]) ["'”’)\]]? (?=\s)
    | (?<=[a-z]{2}[.!?]) (?=[A-Z][a-z ])   # a forgotten space
    | (?<=[。！？；]) (?![。！？；”’」』）])
    | (?<=[\r\n])
    ))""",
    re.VERBOSE,
)


def split_sentences(text: str) -> list[str]:
    """Return the sentences of a post. Nothing but white space is dropped."""
    sentences, parts = [], [*_END.split(text), ""]
    for part in map(add, parts[::2], parts[1::2]):
        if sentence := " ".join(part.split()):
            sentences += cut(sentence, -(-len(sentence.encode()) // LONGEST_BYTES))
    return sentences


def cut(text: str, pieces: int) -> list[str]:
    """Cut text in about equal pieces, at a space or a Chinese comma where one is near."""
    if pieces == 1:
        return [text]
    size = len(text) / pieces
    ends = [0]
    for piece in range(1, pieces):
        ideal = round(piece * size)
        near = ideal - int(size / 4)
        ends.append(max(text.rfind(" ", near, ideal), text.rfind("，", near, ideal)) + 1 or ideal)
    parts = (text[start:end].strip() for start, end in zip(ends, [*ends[1:], None], strict=True))
    return [part for part in parts if part]
