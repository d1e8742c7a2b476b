"""Ramiandrisoa and Mothe's ModComb: an alert as soon as either of their two models gives one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from earlyrisk._utils.arrays import Arrays, Bools, Floats
from earlyrisk.data.cohort import Cohort
from earlyrisk.data.states import merged, prefixed, under
from earlyrisk.features.batch import Batch
from earlyrisk.models.base import Model, Needs
from earlyrisk.models.classic.doc2vec import Doc2vec
from earlyrisk.models.classic.feature_forest import FeatureForest
from earlyrisk.models.policies.base import Policy
from earlyrisk.models.policies.published import Step, Steps, four_steps
from earlyrisk.models.settings import check_settings


@dataclass(frozen=True)
class ForestDoc2vec(Model):
    """Ramiandrisoa and Mothe's ModComb, which alerts when `Doc2vec` or `FeatureForest` does.

    The score is the mean of their probabilities. It needs the extra `classic`.

    Parameters
    ----------
    size, window, epochs, l2
        The settings of `Doc2vec`, with the same defaults.
    select, drop, lexicon, trees
        The settings of `FeatureForest`, with the same defaults.

    Examples
    --------
    >>> from earlyrisk.models import ForestDoc2vec
    >>> ForestDoc2vec(size=50, trees=20).signal_names
    ('doc2vec', 'forest')
    """

    name = "forest-doc2vec"
    gives_probability = True
    signal_names = ("doc2vec", "forest")

    size: int = Doc2vec.size
    window: int = Doc2vec.window
    epochs: int = Doc2vec.epochs
    l2: float = Doc2vec.l2
    select: bool = FeatureForest.select
    drop: tuple[str, ...] = FeatureForest.drop
    lexicon: str = FeatureForest.lexicon
    trees: int = FeatureForest.trees

    def __post_init__(self) -> None:
        check_settings(self)
        self.needs()  # This makes the two parts, which check their own settings.

    def is_bound_to_language(self) -> bool:
        return True

    def own_policy(self) -> Policy:
        return Steps((*four_steps("doc2vec"), Step(0.5, signal="forest")))

    def needs(self, learned: Arrays | None = None) -> Needs:
        doc2vec = self._doc2vec.needs()
        forest = self._forest.needs(None if learned is None else under(learned, "forest."))
        features = doc2vec.features + forest.features
        return Needs(features=features, columns=forest.columns, vectoriser=doc2vec.vectoriser)

    def prepare(self, cohort: Cohort, scored: Cohort | None = None) -> Self:
        self._doc2vec.prepare(cohort)
        forest = self._forest.prepare(cohort)
        prepared = replace(self, lexicon=forest.lexicon)
        object.__setattr__(prepared, "_forest", forest)  # Only it still knows the lexicon's path.
        return prepared

    def check_cohort(self, learned: Arrays, cohort: Cohort) -> None:
        self._forest.check_cohort(under(learned, "forest."), cohort)

    def fit(self, batch: Batch, labels: Bools, seed: int) -> tuple[Arrays, None]:
        doc2vec, forest = (
            part.fit(batch, labels, seed)[0] for part in (self._doc2vec, self._forest)
        )
        return prefixed(doc2vec, "doc2vec.") | prefixed(forest, "forest."), None

    def advance(
        self, learned: Arrays, batch: Batch, states: Sequence[Arrays]
    ) -> tuple[Floats, list[Arrays]]:
        # The two parts use different names in a state, so they can share one.
        doc2vec, of_doc2vec = self._doc2vec.advance(under(learned, "doc2vec."), batch, states)
        forest, of_forest = self._forest.advance(under(learned, "forest."), batch, states)
        scores = np.column_stack([(doc2vec + forest) / 2, doc2vec, forest])
        return scores, merged(of_doc2vec, of_forest)

    @cached_property
    def _doc2vec(self) -> Doc2vec:
        return Doc2vec(size=self.size, window=self.window, epochs=self.epochs, l2=self.l2)

    @cached_property
    def _forest(self) -> FeatureForest:
        return FeatureForest(
            select=self.select, drop=self.drop, lexicon=self.lexicon, trees=self.trees
        )
