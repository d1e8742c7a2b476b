"""Mark the subjects that a run's detectors were trained on, in the client and in a rehearsal."""

from collections.abc import Sequence

import safetensors.numpy

from earlyrisk.data.cohort import Cohort
from earlyrisk.data.states import prefixed, under
from earlyrisk.detector.fingerprints import TrainingFingerprints

#: A rehearsal's rounds have this header. No other server is told whom a detector knows.
REHEARSAL_HEADER = "Earlyrisk-Rehearsal"


def known_among(cohort: Cohort, fingerprints: Sequence[TrainingFingerprints]) -> set[str]:
    flags = (zip(cohort.subjects, one.among(cohort), strict=True) for one in fingerprints)
    return {subject for pairs in flags for subject, is_known in pairs if is_known}


def packed(fingerprints: Sequence[TrainingFingerprints]) -> bytes:
    parts = [prefixed(one.to_arrays(), f"{place}/") for place, one in enumerate(fingerprints)]
    return safetensors.numpy.save({name: one for part in parts for name, one in part.items()})


def unpacked(body: bytes) -> list[TrainingFingerprints]:
    arrays = safetensors.numpy.load(body)
    places = {name.partition("/")[0] for name in arrays}
    return [TrainingFingerprints.from_arrays(under(arrays, f"{place}/")) for place in places]
