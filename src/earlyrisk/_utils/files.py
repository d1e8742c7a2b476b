"""Write files and folders whole or not at all, readable by their owner alone.

An output replaces only an earlier output of its own kind, so that a mistyped path destroys nothing.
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
    """Refuse a path that cannot be written. Call this before the long work that fills it."""
    if path.exists() and not (path.is_dir() if folder else path.is_file()):
        found = "folder" if path.is_dir() else "file" if path.is_file() else "device or pipe"
        wanted = "folder" if folder else "file"
        raise InputError(f"{path} is a {found}, but a {wanted} is to be written. Name another.")
    target = path.absolute()
    containers = [target, *target.parents] if folder else target.parents
    existing = next(container for container in containers if container.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise InputError(
            f"{path} cannot be written, as {existing} is not a folder open to writing."
        )


def check_replaceable(path: Path, kind: OutputKind, draft: Path | None = None) -> None:
    """Refuse to write to `path`, unless it is free, empty or an earlier output of this kind.

    For a stamped kind, the check is final only with the finished `draft`: the old output must then
    have its stamp, or be identical to the draft.
    """
    check_destination(path, folder=kind.is_folder)
    if not path.exists():
        return
    if kind.is_folder:
        remove_abandoned_drafts(path)
    if not (any(path.iterdir()) if kind.is_folder else path.stat().st_size):
        return
    if kind.is_stamped and draft:
        is_earlier_output = _is_stamped_or_same(path, draft)
    else:
        is_earlier_output = (kind.is_stamped and kind.is_folder) or kind.resembles(path)
    if not is_earlier_output:
        raise _refusal(path, kind)


@contextmanager
def drafts() -> Iterator[Callable[[Path, OutputKind], Path]]:
    """Write several outputs together: if any of them fails or is refused, none is put in place.

    This yields a function that takes an output's path and kind, and returns a temporary path at
    which to write it. The outputs move to their paths when the block ends.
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
            _finish(draft, kind)
        for output in outputs:  # Something else may have been put there in the meantime.
            check_replaceable(*output)
        for output in outputs:
            _move_into_place(*output)


@contextmanager
def draft_of(path: PathLike, kind: OutputKind) -> Iterator[Path]:
    """Yield a temporary path for a file or folder, which moves to `path` if the block succeeds."""
    with drafts() as add:
        yield add(Path(path), kind)


def write_text(path: PathLike, kind: OutputKind, text: str) -> None:
    """Write a text file in UTF-8, whole or not at all."""
    with draft_of(path, kind) as draft:
        draft.write_text(text, encoding="utf-8")


def remove_output(file: Path, kind: OutputKind) -> None:
    """Remove a file only if it is an output of this kind."""
    if file.is_file() and kind.resembles(file):
        file.unlink()


def _is_stamped_or_same(path: Path, draft: Path) -> bool:
    """Return whether every file at `path` has its stamp, or equals its counterpart in `draft`."""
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


def _finish(draft: Path, kind: OutputKind) -> None:
    """Make a draft private, flush it to the disk, and stamp it if its kind needs that."""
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
        # Both calls fail on a folder that holds files, so only one of two racing writers succeeds.
        with suppress(OSError):
            place.rmdir()
        try:
            draft.rename(place)
        except OSError:
            check_replaceable(path, kind)
            raise
