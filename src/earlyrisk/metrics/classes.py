"""Metrics of classes, levels, several labels and soft labels.

Subjects lie along the rows, and classes along the columns. `weights` has a row for each resample.
"""

from dataclasses import dataclass

import numpy as np

from earlyrisk._utils.arrays import Bools, Floats
from earlyrisk.data.targets import Labels, Target
from earlyrisk.metrics.ranking import ratio, share


@dataclass(frozen=True)
class Confusion:
    """A confusion matrix, with the true classes as rows and the predicted ones as columns.

    Where a subject can have several labels, each label has a row of its four outcomes instead.
    """

    rows: tuple[str, ...]
    columns: tuple[str, ...]
    counts: list[list[int]]

    @classmethod
    def of(cls, target: Target, shares: Floats, prediction: Bools) -> "Confusion":
        truth = target.likeliest(shares)
        if target.exclusive:
            return cls(target.classes, target.classes, (truth.T.astype(int) @ prediction).tolist())
        cells = [truth & prediction, truth & ~prediction, ~truth & prediction, ~truth & ~prediction]
        columns = ("found", "missed", "falsely given", "rightly not given")
        return cls(target.classes, columns, np.sum(cells, axis=1).T.tolist())


def class_metrics(labels: Labels, prediction: Bools, weights: Floats) -> dict[str, Floats]:
    """Return the accuracy, and the macro and micro means of precision, recall and F1.

    A class counts in a macro mean if it is among the labels or the predictions, as in scikit-learn.
    Where a subject can have several labels, all of them count.
    """
    target, truth = labels.target, labels.target.likeliest(labels.shares)
    hits, true, predicted = weights @ (truth & prediction), weights @ truth, weights @ prediction
    counts = (true + predicted > 0) | (not target.exclusive)

    def macro(part: Floats, whole: Floats) -> Floats:
        return ratio(share(part, whole).sum(-1), counts.sum(-1))

    exact = weights @ (truth == prediction).all(axis=1)
    values = {
        "accuracy": exact / weights.sum(-1),
        "macro_precision": macro(hits, predicted),
        "macro_recall": macro(hits, true),
        "macro_f1": macro(2 * hits, true + predicted),
        "micro_precision": share(hits.sum(-1), predicted.sum(-1)),
        "micro_recall": share(hits.sum(-1), true.sum(-1)),
        "micro_f1": share(2 * hits.sum(-1), (true + predicted).sum(-1)),
    }
    if target.kind == "levels":
        # As in Gaur et al., too high a level is a false positive, and too low a false negative.
        error = prediction.argmax(axis=1) - truth.argmax(axis=1)
        above, below = weights @ (error > 0), weights @ (error < 0)
        values["graded_precision"] = share(exact, exact + above)
        values["graded_recall"] = share(exact, exact + below)
        values["graded_f"] = 2 * exact / (2 * exact + above + below)
    return values


def alerts_as_classes(at_risk: Bools, alerted: Bools, weights: Floats) -> dict[str, Floats]:
    """Return the metrics of two classes: at risk, and not."""
    truth, prediction = (np.column_stack([flags, ~flags]) for flags in (at_risk, alerted))
    target = Target("classes", ("at risk", "control"), ("at risk",))
    return class_metrics(Labels([], 1.0 * truth, target), prediction, weights)


def regression_metrics(
    labels: Labels, probabilities: Floats, weights: Floats, *, by_class: bool = False
) -> dict[str, Floats]:
    """Return RMSE and Pearson's r, as means over the classes. Hard levels are scored as numbers."""
    truth, target = labels.shares, labels.target
    if target.kind == "levels" and not target.soft:
        values = target.level_values[:, None]
        truth, probabilities = truth @ values, probabilities @ values
    parts = weights / weights.sum(-1, keepdims=True)
    # Measured from the first subject's values, a constant column has a variance of exactly 0.
    x, y = probabilities - probabilities[0], truth - truth[0]

    def covariance(left: Floats, right: Floats) -> Floats:
        return np.asarray(parts @ (left * right) - (parts @ left) * (parts @ right))

    spreads = np.sqrt((covariance(x, x) * covariance(y, y)).clip(0))
    columns = {
        "rmse": np.sqrt(parts @ (probabilities - truth) ** 2),
        "pearson": ratio(covariance(x, y), spreads * (spreads > 1e-12)),
    }
    classes = target.classes if by_class and truth.shape[1] > 1 else ()
    return {key: by_column.mean(-1) for key, by_column in columns.items()} | {
        f"{key}_{name}": by_column[:, place]
        for key, by_column in columns.items()
        for place, name in enumerate(classes)
    }
