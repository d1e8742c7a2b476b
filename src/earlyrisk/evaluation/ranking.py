"""The feature ranking that goes with the models which select among the 256 features."""

from collections.abc import Iterable

import numpy as np

from earlyrisk.features.batch import Batch
from earlyrisk.features.chi_squared import chi_squared
from earlyrisk.features.linguistic import FEATURES, learn_features, subject_features
from earlyrisk.models import FeatureForest, ForestDoc2vec, Model
from earlyrisk.targets import Labels


def ranked_features(
    models: Iterable[Model], batch: Batch, labels: Labels
) -> dict[str, float] | None:
    """Return each chi-squared above 0, best first. A unigram goes by its number, not its word.

    `labels` are those of the batch's first subjects, the training ones.
    """
    if not any(isinstance(model, FeatureForest | ForestDoc2vec) for model in models):
        return None
    batch = batch.take(np.arange(len(labels)))
    rows = subject_features(learn_features(batch, labels.at_risk), batch)
    scores = chi_squared(rows, labels.at_risk)
    best = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores > 0)]
    return {FEATURES[place].name: float(scores[place]) for place in best}
