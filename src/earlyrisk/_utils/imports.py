"""Imports at run time. Nothing that is stored ever names code to run: only the user does."""

import re
import sys
import threading
from functools import cache, reduce
from importlib import import_module
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

from earlyrisk._utils.errors import InputError

# SECTION: Packages that come with an extra.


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


# SECTION: Imports at run time. Nothing that is stored ever names code to run: only the user does.


#: Hold it to import a library where folds may run side by side. Of two threads that enter a package
#: by different modules, Python gives one a half-imported module.
IMPORT_LOCK = threading.Lock()


def names_code(name: str) -> bool:
    """Whether it has the form FILE.py:NAME or MODULE:NAME."""
    return bool(re.fullmatch(r"(.+\.py|\w[\w.]*):[\w.]+", name))


def imported(name: str) -> Any:
    """Return what FILE.py:NAME or MODULE:NAME names. Files beside it can be imported too."""
    home, _, attribute = name.rpartition(":")
    file = Path(home).expanduser().resolve() if home.endswith(".py") else None
    if file and not file.is_file():
        raise InputError(f"{name}: there is no file {home}. Check the path.")
    if (folder := str(file.parent if file else Path.cwd())) not in sys.path:
        sys.path.insert(0, folder)
    try:
        module = _module_in(file) if file else import_module(home)
    except ModuleNotFoundError as error:
        raise InputError(
            f"{name}: there is no module {error.name!r}. Run the command in its folder, or "
            "install it."
        ) from error
    try:
        return reduce(getattr, attribute.split("."), module)
    except AttributeError:
        raise InputError(f"{name}: {home} has no such function or class. Check the name.") from None


@cache
def _module_in(file: Path) -> ModuleType:
    """Run the file once. It keeps its own name if that is free, as a cluster's workers need."""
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
