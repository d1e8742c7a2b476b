"""Encode many pictures side by side, with a cache."""

import hashlib
import logging
import os
from collections.abc import Callable, Iterable
from concurrent.futures import Executor, ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import joblib
import numpy as np

from earlyrisk._utils.arrays import Bools, Floats
from earlyrisk._utils.errors import InputError, counted
from earlyrisk._utils.files import PathLike
from earlyrisk._utils.imports import require
from earlyrisk._utils.progress import progress
from earlyrisk.features.encoder.cache import EmbeddingCache
from earlyrisk.features.pictures.encoders import (
    DEFAULT_PICTURE_ENCODER,
    PictureEncoderSpec,
    picture_encoder_spec,
)
from earlyrisk.features.pictures.files import Fault, describe_faults, read_file

log = logging.getLogger(__name__)

#: How many files are hashed, encoded and written to the cache at a time.
_BLOCK = 256
#: Each worker holds one decoded picture, so this bounds the memory on a machine with many cores.
_MAX_WORKERS = 16


class EncodedPictures(NamedTuple):
    """The result of `encode_pictures`.

    Attributes
    ----------
    vectors : ndarray of shape (n_readable, n_dimensions)
        The embedding of each picture that could be read.
    looks : ndarray of shape (n_readable, 2) or (n_readable, 3)
        Each picture's mean brightness and mean saturation, from 0 to 1. "siglip" adds its
        grimness: how much nearer the picture is to grim captions than to glad ones.
    readable : ndarray of shape (n_paths,)
        Whether each path could be read, and so has a row in the other two.
    """

    vectors: Floats
    looks: Floats
    readable: Bools


def encode_pictures(
    paths: Iterable[PathLike],
    encoder: str = DEFAULT_PICTURE_ENCODER,
    *,
    cache: PathLike | None = None,
    models_folder: PathLike | None = None,
) -> EncodedPictures:
    """Turn pictures into embeddings. This needs the extra ``images``.

    Files with the same content are encoded once. Those that cannot be read are left out, and
    counted in one warning.

    Parameters
    ----------
    paths : iterable of str or path
        The pictures' files. For a single picture, pass ``[path]``.
    encoder : {"siglip", "dinov2-small", "vgg16"}, default "siglip"
        The picture encoder. Their embeddings have 768, 384 and 4,096 values.
    cache : str or path, optional
        A folder that keeps embeddings between runs, by the content of each file.
    models_folder : str or path, optional
        A folder that `download` made, in which the encoder is looked for first.

    Returns
    -------
    EncodedPictures
        A named tuple of `vectors`, `looks` and `readable`.

    Examples
    --------
    >>> from pathlib import Path
    >>> from earlyrisk.features.pictures import encode_pictures
    >>> paths = sorted(Path("with-pictures").glob("*.jpg"))[:2]
    >>> encoded = encode_pictures(paths, "dinov2-small")
    >>> encoded.vectors.shape, encoded.readable.tolist()
    ((2, 384), [True, True])
    """
    if isinstance(paths, str | os.PathLike):
        raise InputError("encode_pictures takes a list of paths. For one picture, pass [path].")
    spec = picture_encoder_spec(encoder)
    files = [os.fspath(path) for path in paths]
    distinct = list(dict.fromkeys(files))
    results = _encode_distinct(distinct, spec, cache, models_folder) if files else {}
    faults = {path: result for path, result in results.items() if isinstance(result, Fault)}
    if faults:
        total = counted(len(results), "picture")
        log.warning("Left out %d of %s: %s.", len(faults), total, describe_faults(faults))
    rows = np.array([results[file] for file in files if file not in faults], np.float32)
    rows = rows.reshape(-1, spec.width + (3 if spec.scores_grimness else 2))
    readable = np.array([file not in faults for file in files], bool)
    return EncodedPictures(rows[:, : spec.width], rows[:, spec.width :], readable)


def require_extra() -> None:
    """Refuse to go on unless the packages that read and encode pictures are installed."""
    purpose = "Reading pictures, unless you leave them out with --use text,"
    require("images", purpose, "PIL", "pillow_heif", "torch")


def content_hash(path: str) -> str | Fault:
    """Return the hash of a picture's file, under which its embedding is cached."""
    content = read_file(path)
    return content if isinstance(content, Fault) else hashlib.sha256(content).hexdigest()


def _encode_distinct(
    paths: list[str],
    spec: PictureEncoderSpec,
    cache_folder: PathLike | None,
    models_folder: PathLike | None,
) -> dict[str, Floats | Fault]:
    """Map each path to a row of its vector and then its looks, or to why it cannot be read."""
    require_extra()
    cache = None if cache_folder is None else EmbeddingCache(Path(cache_folder), spec.fingerprint)
    by_path: dict[str, Floats | Fault] = {}
    by_hash: dict[str, Floats | Fault] = {}
    workers = ThreadPoolExecutor(min(joblib.cpu_count(), _MAX_WORKERS))
    with workers, progress("Encoding pictures", len(paths)) as report:
        for start in range(0, len(paths), _BLOCK):
            block = paths[start : start + _BLOCK]
            hashes = dict(zip(block, workers.map(content_hash, block), strict=True))
            files = {key: path for path, key in hashes.items() if not isinstance(key, Fault)}
            if cache:
                by_hash |= cache.get(list(files))
            missing = {key: path for key, path in files.items() if key not in by_hash}
            report(len(block) - len(missing))
            if missing:
                new = _encode_files(missing, spec, models_folder, workers, report)
                by_hash |= new
                if cache:
                    cache.put({key: row for key, row in new.items() if not isinstance(row, Fault)})
            for path, key in hashes.items():
                by_path[path] = key if isinstance(key, Fault) else by_hash[key]
    return by_path


def _encode_files(
    files: dict[str, str],
    spec: PictureEncoderSpec,
    models_folder: PathLike | None,
    workers: Executor,
    report: Callable[[int], None],
) -> dict[str, Floats | Fault]:
    """Map each hash to the row of the file with that hash."""
    # These modules need the extra "images", which posts without pictures must not require.
    from earlyrisk.features.pictures.decoding import brightness_and_saturation, read_picture
    from earlyrisk.features.pictures.networks import load_network

    network = load_network(spec, models_folder)

    def encode(path: str) -> Floats | Fault:
        picture = read_picture(path, spec.side)
        report(1)
        if isinstance(picture, Fault):
            return picture
        # SigLIP gives its grimness after the vector, and that must stay the last value.
        return np.insert(network(picture), spec.width, brightness_and_saturation(picture))

    return dict(zip(files, workers.map(encode, files.values()), strict=True))
