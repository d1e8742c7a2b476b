"""A detector on disk: a folder of JSON and safetensors, with a model card."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, fields
from datetime import timedelta
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from earlyrisk._utils import output_kinds
from earlyrisk._utils.arrays import Arrays
from earlyrisk._utils.errors import InputError, examples
from earlyrisk._utils.files import draft_of
from earlyrisk.data.states import prefixed, under
from earlyrisk.data.targets import Target
from earlyrisk.detector.fingerprints import TrainingFingerprints
from earlyrisk.detector.fitted import EncoderRecord, Fitted, Training
from earlyrisk.detector.window import in_words
from earlyrisk.metrics.tasks.task import Task
from earlyrisk.models.base import Model
from earlyrisk.models.policies.chunks import Chunks
from earlyrisk.models.policies.registry import POLICIES
from earlyrisk.models.registry import MODELS, is_users_own, restore_model
from earlyrisk.models.validation import is_array
from earlyrisk.report.rendering import render

FORMAT_VERSION = 4
_DESCRIPTION, _WEIGHTS, _CARD = "detector.json", "weights.safetensors", "README.md"
_KNOWN = "acquaintance/"  # before the names of arrays that are not the model's
_TEXT = "text/"  # before those of a model's arrays of strings, which are kept as JSON's bytes
_INHERITING = ("0.1.", "0.2.", "0.3.")  # the releases in which a subclass had its parent's name
_OF_TASK = ("name", "penalty_rate", "delay_offset")


def save(fitted: Fitted, folder: Path) -> None:
    known = fitted.fingerprints.to_arrays() if fitted.fingerprints else {}
    arrays = _packed(fitted) | prefixed(known, _KNOWN)
    weights = safetensors.numpy.save(
        {name: np.asarray(array, order="C") for name, array in arrays.items()}
    )
    description = {
        "format": FORMAT_VERSION,
        "earlyrisk": version("earlyrisk"),
        "model": {"name": fitted.model.name, "settings": _settings(fitted.model)},
        "target": asdict(fitted.target),
        "policy": {
            "name": fitted.policy.name,
            "asked": asdict(fitted.policy),
            "rule": asdict(fitted.rule),
        },
        "chunks": asdict(fitted.chunks) if fitted.chunks else None,
        "encoder": asdict(fitted.encoder) if fitted.encoder else None,
        "training": asdict(fitted.training),
        "weights_sha256": hashlib.sha256(weights).hexdigest(),
    }
    if fitted.languages:
        description["languages"] = fitted.languages
    if fitted.window:
        description["window_seconds"] = fitted.window.total_seconds()
    if fitted.task:
        description["task"] = {key: getattr(fitted.task, key) for key in _OF_TASK}
    with draft_of(folder, output_kinds.DETECTOR) as draft:
        draft.mkdir()
        (draft / _WEIGHTS).write_bytes(weights)
        (draft / _DESCRIPTION).write_text(json.dumps(description, indent=2) + "\n", "utf-8")
        card = render(
            "card.md",
            **description,
            fitted=fitted,
            window=fitted.window and in_words(fitted.window),
            is_users_own=is_users_own(fitted.model),
        )
        (draft / _CARD).write_text(card, "utf-8")


def load(
    folder: Path, own_models: Sequence[type[Model]] = (), heir: type[Model] | None = None
) -> Fitted:
    """`heir` is the detector's own class, which up to 0.3 was saved under its parent's name."""
    if not (folder / _DESCRIPTION).is_file():
        raise InputError(
            f"{folder}: this is not a detector, as it has no {_DESCRIPTION}. Name a folder that "
            "`earlyrisk train` wrote."
        )
    with _reading(folder / _DESCRIPTION):
        description = json.loads((folder / _DESCRIPTION).read_bytes())
        is_newer = description["format"] > FORMAT_VERSION
    if is_newer:
        raise InputError(
            f"{folder}: this detector has format {description['format']}, from a newer earlyrisk; "
            f"this one reads up to format {FORMAT_VERSION}. Upgrade earlyrisk."
        )
    models = MODELS | {kind.name: kind for kind in own_models}
    with _reading(folder / _DESCRIPTION):
        name, checksum = description["model"]["name"], description["weights_sha256"]
        kind, is_old = models.get(name), description["earlyrisk"].startswith(_INHERITING)
    if heir and is_old and any(getattr(one, "name", None) == name for one in heir.__mro__):
        kind = heir
    if kind is None:
        raise InputError(
            f"{folder}: this earlyrisk has no model {name!r}. If it is your own, name its class "
            "with --model FILE.py:CLASS, or `model` in Detector.load. If not, upgrade earlyrisk."
        )
    with _reading(folder / _WEIGHTS):
        weights = (folder / _WEIGHTS).read_bytes()
        if hashlib.sha256(weights).hexdigest() != checksum:
            raise ValueError("checksum differs")
    with _reading(folder / _DESCRIPTION):
        settings, encoder = dict(description["model"]["settings"]), description["encoder"]
    if name not in MODELS and (gone := settings.keys() - {one.name for one in fields(kind)}):
        raise InputError(
            f"{folder}: the class {kind.__name__} lacks the setting {examples(sorted(gone))}, "
            "which it had in training. Name the code as it was then, or train again."
        )
    with _reading(folder / _DESCRIPTION):
        model = restore_model(kind, settings, description["format"])
        policy, asked, rule = (description["policy"][key] for key in ("name", "asked", "rule"))
        chunks = description.get("chunks")  # format 1 has neither chunks nor a target
        seconds = description.get("window_seconds")
        arrays = safetensors.numpy.load(weights)
        known, learned = under(arrays, _KNOWN), _unpacked(arrays)
        return Fitted(
            model=model,
            learned=learned,
            target=Target(**description.get("target", {})),
            policy=POLICIES[policy](**asked),
            rule=POLICIES[policy](**rule),
            chunks=Chunks(**chunks) if chunks else None,
            encoder=EncoderRecord(**encoder) if model.needs(learned).uses_encoder else None,
            training=Training(**description["training"]),
            task=Task(**description["task"]) if "task" in description else None,
            fingerprints=TrainingFingerprints.from_arrays(known) if known else None,
            languages=tuple(description.get("languages", ())),
            window=timedelta(seconds=seconds) if seconds else None,
        )


def _settings(model: Model) -> dict[str, Any]:
    settings = asdict(model)
    for name, value in settings.items():
        try:
            json.dumps(value)
        except TypeError:
            raise InputError(
                f"The model {model.name} cannot be saved: its setting {name} is a "
                f"{type(value).__name__}. Use a plain number, a string, a flag or a tuple of them."
            ) from None
    return settings


def _packed(fitted: Fitted) -> Arrays:
    packed = {}
    for name, value in fitted.learned.items():
        if not is_array(value := np.array(value) if np.isscalar(value) else value):
            raise InputError(
                f"The model {fitted.model.name} cannot be saved: `fit` returned {name!r} as a "
                f"{type(value).__name__}. A detector holds no pickle, only arrays of numbers or "
                "strings. Return those, such as an estimator's `coef_` and `intercept_`."
            )
        if value.dtype.kind == "U":
            name, value = _TEXT + name, np.frombuffer(json.dumps(value.tolist()).encode(), np.uint8)
        packed[name] = value
    return packed


def _unpacked(arrays: Arrays) -> Arrays:
    numbers = {name: one for name, one in arrays.items() if not name.startswith((_KNOWN, _TEXT))}
    texts = under(arrays, _TEXT).items()
    return numbers | {name: np.array(json.loads(one.tobytes()), str) for name, one in texts}


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (FileNotFoundError, LookupError, RecursionError, TypeError, ValueError) as error:
        raise InputError(
            f"{path}: the detector is damaged, as this file is missing, cut off or changed. "
            "Copy the whole folder again, or train it again."
        ) from error
