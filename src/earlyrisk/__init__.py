"""Early risk detection on people's timelines. A research aid, never a diagnosis."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from earlyrisk.cohort import Cohort as Cohort
    from earlyrisk.contract import check as check
    from earlyrisk.converting import convert as convert
    from earlyrisk.converting import write as write
    from earlyrisk.detector import Detector as Detector
    from earlyrisk.downloading import download as download
    from earlyrisk.errors import InputError as InputError
    from earlyrisk.evaluation import Evaluation as Evaluation
    from earlyrisk.evaluation import evaluate as evaluate
    from earlyrisk.feature_tables import compare_rankings as compare_rankings
    from earlyrisk.feature_tables import feature_table as feature_table
    from earlyrisk.feature_tables import rank_features as rank_features
    from earlyrisk.features.encoder import Encoder as Encoder
    from earlyrisk.inspecting import inspect as inspect
    from earlyrisk.models import Model as Model
    from earlyrisk.multimodal import nearest_words as nearest_words
    from earlyrisk.multimodal import picture_accuracy as picture_accuracy
    from earlyrisk.multimodal import picture_degrees as picture_degrees
    from earlyrisk.multimodal import word_similarity as word_similarity
    from earlyrisk.policies import Chunks as Chunks
    from earlyrisk.policies import CohortRank as CohortRank
    from earlyrisk.policies import Step as Step
    from earlyrisk.policies import Steps as Steps
    from earlyrisk.policies import Threshold as Threshold
    from earlyrisk.profiles import symptoms as symptoms
    from earlyrisk.purging import purge as purge
    from earlyrisk.readers import read as read
    from earlyrisk.readers.runs import read_run as read_run
    from earlyrisk.readers.streaming import scan as scan
    from earlyrisk.run import Run as Run
    from earlyrisk.scoring.readings import score as score
    from earlyrisk.selecting import select as select
else:  # Names are imported at first use, so that the command starts at once.
    _PUBLIC = {
        "cohort": ["Cohort"],
        "contract": ["check"],
        "converting": ["convert", "write"],
        "detector": ["Detector"],
        "downloading": ["download"],
        "errors": ["InputError"],
        "evaluation": ["Evaluation", "evaluate"],
        "feature_tables": ["compare_rankings", "feature_table", "rank_features"],
        "features.encoder": ["Encoder"],
        "inspecting": ["inspect"],
        "models": ["Model"],
        "multimodal": ["nearest_words", "picture_accuracy", "picture_degrees", "word_similarity"],
        "policies": ["Chunks", "CohortRank", "Step", "Steps", "Threshold"],
        "profiles": ["symptoms"],
        "purging": ["purge"],
        "readers": ["read"],
        "readers.runs": ["read_run"],
        "readers.streaming": ["scan"],
        "run": ["Run"],
        "scoring.readings": ["score"],
        "selecting": ["select"],
    }
    _HOMES = {name: home for home, names in _PUBLIC.items() for name in names}
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'earlyrisk' has no attribute {name!r}")
        return getattr(import_module(f"earlyrisk.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
