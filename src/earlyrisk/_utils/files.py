"""Write files and folders whole or not at all, readable by their owner alone.

An output replaces only an earlier output of its own kind.
"""

import filecmp
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TypeAlias

from earlyrisk._utils.drafts import draft_folder, remove_abandoned_drafts, replace_folder
from earlyrisk._utils.errors import InputError
from earlyrisk._utils.output_kinds import OutputKind, has_stamp, stamp

PathLike: TypeAlias = str | os.PathLike[str]


def check_destination(path: Path, *, folder: bool) -> None:
    """Refuse a place that cannot be written, before any long work is spent on filling it."""
    if path.exists() and not (path.is_dir() if folder else path.is_file()):
        found = "folder" if path.is_dir() else "file" if path.is_file() else "device or pipe"
        wanted = "folder" if folder else "file"
        raise InputError(f"{path} is a {found}, but a {wanted} is to be written. Name another.")
    home = next(place for place in (path.absolute() / "_").parents[not folder :] if place.exists())
    if not home.is_dir() or not os.access(home, os.W_OK):
        raise InputError(f"{path} cannot be written, as {home} is not a folder open to writing.")


def check_replaceable(path: Path, kind: OutputKind, draft: Path | None = None) -> None:
    """Refuse to write `kind` in the place of anything else.

    A stamped kind passes if it looks right, until there is a finished `draft` to compare it with.
    """
    check_destination(path, folder=kind.is_folder)
    if not path.exists():
        return
    if kind.is_folder:
        remove_abandoned_drafts(path)
    if not (any(path.iterdir()) if kind.is_folder else path.stat().st_size):
        return
    if kind.is_stamped and draft:
        is_own = _is_stamped_or_same(path, draft)
    else:
        is_own = (kind.is_stamped and kind.is_folder) or kind.resembles(path)
    if not is_own:
        raise _refusal(path, kind)


@contextmanager
def drafts() -> Iterator[Callable[[Path, OutputKind], Path]]:
    """Yield a function that gives a free path for each output of one job.

    The outputs take their places only once all are written, and all may.
    """
    folders: dict[Path, Path] = {}
    outputs: list[tuple[Path, OutputKind, Path]] = []
    with ExitStack() as stack:

        def add(path: Path, kind: OutputKind) -> Path:
            check_replaceable(path, kind)
            place = path.resolve()
            if place.parent not in folders:
                place.parent.mkdir(parents=True, exist_ok=True)
                folders[place.parent] = stack.enter_context(draft_folder(place.parent))
            draft = folders[place.parent] / f"{len(outputs)}{path.suffix}"
            outputs.append((path, kind, draft))
            return draft

        yield add
        for _, kind, draft in outputs:
            _seal(draft, kind)
        for output in outputs:  # something else may have been put there meanwhile
            check_replaceable(*output)
        for output in outputs:
            _move_into_place(*output)


@contextmanager
def draft_of(path: PathLike, kind: OutputKind) -> Iterator[Path]:
    """Yield a free path to write a file or a folder at. On success it becomes `path`."""
    with drafts() as add:
        yield add(Path(path), kind)


def write_text(path: PathLike, kind: OutputKind, text: str) -> None:
    with draft_of(path, kind) as draft:
        draft.write_text(text, encoding="utf-8")


def remove_output(file: Path, kind: OutputKind) -> None:
    """Remove an outdated output, and leave anything else of that name."""
    if file.is_file() and kind.resembles(file):
        file.unlink()


def _is_stamped_or_same(path: Path, draft: Path) -> bool:
    if path.is_dir():
        return all(_is_stamped_or_same(file, draft / file.name) for file in path.iterdir())
    return has_stamp(path) or (draft.is_file() and filecmp.cmp(path, draft, shallow=False))


def _refusal(path: Path, kind: OutputKind) -> InputError:
    if kind.is_folder:
        held = "other files" if kind.files else "files"
        return InputError(
            f"{path} holds {held}, which are never replaced. Name a new or empty folder."
        )
    if kind.is_stamped and kind.resembles(path):
        return InputError(
            f"{path} may be your own work, and so is never replaced. If it is only {kind.name} "
            "that was copied, or that an older earlyrisk wrote, delete it first."
        )
    return InputError(
        f"{path} is not {kind.name} as earlyrisk wrote it, and so is never replaced. Name another "
        "file, or move this one away."
    )


def _seal(draft: Path, kind: OutputKind) -> None:
    for path in [draft, *draft.rglob("*")]:
        path.chmod(0o700 if path.is_dir() else 0o600)
        if path.is_file():
            with path.open("r+b") as file:
                os.fsync(file.fileno())
            if kind.is_stamped:
                stamp(path)


def _move_into_place(path: Path, kind: OutputKind, draft: Path) -> None:
    place = path.resolve()
    if not kind.is_folder:
        draft.replace(place)
    elif place.exists() and (kind.files or kind.is_stamped):
        replace_folder(draft, place)
    else:
        # Neither call touches a folder that holds anything, so of two writers only one succeeds.
        with suppress(OSError):
            place.rmdir()
        try:
            draft.rename(place)
        except OSError:
            check_replaceable(path, kind)
            raise
