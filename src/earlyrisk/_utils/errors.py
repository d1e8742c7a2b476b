"""The error for bad input, and helpers that word its messages."""

from collections.abc import Iterable
from itertools import islice


class InputError(ValueError):
    """A fault in the input or the arguments, which the user can mend.

    The message gives the place, the cause and the remedy. It never quotes a post or a token.

    Examples
    --------
    >>> import earlyrisk as er
    >>> try:
    ...     er.Encoder().encode("a single text")
    ... except er.InputError as error:
    ...     print(error)
    encode takes a list of texts. For one text, pass [text].
    """


def examples(values: Iterable[object], most: int = 3) -> str:
    """Quote the first few values for a message, each cut short."""
    first = list(islice(values, most + 1))
    quoted = [repr(str(value)[:40]) for value in first[:most]]
    if len(first) > most:
        quoted.append("...")
    return ", ".join(quoted)


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """Return a count with its noun, as in "1 subject" or "1,200 posts"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def counted_subjects(subjects: int, people: int) -> str:
    """Return "60 subjects" or, if some person has several cases, "120 cases of 60 people"."""
    if people < subjects:
        return f"{counted(subjects, 'case')} of {counted(people, 'person', 'people')}"
    return counted(subjects, "subject")
