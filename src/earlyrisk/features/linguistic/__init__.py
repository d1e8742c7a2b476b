"""The 256 features of Ramiandrisoa and Mothe (2020): 58 after IRIT 2018, seasons, and Empath."""

from earlyrisk.features.linguistic.columns import FAMILIES, FEATURES, dropped_columns
from earlyrisk.features.linguistic.learning import EXTRACTORS, feature_names, learn_features
from earlyrisk.features.linguistic.values import running_features, subject_features

__all__ = [
    "EXTRACTORS",
    "FAMILIES",
    "FEATURES",
    "dropped_columns",
    "feature_names",
    "learn_features",
    "running_features",
    "subject_features",
]
