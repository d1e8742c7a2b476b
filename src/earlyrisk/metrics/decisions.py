"""Metrics of alerts and their delay.

Subjects lie along the last axis. `weights` says how many times each counts, so that one call
scores many resamples; or `alerted` and `k` have many rows, and one call scores many policies.
"""

import numpy as np
from scipy.special import expit

from earlyrisk._utils.arrays import Bools, Floats, Ints
from earlyrisk.metrics.ranking import share
from earlyrisk.metrics.tasks.task import Task

#: Every result has ERDE for these deadlines, besides those of its task.
_DEADLINES = (5, 30, 50)


def decision_metrics(
    labels: Bools, alerted: Bools, k: Ints | Floats, weights: Floats, task: Task
) -> dict[str, Floats]:
    """Return precision, recall, F1, ERDE, latency and speed. Undefined values are NaN.

    `k` is that of each subject's alert, if they have one. Someone at risk whose `k` is infinite
    counts in the medians as later than any alert.
    """
    delay, weight = k[..., labels] + task.delay_offset, weights[..., labels]
    hits = weight * alerted[..., labels]
    positives, controls = weight.sum(-1), weights[..., ~labels].sum(-1)
    subjects = positives + controls
    true_alerts = hits.sum(-1)
    false_alerts = (weights[..., ~labels] * alerted[..., ~labels]).sum(-1)
    missed, cleared = positives - true_alerts, controls - false_alerts

    recall = share(true_alerts, positives)
    f1 = share(2 * true_alerts, 2 * true_alerts + false_alerts + missed)
    control_f1 = share(2 * cleared, 2 * cleared + false_alerts + missed)
    classes_seen = 1.0 * (positives + false_alerts > 0) + (controls + missed > 0)
    fixed_costs = false_alerts * positives / subjects + missed
    deadlines = sorted({*_DEADLINES, *task.deadlines})
    late_costs = {o: (hits * expit(delay - o)).sum(-1) for o in deadlines}
    middle_delays = middle_pair(delay, np.where(np.isinf(delay), weight, hits))
    rate = task.penalty_rate or np.nan
    speed = 1 - (2 * expit(rate * (middle_delays - 1)) - 1).mean(0)
    if task.penalty_rate and task.zero_speed_without_hits:
        speed = np.nan_to_num(speed)
    return {
        "precision": share(true_alerts, true_alerts + false_alerts),
        "recall": recall,
        "f1": f1,
        "macro_f1": (f1 + control_f1) / classes_seen,
        "sensitivity": np.where(positives > 0, recall, np.nan),
        "specificity": np.where(controls > 0, share(cleared, controls), np.nan),
        **{f"erde{o}": (cost + fixed_costs) / subjects for o, cost in late_costs.items()},
        "latency_tp": middle_delays.mean(0),
        "speed": speed,
        "f_latency": f1 * speed,
    }


def delay_after(chunk: Ints, posts: Ints, count: int) -> Ints:
    """Return the delay that eRisk charged after a chunk, for a timeline of so many posts.

    For a timeline with fewer posts than the `count` of chunks, it is 0 until the last chunk.
    """
    return np.where(chunk < count, posts // count * chunk, posts)


def chunk_of(k: Ints, posts: Ints, count: int) -> Ints:
    """Return the first chunk whose delay covers the k-th post."""
    size = posts // count
    return np.where(size > 0, -(-k // size.clip(1)), count).clip(max=count)


def middle_pair(values: Ints | Floats, counts: Floats) -> Floats:
    """Return the two middle values, each value repeated `counts` times. NaN if there are none."""
    if not values.shape[-1]:
        return np.full((2, *counts.shape[:-1]), np.nan)
    order = np.broadcast_to(np.argsort(values), counts.shape)
    ascending = np.broadcast_to(np.sort(values), counts.shape)
    reached = np.take_along_axis(counts, order, -1).cumsum(-1)
    total = reached[..., -1:]
    places = [(2 * reached >= total).argmax(-1), (2 * reached > total).argmax(-1)]
    pair = np.stack([np.take_along_axis(ascending, place[..., None], -1) for place in places])
    return np.where(total > 0, pair, np.nan)[..., 0]
