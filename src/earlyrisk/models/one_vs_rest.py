"""Classes, levels and labels for any model, by one-vs-rest.

The model is fitted once for each yes-or-no question: "this class?" or "this level or a higher
one?". A logistic regression, the head, is fitted to the out-of-fold scores for all the questions,
and turns them into the classes' probabilities.
"""

from collections.abc import Sequence
from itertools import product

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_softmax, logit, softmax

from earlyrisk._utils.arrays import Arrays, Floats, Ints
from earlyrisk.data.states import merged, prefixed, under
from earlyrisk.data.targets import Labels, Target
from earlyrisk.features.batch import Batch
from earlyrisk.metrics.folds import class_sizes
from earlyrisk.models.base import Model
from earlyrisk.models.calibration import log_loss, post_weights
from earlyrisk.models.fitting import FEWEST_PER_CLASS, as_signals, fit_and_score
from earlyrisk.models.validation import checked_advance

#: The L2 penalty of the final regression, which weighs as much as so many subjects.
_PENALTY = 4.0


def fit_classes(model: Model, scores: Floats, batch: Batch, labels: Labels, seed: int) -> Arrays:
    """Return more arrays for a fitted model, given its out-of-fold `scores` for being at risk."""
    questions, inputs = _questions(labels, batch.groups), [_head_input(model, scores)]
    learned: Arrays = {"questions": np.array(len(questions))}
    for submodel, number, prefix in _binary_fits(model, len(questions)):
        of_question, scores = fit_and_score(submodel, batch, questions[number], seed)
        learned |= prefixed(of_question, prefix)
        inputs.append(_head_input(submodel, scores))
    shares, weight = labels.shares[batch.timelines.owner], post_weights(batch.timelines.k)
    head = _fit_head(np.column_stack(inputs), shares, weight, labels.target.exclusive)
    return learned | {"questions.head": head}


def advance_classes(
    model: Model, learned: Arrays, target: Target, batch: Batch, states: Sequence[Arrays]
) -> tuple[Floats, Floats, list[Arrays]]:
    """Return the scores for being at risk, each post's class probabilities, and new states."""
    scores, new_states = checked_advance(model, learned, batch, states)
    inputs, head = [_head_input(model, scores)], learned["questions.head"]
    for submodel, _, prefix in _binary_fits(model, int(learned["questions"])):
        earlier = [under(state, prefix) for state in states]
        answer, of_question = checked_advance(submodel, under(learned, prefix), batch, earlier)
        new_states = merged(new_states, [prefixed(state, prefix) for state in of_question])
        inputs.append(_head_input(submodel, answer))
    logits = np.column_stack(inputs) @ head[:-1] + head[-1]
    if not target.exclusive:
        return scores, expit(logits), new_states
    if not model.gives_probability:
        return scores, softmax(logits, axis=1), new_states
    # The score is calibrated already. So the classes that alert divide it among themselves, and the
    # others divide the rest.
    risk, probabilities = as_signals(model, scores)["score"][:, None], np.empty_like(logits)
    for side, share in ((target.alerting, risk), (~target.alerting, 1 - risk)):
        probabilities[:, side] = share * softmax(logits[:, side], axis=1)
    return scores, probabilities, new_states


def _questions(labels: Labels, groups: Ints) -> list[Floats]:
    """Return the soft labels of each distinct question, of which the first is "at risk?".

    A question needs several people on each side, as one person's cases all lie in one fold.
    """
    shares, asked = labels.shares, [labels.target.risk(labels.shares)]
    candidates = list(shares.T)
    if labels.target.kind == "levels":
        candidates = list(1 - shares.cumsum(axis=1).T)
    for yes in (candidate.clip(0, 1).round(9) for candidate in candidates):
        is_new = not any(np.allclose(yes, old) or np.allclose(yes, 1 - old) for old in asked)
        if is_new and min(class_sizes(yes >= 0.5, groups)) >= FEWEST_PER_CLASS:
            asked.append(yes)
    return asked


def _binary_fits(model: Model, questions: int) -> list[tuple[Model, int, str]]:
    """Return the model, the question's number and the prefix of the arrays, for each further fit.

    The model itself on the first question is left out, as that is its ordinary fit.
    """
    pairs = product((model, *model.needs().second_opinions), range(questions))
    return [(fitted, number, f"question{number}.{fitted.name}.") for fitted, number in pairs][1:]


def _head_input(model: Model, answer: Floats) -> Floats:
    """Return a model's scores on a scale that suits the head: as logits, or else compressed."""
    scores = as_signals(model, answer)["score"]
    inputs: Floats = logit(0.001 + 0.998 * scores) if model.gives_probability else np.asinh(scores)
    return inputs


def _fit_head(inputs: Floats, shares: Floats, weight: Floats, exclusive: bool) -> Floats:
    """Fit the head to soft labels, which scikit-learn's regression does not take.

    Return a row of weights for each input and then a row of biases, with a column for each class.
    """
    centre, spread = inputs.mean(axis=0), inputs.std(axis=0).clip(1e-6)
    rows = np.column_stack([(inputs - centre) / spread, np.ones(len(inputs))])
    penalty = np.append(np.full(len(centre), _PENALTY), 0.05)[:, None]

    def objective(flat: Floats) -> tuple[float, Floats]:
        head = flat.reshape(len(penalty), -1)
        logits = rows @ head
        if exclusive:
            log_chances = log_softmax(logits, axis=1)
            loss, slopes = -shares * log_chances, np.exp(log_chances) - shares
        else:
            loss, slopes = log_loss(logits, shares)
        gradient = (rows.T * weight) @ slopes + penalty * head
        return weight @ loss.sum(axis=1) + (penalty * head**2).sum() / 2, gradient.ravel()

    start = np.zeros(len(penalty) * shares.shape[1])
    head = minimize(objective, start, jac=True, method="L-BFGS-B").x.reshape(len(penalty), -1)
    weights = head[:-1] / spread[:, None]
    return np.vstack([weights, head[-1] - centre @ weights])
