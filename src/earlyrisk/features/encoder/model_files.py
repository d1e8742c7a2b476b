"""Find a pretrained model's files on this machine or on the Hugging Face hub, and hash them."""

import hashlib
import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from huggingface_hub import constants, get_session, snapshot_download
from huggingface_hub.utils import validate_repo_id  # type: ignore[attr-defined]
from huggingface_hub.utils.tqdm import tqdm

from earlyrisk._utils.errors import InputError
from earlyrisk._utils.files import PathLike
from earlyrisk.features.encoder.models_folder import (
    VARIABLE,
    available_models,
    folder_from_environment,
)

log = logging.getLogger(__name__)

#: Copies of the weights for other runtimes, which are never needed.
OTHER_RUNTIMES = ["onnx/*", "openvino/*"]

_CONFIG_AND_VOCABULARY = ["*.json", "*.txt", "*.model"]
_HUB_TIMEOUT_SECONDS = 10
#: The kinds of module of sentence-transformers that have weights in their own folder.
_WITH_WEIGHTS = {"Transformer", "StaticEmbedding", "Dense", "LayerNorm", "WeightedLayerPooling"}


class MissingModelError(InputError):
    """A model is not on this machine and was not downloaded.

    `reason` says why not, and `option` is the option of `earlyrisk download` that would fetch it.
    """

    def __init__(self, name: str, reason: str, option: str) -> None:
        self.reason = reason
        super().__init__(
            f"The encoder {name!r} is not on this machine, and {reason}. Check the name. If there "
            f"is no internet here, run `earlyrisk download --out DIR {option}` where there is, "
            f"carry DIR over, and set {VARIABLE} to it."
        )


def locate(name: str, revision: str | None = None, models_folder: PathLike | None = None) -> Path:
    """Return a model's folder, and download the model only if it is not on this machine."""
    if folder := find_local(name, revision, models_folder):
        return folder
    if offline := folder_from_environment():
        raise _missing(name, revision, f"is not downloaded while {VARIABLE} names {offline}")
    return fetch(name, revision)


def find_local(name: str, revision: str | None, models_folder: PathLike | None) -> Path | None:
    """Look for a model as a path, then in the models folders, and then in the hub's cache."""
    if Path(name).is_dir():
        return Path(name)
    for model, folder in available_models(models_folder):
        if model.name == name and revision in (None, model.revision, model.commit):
            return folder
    return _find_in_hub_cache(name, revision)


def fetch(name: str, revision: str | None = None) -> Path:
    """Return a model's folder in the hub's cache, downloading it if it is not there."""
    if folder := _find_in_hub_cache(name, revision):
        return folder
    try:
        validate_repo_id(name)
        # Check first that the hub answers. Behind a firewall that drops packets, the download
        # itself would retry for ever.
        get_session().head(constants.ENDPOINT, timeout=_HUB_TIMEOUT_SECONDS)
        log.info("Downloading the encoder %s. This happens once.", name)
        return _snapshot(name, revision, local_files_only=False)
    except Exception as error:  # The hub's client does not wrap the errors of its HTTP library.
        reason = f"could not be downloaded ({type(error).__name__})"
        raise _missing(name, revision, reason) from error


def model_fingerprint(folder: Path) -> str:
    """Hash the files that determine a text encoder's embeddings. Every copy has the same hash."""
    modules = read_json(folder / "modules.json", [])
    files, has_weights = [], False
    for part in sorted({folder} | {folder / module["path"] for module in modules}):
        weights = _weights_in(part)
        vocabulary = [*part.glob("tokenizer.json")] or [*part.glob("vocab.*")]
        files += [*weights, *vocabulary, *part.glob("*config*.json"), *part.glob("modules.json")]
        has_weights |= bool(weights)
    if not has_weights:
        raise InputError(
            f"{folder}: no model weights here. Give --encoder the folder of a "
            "sentence-transformers model, or its name on the hub."
        )
    digest = hashlib.sha256()
    for name in sorted(file.relative_to(folder).as_posix() for file in files):
        digest.update(name.encode() + file_hash(folder / name))
    return digest.hexdigest()


def file_hash(path: Path) -> bytes:
    """Return the SHA-256 hash of a file's content."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def read_json(path: Path, default: Any) -> Any:
    """Read one of a model's configuration files, or return `default` if the model lacks it."""
    return json.loads(path.read_bytes()) if path.exists() else default


def module_kind(module: dict[str, str]) -> str:
    """Return the kind of an entry in modules.json, such as "Pooling"."""
    return module["type"].rpartition(".")[2]


@contextmanager
def explaining_load_errors(name: PathLike) -> Iterator[None]:
    """Turn whatever goes wrong while a model is loaded into an `InputError`."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # The package tokenizers raises a bare Exception.
        raise InputError(
            f"The encoder {name} cannot be loaded ({error}). Check that its files are whole, or "
            "get them afresh."
        ) from error


class _TerminalBar(tqdm):
    """The hub's progress bar, hidden unless the output is a terminal."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs | {"disable": None})  # type: ignore[no-untyped-call]


def _missing(name: str, revision: str | None, reason: str) -> MissingModelError:
    pinned = f"{name}@{revision}" if revision else name
    return MissingModelError(name, reason, f"--encoder {pinned}")


def _find_in_hub_cache(name: str, revision: str | None) -> Path | None:
    try:
        return _snapshot(name, revision, local_files_only=True)
    except (OSError, ValueError):
        return None


def _snapshot(name: str, revision: str | None, *, local_files_only: bool) -> Path:
    """Return a model's snapshot, with each module's weights as safetensors if it has them so."""
    unwanted = OTHER_RUNTIMES
    for weights in ("*.safetensors", "*pytorch_model*.bin"):
        snapshot = snapshot_download(
            name,
            revision=revision,
            allow_patterns=[*_CONFIG_AND_VOCABULARY, weights],
            ignore_patterns=unwanted,
            local_files_only=local_files_only,
            tqdm_class=_TerminalBar,
        )
        folder = Path(snapshot)
        modules = read_json(folder / "modules.json", [])
        parts = [module["path"] for module in modules if module_kind(module) in _WITH_WEIGHTS]
        present = [part for part in parts if _weights_in(folder / part)]
        if present == parts and any(folder.rglob(weights)):
            return folder
        unwanted = unwanted + [Path(part, "pytorch_model*.bin").as_posix() for part in present]
    raise FileNotFoundError(f"{name} lacks weights")


def _weights_in(folder: Path) -> list[Path]:
    return [*folder.glob("*.safetensors")] or [*folder.glob("pytorch_model*.bin")]
