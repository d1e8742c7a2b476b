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
from earlyrisk.features.encoder import convert, source, store
from earlyrisk.features.encoder.encoder import DEFAULT_ENCODER
from earlyrisk.features.encoder.recipe import read_recipe
from earlyrisk.features.pictures.encoders import RECIPES, recipe_of

log = logging.getLogger(__name__)

#: Forms of a model that other programs may have left in the hub's cache.
_UNUSED = ["onnx/*", "openvino/*", "*.onnx", "*.h5", "*.msgpack", "*.ot"]


def download(
    out: PathLike, *, encoders: str | Iterable[str] = (), picture_encoders: str | Iterable[str] = ()
) -> list[str]:
    """Put the default text encoder and these others in `out`, and name all that it then holds.

    An encoder is a name on the hub, perhaps as NAME@COMMIT. The picture encoder "all" is all three.
    """
    out = Path(out)
    check_destination(out, folder=True)
    present = store.entries(out)
    asked = _listed(picture_encoders)
    recipes = [recipe_of(name) for name in (RECIPES if "all" in asked else asked)]
    texts = [name.partition("@")[::2] for name in _listed([DEFAULT_ENCODER, *_listed(encoders)])]
    if local := [name for name, _ in texts if Path(name).is_dir()]:
        raise InputError(f"{local[0]} is a folder already. Carry it over as it is.")

    models = dict(_fetched(name, revision or store.LATEST) for name, revision in texts)
    for recipe in recipes:
        folder, commit = recipe.weights(source.fetch).parent, recipe.revision
        models[store.Entry(recipe.repository, commit, commit, recipe.fingerprint)] = folder

    is_new = not out.exists()
    out.mkdir(parents=True, exist_ok=True)
    try:
        _add(out, models, store.index_of([*present, *models]))
    except BaseException:
        if is_new:
            with suppress(OSError):
                out.rmdir()
        raise
    return _listed(entry.name for entry in store.entries(out))


def _listed(names: str | Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(dict.fromkeys(names))


def _fetched(name: str, revision: str) -> tuple[store.Entry, Path]:
    folder = source.fetch(name, None if revision == store.LATEST else revision)
    return store.Entry(name, revision, folder.name, source.fingerprint(folder)), folder


def _add(out: Path, models: dict[store.Entry, Path], index: str) -> None:
    """Nothing moves into place until all is copied, and nothing counts until the index lists it.

    `draft_of` would not do: `out` may be a drive's root, and other accounts must read the models.
    """
    by_place = {entry.place: entry for entry in models}
    with draft_folder(out, private=False) as draft:
        for place, entry in by_place.items():
            log.info("Copying %s.", entry.name)
            _copy(models[entry], draft / place)
            if recipe := read_recipe(draft / place):
                convert.carry(recipe, entry.fingerprint)
        (draft / store.INDEX).write_text(index, encoding="utf-8")
        for path in filter(Path.is_file, draft.rglob("*")):
            with path.open("r+b") as file:
                os.fsync(file.fileno())
        for place in by_place:
            (out / place).parent.mkdir(exist_ok=True)
            if (out / place).exists():
                (out / place).rename((draft / place).with_suffix(".previous"))
            (draft / place).rename(out / place)
        (draft / store.INDEX).replace(out / store.INDEX)


def _copy(model: Path, copy: Path) -> None:
    """Copy the files that the cache's links stand for."""
    for file in filter(Path.is_file, model.rglob("*")):
        name = file.relative_to(model)
        is_spare = file.suffix == ".bin" and any(file.parent.glob("*.safetensors"))
        if not is_spare and not any(map(name.match, _UNUSED)):
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy / name)
