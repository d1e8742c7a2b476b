"""The `earlyrisk` command: parse, call the library, print."""

import atexit
import gc
import io
import logging
import sys

from earlyrisk.cli.app import app
from earlyrisk.errors import InputError


def main() -> None:
    # Searching the libraries' objects for cycles, as they load and again at the exit, would take
    # a sixth of a short command's time.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe's encoding may lack a term or a class
        sys.stdout.reconfigure(errors="backslashreplace")
    log = logging.getLogger("earlyrisk")
    log.handlers = [logging.StreamHandler()]
    log.setLevel(logging.INFO)
    try:
        app(prog_name="earlyrisk")
    except InputError as error:
        log.error("Error: %s", error)
        sys.exit(2)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        log.error(
            "Error: %s%s. Check the path, its permissions and the disk.",
            place,
            error.strerror or error,
        )
        sys.exit(2)
