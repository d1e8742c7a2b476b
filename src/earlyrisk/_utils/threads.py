"""Limit torch to one thread, so that folds can run side by side and results are reproducible."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch

_lock = threading.Lock()
#: torch's original thread count, once for each caller that is inside `one_thread`. It is kept here
#: because torch starts a new thread with the count that was set last, which may be 1.
_original_counts: list[int] = []


@contextmanager
def one_thread() -> Iterator[None]:
    """Run torch on one thread within the block. Several threads may be inside at once."""
    with _lock:
        current = torch.get_num_threads()
        _original_counts.append(_original_counts[0] if _original_counts else current)
        torch.set_num_threads(1)
    try:
        yield
    finally:
        with _lock:
            torch.set_num_threads(_original_counts.pop())
