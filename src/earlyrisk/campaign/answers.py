"""What a run says of one subject in one round, in each of the tasks' shapes."""

import math
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from earlyrisk.campaign.protocols import server_of
from earlyrisk.columns.label_options import names_in
from earlyrisk.errors import InputError
from earlyrisk.scoring.tasks import Task
from earlyrisk.targets import class_key

NO_CONTEXT = "none"
#: The shapes that have a second part, and its key in a submission.
EXTRA_KEYS = {"class+contexts": "contexts", "decision+type": "types"}
_WANTED = {
    "decision": "0 or 1, or a pair of that and a finite score",
    "share": "a number from 0 to 1",
    "class": "one of {classes}",
    "shares": "a number from 0 to 1 for each of {classes}",
    "class+contexts": "a pair of a class ({classes}) and its contexts ({extras}), which are none "
    "where there is no risk",
    "decision+type": "a pair of 0 or 1 and a type ({extras})",
}


class Answer(NamedTuple):
    alert: bool
    score: float
    #: What MentalRiskES calls the prediction: 0 or 1, a share, a class, or a list of shares.
    value: Any
    #: Contexts joined by "#", or a type.
    extra: str | None = None


Answers: TypeAlias = dict[str, Answer]


def restored(rows: Mapping[str, Sequence[Any]]) -> Answers:
    """Return the answers that JSON holds."""
    return {subject: Answer(*row) for subject, row in rows.items()}


def checked(task: Task, given: Any) -> Answer:
    """Return the answer for a system's or a client's value. ValueError says what is wanted."""
    try:
        return _read(task, given.tolist() if hasattr(given, "tolist") else given)
    except (ArithmeticError, LookupError, TypeError, ValueError):
        server = server_of(task)
        names = {"classes": ", ".join(server.classes), "extras": ", ".join(server.extras)}
        raise ValueError(_WANTED[server.answer].format(**names)) from None


def settled(task: Task, earlier: Answers, new: Answers) -> Answers:
    """Return the new answers with every earlier alert standing, and its class and contexts.

    Scores, shares and types are estimates, and go on changing.
    """
    shape = server_of(task).answer
    if shape in ("share", "shares"):
        return new
    answers = dict(new)
    for subject, answer in new.items():
        if (old := earlier.get(subject)) and old.alert:
            extra = answer.extra if shape == "decision+type" else old.extra
            answers[subject] = Answer(True, answer.score, old.value, extra)
    return answers


@cache
def alerting(task: Task) -> frozenset[str]:
    """Return the server's classes that are alerts."""
    classes = server_of(task).classes
    positive = {loose_key(name) for name in names_in(task.labels.positive, classes)}
    if classes and not positive:
        raise InputError(f"The task {task.name} does not say which classes alert. Add [labels].")
    return frozenset(name for name in classes if loose_key(name) in positive)


def loose_key(name: str) -> str:
    """One campaign spells a class both "suffer+against" and "suffer_against"."""
    return class_key(name.replace("+", " "))


def _read(task: Task, given: Any) -> Answer:
    server, extra = server_of(task), None
    if server.answer in EXTRA_KEYS:
        given, extra = given
    if server.answer == "share":
        share = _number(given, 0, 1)
        return Answer(share >= 0.5, share, share)
    if server.answer == "shares":
        listed = [given[name] for name in server.classes] if isinstance(given, Mapping) else given
        shares = dict(zip(server.classes, [_number(one, 0, 1) for one in listed], strict=True))
        risk = min(1.0, round(sum(shares[name] for name in alerting(task)), 9))
        return Answer(risk >= 0.5, risk, list(shares.values()))
    if server.answer.startswith("class"):
        name = _one_of(server.classes, given)
        alert = name in alerting(task)
        contexts = _contexts(server.extras, extra, alert) if server.answer in EXTRA_KEYS else None
        return Answer(alert, float(alert), name, contexts)
    decision, score = given if isinstance(given, tuple | list) else (given, given)
    alert = {0: False, 1: True}[decision]
    kind = _one_of(server.extras, extra) if server.answer in EXTRA_KEYS else None
    return Answer(alert, _number(score), int(alert), kind)


def _number(value: Any, least: float = -math.inf, most: float = math.inf) -> float:
    if isinstance(value, str | bytes) or not (np.isfinite(float(value)) and least <= value <= most):
        raise ValueError
    return float(value)


def _one_of(names: Sequence[str], given: Any) -> str:
    return names[names.index(given)]


def _contexts(known: Sequence[str], given: Any, alert: bool) -> str:
    named = set(given.split("#") if isinstance(given, str) else given) or {NO_CONTEXT}
    if named - {NO_CONTEXT} - set(known if alert else ()):
        raise ValueError
    return "#".join(name for name in known if name in named) or NO_CONTEXT
