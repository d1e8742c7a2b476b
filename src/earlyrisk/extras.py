"""Packages that come with an extra."""

from importlib.util import find_spec

from earlyrisk.errors import InputError


def require(extra: str, user: str, *packages: str) -> None:
    """Refuse to go on without these packages, and say how to get them."""
    if not all(map(find_spec, packages)):
        raise InputError(
            f"{user} needs the extra {extra!r}. "
            f'In the earlyrisk checkout, run: pip install ".[{extra}]" '
            '(or ".[all]" for every extra)'
        )
