"""Measure the energy that a trained detector takes to answer a round."""

from copy import copy

import numpy as np

from earlyrisk._utils.arrays import Arrays
from earlyrisk._utils.energy import Meter
from earlyrisk._utils.progress import progress
from earlyrisk.data.cohort import Cohort
from earlyrisk.data.timelines import Timelines
from earlyrisk.detector.detector import Detector
from earlyrisk.features.encoder.encoder import Encoder
from earlyrisk.metrics.decisions import chunk_of
from earlyrisk.metrics.efficiency import efficiency


def energy_a_round(detector: Detector, cohort: Cohort, meter: Meter) -> dict[str, float]:
    """Replay a cohort round by round, as in a campaign, with each post encoded afresh."""
    timelines, chunks = cohort.timelines, detector.chunks
    number = timelines.k
    if chunks:
        number = chunk_of(number, timelines.lengths[timelines.owner], chunks.count)
    sizes = np.unique(number, return_counts=True)[1]
    rounds = np.split(np.argsort(number, kind="stable"), Timelines(sizes).first[1:])

    detector = copy(detector)
    detector.chunks, encoder = None, detector.encoder
    if encoder.cache_folder:
        record = detector.fitted.encoder
        detector.encoder = Encoder(encoder.name, revision=record.revision if record else None)
    detector.advance(Cohort(cohort.posts[rounds[0]]), {})  # loading the networks is no round's cost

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
