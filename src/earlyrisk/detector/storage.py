"""A detector on disk: a folder of JSON and safetensors, with a model card."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

import numpy as np
import safetensors.numpy

from earlyrisk.detector.acquaintance import Acquaintance
from earlyrisk.detector.fitted import EncoderRecord, Fitted, Training
from earlyrisk.errors import InputError
from earlyrisk.files import check_destination, draft_of
from earlyrisk.models import MODELS, Model
from earlyrisk.policies import POLICIES, Chunks
from earlyrisk.report import render
from earlyrisk.scoring.tasks import Task
from earlyrisk.states import prefixed, under
from earlyrisk.targets import Target

FORMAT_VERSION = 3
_DESCRIPTION, _WEIGHTS, _CARD = "detector.json", "weights.safetensors", "README.md"
_KNOWN = "acquaintance/"  # before the names of arrays that are not the model's
_OF_TASK = ("name", "penalty_rate", "delay_offset")


def check_replaceable(folder: Path) -> None:
    """Refuse a destination that holds anything but an earlier detector."""
    check_destination(folder, folder=True)
    names = {file.name for file in folder.glob("*")}
    if names and not (_DESCRIPTION in names and names <= {_DESCRIPTION, _WEIGHTS, _CARD}):
        raise InputError(
            f"{folder} holds other files, which saving a detector there would delete. "
            "Name a new or empty folder."
        )


def save(fitted: Fitted, folder: Path) -> None:
    check_replaceable(folder)
    known = fitted.acquaintance.to_arrays() if fitted.acquaintance else {}
    arrays = fitted.learned | prefixed(known, _KNOWN)
    weights = safetensors.numpy.save(
        {name: np.asarray(array, order="C") for name, array in arrays.items()}
    )
    description = {
        "format": FORMAT_VERSION,
        "earlyrisk": version("earlyrisk"),
        "model": {"name": fitted.model.name, "settings": asdict(fitted.model)},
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
    if fitted.task:
        description["task"] = {key: getattr(fitted.task, key) for key in _OF_TASK}
    with draft_of(folder) as draft:
        draft.mkdir()
        (draft / _WEIGHTS).write_bytes(weights)
        (draft / _DESCRIPTION).write_text(json.dumps(description, indent=2) + "\n", "utf-8")
        (draft / _CARD).write_text(render("card.md", **description, fitted=fitted), "utf-8")


def load(folder: Path, own_model: type[Model] | None = None) -> Fitted:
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
    models = MODELS | ({own_model.name: own_model} if own_model else {})
    with _reading(folder / _DESCRIPTION):
        name, checksum = description["model"]["name"], description["weights_sha256"]
        kind = models.get(name)
    if kind is None:
        raise InputError(
            f"{folder}: this earlyrisk has no model {name!r}. Upgrade it or, for a model of your "
            "own, pass its class to Detector.load as `model`."
        )
    with _reading(folder / _WEIGHTS):
        weights = (folder / _WEIGHTS).read_bytes()
        if hashlib.sha256(weights).hexdigest() != checksum:
            raise ValueError("checksum differs")
    with _reading(folder / _DESCRIPTION):
        model, encoder = kind(**description["model"]["settings"]), description["encoder"]
        policy, asked, rule = (description["policy"][key] for key in ("name", "asked", "rule"))
        chunks = description.get("chunks")  # format 1 has neither chunks nor a target
        arrays = safetensors.numpy.load(weights)
        known = under(arrays, _KNOWN)
        return Fitted(
            model=model,
            learned={name: one for name, one in arrays.items() if not name.startswith(_KNOWN)},
            target=Target(**description.get("target", {})),
            policy=POLICIES[policy](**asked),
            rule=POLICIES[policy](**rule),
            chunks=Chunks(**chunks) if chunks else None,
            encoder=EncoderRecord(**encoder) if model.uses_encoder else None,
            training=Training(**description["training"]),
            task=Task(**description["task"]) if "task" in description else None,
            acquaintance=Acquaintance.from_arrays(known) if known else None,
        )


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (FileNotFoundError, LookupError, RecursionError, TypeError, ValueError) as error:
        raise InputError(
            f"{path}: the detector is damaged, as this file is missing, cut off or changed. "
            "Copy the whole folder again, or train it again."
        ) from error
