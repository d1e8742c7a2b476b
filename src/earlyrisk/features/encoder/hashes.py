"""Hash a model's files, reading each version of its weights once."""

import hashlib
from contextlib import suppress
from pathlib import Path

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
