"""Check answers against the shape that their task asks for, and keep alerts final."""

import math
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from earlyrisk._utils.errors import InputError
from earlyrisk.campaign.protocols import Answer, Answers, server_of
from earlyrisk.data.columns.label_options import names_in
from earlyrisk.data.targets import class_key
from earlyrisk.metrics.tasks.task import Task

NO_CONTEXT = "none"
#: Each shape of answer, in the words of an error message.
_SHAPES = {
    "decision": "0 or 1, or a pair of that and a finite score",
    "share": "a number from 0 to 1",
    "class": "one of {classes}",
    "shares": "a number from 0 to 1 for each of {classes}",
    "class+contexts": "a pair of a class ({classes}) and its contexts ({extras}), which are none "
    "where there is no risk",
    "decision+type": "a pair of 0 or 1 and a type ({extras})",
}


def parse_answer(task: Task, value: Any) -> Answer:
    """Turn what a system returned, or a client sent, into an answer.

    A value of the wrong shape raises a ValueError that describes the right one.
    """
    try:
        return _parse(task, value.tolist() if hasattr(value, "tolist") else value)
    except (ArithmeticError, LookupError, TypeError, ValueError):
        server = server_of(task)
        names = {"classes": ", ".join(server.classes), "extras": ", ".join(server.extras)}
        raise ValueError(_SHAPES[server.answer].format(**names)) from None


def answers_from_json(rows: Mapping[str, Sequence[Any]]) -> Answers:
    """Rebuild answers from the lists that JSON makes of them."""
    return {subject: Answer(*row) for subject, row in rows.items()}


def alerts_are_final(task: Task) -> bool:
    """Return False for tasks that ask for shares, which are estimates and may go on changing."""
    return server_of(task).answer not in ("share", "shares")


def keep_alerts(task: Task, earlier: Answers, new: Answers) -> Answers:
    """Return the new answers, with each earlier alert kept together with its class and contexts.

    The score and the type of an alerted subject may still change.
    """
    if not alerts_are_final(task):
        return new
    has_type = server_of(task).answer == "decision+type"
    answers = dict(new)
    for subject, answer in new.items():
        if (old := earlier.get(subject)) and old.alert:
            extra = answer.extra if has_type else old.extra
            answers[subject] = Answer(True, answer.score, old.value, extra)
    return answers


@cache
def alert_classes(task: Task) -> frozenset[str]:
    """Return those of the server's classes that count as an alert."""
    classes = server_of(task).classes
    positive = {spelling_key(name) for name in names_in(task.labels.positive, classes)}
    if classes and not positive:
        raise InputError(f"The task {task.name} does not say which classes alert. Add [labels].")
    return frozenset(name for name in classes if spelling_key(name) in positive)


def spelling_key(name: str) -> str:
    """Return a key that a class's spellings share, such as "suffer+against", "suffer_against"."""
    return class_key(name.replace("+", " "))


def _parse(task: Task, value: Any) -> Answer:
    server = server_of(task)
    match server.answer:
        case "decision":
            return _decision(value)
        case "decision+type":
            decision, kind = value
            return _decision(decision)._replace(extra=_choice(server.extras, kind))
        case "share":
            share = _number(value, 0, 1)
            return Answer(share >= 0.5, share, share)
        case "shares":
            return _shares(task, value)
        case "class":
            return _class(task, value)
        case "class+contexts":
            name, contexts = value
            answer = _class(task, name)
            return answer._replace(extra=_contexts(server.extras, contexts, answer.alert))


def _decision(value: Any) -> Answer:
    decision, score = value if isinstance(value, tuple | list) else (value, value)
    alert = {0: False, 1: True}[decision]
    return Answer(alert, _number(score), int(alert))


def _shares(task: Task, value: Any) -> Answer:
    classes = server_of(task).classes
    listed = [value[name] for name in classes] if isinstance(value, Mapping) else value
    shares = {name: _number(share, 0, 1) for name, share in zip(classes, listed, strict=True)}
    risk = min(1.0, round(sum(shares[name] for name in alert_classes(task)), 9))
    return Answer(risk >= 0.5, risk, list(shares.values()))


def _class(task: Task, value: Any) -> Answer:
    name = _choice(server_of(task).classes, value)
    alert = name in alert_classes(task)
    return Answer(alert, float(alert), name)


def _contexts(known: Sequence[str], value: Any, alert: bool) -> str:
    named = set(value.split("#") if isinstance(value, str) else value)
    if named - {NO_CONTEXT} - set(known if alert else ()):
        raise ValueError
    return "#".join(name for name in known if name in named) or NO_CONTEXT


def _number(value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    if isinstance(value, str | bytes) or not (math.isfinite(value) and low <= value <= high):
        raise ValueError
    return float(value)


def _choice(names: Sequence[str], value: Any) -> str:
    """Return the name that equals `value`, as a plain string, or raise ValueError."""
    return names[names.index(value)]
