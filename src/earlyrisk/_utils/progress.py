"""Progress bars on standard error, shown only on a terminal."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache

from rich.console import Console
from rich.progress import Progress


@contextmanager
def progress(description: str, total: int) -> Iterator[Callable[[int], None]]:
    """Show a bar, and yield a function that advances it by a number of steps.

    Only the main thread shows a bar.
    """
    is_terminal = sys.stderr is not None and sys.stderr.isatty()
    if not is_terminal or threading.current_thread() is not threading.main_thread():
        yield lambda _steps: None
        return
    bars = _bars()
    task = bars.add_task(description, total=total)
    bars.start()
    try:
        yield lambda steps: bars.advance(task, steps)
    finally:
        bars.remove_task(task)
        if not bars.tasks:
            bars.stop()


@cache
def _bars() -> Progress:
    """Return the display that all bars share, so that one can run within another."""
    return Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
