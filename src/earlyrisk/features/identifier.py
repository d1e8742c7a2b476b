"""Tell the language of a text, with py3langid."""

import threading
from contextlib import suppress
from functools import cache

#: py3langid loads its model at first use, and would do so in each thread that comes meanwhile.
_lock = threading.Lock()


def identify(text: str) -> str:
    """Return the ISO 639 code of the text's language."""
    import py3langid

    with _lock:
        return str(py3langid.classify(text)[0])


@cache
def load_identifier() -> None:
    """Start to unpack the model beside other work. It takes longer than many a job."""
    import py3langid  # noqa: F401  Not on the thread, as two must not import numpy at once.

    def load() -> None:
        with suppress(Exception):  # the first real use raises it again
            identify("")

    threading.Thread(target=load).start()
