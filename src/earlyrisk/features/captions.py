"""The text features of Huang, Chiang and Chen (2019): a post's words, and six counts."""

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
from earlyrisk.features.linguistic.word_lists import word_list
from earlyrisk.features.messages import emoji_to_words
from earlyrisk.features.words import hash_word_lists
from earlyrisk.readers.table.encoding import as_utf8

#: What is counted in each post.
WRITING = ("words", "first_person", "depression_hashtags", "hashtags", "emoji", "absolutist")

#: How many posts have their words in memory as strings at a time.
_POSTS_AT_ONCE = 2000
_WORD_LIST = pl.List(pl.String)
_LINK = re.compile(r"(?:https?://|(?<![a-z])www\.)[!-~]+", re.IGNORECASE)
_HASHTAG = re.compile(r"(?<!&)#(?!\d+\b)(\w+)")
#: Apostrophes are dropped. "I'll" and "I'd" become "i", as "ill" and "id" are other words.
_APOSTROPHE = re.compile(r"(?<=\bi)['’](?:ll|d)\b|['’]")
_LETTERS_AND_DIGITS = re.compile(r"[^\W_]+")


@dataclass(frozen=True)
class Captions(Feature[pl.DataFrame]):
    """A table of each post's hashed `content_words` (column "hashes") and its `WRITING` counts.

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
        """Return a text's words, with hashtags and emoji's names, but no links or stop words."""
        return self._read(text)[0]

    def _read(self, text: str) -> tuple[list[str], tuple[int, ...]]:
        """Return a text's content words and its `WRITING` counts."""
        import emoji

        text = _LINK.sub(" ", text)
        emojis = 0 if text.isascii() else emoji.emoji_count(text)
        plain = _normalised(emoji.replace_emoji(text, " ") if emojis else text)
        written, hashtags = self._split(plain), _HASHTAG.findall(plain)
        counts = (
            len(written),
            _count_listed("first_person", written),
            _count_listed("depression_hashtags", (tag.replace("_", "") for tag in hashtags)),
            len(hashtags),
            emojis,
            _count_listed("absolutist", written),
        )
        # Spell out emoji only after counting, or "full moon" would count as an absolutist word.
        # Simplify first, so that their names do not sway which script the post is judged to be in.
        if emojis:
            written = self._split(_normalised(emoji_to_words([simplified(text)], self.language)[0]))
        return [word for word in written if word not in _stop_words()], counts

    def _split(self, plain: str) -> list[str]:
        return [
            word
            for run in _LETTERS_AND_DIGITS.findall(plain)
            for word in (segment(run, self.terms) if HAN.search(run) else [run])
        ]


def require_extras() -> None:
    """Refuse to go on unless the packages for emoji and for Chinese are installed."""
    imports.require("torch", "Turning emoji into words", "emoji")
    imports.require("classic", "Segmenting Chinese", "opencc", "rjieba")


def read_dictionary(path: Path) -> tuple[str, ...]:
    """Read Chinese terms in jieba's format: each line's first field, unless it starts with #."""
    advice = "Give a text file with one Chinese term a line."
    if not path.is_file():
        raise InputError(f"{path}: there is no such file. {advice}")
    lines = (line.split() for line in as_utf8(path).decode().splitlines())
    terms = tuple(_normalised(line[0]) for line in lines if line and not line[0].startswith("#"))
    if not any(map(HAN.search, terms)):
        raise InputError(f"{path} holds no Chinese term. {advice}")
    return terms


def _normalised(text: str) -> str:
    return simplified(_APOSTROPHE.sub("", unicodedata.normalize("NFKC", text).lower()))


def _count_listed(name: str, words: Iterable[str]) -> int:
    """Count the words that are in the named list, or start with one of its stems."""
    entries, stems = word_list("captions", name), _stems(name)
    return sum(
        word in entries or (word.startswith(stems) and f"-{word}" not in entries) for word in words
    )


@cache
def _stems(name: str) -> tuple[str, ...]:
    return tuple(entry[:-1] for entry in word_list("captions", name) if entry.endswith("*"))


@cache
def _stop_words() -> frozenset[str]:
    """Return the stop words. Negations are not among them, as they reverse what follows."""
    words, kept = word_list("captions", "stop_words"), word_list("captions", "not_stop_words")
    for language in ("en", "es"):
        words |= word_list(language, "function_words") - word_list(language, "negation")
    return frozenset(_APOSTROPHE.sub("", word) for word in words - kept)
