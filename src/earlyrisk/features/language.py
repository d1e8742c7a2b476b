"""Identify the language of a text, of each subject and of a cohort, with py3langid."""

import threading
from collections import Counter
from math import ceil
from typing import Literal, TypeAlias

import polars as pl
import py3langid

from earlyrisk.data.cohort import Cohort

#: The values of a model's setting `language`. Training replaces "auto" by the cohort's language.
Language: TypeAlias = Literal["auto", "en", "es", "zh"]
#: py3langid's code for numbers, markup and other text in no language.
NO_LANGUAGE = "zxx"

#: py3langid loads its model at first use. Without a lock, each waiting thread would load it again.
_lock = threading.Lock()


def identify(text: str) -> str:
    """Return the ISO 639 code of the text's language."""
    with _lock:
        return str(py3langid.classify(text)[0])


def language_of(cohort: Cohort) -> str:
    """Return the ISO 639 code of the language that most of the subjects' text is in."""
    votes = Counter[str]()
    for _, language, length in _identify_subjects(cohort, max_subjects=200, max_characters=2000):
        votes[language] += length
    return votes.most_common(1)[0][0]


def languages_of(cohort: Cohort, most: int = 1000) -> pl.Series:
    """Return the language of each subject in an evenly spaced sample of at most `most`.

    Subjects outside the sample, and those without any letters, get null.
    """
    sample = _identify_subjects(cohort, max_subjects=most, max_characters=500)
    languages = {subject: language for subject, language, length in sample if length}
    return pl.Series("language", map(languages.get, cohort.subjects), pl.String)


def bytes_by_language(posts: pl.DataFrame) -> Counter[str]:
    """Return how many bytes of a sample of posts are in each language.

    Each post is identified by itself, as a subject may write in several languages.
    """
    max_posts, max_characters = 300, 300
    # Thin out a large cohort first, so that few texts have to be cleaned.
    texts = posts["text"].gather_every(len(posts) // (100 * max_posts) + 1)
    texts = texts.str.head(max_characters).str.replace_all(r"https?://\S+|[^\pL\pM']+", " ")
    texts = texts.filter(texts.str.contains(r"\pL"))
    sizes = Counter[str]()
    for text in texts.sample(min(max_posts, len(texts)), seed=0):
        sizes[identify(text)] += len(text.encode())
    del sizes[NO_LANGUAGE]
    return sizes


def _identify_subjects(
    cohort: Cohort, max_subjects: int, max_characters: int
) -> list[tuple[str, str, int]]:
    """Return each sampled subject, their language, and how many characters it was told from.

    That length is 0 if the text has no letters.
    """
    sample = cohort.subjects[:: ceil(len(cohort.subjects) / max_subjects)]
    texts = (
        cohort.posts.filter(pl.col("subject").is_in(sample))
        .group_by("subject", maintain_order=True)
        .agg(pl.col("text").head(max_characters).str.join(" ").str.head(max_characters))
    )
    return [
        (subject, identify(text), len(text) if any(map(str.isalpha, text)) else 0)
        for subject, text in texts.rows()
    ]
