"""A model's settings: read from text, and checked against their types."""

import math
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import fields, replace
from typing import Any, Literal, get_args, get_origin, get_type_hints

import msgspec
import numpy as np

from earlyrisk._utils.errors import InputError
from earlyrisk.features.sources import checked_sources
from earlyrisk.models.base import Model

#: Takes the place of a path in a trained model, as a saved detector must not reveal the user's.
OWN_FILE = "<the user's own>"

_FLAGS = {"yes": True, "on": True, "no": False, "off": False}
_TYPE_WORDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


def check_path_known(setting: str, path: str) -> None:
    """Refuse to train again with a setting whose path was dropped in an earlier training."""
    if path == OWN_FILE:
        raise InputError(
            f"A trained detector does not keep the path of its {setting}. To train again, name "
            f"it in the setting {setting}."
        )


def check_settings(model: Model) -> None:
    """Convert each setting to its annotated type, and require numbers to be above 0.

    Built-in models call this in `__post_init__`. The values then come back from JSON unchanged.
    """
    for name, kind in _setting_types(model).items():
        given, is_number = getattr(model, name), kind in (int, float)
        try:
            value = _convert(given, kind)
            if is_number and not 0 < value < math.inf:
                raise ValueError(value)
        except (TypeError, ValueError, msgspec.ValidationError):
            wanted = f"{_in_words(kind)} above 0" if is_number else _in_words(kind)
            raise InputError(
                f"The setting {name} of {model.name} is {given!r}. Give {wanted}."
            ) from None
        object.__setattr__(model, name, value)


def configured(models: Sequence[Model], settings: Mapping[str, str]) -> list[Model]:
    """Apply settings given as text. A key goes to each model that has it; `model.key` to one."""
    changes: list[dict[str, Any]] = [{} for _ in models]
    models_by_key: dict[str, list[tuple[Model, dict[str, Any]]]] = {}
    for model, change in zip(models, changes, strict=True):
        for field in fields(model):
            for key in (field.name, f"{model.name}.{field.name}"):
                models_by_key.setdefault(key, []).append((model, change))
    for key, text in settings.items():
        if key not in models_by_key:
            choices = ", ".join(models_by_key)
            raise InputError(f"There is no setting {key!r}. Choose from: {choices}.")
        name = key.rpartition(".")[2]
        for model, change in models_by_key[key]:
            kind = _setting_types(model)[name]
            try:
                change[name] = _convert(_parse(text, kind), kind)
            except (TypeError, ValueError, msgspec.ValidationError):
                raise InputError(
                    f"The setting {key} is {text!r}. Give {_in_words(kind)}."
                ) from None
    return [replace(model, **change) for model, change in zip(models, changes, strict=True)]


def with_sources(model: Model, use: str | Sequence[str] | None) -> Model:
    """Return the model set to read these sources alone, given as names or with commas between."""
    if use is None:
        return model
    sources = checked_sources(_parse(use, tuple) if isinstance(use, str) else use)
    if any(field.name == "use" for field in fields(model)):
        return replace(model, **{"use": sources})
    if sources != (own := model.needs().sources):
        raise InputError(
            f"The model {model.name} reads only {', '.join(own)}. Leave out --use, or "
            "choose evidence or multimodal-cnn."
        )
    return model


def _setting_types(model: Model) -> dict[str, Any]:
    """Return each setting's annotation or, where that says nothing, the type of its value."""
    hints: dict[str, Any] = {}
    with suppress(NameError):  # An annotation may name a type that is not imported at run time.
        hints = get_type_hints(type(model))
    types = {}
    for field in fields(model):
        kind, value = hints.get(field.name, Any), getattr(model, field.name)
        # A tuple must stay one, even under Sequence[str], as a model is hashed and compared.
        is_vague = kind in (Any, object) or (
            isinstance(value, tuple) and get_origin(kind) is Sequence
        )
        types[field.name] = type(value) if is_vague else kind
    return types


def _parse(text: str, kind: Any) -> Any:
    """Read the spellings that msgspec does not, such as "a,b", "yes" and ".5"."""
    for member in (kind, *get_args(kind)):  # A type such as `float | None` has members.
        if (get_origin(member) or member) in (tuple, list):
            return tuple(filter(None, map(str.strip, text.split(","))))
        if member is bool:
            return _FLAGS.get(text.lower(), text)
        if member is float:
            with suppress(ValueError):
                return float(text)
    return text


def _convert(value: Any, kind: Any) -> Any:
    """Convert a value to a type. Paths count as text, and NumPy's values as Python's."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    elif isinstance(value, os.PathLike):
        value = os.fspath(value)
    elif isinstance(value, str) and get_origin(kind) is tuple:
        value = (value,)
    return msgspec.convert(value, kind, strict=False, dec_hook=lambda own, given: own(given))


def _in_words(kind: Any) -> str:
    """Say what a setting of this type takes."""
    if get_origin(kind) is Literal:
        return f"one of: {', '.join(map(str, get_args(kind)))}"
    if get_origin(kind) in (tuple, list):
        return f"a list, each item of which is {_in_words(get_args(kind)[0])}"
    words = (_TYPE_WORDS[member] for member in (kind, *get_args(kind)) if member in _TYPE_WORDS)
    return next(words, "it in Python, as text cannot say it")
