"""Early risk detection on people's timelines. A research aid, never a diagnosis."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from earlyrisk.cohort import Cohort
    from earlyrisk.contract import check
    from earlyrisk.converting import convert, write
    from earlyrisk.detector import Detector
    from earlyrisk.downloading import download
    from earlyrisk.errors import InputError
    from earlyrisk.evaluation import Evaluation, evaluate
    from earlyrisk.feature_tables import compare_rankings, feature_table, rank_features
    from earlyrisk.features.encoder import Encoder
    from earlyrisk.inspecting import inspect
    from earlyrisk.models import Model
    from earlyrisk.multimodal import (
        nearest_words,
        picture_accuracy,
        picture_degrees,
        word_similarity,
    )
    from earlyrisk.policies import Chunks, CohortRank, Step, Steps, Threshold
    from earlyrisk.profiles import symptoms
    from earlyrisk.purging import purge
    from earlyrisk.readers import read
    from earlyrisk.readers.runs import read_run
    from earlyrisk.readers.streaming import scan
    from earlyrisk.run import Run
    from earlyrisk.scoring.readings import score
    from earlyrisk.selecting import select

__all__ = [
    "Chunks",
    "Cohort",
    "CohortRank",
    "Detector",
    "Encoder",
    "Evaluation",
    "InputError",
    "Model",
    "Run",
    "Step",
    "Steps",
    "Threshold",
    "check",
    "compare_rankings",
    "convert",
    "download",
    "evaluate",
    "feature_table",
    "inspect",
    "nearest_words",
    "picture_accuracy",
    "picture_degrees",
    "purge",
    "rank_features",
    "read",
    "read_run",
    "scan",
    "score",
    "select",
    "symptoms",
    "word_similarity",
    "write",
]

# Names are imported at first use, so that the command starts at once.
_HOMES = {
    "Chunks": "policies",
    "Cohort": "cohort",
    "CohortRank": "policies",
    "Detector": "detector",
    "Encoder": "features.encoder",
    "Evaluation": "evaluation",
    "InputError": "errors",
    "Model": "models",
    "Run": "run",
    "Step": "policies",
    "Steps": "policies",
    "Threshold": "policies",
    "check": "contract",
    "compare_rankings": "feature_tables",
    "convert": "converting",
    "download": "downloading",
    "evaluate": "evaluation",
    "feature_table": "feature_tables",
    "inspect": "inspecting",
    "nearest_words": "multimodal",
    "picture_accuracy": "multimodal",
    "picture_degrees": "multimodal",
    "purge": "purging",
    "rank_features": "feature_tables",
    "read": "readers",
    "read_run": "readers.runs",
    "scan": "readers.streaming",
    "score": "scoring.readings",
    "select": "selecting",
    "symptoms": "profiles",
    "word_similarity": "multimodal",
    "write": "converting",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'earlyrisk' has no attribute {name!r}")
    return getattr(import_module(f"earlyrisk.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
