"""What the names of a release's folders say."""

import os
import re
from functools import lru_cache
from pathlib import Path

_TURN = re.compile(r"(?i)(?:chunk|round)[ _-]?(\d+)")
_CLASS = re.compile(r"(?i)(pos|neg)(?:itives?|atives?)?(?:[ _-]examples.*)?")
#: A folder of subjects alone, which has its gold file beside it.
_SUBJECTS = re.compile(r"(?i)(?:data|datos|subjects|all_combined)(?:[ _-](?:train|trial|test)\w*)?")


def whole_path(path: Path) -> Path:
    return Path(os.path.normpath(path.absolute()))


def place_of(file: Path) -> tuple[Path, int | None]:
    """Return a file's folder or, for one such as `chunk_3`, the folder above and that number."""
    return _place(file.absolute().parent)


@lru_cache(maxsize=1024)
def _place(folder: Path) -> tuple[Path, int | None]:
    folder = whole_path(folder)
    match = _TURN.fullmatch(_name(folder))
    return (folder.parent, int(match[1])) if match else (folder, None)


def class_of(folder: Path) -> str | None:
    """Return "1" or "0" for a folder such as `pos` or `negative_examples`."""
    match = _CLASS.fullmatch(_name(folder))
    return str(int(match[1].lower() == "pos")) if match else None


def home_of(folder: Path) -> Path:
    """Return the folder within which an id is one person's, and to which a gold file belongs."""
    folder = _place(folder)[0]
    return folder if class_of(folder) is None else folder.parent


def surroundings(data: Path) -> list[Path]:
    """Return the folders outside DATA that its gold file may lie in, the nearest first."""
    is_part = data.suffix.lower() in (".xml", ".json") or home_of(data) != data
    if is_part or _SUBJECTS.fullmatch(_name(data)):
        return [data.parent, *surroundings(data.parent)]
    return []


def _name(folder: Path) -> str:
    return folder.stem if folder.suffix.lower() == ".zip" else folder.name
