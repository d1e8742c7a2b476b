"""Packages that come with an extra."""

import sys
from importlib.util import find_spec

from earlyrisk.errors import InputError


def require(extra: str, user: str, *packages: str) -> None:
    """Refuse to go on without these packages, and say how to get them."""
    missing = [package for package in packages if not find_spec(package)]
    if not missing:
        return
    install = (
        f'In the earlyrisk checkout, run: pip install ".[{extra}]" (or ".[all]" for every extra)'
    )
    if "gensim" in missing and sys.version_info >= (3, 14):
        raise InputError(
            f"{user} needs gensim. The extra {extra!r} leaves it out from Python 3.14 on, as "
            f"gensim 4.4 has no wheels there. Use Python 3.13 or earlier. {install}"
        )
    raise InputError(f"{user} needs the extra {extra!r}. {install}")
