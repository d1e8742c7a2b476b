"""Tasks by name, or from a TOML file of the same form as the packaged ones."""

import tomllib
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from earlyrisk.errors import InputError
from earlyrisk.files import PathLike
from earlyrisk.scoring.tasks.checks import task_from
from earlyrisk.scoring.tasks.task import Server, Task

__all__ = ["ERISK", "NAMES", "Server", "Task", "find_task"]

_PACKAGED = Path(__file__).with_name("known")
_MOST_BYTES = 100_000
NAMES = tuple(sorted(file.stem for file in _PACKAGED.glob("*.toml")))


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


#: What holds where no task is named: eRisk's constants, without its tables or its objective.
ERISK = replace(_packaged("erisk"), metrics=(), rank_by=(), optimize=None)
