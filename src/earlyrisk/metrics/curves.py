"""The curves of a model's runs. They are of many subjects at once, and hold no id."""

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

_MOST_ROUNDS, _THRESHOLDS, _MOST_BINS, _PEOPLE_A_BIN = 60, 120, 10, 25


@dataclass(frozen=True, eq=False)
class Cuts:
    """Shares at each distinct last score, from the highest down."""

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
class Trade:
    """What each of some rules comes to."""

    #: The shares of controls, and of those at risk, who are ever alerted.
    false_alerts: Floats
    found: Floats
    #: The mean of the posts read of those at risk, up to their alert or else to their last.
    posts: Floats


@dataclass(frozen=True, eq=False)
class Curves:
    ranking: Cuts
    #: None if the score is no probability.
    calibration: Calibration | None
    rounds: Ints
    #: By reading, after each of `rounds`.
    f1: dict[str, Floats]
    #: By class, three rows: the quartiles of the score after each of `rounds`.
    quartiles: dict[str, Floats]
    thresholds: Trade
    policy: Trade

    @classmethod
    def of(cls, repeats: Sequence[Readings]) -> "Curves":
        """Take the runs of an evaluation. A subject counts once in each repeat that scores them."""
        labels = Repeats([one.final for one in repeats]).labels
        place = {subject: row for row, subject in enumerate(labels)}
        scored = np.array([place[subject] for one in repeats for subject in one.run.subjects])
        people, pooled = people_of(labels)[scored], labels.take(scored)

        rounds = _rounds(max(int(one.round.max()) for one in repeats))
        latest = [one.run.timelines.latest(one.round, rounds[:, None]) for one in repeats]
        so_far = list(zip(repeats, latest, strict=True))
        scores = np.hstack(
            [np.where(rows < 0, np.nan, one.run.score[rows]) for one, rows in so_far]
        )
        f1 = [_f1(one, rows) for one, rows in so_far]
        calibration = None
        if all(one.is_probability for one in repeats):
            calibration = _calibration(pooled, scores[-1], people, repeats[0].cross_validated)
        return cls(
            ranking=_ranking(pooled.at_risk, scores[-1]),
            calibration=calibration,
            rounds=rounds,
            f1={reading: np.mean([one[reading] for one in f1], axis=0) for reading in f1[0]},
            quartiles={
                name: _quartiles(scores[:, members], people[members])
                for name, members in _classes(pooled).items()
                if len(np.unique(people[members])) >= FEWEST_PEOPLE
            },
            thresholds=_trade(repeats, _swept(repeats)),
            policy=_trade(repeats, [one.run.alert_k[None] for one in repeats]),
        )


def _rounds(last: int) -> Ints:
    if last <= _MOST_ROUNDS:
        return np.arange(1, last + 1)
    return np.unique(np.geomspace(1, last, _MOST_ROUNDS).round().astype(int))


def _ranking(at_risk: Bools, scores: Floats) -> Cuts:
    _, step = np.unique(-scores, return_inverse=True)
    found, false = (np.bincount(step, side).cumsum() for side in (at_risk, ~at_risk))
    return Cuts(false / false[-1], found / found[-1], found / (found + false))


def _calibration(
    labels: Labels, scores: Floats, people: Ints, cross_validated: bool
) -> Calibration:
    """Bins are of about one size, and equal scores share a bin."""
    count = np.clip(len(np.unique(people)) // _PEOPLE_A_BIN, 2, _MOST_BINS)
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
    """In chunks, a short timeline has no score before the last, so early rounds may be too few."""
    quartiles = np.full((3, len(scores)), np.nan)
    for number, (row, known) in enumerate(zip(scores, ~np.isnan(scores), strict=True)):
        if known.all() or len(np.unique(people[known])) >= FEWEST_PEOPLE:
            quartiles[:, number] = np.quantile(row[known], [0.25, 0.5, 0.75])
    return quartiles


def _swept(repeats: Sequence[Readings]) -> list[Ints]:
    """Return the k of each subject's first score to reach a threshold, or 0, in a row for each."""
    runs = [one.run for one in repeats]
    telling = [[run.timelines.highest(run.score), run.score[run.timelines.first]] for run in runs]
    levels = np.quantile(np.hstack(telling), np.linspace(0, 1, _THRESHOLDS))
    thresholds, found = np.r_[np.unique(levels), np.inf], []
    for run in runs:
        timelines = run.timelines
        # Each subject's counts lie above those of the one before, so one scan serves them all.
        floors = np.arange(len(timelines)) * len(thresholds)
        reached = np.searchsorted(thresholds, run.score, "right") + floors[timelines.owner]
        wanted = floors + np.arange(len(thresholds))[:, None]
        rows = np.searchsorted(np.maximum.accumulate(reached), wanted, "right")
        found.append(np.where(rows <= timelines.last, run.k.take(rows, mode="clip"), 0))
    return found


def _trade(repeats: Sequence[Readings], alert_ks: Sequence[Ints]) -> Trade:
    parts = []
    for one, k in zip(repeats, alert_ks, strict=True):
        at_risk, read = one.labels.at_risk, np.where(k > 0, k, one.run.k[one.run.timelines.last])
        sides = k[:, ~at_risk] > 0, k[:, at_risk] > 0, read[:, at_risk]
        parts.append([side.mean(axis=1) for side in sides])
    return Trade(*np.mean(parts, axis=0))
