"""Make a folder of models, to carry to a machine with no internet."""

import logging
import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from earlyrisk._utils.drafts import draft_folder
from earlyrisk._utils.errors import InputError
from earlyrisk._utils.files import PathLike, check_destination
from earlyrisk.features.encoder.bert_config import read_bert_config
from earlyrisk.features.encoder.convert import bundle_conversion
from earlyrisk.features.encoder.default import (
    BASE_ENCODER,
    BASE_FINGERPRINT,
    BASE_REVISION,
    DEFAULT_ENCODER,
    default_networks,
)
from earlyrisk.features.encoder.model_files import OTHER_RUNTIMES, fetch, model_fingerprint
from earlyrisk.features.encoder.models_folder import (
    INDEX,
    LATEST,
    ListedModel,
    read_index,
    write_index,
)
from earlyrisk.features.pictures.encoders import PICTURE_ENCODERS, picture_encoder_spec

log = logging.getLogger(__name__)

#: Formats of a model that other programs may have left in the hub's cache.
_UNUSED_FORMATS = [*OTHER_RUNTIMES, "*.onnx", "*.h5", "*.msgpack", "*.ot"]


def download(
    out: PathLike, *, encoders: str | Iterable[str] = (), picture_encoders: str | Iterable[str] = ()
) -> list[str]:
    """Gather encoders in a folder, to carry to a machine with no internet.

    The folder always gets the public model that the default text encoder is built on (710 MB). On
    the other machine, set the environment variable ``EARLYRISK_MODELS`` to it, or pass it as
    `encoder`. Calling this again adds to the folder, and a failure leaves the folder as it was.

    Parameters
    ----------
    out : str or path
        The folder. It is made if it does not exist.
    encoders : str or iterable of str, optional
        Further text encoders, each by its name on the Hugging Face hub or as ``NAME@COMMIT``.
    picture_encoders : str or iterable of str, optional
        Any of "siglip", "dinov2-small" and "vgg16", or "all" for the three.

    Returns
    -------
    list of str
        The hub's names of all the models that the folder now holds.

    Examples
    --------
    >>> import earlyrisk as er
    >>> er.download("models/")
    ['sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2']
    >>> er.Encoder("models/").encode(["no puedo dormir"]).shape
    (1, 384)
    """
    out = Path(out)
    check_destination(out, folder=True)
    present = read_index(out)
    others = [name for name in _distinct(encoders) if name.partition("@")[0] != DEFAULT_ENCODER]
    models = _fetch_all([f"{BASE_ENCODER}@{BASE_REVISION}", *others], _distinct(picture_encoders))

    is_new = not out.exists()
    out.mkdir(parents=True, exist_ok=True)
    try:
        _add_models(out, models, present)
    except BaseException:
        if is_new:
            with suppress(OSError):
                out.rmdir()
        raise
    return _distinct(model.name for model in read_index(out))


def _distinct(names: str | Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(dict.fromkeys(names))


def _fetch_all(text_encoders: list[str], picture_encoders: list[str]) -> dict[ListedModel, Path]:
    """Check every name, then fetch the models. Return their folders in the hub's cache."""
    names = PICTURE_ENCODERS if "all" in picture_encoders else picture_encoders
    specs = [picture_encoder_spec(name) for name in names]
    pinned = [name.partition("@") for name in _distinct(text_encoders)]
    if local := [name for name, _, _ in pinned if Path(name).is_dir()]:
        raise InputError(f"{local[0]} is a folder already. Carry it over as it is.")

    models = {}
    for name, _, revision in pinned:
        revision = revision or LATEST
        folder = fetch(name, None if revision == LATEST else revision)
        models[ListedModel(name, revision, folder.name, model_fingerprint(folder))] = folder
    for spec in specs:
        model = ListedModel(spec.repository, spec.revision, spec.revision, spec.fingerprint)
        models[model] = spec.weights(fetch).parent
    return models


def _add_models(out: Path, models: dict[ListedModel, Path], present: list[ListedModel]) -> None:
    """Copy the models to a draft folder, move them into `out`, and replace its index last.

    This does not use `draft_of`, which replaces a whole folder and makes it private: `out` may be
    the root of a drive, and other accounts must be able to read the models.
    """
    by_subfolder = {model.subfolder: model for model in models}
    with draft_folder(out, private=False) as draft:
        for subfolder, model in by_subfolder.items():
            log.info("Copying %s.", model.name)
            _copy_model(models[model], draft / subfolder)
            if model.fingerprint == BASE_FINGERPRINT:
                for fingerprint, network in default_networks(draft / subfolder).items():
                    bundle_conversion(network, fingerprint)
            elif bert := read_bert_config(draft / subfolder):
                bundle_conversion(bert, model.fingerprint)
        write_index(draft, [*present, *models])
        for path in filter(Path.is_file, draft.rglob("*")):
            with path.open("r+b") as file:
                os.fsync(file.fileno())
        for subfolder in by_subfolder:
            (out / subfolder).parent.mkdir(exist_ok=True)
            if (out / subfolder).exists():
                (out / subfolder).rename((draft / subfolder).with_suffix(".previous"))
            (draft / subfolder).rename(out / subfolder)
        (draft / INDEX).replace(out / INDEX)


def _copy_model(cached: Path, copy: Path) -> None:
    """Copy the files that earlyrisk needs, with real files in place of the cache's links."""
    for file in filter(Path.is_file, cached.rglob("*")):
        name = file.relative_to(cached)
        is_redundant = file.suffix == ".bin" and any(file.parent.glob("*.safetensors"))
        if not is_redundant and not any(map(name.match, _UNUSED_FORMATS)):
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy / name)
