"""Tasks by name, or from a TOML file of the same form as the packaged ones."""

import re
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import replace
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, get_args, get_type_hints

from earlyrisk._utils.errors import InputError
from earlyrisk._utils.files import PathLike
from earlyrisk.data.columns.label_options import LabelOptions
from earlyrisk.data.targets import Kind
from earlyrisk.metrics.names import title_of
from earlyrisk.metrics.tasks.task import OBJECTIVES, Server, Task

_PACKAGED = Path(__file__).with_name("known")
NAMES = tuple(sorted(file.stem for file in _PACKAGED.glob("*.toml")))
_MOST_BYTES = 100_000


class _Rule(NamedTuple):
    """What a key's value must be: in words for the message, and as a test."""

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
    return _Rule(
        wanted, lambda value: isinstance(value, str) and bool(re.fullmatch(pattern, value))
    )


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
#: The lists of names that [server] must have for each kind of answer.
_NAMES_NEEDED = {
    "class": ["classes"],
    "shares": ["classes"],
    "class+contexts": ["classes", "extras"],
    "decision+type": ["extras"],
}


def find_task(name: Task | PathLike | None) -> Task:
    """Return the task of this name, or the one that this file describes, or else `ERISK`."""
    if name is None:
        return ERISK
    if isinstance(name, Task):
        return name
    if (known := str(name).strip().lower()) in NAMES:
        return _packaged(known)
    if not Path(name).is_file():
        raise InputError(
            f"There is no task {str(name)!r}, and no such file. Name a TOML file, or choose from: "
            f"{', '.join(NAMES)}."
        )
    return _load(Path(name))


def task_from(settings: Mapping[str, Any], source: str) -> Task:
    """Make a task from the values in a TOML file. A key that is false is left unset."""
    values = _checked(settings, _OF_TASK, source)
    if "labels" in values:
        values["labels"] = LabelOptions(**_checked(values["labels"], _OF_LABELS, source, "labels."))
    if "server" in values:
        server = _checked(values["server"], _OF_SERVER, source, "server.")
        needed = [
            "protocol",
            "fetch",
            "submit",
            "answer",
            *_NAMES_NEEDED.get(server.get("answer", ""), ()),
        ]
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


@cache
def _packaged(name: str) -> Task:
    return _load(_PACKAGED / f"{name}.toml")


def _load(file: Path) -> Task:
    return task_from({"name": file.stem} | _settings(file), str(file))


def _settings(file: Path) -> dict[str, Any]:
    """Return a file's keys, over those of the task that it extends."""
    if file.stat().st_size > _MOST_BYTES:
        raise InputError(f"{file}: a task has at most {_MOST_BYTES:,} bytes. Check the path.")
    try:
        own = tomllib.loads(file.read_text("utf-8-sig"))
    except (RecursionError, ValueError) as error:
        raise InputError(f"{file}: this is not TOML in UTF-8 ({error}). Mend it.") from error
    if "extends" not in own:
        return own
    if (parent := str(own.pop("extends")).lower()) not in NAMES:
        raise InputError(f"{file}: 'extends' is {parent!r}. Choose from: {', '.join(NAMES)}.")
    settings = _settings(_PACKAGED / f"{parent}.toml")
    for key, value in own.items():
        are_tables = isinstance(value, dict) and isinstance(settings.get(key), dict)
        settings[key] = settings[key] | value if are_tables else value
    return settings


#: The conventions where no task is named: eRisk's, without its tables or its objective.
ERISK = replace(_packaged("erisk"), metrics=(), rank_by=(), optimize=None)
