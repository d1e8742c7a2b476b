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
    LINGUISTIC_FEATURES,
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

#: The check of language reads the start of so many posts, and needs so many words to judge.
_SAMPLED_POSTS, _SAMPLED_CHARACTERS, _FEWEST_WORDS = 300, 1000, 200


@dataclass(frozen=True)
class FeatureForest(Model):
    """Ramiandrisoa and Mothe's ModRF: 256 features, chi-squared selection, and a classifier.

    It needs the extra `classic`. Its own policy alerts at a probability over 0.5.

    Parameters
    ----------
    classifier : {"forest", "logistic", "svm", "bayes"}, default "forest"
        The classifier.
    select : bool, default True
        Whether to keep only the features whose chi-squared is above 0. If none is, all are kept.
    drop : tuple of str, optional
        Features, or families of them, to leave out.
    lexicon : str, optional
        A file of word lists, to count in place of the built-in ones.
    trees : int, default 100
        The number of trees in the forest.
    l2 : float, default 10.0
        The L2 penalty of logistic regression.

    Examples
    --------
    >>> import earlyrisk as er
    >>> from earlyrisk.models import FeatureForest
    >>> print(er.Detector(FeatureForest(trees=10)).fit(er.read("study/")).rule)
    alert at score > 0.5
    """

    name = "feature-forest"
    reads = frozenset(LINGUISTIC_FEATURES)
    gives_probability = True

    classifier: Classifier = "forest"
    select: bool = True
    drop: tuple[str, ...] = ()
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
        # The fit still needs the path. It is not a field, so it is never saved.
        object.__setattr__(prepared, "_path", self._lexicon_path)
        return prepared

    def check_cohort(self, learned: Arrays, cohort: Cohort) -> None:
        _check_language(under(learned, "features."), learned["usual"], cohort)

    def fit(self, batch: Batch, labels: Bools, seed: int) -> tuple[Arrays, None]:
        features = learn_features(batch, labels, self._lexicon_path)
        rows = subject_features(features, batch)
        kept = varying(rows) & ~dropped_columns(self.drop, features)
        if self.select and (informative := kept & (chi_squared(rows, labels) > 0)).any():
            kept = informative
        classifier = fit_classifier(
            self.classifier, rows[:, kept], labels, trees=self.trees, l2=self.l2, seed=seed
        )
        # These features are known for most training subjects, so new posts should have them too.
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


def _check_language(features: Arrays, usual: Bools, cohort: Cohort) -> None:
    """Refuse a cohort in a language in which some of the `usual` features cannot be counted."""
    sampled = cohort.posts.sample(min(_SAMPLED_POSTS, len(cohort.posts)), seed=0)
    one_subject = sampled.select(
        subject=pl.lit(""), text=pl.col("text").str.head(_SAMPLED_CHARACTERS)
    )
    batch = Batch.of(Cohort(one_subject), LINGUISTIC_FEATURES, Encoder())
    if batch[Words()].list.len().sum() < _FEWEST_WORDS:
        return
    missing = usual & np.isnan(subject_features(features, batch)[0])
    if lost := [column.name for column in compress(FEATURES, missing) if column.languages]:
        raise InputError(
            f"The posts are not in the language of training, so {len(lost)} of this "
            f"detector's features cannot be counted: {examples(lost)}. Train on posts in "
            "their language, or choose a multilingual model such as evidence."
        )
