"""The built-in detectors' models: the score of `symptoms` for one condition, with a threshold."""

import json
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from earlyrisk.features.batch import Feature
from earlyrisk.features.encoder.encoder import Encoder
from earlyrisk.features.symptoms.levels import MEMORY
from earlyrisk.features.symptoms.measures import BySentenceModel, Measure, require_readable
from earlyrisk.features.symptoms.sentence_model import shipped_weights
from earlyrisk.features.symptoms.topics import CONDITIONS
from earlyrisk.models.policies.threshold import Threshold
from earlyrisk.models.symptoms import SymptomScore

#: Each threshold alerts 2% of ordinary timelines of 50 posts. training/thresholds.py sets them.
THRESHOLDS_FILE = Path(__file__).with_suffix(".json")
THRESHOLDS: dict[str, float] = json.loads(THRESHOLDS_FILE.read_bytes())


@dataclass(frozen=True)
class _ShippedMeasure(Feature[Measure]):
    """The sentence model, for a condition's symptoms. The thresholds hold for no other measure."""

    unit = "constant"
    uses_encoder = True

    condition: str

    def __call__(self, posts: pl.DataFrame, encoder: Encoder) -> Measure:
        require_readable(encoder)
        return BySentenceModel(tuple(CONDITIONS[self.condition]), shipped_weights())


@dataclass(frozen=True)
class BuiltIn(SymptomScore):
    """The model of a built-in detector. Its name is its condition."""

    memory: int = MEMORY

    def measure(self) -> Feature[Measure]:
        return _ShippedMeasure(self.name)

    def own_policy(self) -> Threshold:
        return Threshold(threshold=THRESHOLDS[self.name], least_k=1, consecutive=1)


class Depression(BuiltIn):
    name = "depression"


class Anxiety(BuiltIn):
    name = "anxiety"


class Eating(BuiltIn):
    name = "eating"


class Suicide(BuiltIn):
    name = "suicide"


class Gambling(BuiltIn):
    name = "gambling"


#: For --help, cli/options.py repeats the names.
BUILT_IN: dict[str, type[BuiltIn]] = {kind.name: kind for kind in BuiltIn.__subclasses__()}
