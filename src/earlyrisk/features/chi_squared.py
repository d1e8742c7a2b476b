"""The chi-squared score of features, as Weka computes it.

Each feature is cut into bins by Fayyad and Irani's minimum description length (MDL) method. Its
score is the chi-squared statistic of the table of bins by classes.
"""

import numpy as np

from earlyrisk._utils.arrays import Bools, Floats, Ints
from earlyrisk.data.timelines import Timelines

#: Two cuts whose costs differ by fewer bits than this are equally good, as that is only rounding.
_TIE = 1e-9


def chi_squared(rows: Floats, classes: Ints | Bools) -> Floats:
    """Return each column's score, which is 0 if MDL accepts no cut. NaN marks a missing value."""
    _, classes = np.unique(classes, return_inverse=True)
    one_hot = np.eye(classes.max() + 1, dtype=np.int64)[classes]

    # Sort each column's known values and lay the columns end to end, to cut them all at once.
    order = np.argsort(rows.T, axis=1)
    values = np.take_along_axis(rows.T, order, axis=1)
    known = ~np.isnan(values)
    values, columns = values[known], Timelines(known.sum(axis=1))
    before = np.zeros((len(values) + 1, one_hot.shape[1]), np.int64)
    np.cumsum(one_hot[order[known]], axis=0, out=before[1:])
    steps = np.flatnonzero(values[1:] != values[:-1]) + 1
    cuts = _mdl_cuts(before, steps, columns.first, columns.last + 1)

    starts = np.union1d(columns.first[columns.lengths > 0], cuts)
    observed = np.diff(before[np.append(starts, len(values))], axis=0)
    column = columns.owner[starts]
    # A class's missing values go to the bins in proportion to the bins' sizes.
    share = observed.sum(axis=1, keepdims=True) / columns.lengths[column, None]
    missing = one_hot.sum(axis=0) - (before[columns.last + 1] - before[columns.first])
    expected = share * one_hot.sum(axis=0)
    cells = (observed + share * missing[column] - expected) ** 2 / expected
    return np.bincount(column, cells.sum(axis=1), len(columns)).astype(np.float64)


def _mdl_cuts(before: Ints, steps: Ints, starts: Ints, ends: Ints) -> Ints:
    """Split each range from `starts` to `ends` again and again, and return where the cuts are.

    `before[place]` holds the count of each class before that place. `steps` are the places where
    the value changes, which are the only candidates for a cut.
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
        cost = _total_entropy(before[places] - before[starts][owner])
        cost += _total_entropy(before[ends][owner] - before[places])
        best = np.flatnonzero(cost <= np.minimum.reduceat(cost, ranges.first)[owner] + _TIE)
        cut = places[best[np.searchsorted(best, ranges.first)]]
        accepted = _mdl_accepts(before[cut] - before[starts], before[ends] - before[cut], choices)
        cuts.append(cut[accepted])
        starts, ends = (
            np.append(starts[accepted], cut[accepted]),
            np.append(cut[accepted], ends[accepted]),
        )


def _mdl_accepts(below: Ints, above: Ints, choices: Ints) -> Bools:
    """Return whether each cut gains more bits than it costs, given the class counts on each side.

    Weka counts the cost of naming one of the `choices` of cut, where the original method counts
    that of naming one of N - 1.
    """
    counts = np.stack([below + above, below, above])
    bits, present = _total_entropy(counts), (counts > 0).sum(axis=-1)
    tables = present * bits / counts.sum(axis=-1)
    cost = np.log2(choices) + np.log2(3.0 ** present[0] - 2) - (tables[0] - tables[1] - tables[2])
    accepted: Bools = bits[0] - bits[1] - bits[2] > np.maximum(cost, _TIE)
    return accepted


def _total_entropy(counts: Ints) -> Floats:
    """Return the entropy of each row of class counts, times its total."""
    totals = counts.sum(axis=-1)
    bits: Floats = totals * np.log2(totals.clip(1)) - (counts * np.log2(counts.clip(1))).sum(-1)
    return bits
