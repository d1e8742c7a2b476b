"""A post as Huang, Chiang and Chen (2019) read it: its words, and six counts of its writing."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import polars as pl

from earlyrisk._utils import imports
from earlyrisk._utils.errors import InputError
from earlyrisk.features.batch import Feature
from earlyrisk.features.chinese import HAN, segment, simplified
from earlyrisk.features.encoder.encoder import Encoder
from earlyrisk.features.linguistic.word_lists import own_list
from earlyrisk.features.messages import emoji_to_words
from earlyrisk.features.words import hash_word_lists
from earlyrisk.readers.table.encoding import as_utf8

WRITING = ("words", "first_person", "depression_hashtags", "hashtags", "emoji", "absolutist")

_POSTS_AT_ONCE = 2000  # whose words are held as strings
_WORD_LIST = pl.List(pl.String)
_LINK = re.compile(r"(?:https?://|(?<![a-z])www\.)[!-~]+", re.IGNORECASE)
_HASHTAG = re.compile(r"(?<!&)#(?!\d+\b)(\w+)")
#: Without their apostrophes "I'll" and "I'd" would be other words.
_APOSTROPHE = re.compile(r"(?<=\bi)['’](?:ll|d)\b|['’]")
_RUN = re.compile(r"[^\W_]+")


@dataclass(frozen=True)
class Captions(Feature[pl.DataFrame]):
    """The column "hashes" holds each post's `content_words`, and the others are `WRITING`.

    `language` is that of the emoji's names, and `terms` stay whole when Chinese is segmented.
    """

    language: str = "en"
    terms: tuple[str, ...] = ()

    def __call__(self, posts: pl.DataFrame, encoder: Encoder) -> pl.DataFrame:
        require_extras()
        schema, parts = dict.fromkeys(WRITING, pl.Int32()), []
        for start in range(0, len(posts) or 1, _POSTS_AT_ONCE):
            read = list(map(self._read, posts["text"].slice(start, _POSTS_AT_ONCE)))
            hashes = hash_word_lists(pl.Series("hashes", [words for words, _ in read], _WORD_LIST))
            counts = pl.DataFrame([counts for _, counts in read], schema, orient="row")
            parts.append(counts.insert_column(0, hashes))
        return pl.concat(parts, rechunk=True)

    def content_words(self, text: str) -> list[str]:
        """Return the words without links or stop words, with emoji's names and hashtags' words."""
        return self._read(text)[0]

    def _read(self, text: str) -> tuple[list[str], tuple[int, ...]]:
        import emoji

        text = _LINK.sub(" ", text)
        emojis = 0 if text.isascii() else emoji.emoji_count(text)
        plain = _plain(emoji.replace_emoji(text, " ") if emojis else text)
        written, hashtags = self._split(plain), _HASHTAG.findall(plain)
        counts = (
            len(written),
            _count("first_person", written),
            _count("depression_hashtags", (tag.replace("_", "") for tag in hashtags)),
            len(hashtags),
            emojis,
            _count("absolutist", written),
        )
        # The names come after the counts, or a full moon would be absolutist. They come after the
        # conversion too, or they would have a say in which script the post is in.
        if emojis:
            written = self._split(_plain(emoji_to_words([simplified(text)], self.language)[0]))
        return [word for word in written if word not in _stop_words()], counts

    def _split(self, plain: str) -> list[str]:
        return [
            word
            for run in _RUN.findall(plain)
            for word in (segment(run, self.terms) if HAN.search(run) else [run])
        ]


def require_extras() -> None:
    imports.require("torch", "Turning emoji into words", "emoji")
    imports.require("classic", "Segmenting Chinese", "opencc", "rjieba")


def read_dictionary(path: Path) -> tuple[str, ...]:
    """Return the first field of each line, as in jieba's files. Lines with # are comments."""
    advice = "Give a text file with one Chinese term a line."
    if not path.is_file():
        raise InputError(f"{path}: there is no such file. {advice}")
    lines = (line.split() for line in as_utf8(path).decode().splitlines())
    terms = tuple(_plain(line[0]) for line in lines if line and not line[0].startswith("#"))
    if not any(map(HAN.search, terms)):
        raise InputError(f"{path} holds no Chinese term. {advice}")
    return terms


def _plain(text: str) -> str:
    return simplified(_APOSTROPHE.sub("", unicodedata.normalize("NFKC", text).lower()))


def _count(name: str, words: Iterable[str]) -> int:
    entries, stems = own_list("captions", name), _stems(name)
    return sum(
        word in entries or (word.startswith(stems) and f"-{word}" not in entries) for word in words
    )


@cache
def _stems(name: str) -> tuple[str, ...]:
    return tuple(entry[:-1] for entry in own_list("captions", name) if entry.endswith("*"))


@cache
def _stop_words() -> frozenset[str]:
    """Negations are not among them: they turn the sense of what follows."""
    words, kept = own_list("captions", "stop_words"), own_list("captions", "not_stop_words")
    for language in ("en", "es"):
        words |= own_list(language, "function_words") - own_list(language, "negation")
    return frozenset(_APOSTROPHE.sub("", word) for word in words - kept)
