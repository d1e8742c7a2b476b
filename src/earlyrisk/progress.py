"""Progress bars on standard error, shown only on a terminal."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress

_bars = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)


@contextmanager
def progress(description: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yield a function that takes the number of steps just done. Worker threads show no bar."""
    if not _bars.console.is_terminal or threading.current_thread() is not threading.main_thread():
        yield lambda _steps: None
        return
    task = _bars.add_task(description, total=total)
    _bars.start()
    try:
        yield lambda steps: _bars.advance(task, steps)
    finally:
        _bars.remove_task(task)
        if not _bars.tasks:
            _bars.stop()
