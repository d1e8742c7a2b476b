"""Mark the subjects that a run's detectors were trained on, in the client and in a rehearsal."""

from collections.abc import Sequence

import safetensors.numpy

from earlyrisk.cohort import Cohort
from earlyrisk.detector.acquaintance import Acquaintance
from earlyrisk.states import prefixed, under

#: A rehearsal's rounds have this header. No other server is told whom a detector knows.
REHEARSAL_HEADER = "Earlyrisk-Rehearsal"


def known_among(cohort: Cohort, acquaintances: Sequence[Acquaintance]) -> set[str]:
    flags = (zip(cohort.subjects, one.among(cohort), strict=True) for one in acquaintances)
    return {subject for pairs in flags for subject, is_known in pairs if is_known}


def packed(acquaintances: Sequence[Acquaintance]) -> bytes:
    parts = [prefixed(one.to_arrays(), f"{place}/") for place, one in enumerate(acquaintances)]
    return safetensors.numpy.save({name: one for part in parts for name, one in part.items()})


def unpacked(body: bytes) -> list[Acquaintance]:
    arrays = safetensors.numpy.load(body)
    places = {name.partition("/")[0] for name in arrays}
    return [Acquaintance.from_arrays(under(arrays, f"{place}/")) for place in places]
