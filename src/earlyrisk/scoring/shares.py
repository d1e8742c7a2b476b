"""MentalRiskES's P@n, for predicted shares of annotators: as its scorer has it, and corrected.

`weights` has a row for each resample, and says how many times each subject counts in it.
"""

from collections.abc import Sequence

import numpy as np

from earlyrisk.arrays import Bools, Floats
from earlyrisk.targets import Labels


def precisions_at(
    sizes: Sequence[int], labels: Labels, predicted: Floats, weights: Floats
) -> dict[str, Floats]:
    """`predicted` has one column, of being at risk, or one for each class."""
    if predicted.shape[1] == 1:
        # The scorer truncates each share to an integer, so only a unanimous one counts.
        unanimous = labels.target.risk(labels.shares)[:, None] == 1
        ways = {
            "released": (unanimous, predicted),
            "corrected": (labels.at_risk[:, None], predicted),
        }
    else:
        # The scorer ranks each of the first two classes by the other's prediction.
        truth, swapped = labels.target.likeliest(labels.shares), predicted.copy()
        swapped[:, :2] = predicted[:, 1::-1]
        ways = {"released": (truth, swapped), "corrected": (truth, predicted)}
    values = {}
    for way, (relevant, scores) in ways.items():
        by_class = [
            _precisions(sizes, *pair, weights) for pair in zip(relevant.T, scores.T, strict=True)
        ]
        for size, mean in zip(sizes, np.mean(by_class, axis=0), strict=True):
            values[f"p{size}_{way}"] = mean * np.nan if np.isnan(scores).any() else mean
    return values


def _precisions(sizes: Sequence[int], relevant: Bools, scores: Floats, weights: Floats) -> Floats:
    """Tied subjects keep their input order. Those without a score are not on the list."""
    order = np.argsort(-scores, kind="stable")
    hits = (relevant & np.isfinite(scores))[order]
    copies = weights[:, order]
    above, copies = (copies.cumsum(-1) - copies)[:, hits], copies[:, hits]
    return np.array([(size - above).clip(0, copies).sum(-1) / size for size in sizes])
