"""The curves that the report draws for a model. Each is of many subjects, and holds no id."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from earlyrisk._utils.arrays import Bools, Floats, Ints
from earlyrisk.data.targets import Labels
from earlyrisk.metrics.bootstrap import VARIANCE_OF_BOTH_CLASSES, share_with_interval
from earlyrisk.metrics.decisions import decision_metrics
from earlyrisk.metrics.folds import people_of
from earlyrisk.metrics.groups import FEWEST_PEOPLE
from earlyrisk.metrics.readings import Readings
from earlyrisk.metrics.repeats import Repeats

_MOST_ROUNDS, _THRESHOLDS, _MOST_BINS, _PEOPLE_PER_BIN = 60, 120, 10, 25


@dataclass(frozen=True, eq=False)
class RankingCurve:
    """The points of the ROC and precision-recall curves: one for each distinct last score."""

    false_alerts: Floats
    recall: Floats
    precision: Floats


@dataclass(frozen=True, eq=False)
class Calibration:
    """For bins of subjects with like last scores: the mean score, and the share at risk."""

    score: Floats
    share: Floats
    interval: tuple[Floats, Floats]


@dataclass(frozen=True, eq=False)
class TradeOff:
    """Earliness against false alerts, with a value for each of some alerting rules."""

    #: The shares of controls, and of those at risk, who are ever alerted.
    false_alerts: Floats
    found: Floats
    #: The mean number of posts read of those at risk, up to their alert or else to their last.
    posts: Floats


@dataclass(frozen=True, eq=False)
class Curves:
    """All the curves of one model."""

    ranking: RankingCurve
    #: None if the score is not a probability.
    calibration: Calibration | None
    rounds: Ints
    #: The F1 after each of `rounds`, with alerts "final" and with answers "revisable".
    f1: dict[str, Floats]
    #: By class, three rows: the quartiles of the score after each of `rounds`.
    quartiles: dict[str, Floats]
    #: What a sweep of plain thresholds would do, and what the model's policy did.
    thresholds: TradeOff
    policy: TradeOff

    @classmethod
    def of(cls, repeats: Sequence[Readings]) -> "Curves":
        """Take the runs of an evaluation. A subject counts once in each repeat that scores them."""
        labels = Repeats([repeat.final for repeat in repeats]).labels
        place = {subject: row for row, subject in enumerate(labels)}
        scored = np.array([place[subject] for repeat in repeats for subject in repeat.run.subjects])
        people, pooled = people_of(labels)[scored], labels.take(scored)

        rounds = _rounds(max(int(repeat.round.max()) for repeat in repeats))
        latest = [repeat.run.timelines.latest(repeat.round, rounds[:, None]) for repeat in repeats]
        so_far = list(zip(repeats, latest, strict=True))
        scores = np.hstack(
            [np.where(rows < 0, np.nan, repeat.run.score[rows]) for repeat, rows in so_far]
        )
        f1 = [_f1(repeat, rows) for repeat, rows in so_far]
        calibration = None
        if all(repeat.is_probability for repeat in repeats):
            calibration = _calibration(pooled, scores[-1], people, repeats[0].cross_validated)
        return cls(
            ranking=_ranking(pooled.at_risk, scores[-1]),
            calibration=calibration,
            rounds=rounds,
            f1={reading: np.mean([values[reading] for values in f1], axis=0) for reading in f1[0]},
            quartiles={
                name: _quartiles(scores[:, members], people[members])
                for name, members in _classes(pooled).items()
                if len(np.unique(people[members])) >= FEWEST_PEOPLE
            },
            thresholds=_trade_off(repeats, _alerts_by_threshold(repeats)),
            policy=_trade_off(repeats, [repeat.run.alert_k[None] for repeat in repeats]),
        )


def _rounds(last: int) -> Ints:
    if last <= _MOST_ROUNDS:
        return np.arange(1, last + 1)
    return np.unique(np.geomspace(1, last, _MOST_ROUNDS).round().astype(int))


def _ranking(at_risk: Bools, scores: Floats) -> RankingCurve:
    _, step = np.unique(-scores, return_inverse=True)
    found, false = (np.bincount(step, side).cumsum() for side in (at_risk, ~at_risk))
    return RankingCurve(false / false[-1], found / found[-1], found / (found + false))


def _calibration(
    labels: Labels, scores: Floats, people: Ints, cross_validated: bool
) -> Calibration:
    """Bin the subjects by their scores. Bins are of about equal size, and ties share a bin."""
    count = np.clip(len(np.unique(people)) // _PEOPLE_PER_BIN, 2, _MOST_BINS)
    edges = np.quantile(scores, np.arange(1, count) / count)
    bins = np.searchsorted(edges, scores) == np.arange(count)[:, None]
    sizes = np.array([len(np.unique(people[members])) for members in bins])
    variance = VARIANCE_OF_BOTH_CLASSES if cross_validated else 1
    bins, risk = bins[sizes >= FEWEST_PEOPLE], labels.target.risk(labels.shares)
    found = [share_with_interval(risk[members], people[members], variance) for members in bins]
    share, low, high = np.reshape(found, (-1, 3)).T
    return Calibration(bins @ scores / bins.sum(1), share, (low, high))


def _f1(readings: Readings, latest: Ints) -> dict[str, Floats]:
    run, at_risk = readings.run, readings.labels.at_risk
    return {
        reading: decision_metrics(
            at_risk,
            flags[latest] & (latest >= 0),
            run.alert_k,
            np.ones(len(at_risk)),
            readings.task,
        )["f1"]
        for reading, flags in (("final", run.alert), ("revisable", run.answer))
        if flags is not None
    }


def _classes(labels: Labels) -> dict[str, Bools]:
    target = labels.target
    if not target.has_classes:
        return {"Controls": ~labels.at_risk, "At risk": labels.at_risk}
    flags = target.likeliest(labels.shares)
    flags = np.column_stack([flags, ~flags.any(axis=1)])
    return dict(zip([*target.classes, "(no label)"], flags.T, strict=True))


def _quartiles(scores: Floats, people: Ints) -> Floats:
    """Return the quartiles in each round, or NaN where too few people have a score by then.

    That happens in chunks, where a short timeline has no score before the last chunk.
    """
    quartiles = np.full((3, len(scores)), np.nan)
    for number, (row, known) in enumerate(zip(scores, ~np.isnan(scores), strict=True)):
        if known.all() or len(np.unique(people[known])) >= FEWEST_PEOPLE:
            quartiles[:, number] = np.quantile(row[known], [0.25, 0.5, 0.75])
    return quartiles


def _alerts_by_threshold(repeats: Sequence[Readings]) -> list[Ints]:
    """Return the k of each subject's first score to reach a threshold, or 0, in a row for each."""
    runs = [repeat.run for repeat in repeats]
    decisive = [[run.timelines.highest(run.score), run.score[run.timelines.first]] for run in runs]
    levels = np.quantile(np.hstack(decisive), np.linspace(0, 1, _THRESHOLDS))
    thresholds, found = np.r_[np.unique(levels), np.inf], []
    for run in runs:
        timelines = run.timelines
        # Count the thresholds that each score reaches. Each subject's counts are raised above those
        # of the subject before, so that a single running maximum serves all the timelines.
        floors = np.arange(len(timelines)) * len(thresholds)
        reached = np.searchsorted(thresholds, run.score, "right") + floors[timelines.owner]
        wanted = floors + np.arange(len(thresholds))[:, None]
        rows = np.searchsorted(np.maximum.accumulate(reached), wanted, "right")
        found.append(np.where(rows <= timelines.last, run.k.take(rows, mode="clip"), 0))
    return found


def _trade_off(repeats: Sequence[Readings], alert_ks: Sequence[Ints]) -> TradeOff:
    parts = []
    for repeat, k in zip(repeats, alert_ks, strict=True):
        at_risk, read = (
            repeat.labels.at_risk,
            np.where(k > 0, k, repeat.run.k[repeat.run.timelines.last]),
        )
        sides = k[:, ~at_risk] > 0, k[:, at_risk] > 0, read[:, at_risk]
        parts.append([side.mean(axis=1) for side in sides])
    return TradeOff(*np.mean(parts, axis=0))
