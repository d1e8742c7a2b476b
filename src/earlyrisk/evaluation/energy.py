"""Measure the energy that a trained detector takes to answer a round."""

from collections.abc import Mapping
from copy import copy

import numpy as np

from earlyrisk._utils.arrays import Arrays
from earlyrisk._utils.energy import Meter
from earlyrisk._utils.errors import InputError
from earlyrisk._utils.progress import progress
from earlyrisk.data.cohort import Cohort
from earlyrisk.data.timelines import Timelines
from earlyrisk.detector.detector import Detector
from earlyrisk.evaluation.fitting import Trial
from earlyrisk.metrics.decisions import chunk_of
from earlyrisk.metrics.efficiency import efficiency


def energy_meter(energy: bool, country: str | None) -> Meter | None:
    if country and not energy:
        raise InputError("--country goes with --energy. Give that too.")
    return Meter(country) if energy else None


def energy_by_model(
    trials: Mapping[str, Trial], cohort: Cohort, meter: Meter
) -> dict[str, dict[str, float]]:
    return {name: _per_round(trial.detector, cohort, meter) for name, trial in trials.items()}


def _per_round(detector: Detector, cohort: Cohort, meter: Meter) -> dict[str, float]:
    """Replay a cohort round by round, as in a campaign, with each post encoded afresh."""
    timelines, chunks = cohort.timelines, detector.chunks
    round_of_post = timelines.k
    if chunks:
        round_of_post = chunk_of(round_of_post, timelines.lengths[timelines.owner], chunks.count)
    sizes = np.unique(round_of_post, return_counts=True)[1]
    rounds = np.split(np.argsort(round_of_post, kind="stable"), Timelines(sizes).first[1:])

    detector = copy(detector)
    # Cached embeddings would hide the cost of encoding.
    detector.chunks, detector.encoder = None, detector.encoder.without_cache()
    # Load the networks first, so that no round is charged for that.
    detector.advance(Cohort(cohort.posts[rounds[0]]), {})

    states: dict[str, Arrays] = {}
    start, readings = meter.reading(), []
    with progress("Measuring energy", len(rounds)) as report:
        for rows in rounds:
            new_posts = Cohort(cohort.posts[rows])
            with meter.running():
                states |= detector.advance(new_posts, states)[1]
            readings.append(meter.reading())
            report(1)
    return efficiency(readings, since=start) | {"rounds": len(rounds)}
