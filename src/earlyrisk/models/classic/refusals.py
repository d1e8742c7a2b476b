"""Refuse input on which the features that a fit kept would all along be missing."""

from itertools import compress

import numpy as np
import polars as pl

from earlyrisk.arrays import Arrays, Bools
from earlyrisk.cohort import Cohort
from earlyrisk.errors import InputError, examples
from earlyrisk.features.batch import Batch
from earlyrisk.features.encoder import Encoder
from earlyrisk.features.linguistic import EXTRACTORS, FEATURES, subject_features
from earlyrisk.features.words import Words

_POSTS, _CHARACTERS = 300, 1000  # that are sampled
_FEWEST_WORDS = 200  # that say something of a cohort's language


def check_sources(kept: Bools, posts: pl.DataFrame) -> None:
    """Refuse posts without a column that a kept feature needs."""
    for source in sorted({"time", "kind"} - set(posts.columns)):
        if needy := [one for one in compress(FEATURES, kept) if one.needs == source]:
            raise InputError(
                f"The posts have no column {source!r}, and this detector reads it for the "
                f"features {examples(one.name for one in needy)}. Add the column, or train on "
                "posts without it."
            )


def check_language(features: Arrays, usual: Bools, cohort: Cohort) -> None:
    """Refuse a cohort in a language that some of these features cannot be counted in."""
    sampled = cohort.posts.sample(min(_POSTS, len(cohort.posts)), seed=0)
    as_one = sampled.select(subject=pl.lit(""), text=pl.col("text").str.head(_CHARACTERS))
    batch = Batch.of(Cohort(as_one), (), Encoder(), EXTRACTORS)
    if batch[Words()].list.len().sum() < _FEWEST_WORDS:
        return
    missing = usual & np.isnan(subject_features(features, batch)[0])
    if unserved := [one.name for one in compress(FEATURES, missing) if one.languages]:
        raise InputError(
            f"The posts are not in the language of training, so {len(unserved)} of this "
            f"detector's features cannot be counted: {examples(unserved)}. Train on posts in "
            "their language, or choose a multilingual model such as evidence."
        )
