"""What a run says of one subject in one round, in each of the tasks' shapes."""

import json
import math
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from earlyrisk._utils.errors import InputError
from earlyrisk.campaign.protocols import server_of
from earlyrisk.data.columns.label_options import names_in
from earlyrisk.data.targets import class_key
from earlyrisk.metrics.tasks.task import Server, Task

# SECTION: What a run says of one subject in one round, in each of the tasks' shapes.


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


# SECTION: The body of a POST: written by the client, and read by the rehearsal server.


def write(server: Server, answers: Answers, emissions: Mapping[str, Any]) -> bytes:
    if server.protocol == "erisk":
        entries = [
            {"nick": subject, "decision": answer.value, "score": answer.score}
            for subject, answer in answers.items()
        ]
        return json.dumps(entries).encode()
    payload = {"predictions": {subject: answer.value for subject, answer in answers.items()}}
    if key := EXTRA_KEYS.get(server.answer):
        payload[key] = {subject: answer.extra for subject, answer in answers.items()}
    # As the organisers' own client has it: NaN for what is absent, and JSON inside a JSON string.
    payload["emissions"] = {key: math.nan if one is None else one for key, one in emissions.items()}
    return json.dumps([json.dumps(payload)]).encode()


def read(server: Server, body: bytes) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return each subject's unchecked value, and the emissions. ValueError says what is wanted."""
    key = EXTRA_KEYS.get(server.answer)
    try:
        sent = json.loads(body)
        if server.protocol == "erisk":
            return {entry["nick"]: (entry["decision"], entry["score"]) for entry in sent}, {}
        (payload,) = sent
        payload = json.loads(payload) if isinstance(payload, str) else payload
        values = {**payload["predictions"]}
        if key:
            values = {subject: (one, payload[key].get(subject)) for subject, one in values.items()}
        return values, {**payload["emissions"]}
    except (AttributeError, LookupError, RecursionError, TypeError, ValueError):
        if server.protocol == "erisk":
            raise ValueError("a JSON list of objects with nick, decision and score") from None
        keys = ", ".join(filter(None, ["predictions", key]))
        raise ValueError(f"a JSON list of one object, with {keys} and emissions") from None
