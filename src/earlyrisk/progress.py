"""Progress bars on standard error, shown only on a terminal."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress

_showing = threading.Lock()


@contextmanager
def progress(description: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yield a function that takes the number of steps just done. Only the outermost bar shows."""
    console = Console(stderr=True)
    if not console.is_terminal or not _showing.acquire(blocking=False):
        yield lambda _steps: None
        return
    try:
        with Progress(console=console, transient=True, redirect_stdout=False) as bar:
            task = bar.add_task(description, total=total)
            yield lambda steps: bar.advance(task, steps)
    finally:
        _showing.release()
