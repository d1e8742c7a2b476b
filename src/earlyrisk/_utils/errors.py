"""The errors that users are meant to read."""

from collections.abc import Iterable
from itertools import islice


class InputError(ValueError):
    """A fault that the user can mend. The message gives the place, the cause and the remedy."""


def examples(values: Iterable[object], most: int = 3) -> str:
    """Quote the first few values for a message, each cut short."""
    first = list(islice(values, most + 1))
    quoted = [repr(str(value)[:40]) for value in first[:most]]
    return ", ".join(quoted + ["..."] * (len(first) > most))


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """Return a count with its noun, as in "1 subject" or "1,200 posts"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"
