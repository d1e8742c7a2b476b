"""Hidden folders in which output is written before it is moved into place.

A draft is removed when its command ends. If the process is killed outright, the next command that
writes beside the draft removes it.
"""

import os
import secrets
import shutil
import signal
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from types import FrameType

from earlyrisk._utils.locks import exclusive

_PREFIX = ".earlyrisk-draft-"
#: What a draft holds: a lock file, the new output, and an old folder that is being replaced.
_LOCK, _NEW, _OLD = "lock", "new", "old"
#: `kill` and job schedulers send SIGTERM. A closed terminal sends SIGHUP, which Windows lacks.
_ENDING_SIGNALS = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]


@contextmanager
def draft_folder(parent: Path, *, private: bool = True) -> Iterator[Path]:
    """Yield an empty folder under `parent`, and remove it afterwards.

    Only its owner can open a `private` folder. On Windows, files keep that restriction even after
    they are moved out of it.
    """
    remove_abandoned_drafts(parent)
    folder = parent / (_PREFIX + secrets.token_hex(8))
    with ExitStack() as stack:
        stack.enter_context(_exiting_on_signals())
        stack.callback(_remove, folder)
        folder.mkdir(mode=0o700 if private else 0o777)
        # Some network drives have no locks. Abandoned drafts there are never removed.
        with suppress(sqlite3.Error):
            stack.enter_context(exclusive(folder / _LOCK, wait=1))
        (folder / _NEW).mkdir()
        yield folder / _NEW


def replace_folder(draft: Path, path: Path) -> None:
    """Replace the folder `path` with `draft`, which is a child of a `draft_folder`.

    No system call replaces a folder that holds files. So the old folder is first moved aside, and
    is put back if the process ends before the new one is in place.
    """
    old = draft.parent.with_name(_OLD)
    old.mkdir(exist_ok=True)
    path.rename(old / path.name)
    draft.rename(path)


def remove_abandoned_drafts(parent: Path) -> None:
    """Remove the drafts that killed processes left. A draft that is still in use is locked."""
    for folder in parent.glob(f"{_PREFIX}*"):
        with suppress(OSError, sqlite3.Error):
            # Skip a folder that holds only its lock, as its process may be about to take that.
            if _is_own(folder) and any(path.name != _LOCK for path in folder.iterdir()):
                with exclusive(folder / _LOCK, wait=0):
                    pass
                _remove(folder)


def _is_own(folder: Path) -> bool:
    """Return whether this is a real folder of the current user, and so safe to remove."""
    return not folder.is_symlink() and (os.name == "nt" or folder.stat().st_uid == os.getuid())


def _remove(folder: Path) -> None:
    """Delete a draft, after putting back any folder that was moved aside but not replaced."""
    for old in folder.glob(f"{_OLD}/*"):
        if not (place := folder.with_name(old.name)).exists():
            old.rename(place)
    shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _exiting_on_signals() -> Iterator[None]:
    """Turn signals that would kill the process into SystemExit, so that it can clean up."""
    is_main = threading.current_thread() is threading.main_thread()
    settable = _ENDING_SIGNALS if is_main else []  # Only the main thread may set handlers.
    unhandled = [number for number in settable if signal.getsignal(number) == signal.SIG_DFL]

    def stop(number: int, _: FrameType | None) -> None:
        signal.signal(number, signal.SIG_IGN)  # A second signal must not interrupt the clean-up.
        raise SystemExit(128 + number)

    try:
        for number in unhandled:
            signal.signal(number, stop)
        yield
    finally:
        for number in unhandled:
            signal.signal(number, signal.SIG_DFL)
