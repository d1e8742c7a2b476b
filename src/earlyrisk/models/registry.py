"""The models, by name."""

from collections.abc import Mapping
from dataclasses import asdict, fields
from typing import Any, TypeAlias

from earlyrisk import models
from earlyrisk._utils.errors import InputError
from earlyrisk._utils.imports import imported, is_code_reference
from earlyrisk.models.base import Model
from earlyrisk.models.built_in import BUILT_IN, BuiltIn
from earlyrisk.models.evidence.evidence import Evidence

_EXPORTED = [getattr(models, name) for name in vars(models)["__all__"]]
#: Every model that earlyrisk.models exports. For --help, cli/options.py repeats the names.
MODELS: dict[str, type[Model]] = {kind.name: kind for kind in _EXPORTED if kind is not Model}

#: A model, its class, a name from `MODELS` or `BUILT_IN`, or the user's own as FILE.py:CLASS.
ModelLike: TypeAlias = Model | type[Model] | str


def find_model(model: ModelLike) -> Model:
    """Return the model itself, or else one with its default settings."""
    kind = model_class(model)
    if isinstance(model, Model):
        return model
    try:
        return kind()
    except TypeError as error:
        raise InputError(
            f"The model {kind.name} cannot be made ({error}). Give it the methods `fit` and "
            "`advance`, and each setting a default."
        ) from error


def is_users_own(model: Model) -> bool:
    """Whether the model is not built in, so that nothing is known of what it does or stores."""
    return model.name not in MODELS and not isinstance(model, BuiltIn)


def model_class(model: ModelLike) -> type[Model]:
    """Return the class that a name, a class or an instance stands for."""
    found: Any = model
    if isinstance(model, str):
        found = imported(model) if is_code_reference(model) else (MODELS | BUILT_IN).get(model)
        if isinstance(found, Model):
            raise InputError(f"{model} is an instance. Name its class, and give --set.")
    if found is None:
        raise InputError(
            f"There is no model {model!r}. Choose from: {', '.join(MODELS | BUILT_IN)}; or name "
            "your own, as FILE.py:CLASS."
        )
    kind = found if isinstance(found, type) else type(found)
    if not issubclass(kind, Model):
        raise InputError(f"{model} is not a model. Subclass earlyrisk.Model.")
    if MODELS.get(kind.name, kind) is not kind:
        raise InputError(
            f"The class {kind.__name__} has the name {kind.name!r}, as one of earlyrisk's models "
            "does. Give it another."
        )
    return kind


def restore_model(kind: type[Model], stored: Mapping[str, Any], format_version: int) -> Model:
    """Return a model with the settings that a detector of this format stored as JSON."""
    tuples = {field.name for field in fields(kind) if isinstance(field.default, tuple)}
    settings = {name: tuple(value) if name in tuples else value for name, value in stored.items()}
    if format_version < 4 and issubclass(kind, Evidence):  # Behaviour always included reactions.
        settings.setdefault("reactions", "behaviour" in settings.get("use", ()))
    return kind(**settings)


def identifying_settings(model: Model) -> dict[str, Any]:
    """Return the settings that go into a detector's hash, which must not change between releases.

    Those at their defaults are left out, so that a release can add a setting.
    """
    settings = asdict(model)
    for field in fields(model):
        if getattr(model, field.name) == field.default:
            del settings[field.name]
    if isinstance(model, Evidence):  # Format 3 did not store this, and the weights reflect it.
        settings.pop("reactions", None)
    return settings
