"""Which language a cohort is written in."""

from collections import Counter
from typing import Literal, TypeAlias

import polars as pl

from earlyrisk.cohort import Cohort

#: A model's setting. "auto" is settled at fit.
Language: TypeAlias = Literal["auto", "en", "es", "zh"]

_SUBJECTS, _CHARACTERS = 200, 2000  # that are sampled


def language_of(cohort: Cohort) -> str:
    """Return the ISO 639 code of the language that most of the subjects' text is in."""
    import py3langid

    sampled = cohort.subjects[:: -(-len(cohort.subjects) // _SUBJECTS)]
    texts = (
        cohort.posts.filter(pl.col("subject").is_in(sampled))
        .group_by("subject", maintain_order=True)
        .agg(pl.col("text").str.join(" ").str.head(_CHARACTERS))["text"]
    )
    votes = Counter[str]()
    for text in texts:
        votes[py3langid.classify(text)[0]] += len(text)
    return votes.most_common(1)[0][0]
