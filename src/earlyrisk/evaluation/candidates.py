"""The detectors that an evaluation compares, by the names that its results give them."""

from collections import Counter
from collections.abc import Iterable, Mapping
from copy import copy
from itertools import combinations

from earlyrisk._utils.errors import InputError
from earlyrisk.data.cohort import Cohort
from earlyrisk.detector.detector import Detector
from earlyrisk.models.base import Model
from earlyrisk.models.settings import with_sources


def by_name(detectors: Iterable[Detector]) -> dict[str, Detector]:
    """Number the repeats of a model, as when its settings are compared."""
    named, seen = {}, Counter[str]()
    for detector in detectors:
        seen[name := detector.model.name] += 1
        named[name if seen[name] == 1 else f"{name}-{seen[name]}"] = detector
    if not named:
        raise InputError("No model is named. Name one, such as 'evidence'.")
    return named


def suited_to(
    detectors: Mapping[str, Detector], cohort: Cohort, *, ablate: bool
) -> dict[str, Detector]:
    """`ablate` gives each model once for each combination of its sources, all of them first."""
    models = {name: one.model.suited_to(cohort) for name, one in detectors.items()}
    if not ablate:
        return {name: _with(detectors[name], model) for name, model in models.items()}
    if all(len(model.sources()) == 1 for model in models.values()):
        raise InputError(
            "--ablate needs several sources: posts with pictures or behaviour besides text, and "
            "the model evidence or multimodal-cnn."
        )
    return {
        f"{name}-{'+'.join(use)}": _with(detectors[name], with_sources(model, use))
        for name, model in models.items()
        for size in range(len(model.sources()), 0, -1)
        for use in combinations(model.sources(), size)
    }


def _with(detector: Detector, model: Model) -> Detector:
    detector = copy(detector)
    detector.model = model
    return detector
