"""Keep torch to one thread: folds run side by side, and no result may hang on the core count."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch

_lock = threading.Lock()
#: The count to go back to, once for each caller now inside. A new thread cannot ask torch for it,
#: as it starts with whatever count was set last.
_usual: list[int] = []


@contextmanager
def one_thread() -> Iterator[None]:
    with _lock:
        found = torch.get_num_threads()
        _usual.append(_usual[0] if _usual else found)
        torch.set_num_threads(1)
    try:
        yield
    finally:
        with _lock:
            torch.set_num_threads(_usual.pop())
