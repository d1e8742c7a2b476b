"""Write files and folders whole or not at all, readable by their owner alone."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

from earlyrisk.errors import InputError

PathLike: TypeAlias = str | os.PathLike[str]


def check_destination(path: Path, *, folder: bool) -> None:
    """Refuse a place that cannot be written, before any long work is spent on filling it."""
    if path.exists() and path.is_dir() != folder:
        found, wanted = ("file", "folder") if folder else ("folder", "file")
        raise InputError(f"{path} is a {found}, but a {wanted} is to be written. Name another.")
    home = next(place for place in (path.absolute() / "_").parents[not folder :] if place.exists())
    if not home.is_dir() or not os.access(home, os.W_OK):
        raise InputError(f"{path} cannot be written, as {home} is not a folder open to writing.")


def check_unused(folder: Path) -> None:
    check_destination(folder, folder=True)
    if folder.exists() and any(folder.iterdir()):
        raise InputError(
            f"{folder} holds files, which are never replaced. Name a new or empty folder."
        )


@contextmanager
def draft_of(path: Path) -> Iterator[Path]:
    """Yield a free path to write a file or a folder at. On success it replaces `path`."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    workshop = Path(tempfile.mkdtemp(prefix=f".{path.name}.", dir=path.parent))
    draft, previous = workshop / "draft", workshop / "previous"
    try:
        yield draft
        for written in [draft, *draft.glob("*")]:
            _seal(written)
        if draft.is_dir() and path.is_dir():
            path.rename(previous)  # no system call replaces a full folder
        draft.replace(path)
    finally:
        if previous.exists() and not path.exists():
            previous.rename(path)
        shutil.rmtree(workshop, ignore_errors=True)


def write_text(path: PathLike, text: str) -> None:
    check_destination(Path(path), folder=False)
    with draft_of(Path(path)) as draft:
        draft.write_text(text, encoding="utf-8")


def _seal(path: Path) -> None:
    path.chmod(0o700 if path.is_dir() else 0o600)
    if path.is_file():
        with path.open("r+b") as file:
            os.fsync(file.fileno())
