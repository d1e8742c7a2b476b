"""Encode many pictures: each distinct one once, one on each core at a time."""

import hashlib
import logging
import os
from collections.abc import Callable, Iterable
from concurrent.futures import Executor, ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np

from earlyrisk._utils import imports
from earlyrisk._utils.arrays import Bools, Floats
from earlyrisk._utils.errors import InputError
from earlyrisk._utils.files import PathLike
from earlyrisk._utils.progress import progress
from earlyrisk.features.encoder.cache import EmbeddingCache
from earlyrisk.features.pictures.encoders import DEFAULT_PICTURE_ENCODER, Recipe, recipe_of
from earlyrisk.features.pictures.files import Fault, describe, read_file

log = logging.getLogger(__name__)

#: Files hashed, and then encoded and written to the cache, at a time.
_BLOCK = 256
#: Each worker holds one decoded picture, so this bounds the memory on a large machine.
_MOST_WORKERS = 16
_LOOKS = 2


class EncodedPictures(NamedTuple):
    """`readable` has a flag for each path, and the others a row for each path that is flagged."""

    vectors: Floats
    #: Mean brightness and mean saturation, from 0 to 1, and then the grimness that siglip gives.
    looks: Floats
    readable: Bools


def require_extra() -> None:
    user = "Reading pictures, unless you leave them out with --use text,"
    imports.require("images", user, "PIL", "pillow_heif", "torch")


def encode_pictures(
    paths: Iterable[PathLike],
    encoder: str = DEFAULT_PICTURE_ENCODER,
    *,
    cache: PathLike | None = None,
) -> EncodedPictures:
    """Encode the pictures that can be read, and count the others in one warning.

    `cache` is a folder that keeps vectors between runs, by the content of each file.
    """
    if isinstance(paths, str | os.PathLike):
        raise InputError("encode_pictures takes a list of paths. For one picture, pass [path].")
    recipe = recipe_of(encoder)
    names = [os.fspath(path) for path in paths]
    found = _encode_distinct(list(dict.fromkeys(names)), recipe, cache) if names else {}
    if faults := {path: one for path, one in found.items() if isinstance(one, Fault)}:
        log.warning("Left out %d of %d pictures: %s.", len(faults), len(found), describe(faults))
    rows = np.array([found[name] for name in names if name not in faults], np.float32)
    rows = rows.reshape(-1, recipe.width + recipe.reads_mood + _LOOKS)
    readable = np.array([name not in faults for name in names], bool)
    return EncodedPictures(rows[:, : recipe.width], rows[:, recipe.width :], readable)


def _encode_distinct(
    paths: list[str], recipe: Recipe, folder: PathLike | None
) -> dict[str, Floats | Fault]:
    """Map each path to its vector and looks in one row."""
    import joblib

    require_extra()
    cache = None if folder is None else EmbeddingCache(Path(folder), recipe.fingerprint)
    by_path: dict[str, Floats | Fault] = {}
    by_hash: dict[str, Floats | Fault] = {}
    workers = ThreadPoolExecutor(min(joblib.cpu_count(), _MOST_WORKERS))
    with workers, progress("Encoding pictures", len(paths)) as report:
        for start in range(0, len(paths), _BLOCK):
            block = paths[start : start + _BLOCK]
            hashes = dict(zip(block, workers.map(content_hash, block), strict=True))
            files = {key: path for path, key in hashes.items() if not isinstance(key, Fault)}
            if cache:
                by_hash |= cache.get(list(files))
            new = {key: path for key, path in files.items() if key not in by_hash}
            report(len(block) - len(new))
            if new:
                by_hash |= (fresh := _encode_files(new, recipe, workers, report))
                if cache:
                    cache.put({k: row for k, row in fresh.items() if not isinstance(row, Fault)})
            for path, key in hashes.items():
                by_path[path] = key if isinstance(key, Fault) else by_hash[key]
    return by_path


def content_hash(path: str) -> str | Fault:
    """Return what the cache knows a picture by."""
    content = read_file(path)
    return content if isinstance(content, Fault) else hashlib.sha256(content).hexdigest()


def _encode_files(
    files: dict[str, str], recipe: Recipe, workers: Executor, report: Callable[[int], None]
) -> dict[str, Floats | Fault]:
    from earlyrisk.features.pictures.decoding import looks, read_picture
    from earlyrisk.features.pictures.networks import network

    run = network(recipe)

    def encode(path: str) -> Floats | Fault:
        picture = read_picture(path, recipe.side)
        report(1)
        if isinstance(picture, Fault):
            return picture
        return np.insert(run(picture), recipe.width, looks(picture))

    return dict(zip(files, workers.map(encode, files.values()), strict=True))
