"""Find a sentence-transformers model on disk or on the hub, and name it by its content."""

import hashlib
import json
import logging
from contextlib import suppress
from pathlib import Path
from typing import Any

from earlyrisk._utils.errors import InputError
from earlyrisk.features.encoder import store

log = logging.getLogger(__name__)


# SECTION: Hash a model's files, reading each version of its weights once.


#: A smaller file is hashed in less time than it takes to import the hub's client.
_LARGE_BYTES = 50_000_000


def file_hash(path: Path) -> bytes:
    """Return the SHA-256 of the content. That of a large file is noted in the hub's cache."""
    status = path.stat()
    if status.st_size < _LARGE_BYTES:
        return _read_hash(path)
    # Unlike the time of writing, the time of change cannot be set back.
    version = path.resolve(), status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    name = hashlib.sha256(repr(version).encode()).hexdigest()
    # The hub's client has ValueError for a cache that lies under a file.
    with suppress(OSError, ValueError):
        if len(noted := _note(name).read_bytes()) == hashlib.sha256().digest_size:
            return noted
    digest = _read_hash(path)
    with suppress(OSError, ValueError):
        _note(name).write_bytes(digest)
    return digest


def _read_hash(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _note(name: str) -> Path:
    from huggingface_hub import cached_assets_path

    return cached_assets_path("earlyrisk", subfolder="hashes") / name


# SECTION: Find a sentence-transformers model on disk or on the hub, and name it by its content.


_DESCRIPTIONS = ["*.json", "*.txt", "*.model"]
_EXPORTS = ["onnx/*", "openvino/*"]
#: How long the hub may take to show that it is there.
_PATIENCE_SECONDS = 10


class MissingModelError(InputError):
    """`reason` says why it was not downloaded, and `option` makes `download` fetch it."""

    def __init__(self, name: str, reason: str, option: str) -> None:
        self.reason = reason
        super().__init__(
            f"The encoder {name!r} is not on this machine, and {reason}. Check the name. If there "
            f"is no internet here, run `earlyrisk download --out DIR {option}` where there is, "
            f"carry DIR over, and set {store.VARIABLE} to it."
        )


def locate(name: str, revision: str | None = None) -> Path:
    """Return the model's folder. The hub is asked only for a model that is not here yet."""
    if folder := find(name, revision):
        return folder
    if models := store.named_by_variable():
        raise _missing(name, revision, f"is not downloaded while {store.VARIABLE} names {models}")
    return fetch(name, revision)


def find(name: str, revision: str | None = None) -> Path | None:
    """Return the model's folder, if it is on this machine."""
    if Path(name).is_dir():
        return Path(name)
    return store.find(name, revision) or _cached(name, revision)


def fetch(name: str, revision: str | None = None) -> Path:
    """Return the model's folder in the hub's cache, downloading it if it is not there."""
    from huggingface_hub import constants, get_session
    from huggingface_hub.utils import validate_repo_id  # type: ignore[attr-defined]

    if folder := _cached(name, revision):
        return folder
    try:
        validate_repo_id(name)
        # Left to itself the client retries, and waits for ever behind a silent firewall.
        get_session().head(constants.ENDPOINT, timeout=_PATIENCE_SECONDS)
        log.info("Downloading the encoder %s. This happens once.", name)
        return _snapshot(name, revision, local_files_only=False)
    except Exception as error:  # the hub's client lets its transport's own errors through
        reason = f"could not be downloaded ({type(error).__name__})"
        raise _missing(name, revision, reason) from error


def _missing(name: str, revision: str | None, reason: str) -> MissingModelError:
    pinned = f"{name}@{revision}" if revision else name
    return MissingModelError(name, reason, f"--encoder {pinned}")


def _cached(name: str, revision: str | None) -> Path | None:
    try:
        return _snapshot(name, revision, local_files_only=True)
    except (OSError, ValueError):
        return None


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
        digest.update(name.encode() + file_hash(folder / name))
    return digest.hexdigest()
