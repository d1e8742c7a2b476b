"""Ramiandrisoa and Mothe's ModRF: 256 features, chi-squared selection, and a classifier."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Self

import numpy as np
import polars as pl

from earlyrisk._utils.arrays import Arrays, Bools, Floats
from earlyrisk._utils.errors import InputError, examples
from earlyrisk._utils.imports import require
from earlyrisk.data.cohort import Cohort
from earlyrisk.data.states import prefixed, under
from earlyrisk.features.batch import Batch
from earlyrisk.features.chi_squared import chi_squared
from earlyrisk.features.encoder.encoder import Encoder
from earlyrisk.features.linguistic.columns import FEATURES, dropped_columns
from earlyrisk.features.linguistic.learning import (
    EXTRACTORS,
    learn_features,
    running_features,
    subject_features,
)
from earlyrisk.features.words import Words
from earlyrisk.models.base import Model, Needs
from earlyrisk.models.classic.classifiers import Classifier, fit_classifier, probability, varying
from earlyrisk.models.policies.base import Policy
from earlyrisk.models.policies.published import Step, Steps
from earlyrisk.models.settings import OWN_FILE, check_path_known, check_settings

# SECTION: Refuse input on which the features that a fit kept would all along be missing.


_POSTS, _CHARACTERS = 300, 1000  # that are sampled
_FEWEST_WORDS = 200  # that say something of a cohort's language


def check_language(features: Arrays, usual: Bools, cohort: Cohort) -> None:
    """Refuse a cohort in a language that some of these features cannot be counted in."""
    sampled = cohort.posts.sample(min(_POSTS, len(cohort.posts)), seed=0)
    as_one = sampled.select(subject=pl.lit(""), text=pl.col("text").str.head(_CHARACTERS))
    batch = Batch.of(Cohort(as_one), EXTRACTORS, Encoder())
    if batch[Words()].list.len().sum() < _FEWEST_WORDS:
        return
    missing = usual & np.isnan(subject_features(features, batch)[0])
    if unserved := [one.name for one in compress(FEATURES, missing) if one.languages]:
        raise InputError(
            f"The posts are not in the language of training, so {len(unserved)} of this "
            f"detector's features cannot be counted: {examples(unserved)}. Train on posts in "
            "their language, or choose a multilingual model such as evidence."
        )


# SECTION: Ramiandrisoa and Mothe's ModRF: 256 features, chi-squared selection, and a classifier.


@dataclass(frozen=True)
class FeatureForest(Model):
    name = "feature-forest"
    reads = frozenset(EXTRACTORS)
    gives_probability = True

    classifier: Classifier = "forest"
    #: Whether to keep only the features whose chi-squared is above 0. If none is, all are kept.
    select: bool = True
    #: Features, or families of them, to leave out.
    drop: tuple[str, ...] = ()
    #: A file of word lists, to count in place of ours.
    lexicon: str = ""
    trees: int = 100
    l2: float = 10.0

    def __post_init__(self) -> None:
        check_settings(self)
        if dropped_columns(self.drop).all():
            raise InputError(f"The setting drop of {self.name} leaves no feature. Drop fewer.")

    def is_bound_to_language(self) -> bool:
        return True

    def own_policy(self) -> Policy:
        return Steps((Step(0.5),))

    def needs(self, learned: Arrays | None = None) -> Needs:
        kept = () if learned is None else compress(FEATURES, learned["kept"])
        needed = {feature.needs for feature in kept}
        columns = tuple(column for column in ("kind", "time") if column in needed)
        return replace(super().needs(learned), columns=columns)

    def prepare(self, cohort: Cohort, scored: Cohort | None = None) -> Self:
        require("classic", self.name, "empath", "textblob")
        if not self.lexicon:
            return self
        prepared = replace(self, lexicon=OWN_FILE)
        object.__setattr__(prepared, "_path", self._lexicon_path)  # not a field, so never saved
        return prepared

    def check_cohort(self, learned: Arrays, cohort: Cohort) -> None:
        check_language(under(learned, "features."), learned["usual"], cohort)

    def fit(self, batch: Batch, labels: Bools, seed: int) -> tuple[Arrays, None]:
        features = learn_features(batch, labels, self._lexicon_path)
        rows = subject_features(features, batch)
        kept = varying(rows) & ~dropped_columns(self.drop, features)
        if self.select and (telling := kept & (chi_squared(rows, labels) > 0)).any():
            kept = telling
        classifier = fit_classifier(
            self.classifier, rows[:, kept], labels, trees=self.trees, l2=self.l2, seed=seed
        )
        usual = kept & (np.isnan(rows).mean(axis=0) < 0.5)
        parts = prefixed(features, "features.") | prefixed(classifier, "classifier.")
        return {"kept": kept, "usual": usual} | parts, None

    def advance(
        self, learned: Arrays, batch: Batch, states: Sequence[Arrays]
    ) -> tuple[Floats, list[Arrays]]:
        rows, new_states = running_features(under(learned, "features."), batch, states)
        return probability(under(learned, "classifier."), rows[:, learned["kept"]]), new_states

    @property
    def _lexicon_path(self) -> str:
        path: str = getattr(self, "_path", self.lexicon)
        check_path_known("lexicon", path)
        return path
