"""Hidden folders for unfinished output, which outlive no command even if it is killed."""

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
_LOCK, _NEW, _OLD = "lock", "new", "old"
#: What `kill` and job schedulers send, and what a closed terminal does. Windows lacks the second.
_ENDING_SIGNALS = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]


@contextmanager
def draft_folder(home: Path, *, private: bool = True) -> Iterator[Path]:
    """Yield an empty folder under `home`, and remove it afterwards.

    What is moved out of a `private` folder stays closed to other accounts on Windows.
    """
    remove_abandoned_drafts(home)
    folder = home / (_PREFIX + secrets.token_hex(8))
    with ExitStack() as stack:
        stack.enter_context(_exiting_on_signals())
        stack.callback(_remove, folder)
        folder.mkdir(mode=0o700 if private else 0o777)
        with suppress(sqlite3.Error):  # some network drives have no locks, and are never swept
            stack.enter_context(exclusive(folder / _LOCK, wait=1))
        (folder / _NEW).mkdir()
        yield folder / _NEW


def replace_folder(draft: Path, path: Path) -> None:
    """Put a child of a `draft_folder` in the place of a full folder, which no system call can.

    The old one waits beside the draft, and returns if the process ends between the two moves.
    """
    old = draft.parent.with_name(_OLD)
    old.mkdir(exist_ok=True)
    path.rename(old / path.name)
    draft.rename(path)


def remove_abandoned_drafts(home: Path) -> None:
    """Remove what killed processes left in `home`. A living process holds the lock on its own."""
    for folder in home.glob(f"{_PREFIX}*"):
        with suppress(OSError, sqlite3.Error):
            # A folder that holds no more than its lock may have been made this very moment.
            if _is_own(folder) and any(path.name != _LOCK for path in folder.iterdir()):
                with exclusive(folder / _LOCK, wait=0):
                    pass
                _remove(folder)


def _is_own(folder: Path) -> bool:
    return not folder.is_symlink() and (os.name == "nt" or folder.stat().st_uid == os.getuid())


def _remove(folder: Path) -> None:
    for old in folder.glob(f"{_OLD}/*"):
        if not (place := folder.with_name(old.name)).exists():
            old.rename(place)
    shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _exiting_on_signals() -> Iterator[None]:
    """Turn signals that would end the process on the spot into an exit that cleans up."""
    is_main = threading.current_thread() is threading.main_thread()
    unhandled = [n for n in _ENDING_SIGNALS if is_main and signal.getsignal(n) == signal.SIG_DFL]

    def stop(number: int, _: FrameType | None) -> None:
        signal.signal(number, signal.SIG_IGN)  # a second one must not cut the cleaning short
        raise SystemExit(128 + number)

    try:
        for number in unhandled:
            signal.signal(number, stop)
        yield
    finally:
        for number in unhandled:
            signal.signal(number, signal.SIG_DFL)
