"""The models, by name."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from typing import Any

from earlyrisk.errors import InputError
from earlyrisk.models.base import Model
from earlyrisk.models.evidence import Evidence
from earlyrisk.models.mean_embedding import MeanEmbedding
from earlyrisk.models.tfidf import Tfidf

__all__ = ["MODELS", "Evidence", "MeanEmbedding", "Model", "Tfidf", "configured", "find_model"]

MODELS: dict[str, type[Model]] = {model.name: model for model in (Evidence, Tfidf, MeanEmbedding)}


def find_model(model: str | Model) -> Model:
    """Return the model of this name with its default settings, or the model itself."""
    if isinstance(model, Model):
        return model
    if model not in MODELS:
        raise InputError(f"There is no model {model!r}. Choose from: {', '.join(MODELS)}.")
    return MODELS[model]()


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
            kind = type(getattr(model, name))
            try:
                change[name] = kind(text)
            except ValueError:
                wanted = "a whole number" if kind is int else "a number"
                raise InputError(f"The setting {key} is {text!r}. Give {wanted}.") from None
    return [replace(model, **change) for model, change in zip(models, changes, strict=True)]
