"""Metrics of the order that scores put subjects in.

`weights` has a row for each resample, and says how many times each subject counts in it.
A metric is NaN if any score is.
"""

import numpy as np

from earlyrisk.arrays import Bools, Floats


def auc(labels: Bools, scores: Floats, weights: Floats) -> Floats:
    positives, controls = _counts_by_score(labels, scores, weights)
    wins = (controls * (positives.cumsum(-1) - positives / 2)).sum(-1)
    return ratio(wins, positives.sum(-1) * controls.sum(-1))


def plain_auc(labels: Bools, scores: Floats) -> float:
    return float(auc(labels, scores, np.ones((1, len(scores))))[0])


def average_precision(labels: Bools, scores: Floats, weights: Floats) -> Floats:
    positives, controls = _counts_by_score(labels, scores, weights)
    precision = positives.cumsum(-1) / np.maximum((positives + controls).cumsum(-1), 1)
    return ratio((positives * precision).sum(-1), positives.sum(-1))


def top_of_ranking(labels: Bools, scores: Floats, weights: Floats) -> dict[str, Floats]:
    """Return eRisk's P@10, NDCG@10 and NDCG@100. Tied subjects keep their input order."""
    if np.isnan(scores).any():
        return dict.fromkeys(["p10", "ndcg10", "ndcg100"], np.full(len(weights), np.nan))
    order = np.argsort(-scores, kind="stable")
    at_risk = labels[order]
    last_rank = weights[:, order].cumsum(-1)[:, at_risk].astype(int)
    copies = weights[:, order[at_risk]].astype(int)

    def gains(worth: Floats) -> tuple[Floats, Floats]:
        """The worth of the ranks that subjects at risk hold, and the most that it could be."""
        worth_so_far = np.concatenate([[0], worth.cumsum()])
        after, before, ideal = (
            worth_so_far.take(rank, mode="clip")
            for rank in (last_rank, last_rank - copies, copies.sum(-1))
        )
        return (after - before).sum(-1), ideal

    # Järvelin and Kekäläinen's discount, not scikit-learn's: ranks 1 and 2 both weigh 1.
    discount = 1 / np.log2(np.arange(1, 101).clip(2))
    return {
        "p10": gains(np.ones(10))[0] / 10,
        "ndcg10": ratio(*gains(discount[:10])),
        "ndcg100": ratio(*gains(discount)),
    }


def ratio(part: Floats, whole: Floats) -> Floats:
    """Divide, with NaN where there is nothing to divide by."""
    return part / np.where(whole > 0, whole, np.nan)


def _counts_by_score(labels: Bools, scores: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Count the subjects at risk and the controls at each distinct score, highest first."""
    if np.isnan(scores).any():
        return np.full((len(weights), 1), np.nan), np.full((len(weights), 1), np.nan)
    order = np.argsort(-scores)
    starts = np.unique(-scores[order], return_index=True)[1]
    ranked = weights[:, order]
    positives = ranked * labels[order]
    if len(starts) < len(scores):
        positives, ranked = (np.add.reduceat(one, starts, axis=-1) for one in (positives, ranked))
    return positives, ranked - positives
