"""Find a sentence-transformers model on disk or on the hub, and name it by its content."""

import hashlib
import json
import logging
from pathlib import Path
from typing import Any

from earlyrisk.errors import InputError

log = logging.getLogger(__name__)

_DESCRIPTIONS = ["*.json", "*.txt", "*.model"]
_EXPORTS = ["onnx/*", "openvino/*"]


def locate(name: str, revision: str | None = None) -> Path:
    """Return the model's folder. The hub is asked only for a model that is not here yet."""
    if Path(name).is_dir():
        return Path(name)
    try:
        return _snapshot(name, revision, local_files_only=True)
    except (OSError, ValueError):
        log.info("Downloading the encoder %s. This happens once.", name)
    try:
        return _snapshot(name, revision, local_files_only=False)
    except Exception as error:  # the hub's client lets its transport's own errors through
        raise InputError(
            f"The encoder {name!r} is not a folder on this machine, and could not be downloaded "
            f"({type(error).__name__}). Check the name and the network, or give --encoder a "
            "folder that holds the model."
        ) from error


def _snapshot(name: str, revision: str | None, *, local_files_only: bool) -> Path:
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils.tqdm import tqdm

    class TerminalBar(tqdm):
        def __init__(self, *args: Any, **kwargs: Any) -> None:
            super().__init__(*args, **kwargs | {"disable": None})  # type: ignore[no-untyped-call]

    for weights in ("*.safetensors", "*pytorch_model*.bin"):
        folder = snapshot_download(
            name,
            revision=revision,
            allow_patterns=[*_DESCRIPTIONS, weights],
            ignore_patterns=_EXPORTS,
            local_files_only=local_files_only,
            tqdm_class=TerminalBar,
        )
        if any(Path(folder).rglob(weights)):
            return Path(folder)
    raise FileNotFoundError(f"{name} has no weights")


def read_json(path: Path, default: Any) -> Any:
    """Read one of a model's optional descriptions."""
    return json.loads(path.read_bytes()) if path.exists() else default


def fingerprint(folder: Path) -> str:
    """Hash the files that decide the embeddings, so that any copy of a model has one name."""
    modules = read_json(folder / "modules.json", [])
    files, has_weights = [], False
    for place in sorted({folder} | {folder / module["path"] for module in modules}):
        weights = [*place.glob("*.safetensors")] or [*place.glob("pytorch_model*.bin")]
        vocabulary = [*place.glob("tokenizer.json")] or [*place.glob("vocab.*")]
        files += [*weights, *vocabulary, *place.glob("*config*.json"), *place.glob("modules.json")]
        has_weights |= bool(weights)
    if not has_weights:
        raise InputError(
            f"{folder}: no model weights here. Give --encoder the folder of a "
            "sentence-transformers model, or its name on the hub."
        )
    digest = hashlib.sha256()
    for name in sorted(file.relative_to(folder).as_posix() for file in files):
        with (folder / name).open("rb") as file:
            digest.update(name.encode() + hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()
