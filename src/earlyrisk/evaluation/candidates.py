"""The detectors that an evaluation compares, by the names that its results give them."""

from collections import Counter
from collections.abc import Iterable, Mapping
from copy import copy
from itertools import combinations

from earlyrisk._utils.errors import InputError
from earlyrisk.detector.detector import Detector
from earlyrisk.evaluation.split import Split
from earlyrisk.models.base import Model
from earlyrisk.models.settings import with_sources


def by_name(detectors: Iterable[Detector]) -> dict[str, Detector]:
    """Name each detector for its model. A model that comes again is numbered, as in "tfidf-2"."""
    candidates, seen = {}, Counter[str]()
    for detector in detectors:
        name = detector.model.name
        seen[name] += 1
        candidates[name if seen[name] == 1 else f"{name}-{seen[name]}"] = detector
    if not candidates:
        raise InputError("No model is named. Name one, such as 'evidence'.")
    return candidates


def prepared(candidates: Mapping[str, Detector], split: Split) -> dict[str, Detector]:
    """Settle the settings that depend on the cohort, such as its language and its sources."""
    return {
        name: _with_model(detector, detector.model.prepare(split.training, split.scored))
        for name, detector in candidates.items()
    }


def ablated(candidates: Mapping[str, Detector]) -> dict[str, Detector]:
    """Return each detector once for each combination of its sources, the fullest first."""
    sources = {name: detector.model.needs().sources for name, detector in candidates.items()}
    if all(len(offered) == 1 for offered in sources.values()):
        raise InputError(
            "--ablate needs several sources: posts with pictures or behaviour besides text, and "
            "the model evidence or multimodal-cnn."
        )
    return {
        f"{name}-{'+'.join(use)}": _with_model(detector, with_sources(detector.model, use))
        for name, detector in candidates.items()
        for size in range(len(sources[name]), 0, -1)
        for use in combinations(sources[name], size)
    }


def _with_model(detector: Detector, model: Model) -> Detector:
    detector = copy(detector)
    detector.model = model
    return detector
