"""Weka's chi-squared score of features: cut each into bins by MDL, then test bins by classes."""

import numpy as np

from earlyrisk._utils.arrays import Bools, Floats, Ints
from earlyrisk.data.timelines import Timelines

_TIE = 1e-9  # bits: cuts that differ by rounding alone are equally good


def chi_squared(rows: Floats, classes: Ints | Bools) -> Floats:
    """Return a score for each column: exactly 0 where no cut pays for itself. NaN is missing."""
    _, classes = np.unique(classes, return_inverse=True)
    members = np.eye(classes.max() + 1, dtype=np.int64)[classes]

    # Lay the columns' known values end to end, each column sorted, to cut them all at once.
    order = np.argsort(rows.T, axis=1)
    values = np.take_along_axis(rows.T, order, axis=1)
    known = ~np.isnan(values)
    values, columns = values[known], Timelines(known.sum(axis=1))
    before = np.zeros((len(values) + 1, members.shape[1]), np.int64)
    np.cumsum(members[order[known]], axis=0, out=before[1:])
    steps = np.flatnonzero(values[1:] != values[:-1]) + 1
    cuts = _mdl_cuts(before, steps, columns.first, columns.last + 1)

    starts = np.union1d(columns.first[columns.lengths > 0], cuts)
    observed = np.diff(before[np.append(starts, len(values))], axis=0)
    column = columns.owner[starts]
    # A class's missing values go to the bins in proportion to the bins' sizes.
    share = observed.sum(axis=1, keepdims=True) / columns.lengths[column, None]
    missing = members.sum(axis=0) - (before[columns.last + 1] - before[columns.first])
    expected = share * members.sum(axis=0)
    cells = (observed + share * missing[column] - expected) ** 2 / expected
    return np.bincount(column, cells.sum(axis=1), len(columns)).astype(np.float64)


def _mdl_cuts(before: Ints, steps: Ints, starts: Ints, ends: Ints) -> Ints:
    """Split the ranges for as long as Fayyad and Irani's test allows, and return the places.

    `before[place]` counts each class up to a place, and `steps` are where the value changes.
    """
    cuts: list[Ints] = [np.empty(0, np.int64)]
    while True:
        first = np.searchsorted(steps, starts, "right")
        choices = np.searchsorted(steps, ends) - first
        if not (choices > 0).any():
            return np.concatenate(cuts)
        starts, ends, first, choices = np.stack([starts, ends, first, choices])[:, choices > 0]
        ranges = Timelines(choices)
        owner, places = ranges.owner, steps[first[ranges.owner] + ranges.k - 1]
        cost = _bits(before[places] - before[starts][owner])
        cost += _bits(before[ends][owner] - before[places])
        best = np.flatnonzero(cost <= np.minimum.reduceat(cost, ranges.first)[owner] + _TIE)
        cut = places[best[np.searchsorted(best, ranges.first)]]
        pays = _pays(before[cut] - before[starts], before[ends] - before[cut], choices)
        cuts.append(cut[pays])
        starts, ends = np.append(starts[pays], cut[pays]), np.append(cut[pays], ends[pays])


def _pays(below: Ints, above: Ints, choices: Ints) -> Bools:
    """Weka charges for naming one of the `choices`, where the textbook has one of N - 1."""
    counts = np.stack([below + above, below, above])
    bits, present = _bits(counts), (counts > 0).sum(axis=-1)
    tables = present * bits / counts.sum(axis=-1)
    price = np.log2(choices) + np.log2(3.0 ** present[0] - 2) - (tables[0] - tables[1] - tables[2])
    pays: Bools = bits[0] - bits[1] - bits[2] > np.maximum(price, _TIE)
    return pays


def _bits(counts: Ints) -> Floats:
    """Return the entropy of each row of class counts, times its total."""
    totals = counts.sum(axis=-1)
    bits: Floats = totals * np.log2(totals.clip(1)) - (counts * np.log2(counts.clip(1))).sum(-1)
    return bits
