"""Options that come in groups, which typer does not know."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import is_dataclass
from typing import Any


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Let a command take a dataclass as one argument. Typer sees its fields as options."""
    parameters = inspect.signature(command).parameters
    groups = {
        name: inspect.signature(one.annotation).parameters
        for name, one in parameters.items()
        if isinstance(one.annotation, type) and is_dataclass(one.annotation)
    }

    @functools.wraps(command)
    def flat(**values: Any) -> None:
        for name, fields in groups.items():
            values[name] = parameters[name].annotation(**{key: values.pop(key) for key in fields})
        command(**values)

    spread = [
        field.replace(kind=field.KEYWORD_ONLY)
        for name, one in parameters.items()
        for field in groups.get(name, {name: one}).values()
    ]
    vars(flat)["__signature__"] = inspect.Signature(spread)
    flat.__annotations__ = {field.name: field.annotation for field in spread}
    return flat
