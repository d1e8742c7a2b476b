"""Metrics of the order that scores put subjects in.

`weights` has a row for each resample, and says how many times each subject counts in it.
A metric is NaN if any score is.
"""

from collections.abc import Sequence

import numpy as np

from earlyrisk._utils.arrays import Bools, Floats, Ints
from earlyrisk.data.targets import Labels


def auc(labels: Bools, scores: Floats, weights: Floats) -> Floats:
    return ratio(*_wins_and_pairs(labels, scores, weights))


def plain_auc(labels: Bools, scores: Floats, corpus: Ints | None = None) -> float:
    """Return the unweighted AUC or, given each subject's `corpus`, the AUC within corpora."""
    weights = np.ones((1, len(scores)))
    if corpus is None:
        return float(auc(labels, scores, weights)[0])
    return float(auc_within(corpus, labels, scores, weights)[0])


def auc_within(corpus: Ints, labels: Bools, scores: Floats, weights: Floats) -> Floats:
    """Return the AUC over pairs from one corpus, which telling the corpora apart cannot raise."""
    by_corpus = [
        _wins_and_pairs(labels[members], scores[members], weights[:, members])
        for members in corpus == np.unique(corpus)[:, None]
    ]
    return ratio(*np.sum(by_corpus, axis=0))


def average_precision(labels: Bools, scores: Floats, weights: Floats) -> Floats:
    positives, controls = _counts_by_score(labels, scores, weights)
    precision = share(positives.cumsum(-1), (positives + controls).cumsum(-1))
    return ratio((positives * precision).sum(-1), positives.sum(-1))


def top_of_ranking(labels: Bools, scores: Floats, weights: Floats) -> dict[str, Floats]:
    """Return eRisk's P@10, NDCG@10 and NDCG@100. Tied subjects keep their input order."""
    if np.isnan(scores).any():
        return dict.fromkeys(["p10", "ndcg10", "ndcg100"], np.full(len(weights), np.nan))
    order = np.argsort(-scores, kind="stable")
    at_risk = labels[order]
    last_rank = weights[:, order].cumsum(-1)[:, at_risk]
    copies = weights[:, order[at_risk]]

    def gains(worth: Floats) -> tuple[Floats, Floats]:
        """Return the worth of the ranks that those at risk hold, and the most that it could be."""
        worth_so_far = np.concatenate([[0], worth.cumsum()])
        after, before, ideal = (
            np.interp(rank, np.arange(len(worth_so_far)), worth_so_far)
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


def precisions_at(
    sizes: Sequence[int], labels: Labels, predicted: Floats, weights: Floats
) -> dict[str, Floats]:
    """Return MentalRiskES's P@n for each n in `sizes`: as its scorer was released, and corrected.

    `predicted` holds shares of annotators: one column of being at risk, or one for each class.
    """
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


def ratio(part: Floats, whole: Floats) -> Floats:
    """Divide, with NaN where there is nothing to divide by."""
    return part / np.where(whole > 0, whole, np.nan)


def share(part: Floats, whole: Floats) -> Floats:
    """Divide counts, with 0 where there is nothing to divide by, as the campaigns do."""
    return part / np.where(whole == 0, 1, whole)


def _wins_and_pairs(labels: Bools, scores: Floats, weights: Floats) -> tuple[Floats, Floats]:
    positives, controls = _counts_by_score(labels, scores, weights)
    wins = (controls * (positives.cumsum(-1) - positives / 2)).sum(-1)
    return wins, positives.sum(-1) * controls.sum(-1)


def _counts_by_score(labels: Bools, scores: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Count the subjects at risk and the controls at each distinct score, highest first."""
    if np.isnan(scores).any():
        return np.full((len(weights), 1), np.nan), np.full((len(weights), 1), np.nan)
    order = np.argsort(-scores)
    starts = np.unique(-scores[order], return_index=True)[1]
    ranked = weights[:, order]
    positives = ranked * labels[order]
    if len(starts) < len(scores):
        positives, ranked = (
            np.add.reduceat(counts, starts, axis=-1) for counts in (positives, ranked)
        )
    return positives, ranked - positives


def _precisions(sizes: Sequence[int], relevant: Bools, scores: Floats, weights: Floats) -> Floats:
    """Return P@n for each n. Ties keep their input order, and an unscored subject is no hit."""
    order = np.argsort(-scores, kind="stable")
    hits = (relevant & np.isfinite(scores))[order]
    copies = weights[:, order]
    above, copies = (copies.cumsum(-1) - copies)[:, hits], copies[:, hits]
    return np.array([(size - above).clip(0, copies).sum(-1) / size for size in sizes])
