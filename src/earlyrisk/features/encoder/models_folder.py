"""The models folder that `download` makes for a machine with no internet, and its index."""

import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path

from earlyrisk._utils.errors import InputError
from earlyrisk._utils.files import PathLike

FORMAT_VERSION = 1
INDEX = "earlyrisk-models.json"
#: The environment variable that names a models folder.
VARIABLE = "EARLYRISK_MODELS"
#: The hub's name for a model's latest revision.
LATEST = "main"


@dataclass(frozen=True)
class ListedModel:
    """One entry in the index of a models folder."""

    name: str
    #: The revision that was asked for: a branch, a tag or a commit.
    revision: str
    commit: str
    fingerprint: str

    @property
    def subfolder(self) -> Path:
        """The model's path within the models folder. As in the hub's cache, it ends in a commit."""
        return Path(self.name.replace("/", "--"), self.commit)


def is_models_folder(path: PathLike) -> bool:
    """Return whether `download` made this folder."""
    return (Path(path) / INDEX).is_file()


def folder_from_environment() -> Path | None:
    """Return the models folder that the environment variable names, if it is set."""
    if not (value := os.environ.get(VARIABLE)):
        return None
    if not is_models_folder(folder := Path(value).expanduser()):
        raise InputError(
            f"{VARIABLE} names {folder}, which holds no {INDEX}. Name the folder that "
            "`earlyrisk download --out DIR` made."
        )
    return folder


def available_models(models_folder: PathLike | None) -> list[tuple[ListedModel, Path]]:
    """Return each model with its path: first those in this folder, then the environment's."""
    folders = [Path(folder) for folder in (models_folder, folder_from_environment()) if folder]
    return [(model, folder / model.subfolder) for folder in folders for model in read_index(folder)]


def read_index(folder: Path) -> list[ListedModel]:
    """Return the models that a folder lists, without any that the user has since deleted."""
    if not is_models_folder(folder):
        return []
    try:
        index = json.loads((folder / INDEX).read_bytes())
        if index["format"] == FORMAT_VERSION:
            models = [ListedModel(**entry) for entry in index["models"]]
            return [model for model in models if (folder / model.subfolder).is_dir()]
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(
            f"{folder / INDEX} is damaged. Copy the folder again, or make a new one with "
            "`earlyrisk download`."
        ) from error
    raise InputError(
        f"{folder} was made by another version of earlyrisk. Make a new folder with this "
        "version's `earlyrisk download`."
    )


def write_index(folder: Path, models: list[ListedModel]) -> None:
    """Write a folder's index. A model replaces any earlier one of the same name and revision.

    Latest revisions are listed first, so that a search without a revision prefers them.
    """
    distinct = {(model.name, model.revision): model for model in models}.values()
    ordered = sorted(distinct, key=lambda model: model.revision != LATEST)
    index = {"format": FORMAT_VERSION, "models": [asdict(model) for model in ordered]}
    (folder / INDEX).write_text(json.dumps(index, indent=2) + "\n", encoding="utf-8")
