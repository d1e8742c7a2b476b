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
from earlyrisk.models.built_in import BUILT_IN, BuiltIn
from earlyrisk.models.policies.chunks import Chunks
from earlyrisk.models.policies.registry import POLICIES
from earlyrisk.models.registry import MODELS, is_users_own, restore_model
from earlyrisk.models.symptoms import SymptomScore
from earlyrisk.models.validation import is_array
from earlyrisk.report.rendering import render

FORMAT_VERSION = 4
_DESCRIPTION, _WEIGHTS, _CARD = "detector.json", "weights.safetensors", "README.md"
#: Prefixes in the weights file: of the training fingerprints, and of a model's arrays of strings,
#: which are stored as the bytes of their JSON.
_FINGERPRINTS, _TEXT = "acquaintance/", "text/"
#: These releases saved a subclass of a model under its parent's name.
_RELEASES_WITH_PARENT_NAMES = ("0.1.", "0.2.", "0.3.")
#: The fields of a task that a detector keeps.
_TASK_FIELDS = ("name", "penalty_rate", "delay_offset")


def save(fitted: Fitted, folder: Path) -> None:
    """Write the detector's folder, whole or not at all."""
    fingerprints = fitted.fingerprints.to_arrays() if fitted.fingerprints else {}
    arrays = _packed(fitted) | prefixed(fingerprints, _FINGERPRINTS)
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
        "splitting": fitted.splitting,
        "training": asdict(fitted.training),
        "weights_sha256": hashlib.sha256(weights).hexdigest(),
    }
    if isinstance(fitted.model, BuiltIn):  # A model of the user's own may have the same name.
        description["built_in"] = True
    if fitted.languages:
        description["languages"] = fitted.languages
    if fitted.window:
        description["window_seconds"] = fitted.window.total_seconds()
    if fitted.task:
        description["task"] = {key: getattr(fitted.task, key) for key in _TASK_FIELDS}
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
            scores_symptoms=isinstance(fitted.model, SymptomScore),
        )
        (draft / _CARD).write_text(card, "utf-8")


def load(
    folder: Path, own_models: Sequence[type[Model]] = (), own_class: type[Model] | None = None
) -> Fitted:
    """Read a detector of any format up to the present one.

    `own_models` are the user's, among which the detector's is found by name. `own_class` is the
    one class that the user gave, if so, which also opens a detector saved under its parent's name.
    """
    description = _read_description(folder)
    with _reading(folder / _DESCRIPTION):
        name, settings = description["model"]["name"], dict(description["model"]["settings"])
        checksum = description["weights_sha256"]
        kinds = MODELS | {own.name: own for own in own_models}
        kind = (BUILT_IN if description.get("built_in") else kinds).get(name)
        may_be_subclass = description["earlyrisk"].startswith(_RELEASES_WITH_PARENT_NAMES)
    if own_class and may_be_subclass:
        ancestors = [getattr(parent, "name", None) for parent in own_class.__mro__]
        kind = own_class if name in ancestors else kind
    if kind is None:
        raise InputError(
            f"{folder}: this earlyrisk has no model {name!r}. If it is your own, name its class "
            "with --model FILE.py:CLASS, or `model` in Detector.load. If not, upgrade earlyrisk."
        )
    if name not in MODELS and (gone := settings.keys() - {field.name for field in fields(kind)}):
        raise InputError(
            f"{folder}: the class {kind.__name__} lacks the setting {examples(sorted(gone))}, "
            "which it had in training. Name the code as it was then, or train again."
        )
    with _reading(folder / _WEIGHTS):
        weights = (folder / _WEIGHTS).read_bytes()
        if hashlib.sha256(weights).hexdigest() != checksum:
            raise ValueError("checksum differs")
    with _reading(folder / _DESCRIPTION):
        model = restore_model(kind, settings, description["format"])
        return _fitted(model, description, safetensors.numpy.load(weights))


def holds_detector(folder: Path) -> bool:
    """Whether the folder holds a detector, even a damaged one."""
    return (folder / _DESCRIPTION).exists() or (folder / _WEIGHTS).exists()


def _read_description(folder: Path) -> Any:
    """Return the content of detector.json, unless it is from a later format."""
    if not (folder / _DESCRIPTION).is_file():
        raise InputError(
            f"{folder}: this is not a detector, as it has no {_DESCRIPTION}. Name a folder that "
            f"`earlyrisk train` wrote, or a built-in detector: {', '.join(BUILT_IN)}."
        )
    with _reading(folder / _DESCRIPTION):
        description = json.loads((folder / _DESCRIPTION).read_bytes())
        is_newer = description["format"] > FORMAT_VERSION
    if is_newer:
        raise InputError(
            f"{folder}: this detector has format {description['format']}, from a newer earlyrisk; "
            f"this one reads up to format {FORMAT_VERSION}. Upgrade earlyrisk."
        )
    return description


def _fitted(model: Model, description: dict[str, Any], arrays: Arrays) -> Fitted:
    """Put a detector together. Earlier formats lack the keys that are optional here."""
    policy, asked, rule = (description["policy"][key] for key in ("name", "asked", "rule"))
    chunks, seconds = description.get("chunks"), description.get("window_seconds")
    fingerprints, learned = under(arrays, _FINGERPRINTS), _unpacked(arrays)
    uses_encoder = model.needs(learned).uses_encoder
    return Fitted(
        model=model,
        learned=learned,
        target=Target(**description.get("target", {})),
        policy=POLICIES[policy](**asked),
        rule=POLICIES[policy](**rule),
        chunks=Chunks(**chunks) if chunks else None,
        encoder=EncoderRecord(**description["encoder"]) if uses_encoder else None,
        training=Training(**description["training"]),
        task=Task(**description["task"]) if "task" in description else None,
        fingerprints=TrainingFingerprints.from_arrays(fingerprints) if fingerprints else None,
        languages=tuple(description.get("languages", ())),
        window=timedelta(seconds=seconds) if seconds else None,
        splitting=description.get("splitting", 1),
    )


def _settings(model: Model) -> dict[str, Any]:
    """Return the model's settings, if JSON can store them."""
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
    """Return what was learned as arrays of numbers, which is all that safetensors stores."""
    packed = {}
    for name, value in fitted.learned.items():
        if not is_array(value):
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
    """Undo `_packed`, and leave out the fingerprints."""
    numbers = {
        name: array for name, array in arrays.items() if not name.startswith((_FINGERPRINTS, _TEXT))
    }
    texts = under(arrays, _TEXT).items()
    return numbers | {name: np.array(json.loads(text.tobytes()), str) for name, text in texts}


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    """Report any failure to read this file as damage to the detector."""
    try:
        yield
    except (FileNotFoundError, LookupError, RecursionError, TypeError, ValueError) as error:
        raise InputError(
            f"{path}: the detector is damaged, as this file is missing, cut off or changed. "
            "Copy the whole folder again, or train it again."
        ) from error
