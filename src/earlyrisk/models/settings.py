"""A model's settings: read from text, and checked against their types."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from numbers import Integral, Real
from typing import Any, Literal, get_args, get_origin, get_type_hints

from earlyrisk._utils.errors import InputError
from earlyrisk.features.sources import checked_sources
from earlyrisk.models.base import Model

# SECTION: Settings that name a user's file. A saved detector keeps what was learned, and no path.


#: Stands for the path in a trained model.
OWN_FILE = "<the user's own>"


def check_path_known(setting: str, path: str) -> None:
    if path == OWN_FILE:
        raise InputError(
            f"A trained detector does not keep the path of its {setting}. To train again, name "
            f"it in the setting {setting}."
        )


# SECTION: A model's settings: read from text, and checked against their types.


_FLAGS = {"true": True, "yes": True, "on": True, "1": True}
_FLAGS |= {"false": False, "no": False, "off": False, "0": False}
_WANTED = {bool: "true or false", int: "a whole number", float: "a number"}


def check_settings(model: Model) -> None:
    """For `__post_init__`: numbers are above 0, and a Literal is one of its choices.

    Values are made plain, so that JSON stores them and gives the same model back.
    """
    kinds = get_type_hints(type(model))
    for name in (field.name for field in fields(model)):
        kind, value, wanted = kinds[name], getattr(model, name), ""
        if get_origin(kind) is Literal:
            wanted = "" if value in get_args(kind) else f"one of: {', '.join(get_args(kind))}"
        elif get_origin(kind) is tuple:
            value = (value,) if isinstance(value, str) else tuple(value)
        elif kind is bool and value not in (True, False):
            wanted = _WANTED[bool]
        elif kind in (int, float) and not (
            isinstance(value, Integral if kind is int else Real) and 0 < float(value) < math.inf
        ):
            wanted = f"{_WANTED[kind]} above 0"
        else:
            value = kind(value)
        if wanted:
            raise InputError(f"The setting {name} of {model.name} is {value!r}. Give {wanted}.")
        object.__setattr__(model, name, value)


def configured(models: Sequence[Model], settings: Mapping[str, str]) -> list[Model]:
    """Apply settings given as text. A key goes to each model that has it; `model.key` to one."""
    changes: list[dict[str, Any]] = [{} for _ in models]
    takers: dict[str, list[tuple[Model, dict[str, Any]]]] = {}
    for model, change in zip(models, changes, strict=True):
        for field in fields(model):
            for key in (field.name, f"{model.name}.{field.name}"):
                takers.setdefault(key, []).append((model, change))
    for key, text in settings.items():
        if key not in takers:
            raise InputError(f"There is no setting {key!r}. Choose from: {', '.join(takers)}.")
        name = key.rpartition(".")[2]
        for model, change in takers[key]:
            kind = _kind(model, name)
            try:
                change[name] = _parsed(text, kind)
            except (KeyError, TypeError, ValueError):
                wanted = _WANTED.get(kind, "it in Python, as text cannot say it")
                raise InputError(f"The setting {key} is {text!r}. Give {wanted}.") from None
    return [replace(model, **change) for model, change in zip(models, changes, strict=True)]


def _kind(model: Model, name: str) -> type:
    """Go by the annotation where it is plain, as in `c: float = 1` or `n: int | None = None`."""
    (hint,) = (field.type for field in fields(model) if field.name == name)
    written = getattr(hint, "__name__", str(hint)).removesuffix(" | None")
    plain = {kind.__name__: kind for kind in (bool, int, float, str)}
    return plain.get(written, type(getattr(model, name)))


def _parsed(text: str, kind: type) -> Any:
    if kind is tuple:
        return tuple(filter(None, map(str.strip, text.split(","))))
    return _FLAGS[text.lower()] if kind is bool else kind(text)


def with_sources(model: Model, use: str | Sequence[str] | None) -> Model:
    """Return the model set to read these sources alone, given as names or with commas between."""
    if use is None:
        return model
    sources = checked_sources(_parsed(use, tuple) if isinstance(use, str) else use)
    if any(field.name == "use" for field in fields(model)):
        return replace(model, **{"use": sources})
    if sources != (own := model.needs().sources):
        raise InputError(
            f"The model {model.name} reads only {', '.join(own)}. Leave out --use, or "
            "choose evidence or multimodal-cnn."
        )
    return model
