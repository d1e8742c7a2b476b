"""Find models in a folder that `download` made."""

import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path

from earlyrisk._utils.errors import InputError
from earlyrisk._utils.files import PathLike

FORMAT_VERSION = 1
INDEX = "earlyrisk-models.json"
VARIABLE = "EARLYRISK_MODELS"
LATEST = "main"

#: Folders that were given as an encoder, the latest first.
_given: list[Path] = []


@dataclass(frozen=True)
class Entry:
    name: str
    #: As it was asked for: a branch, a tag or a commit.
    revision: str
    commit: str
    fingerprint: str

    @property
    def place(self) -> Path:
        """Within the folder. As in the hub's cache, it ends in the commit."""
        return Path(self.name.replace("/", "--"), self.commit)


def is_store(path: PathLike) -> bool:
    return (Path(path) / INDEX).is_file()


def use(folder: PathLike) -> None:
    """Look in this folder first from now on, for picture encoders too."""
    _given[:] = dict.fromkeys([Path(folder).resolve(), *_given])


def named_by_variable() -> Path | None:
    if not (value := os.environ.get(VARIABLE)):
        return None
    if not is_store(folder := Path(value).expanduser()):
        raise InputError(
            f"{VARIABLE} names {folder}, which holds no {INDEX}. Name the folder that "
            "`earlyrisk download --out DIR` made."
        )
    return folder


def find(name: str, revision: str | None) -> Path | None:
    """Return a model's own folder. Without a revision, any serves if the latest is not there."""
    for folder, entry in _available():
        if entry.name == name and revision in (None, entry.revision, entry.commit):
            return folder / entry.place
    return None


def find_copy(fingerprint: str) -> Entry | None:
    return next((entry for _, entry in _available() if entry.fingerprint == fingerprint), None)


def _available() -> list[tuple[Path, Entry]]:
    folders = filter(None, [*_given, named_by_variable()])
    return [(one, entry) for one in folders for entry in entries(one)]


def entries(folder: Path) -> list[Entry]:
    """Return the models that are listed, less any that have been deleted to save room."""
    if not is_store(folder):
        return []
    try:
        index = json.loads((folder / INDEX).read_bytes())
        if index["format"] == FORMAT_VERSION:
            listed = [Entry(**entry) for entry in index["models"]]
            return [entry for entry in listed if (folder / entry.place).is_dir()]
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(
            f"{folder / INDEX} is damaged. Copy the folder again, or make a new one with "
            "`earlyrisk download`."
        ) from error
    raise InputError(
        f"{folder} was made by another version of earlyrisk. Make a new folder with this "
        "version's `earlyrisk download`."
    )


def index_of(models: list[Entry]) -> str:
    """Of entries for one name and revision, the last counts. Latest revisions are listed first."""
    distinct = {(entry.name, entry.revision): entry for entry in models}.values()
    listed = [asdict(one) for one in sorted(distinct, key=lambda one: one.revision != LATEST)]
    return json.dumps({"format": FORMAT_VERSION, "models": listed}, indent=2) + "\n"
