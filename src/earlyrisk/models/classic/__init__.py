"""The three models of Ramiandrisoa and Mothe (2020). They need the extra `classic`."""

from earlyrisk.models.classic.combined import ForestDoc2vec
from earlyrisk.models.classic.doc2vec import Doc2vec
from earlyrisk.models.classic.feature_forest import FeatureForest

__all__ = ["Doc2vec", "FeatureForest", "ForestDoc2vec"]
