"""Imaginary subjects, who stand for the people that a small cohort happens to lack.

Resamples of eight people who were all found never hold a miss, so they would claim a sensitivity of
exactly 100%. Each resample therefore also holds one imaginary person at risk and one control, about
whom the model is wholly right or wholly wrong.
"""

from dataclasses import replace

import numpy as np

from earlyrisk._utils.arrays import Floats, Ints
from earlyrisk.metrics.folds import people_of
from earlyrisk.metrics.outcomes import Outcomes

#: A miss is an ordinary event, but a score beyond everyone else's is not. At full weight it would
#: make the intervals of scores far wider than they need be; benchmarks/intervals.py checks this.
_SCORE_WEIGHT = 0.25


def with_imaginary(outcomes: Outcomes, *, right: bool) -> Outcomes:
    """Append a subject for each class of each corpus, with the best or the worst outcome."""
    count, target = len(outcomes.labels), outcomes.labels.target
    copied = _one_of_each_class(outcomes)
    extended = outcomes.take(np.r_[np.arange(count), copied])  # This copies the arrays.
    at_risk, shares = outcomes.labels.at_risk[copied], outcomes.labels.shares[copied]
    alerted, new = at_risk == right, slice(count, None)

    extended.alerted[new] = alerted
    if len(controls := outcomes.posts[~outcomes.labels.at_risk]):
        extended.posts[new] = np.ceil(controls.mean())
    for scores in [extended.final_score, *extended.score_at.values()]:
        if scores is not None:
            known = scores[np.isfinite(scores)]
            scores[new] = np.where(
                alerted, known.max(initial=1) + 1e-6, known.min(initial=0) - 1e-6
            )
    chosen = target.choose(shares if right else 1 - shares, alerted)
    if extended.prediction is not None:
        extended.prediction[new] = chosen
    for probabilities in [extended.probabilities, *extended.probabilities_at.values()]:
        if probabilities is not None:
            probabilities[new] = shares if right else chosen
    if extended.contexts is not None:
        truth, given = extended.contexts
        given[new] = truth.target.likeliest(truth.shares[new]) == right
    # Nothing bounds a delay or a lead time, so a median of a few alerts gets no interval.
    for days in (extended.days_before, extended.days_before_first):
        if days is not None:
            days[new] = np.inf if right else -np.inf
    soonest = outcomes.alert_k[outcomes.alerted].min(initial=1)
    delays = np.full(len(copied), soonest if right else np.inf)
    score_weight = np.repeat([1, _SCORE_WEIGHT], [count, len(copied)])
    return replace(extended, alert_k=np.r_[outcomes.alert_k, delays], score_weight=score_weight)


def imaginary_weights(outcomes: Outcomes, people: Floats) -> Floats:
    """Spread the weights of an imaginary control and person at risk over the added subjects."""
    labels = outcomes.labels
    sides = labels.at_risk[_one_of_each_class(outcomes)].astype(int)
    groups = people_of(labels)
    cases = np.array([cases_per_person(groups[labels.at_risk == side]) for side in (False, True)])
    return np.asarray(people[:, sides] * cases[sides] / np.bincount(sides)[sides])


def cases_per_person(people: Ints) -> float:
    """Return the mean number of cases of a person, weighting each person by their cases."""
    sizes = np.unique(people, return_counts=True)[1]
    return float(sizes @ sizes / max(len(people), 1))


def _one_of_each_class(outcomes: Outcomes) -> Ints:
    """Return the first subject of each class in each corpus."""
    strata = outcomes.labels.strata
    if outcomes.corpus is not None:
        strata = strata + outcomes.corpus * (strata.max() + 1)
    return np.unique(strata, return_index=True)[1]
