"""The 256 columns: their names, their families, and what each needs to have a value."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Literal

import numpy as np
import polars as pl

from earlyrisk._utils.arrays import Arrays, Bools
from earlyrisk._utils.errors import InputError, examples
from earlyrisk.features.hashing import hash_words
from earlyrisk.features.linguistic.word_lists import CATEGORIES
from earlyrisk.features.words import split_words

LANGUAGES = ("en", "es", "zh")
#: How many of the features count a single word that is chosen in training.
UNIGRAMS = 18

_ENGLISH, _CASED = ("en",), ("en", "es")


@dataclass(frozen=True)
class Column:
    """One of the 256 features."""

    name: str
    family: str
    #: The languages for which it has a value. If this is empty, the language does not matter.
    languages: tuple[str, ...] = ()
    #: The column of posts that it needs besides the text.
    needs: Literal["time", "kind"] | None = None
    #: Whether it counts the entries of a word list, which a user's lexicon can replace.
    listed: bool = False


def _listed(family: str, languages: tuple[str, ...], *names: str) -> list[Column]:
    return [Column(name, family, languages, listed=True) for name in names]


FEATURES = (
    *(Column(f"unigram_{index + 1}", "unigrams", LANGUAGES) for index in range(UNIGRAMS)),
    Column("adjectives", "parts_of_speech", _ENGLISH),
    Column("verbs", "parts_of_speech", _ENGLISH),
    Column("adverbs", "parts_of_speech", _ENGLISH),
    Column("nouns", "parts_of_speech", _ENGLISH),
    *_listed("style", LANGUAGES, "negation"),
    Column("capitals", "style", _CASED),
    Column("punctuation", "style"),
    Column("emoticons", "style"),
    Column("posts", "activity"),
    Column("words_per_post", "activity"),
    Column("fewest_posts", "activity", needs="kind"),
    Column("comments", "activity", needs="kind"),
    Column("words_per_comment", "activity", needs="kind"),
    Column("night", "activity", needs="time"),
    *_listed("self_reference", LANGUAGES, "i"),
    *_listed("self_reference", _CASED, "me"),
    *_listed("self_reference", LANGUAGES, "my"),
    *_listed("self_reference", _CASED, "mine"),
    *_listed("self_reference", LANGUAGES, "myself", "first_person"),
    Column("i_adjective", "self_reference", _ENGLISH),
    *_listed("self_reference", _CASED, "i_am"),
    *_listed("style", _ENGLISH, "overgeneralisation"),
    Column("past_time", "past", _ENGLISH),
    Column("past_verbs", "past", _ENGLISH),
    *_listed("past", _ENGLISH, "past_auxiliaries"),
    Column("past_time_and_verbs", "past", _ENGLISH),
    *_listed("depression", LANGUAGES, "symptoms_and_drugs", "depress"),
    *_listed("depression", _ENGLISH, "suicidal_3grams", "suicidal_5grams"),
    *_listed("sentiment", LANGUAGES, "positive", "negative", "negative_emotions"),
    *_listed("depression", LANGUAGES, "sleep"),
    Column("gunning_fog", "readability", _ENGLISH),
    Column("flesch_reading_ease", "readability", _ENGLISH),
    Column("linsear_write", "readability", _ENGLISH),
    Column("dale_chall", "readability", _ENGLISH),
    *_listed("depression", LANGUAGES, "antidepressants"),
    Column("dec_to_feb", "seasons", needs="time"),
    Column("mar_to_may", "seasons", needs="time"),
    Column("jun_to_aug", "seasons", needs="time"),
    Column("sep_to_nov", "seasons", needs="time"),
    *_listed("empath", _ENGLISH, *CATEGORIES),
)
NAMES = tuple(column.name for column in FEATURES)
FAMILIES = tuple(dict.fromkeys(column.family for column in FEATURES))

#: What is counted in each post: a count for each feature, and then the totals that turn those
#: counts into rates and readability scores.
TALLIES = (
    *NAMES,
    *(f"words_{language}" for language in LANGUAGES),
    *("words", "writings", "with_time", "with_kind"),
    *("sentences", "syllables", "long_words", "rare_words"),
)
#: The column of each name in `TALLIES`.
AT = {name: index for index, name in enumerate(TALLIES)}
#: The columns that count the words in each of `LANGUAGES`.
WORDS_IN = [AT[f"words_{language}"] for language in LANGUAGES]


def dropped_columns(names: Iterable[str], learned: Arrays | None = None) -> Bools:
    """Flag the columns that are named, singly or by family, and refuse an unknown name.

    A name `unigram_<word>` flags a column only if `learned` is given and has that word.
    """
    flags = np.zeros(len(FEATURES), bool)
    for given in names:
        name = given.strip().lower()
        words = split_words(pl.Series([name.removeprefix("unigram_")]))[0]
        if name in NAMES or name in FAMILIES:
            flags |= [name in (column.name, column.family) for column in FEATURES]
        elif not name.startswith("unigram_") or len(words) != 1 or words[0].isdigit():
            raise InputError(f"There is no feature {given!r}. {_advice(name)}")
        elif learned is not None:
            flags[:UNIGRAMS] |= learned["unigrams"] == hash_words(words)
    return flags


def _advice(name: str) -> str:
    """Return what to tell a user who gave this unknown name."""
    known = [*NAMES, *FAMILIES]
    close = [column for column in known if column == f"empath_{name}"] + get_close_matches(
        name, known
    )
    guess = f"Did you mean {examples(dict.fromkeys(close), 4)}? " if close else ""
    return f"{guess}Name a feature, unigram_<word>, or a family: {', '.join(FAMILIES)}."
