"""Which language a cohort, or each subject, writes in."""

import threading
from collections import Counter
from contextlib import suppress
from functools import cache
from typing import Literal, TypeAlias

import polars as pl

from earlyrisk.data.cohort import Cohort

# SECTION: Tell the language of a text, with py3langid.


#: py3langid loads its model at first use, and would do so in each thread that comes meanwhile.
_lock = threading.Lock()


def identify(text: str) -> str:
    """Return the ISO 639 code of the text's language."""
    import py3langid

    with _lock:
        return str(py3langid.classify(text)[0])


@cache
def load_identifier() -> None:
    """Start to unpack the model beside other work. It takes longer than many a job."""
    import py3langid  # noqa: F401  Not on the thread, as two must not import numpy at once.

    def load() -> None:
        with suppress(Exception):  # the first real use raises it again
            identify("")

    threading.Thread(target=load).start()


# SECTION: Which language a cohort, or each subject, writes in.


#: A model's setting. "auto" is settled at fit.
Language: TypeAlias = Literal["auto", "en", "es", "zh"]

#: Of each subject: to vote on the cohort's language, and to tell that of each of many.
_CHARACTERS, _FEWER_CHARACTERS = 2000, 500
#: To tell each language's share of a cohort's text: so many posts, and so much of each.
_POSTS, _CHARACTERS_OF_A_POST = 300, 300
#: What py3langid calls numbers, markup and the like.
NO_LANGUAGE = "zxx"


def language_of(cohort: Cohort) -> str:
    """Return the ISO 639 code of the language that most of the subjects' text is in."""
    votes = Counter[str]()
    for _, language, size in _sampled(cohort, 200, _CHARACTERS):
        votes[language] += size
    return votes.most_common(1)[0][0]


def languages_of(cohort: Cohort, most: int = 1000) -> pl.Series:
    """Return each subject's language, with null for those without text or past a sample."""
    sampled = _sampled(cohort, most, _FEWER_CHARACTERS)
    found = {subject: language for subject, language, size in sampled if size}
    return pl.Series("language", map(found.get, cohort.subjects), pl.String)


def bytes_by_language(posts: pl.DataFrame) -> Counter[str]:
    """Return how much of a sample of posts is in each language, as one subject may use several."""
    texts = posts["text"].gather_every(len(posts) // (100 * _POSTS) + 1)
    texts = texts.str.head(_CHARACTERS_OF_A_POST).str.replace_all(r"https?://\S+|[^\pL\pM']+", " ")
    texts = texts.filter(texts.str.contains(r"\pL"))
    found = Counter[str]()
    for text in texts.sample(min(_POSTS, len(texts)), seed=0):
        found[identify(text)] += len(text.encode())
    del found[NO_LANGUAGE]
    return found


def _sampled(cohort: Cohort, most: int, characters: int) -> list[tuple[str, str, int]]:
    sampled = cohort.subjects[:: -(-len(cohort.subjects) // most)]
    texts = (
        cohort.posts.filter(pl.col("subject").is_in(sampled))
        .group_by("subject", maintain_order=True)
        .agg(pl.col("text").head(characters).str.join(" ").str.head(characters))
    )
    return [
        (subject, identify(text), len(text) * any(map(str.isalpha, text)))
        for subject, text in texts.rows()
    ]
