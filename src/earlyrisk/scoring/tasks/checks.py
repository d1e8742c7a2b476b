"""Make a task from plain values, and refuse those that make no sense."""

import re
from collections.abc import Callable, Mapping
from difflib import get_close_matches
from typing import Any, NamedTuple, get_args, get_type_hints

from earlyrisk.columns.label_options import LabelOptions
from earlyrisk.errors import InputError
from earlyrisk.scoring.names import title_of
from earlyrisk.scoring.tasks.task import OBJECTIVES, Server, Task
from earlyrisk.targets import Kind


class _Rule(NamedTuple):
    wanted: str
    holds: Callable[[Any], bool]


def _whole(least: int, most: int = 10_000) -> _Rule:
    return _Rule(
        f"a whole number from {least} to {most:,}",
        lambda value: type(value) is int and least <= value <= most,
    )


def _list_of(rule: _Rule) -> _Rule:
    return _Rule(
        f"a list without repeats, each {rule.wanted}",
        lambda value: (
            isinstance(value, list) and all(map(rule.holds, value)) and len({*value}) == len(value)
        ),
    )


def _one_of(literal: Any) -> _Rule:
    return _Rule(f"one of {', '.join(get_args(literal))}", get_args(literal).__contains__)


def _matching(wanted: str, pattern: str) -> _Rule:
    return _Rule(wanted, lambda one: isinstance(one, str) and bool(re.fullmatch(pattern, one)))


_TEXT = _matching("text in quotes", r"\S.*")
_TEXTS, _COUNTS = _list_of(_TEXT), _list_of(_whole(1))
_ADDRESS = _matching("a part of an address, such as task1", r"[\w-]+(/[\w-]+)*")
_METRICS = _list_of(
    _Rule(
        "a metric's key, such as macro_f1 or erde30",
        lambda value: isinstance(value, str) and len(value) < 200 and bool(title_of(value)),
    )
)
_TABLE = _Rule("a table", lambda value: isinstance(value, dict))
_OF_TASK = {
    "name": _TEXT,
    "deadlines": _COUNTS,
    "penalty_rate": _Rule(
        "a number over 0, such as 0.0078",
        lambda value: type(value) in (int, float) and 0 < value < 100,
    ),
    "delay_offset": _whole(0),
    "zero_speed_without_hits": _Rule("true or false", lambda value: value is True),
    "shortest_reading": _whole(0),
    "chunks": _whole(1),
    "ranking_ks": _COUNTS,
    "precision_at": _COUNTS,
    "contexts": _TEXTS,
    "metrics": _METRICS,
    "rank_by": _METRICS,
    "optimize": _matching(*OBJECTIVES),
    "gold": _TEXT,
    "labels": _TABLE,
    "server": _TABLE,
}
_OF_LABELS = dict.fromkeys(["target", "positive", "levels", "known"], _TEXTS) | {
    "kind": _one_of(Kind)
}
_OF_SERVER = {
    "protocol": _one_of(get_type_hints(Server)["protocol"]),
    "fetch": _ADDRESS,
    "submit": _ADDRESS,
    "answer": _one_of(get_type_hints(Server)["answer"]),
    "classes": _TEXTS,
    "extras": _TEXTS,
    "runs": _whole(1, 100),
}
_NAMES_NEEDED = {
    "class": ["classes"],
    "shares": ["classes"],
    "class+contexts": ["classes", "extras"],
    "decision+type": ["extras"],
}


def task_from(settings: Mapping[str, Any], source: str) -> Task:
    """`settings` are as TOML gives them. A key that is false is left unset."""
    values = _checked(settings, _OF_TASK, source)
    if "labels" in values:
        values["labels"] = LabelOptions(**_checked(values["labels"], _OF_LABELS, source, "labels."))
    if "server" in values:
        server = _checked(values["server"], _OF_SERVER, source, "server.")
        needed = [*list(_OF_SERVER)[:4], *_NAMES_NEEDED.get(server.get("answer", ""), ())]
        if lacking := [key for key in needed if not server.get(key)]:
            raise InputError(f"{source}: [server] lacks {', '.join(lacking)}. Add them.")
        if server["protocol"] == "erisk" and server["answer"] != "decision":
            raise InputError(f'{source}: eRisk takes only decisions. Set answer = "decision".')
        values["server"] = Server(**server)
    return Task(**values)


def _checked(
    settings: Mapping[str, Any], rules: Mapping[str, _Rule], source: str, table: str = ""
) -> dict[str, Any]:
    values = {}
    for key, value in settings.items():
        if key not in rules:
            near = get_close_matches(key.lower(), [*rules, "extends"], 1)
            remedy = f"Is it {near[0]!r}?" if near else f"Choose from: {', '.join(rules)}."
            raise InputError(f"{source}: there is no key {table + key!r}. {remedy}")
        if value is False:
            continue
        if not rules[key].holds(value):
            raise InputError(
                f"{source}: {table + key!r} is {value!r:.60}. Give {rules[key].wanted}."
            )
        values[key] = tuple(value) if isinstance(value, list) else value
    return values
