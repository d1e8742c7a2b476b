"""The `earlyrisk` command.

Each subcommand imports the library only when it runs, so that --help answers at once.
"""

import io
import logging
import sys
from typing import Annotated

from typer import Exit, Option, Typer, echo

from earlyrisk._utils.errors import InputError
from earlyrisk.cli import (
    campaign,
    cohorts,
    demo,
    describing,
    detectors,
    encoders,
    evaluate,
    score,
    serve,
)

app = Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        echo(f"earlyrisk {version('earlyrisk')}")
        raise Exit


@app.callback()
def earlyrisk(
    version: Annotated[
        bool, Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Read timelines post by post, and alert early on signs of risk.

    A research aid, never a diagnosis. Data stays on your own machines.
    """


for command in (
    demo.demo,
    cohorts.inspect,
    cohorts.convert,
    evaluate.evaluate,
    detectors.check,
    detectors.train,
    detectors.predict,
    detectors.explain,
    serve.serve,
    serve.reviews,
    score.score,
    describing.features,
    cohorts.select,
    describing.symptoms,
    describing.words,
    describing.pictures,
    encoders.download,
    encoders.purge,
):
    app.command()(command)
app.add_typer(campaign.app, name="campaign")


def main() -> None:
    """Run a command. A fault that the user can mend gets one message, and exit status 2."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # The encoding of a pipe may lack some characters of a term or of a class's name.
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
