"""A detector on disk: a folder of JSON and safetensors, with a model card."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path

import numpy as np
import safetensors.numpy

from earlyrisk.arrays import Arrays
from earlyrisk.errors import InputError
from earlyrisk.files import check_destination, draft_of
from earlyrisk.models import MODELS, Model
from earlyrisk.policies import Threshold
from earlyrisk.report import render

FORMAT_VERSION = 1
_DESCRIPTION, _WEIGHTS, _CARD = "detector.json", "weights.safetensors", "README.md"


@dataclass(frozen=True)
class EncoderRecord:
    name: str
    fingerprint: str
    #: The commit on the hub. A folder has none.
    revision: str | None = None


@dataclass(frozen=True)
class Training:
    subjects: int
    at_risk: int
    posts: int
    seed: int


@dataclass(frozen=True, eq=False)
class Fitted:
    """All that a fit leaves behind. `rule` is `policy` with every value settled."""

    model: Model
    learned: Arrays
    policy: Threshold
    rule: Threshold
    encoder: EncoderRecord | None
    training: Training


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
    weights = safetensors.numpy.save(
        {name: np.asarray(array, order="C") for name, array in fitted.learned.items()}
    )
    description = {
        "format": FORMAT_VERSION,
        "earlyrisk": version("earlyrisk"),
        "model": {"name": fitted.model.name, "settings": asdict(fitted.model)},
        "policy": {
            "name": "threshold",
            "asked": asdict(fitted.policy),
            "rule": asdict(fitted.rule),
        },
        "encoder": asdict(fitted.encoder) if fitted.encoder else None,
        "training": asdict(fitted.training),
        "weights_sha256": hashlib.sha256(weights).hexdigest(),
    }
    with draft_of(folder) as draft:
        draft.mkdir()
        (draft / _WEIGHTS).write_bytes(weights)
        (draft / _DESCRIPTION).write_text(json.dumps(description, indent=2) + "\n", "utf-8")
        (draft / _CARD).write_text(render("card.md", **description, rule=fitted.rule), "utf-8")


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
        return Fitted(
            model=model,
            learned=safetensors.numpy.load(weights),
            policy=Threshold(**description["policy"]["asked"]),
            rule=Threshold(**description["policy"]["rule"]),
            encoder=EncoderRecord(**encoder) if model.uses_encoder else None,
            training=Training(**description["training"]),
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
