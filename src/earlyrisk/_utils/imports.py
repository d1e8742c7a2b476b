"""Imports at run time: the packages of an extra, and code that the user names.

Only the user can name code to run. No stored file ever does.
"""

import re
import sys
from functools import cache, reduce
from importlib import import_module
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

from earlyrisk._utils.errors import InputError


def require(extra: str, purpose: str, *packages: str) -> None:
    """Refuse to go on without these packages of an extra. `purpose` says what needs them."""
    missing = [package for package in packages if not find_spec(package)]
    if not missing:
        return
    install = (
        f'In the earlyrisk checkout, run: pip install ".[{extra}]" (or ".[all]" for every extra)'
    )
    if "gensim" in missing and sys.version_info >= (3, 14):
        raise InputError(
            f"{purpose} needs gensim. The extra {extra!r} leaves it out from Python 3.14 on, as "
            f"gensim 4.4 has no wheels there. Use Python 3.13 or earlier. {install}"
        )
    raise InputError(f"{purpose} needs the extra {extra!r}. {install}")


def is_code_reference(name: str) -> bool:
    """Return whether a name has the form FILE.py:NAME or MODULE:NAME."""
    return bool(re.fullmatch(r"(.+\.py|\w[\w.]*):[\w.]+", name))


def imported(name: str) -> Any:
    """Import the object that FILE.py:NAME or MODULE:NAME names.

    The file's folder, or else the working folder, is added to `sys.path`, so that the user's code
    can import its neighbours.
    """
    location, _, attribute = name.rpartition(":")
    file = Path(location).expanduser().resolve() if location.endswith(".py") else None
    if file and not file.is_file():
        raise InputError(f"{name}: there is no file {location}. Check the path.")
    if (folder := str(file.parent if file else Path.cwd())) not in sys.path:
        sys.path.insert(0, folder)
    try:
        module = _import_file(file) if file else import_module(location)
    except ModuleNotFoundError as error:
        raise InputError(
            f"{name}: there is no module {error.name!r}. Run the command in its folder, or "
            "install it."
        ) from error
    try:
        return reduce(getattr, attribute.split("."), module)
    except AttributeError:
        raise InputError(
            f"{name}: {location} has no such function or class. Check the name."
        ) from None


@cache
def _import_file(file: Path) -> ModuleType:
    """Import a file once, under its own name if that is free, so that workers can import it too."""
    name = file.stem
    while name in sys.modules:
        if getattr(sys.modules[name], "__file__", None) == str(file):
            return sys.modules[name]
        name += "_"
    spec: Any = spec_from_file_location(name, file)
    module = sys.modules[name] = module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise
    return module
