"""The sentences that messages are compared with: one that signals risk, and opposed pairs."""

from pathlib import Path

from earlyrisk._utils.errors import InputError
from earlyrisk.readers.table.encoding import as_utf8

#: "Me siento deprimido" is the paper's. The rest are model-written, and no clinician has checked
#: them.
ANCHOR = {"en": "I feel depressed", "es": "Me siento deprimido", "zh": "我感到很抑郁"}

#: Fighting and then giving in, on each of the paper's topics: recovery, mood and resilience.
STANCES = {
    "en": (
        "I am going to overcome depression",
        "I will never overcome depression",
        "I feel better",
        "I feel awful",
        "I am going to keep fighting",
        "I give up, I can't take any more",
    ),
    "es": (
        "Voy a superar la depresión",
        "Nunca voy a superar la depresión",
        "Me siento mejor",
        "Me siento fatal",
        "Voy a seguir luchando",
        "Me rindo, no puedo más",
    ),
    "zh": (
        "我会战胜抑郁症",
        "我永远也战胜不了抑郁症",
        "我感觉好多了",
        "我感觉糟透了",
        "我会继续坚持下去",
        "我放弃了，我再也撑不下去了",
    ),
}

_FORMAT = (
    "Give a text file with one sentence a line: the anchor of risk and then, if wanted, "
    "pairs of opposed sentences."
)


def read_anchors(path: Path) -> tuple[str, tuple[str, ...]]:
    """Return a file's anchor and its stances. Blank lines and # comment lines are skipped."""
    if not path.is_file():
        raise InputError(f"{path}: there is no such file. {_FORMAT}")
    lines = [line.strip() for line in as_utf8(path).decode().splitlines()]
    if any("\0" in line for line in lines):
        raise InputError(f"{path} is not plain text. {_FORMAT}")
    sentences = [line for line in lines if line and not line.startswith("#")]
    if not sentences:
        raise InputError(f"{path} holds no sentence. {_FORMAT}")
    if len(sentences) % 2 == 0:
        raise InputError(f"{path}: the last sentence, {sentences[-1]!r}, has no pair. {_FORMAT}")
    return sentences[0], tuple(sentences[1:])
