"""The command `demo`."""

import logging
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option, echo

from earlyrisk.cli import options

log = logging.getLogger(__name__)


def demo(
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Keep the cohort, report, detector and run here.")
    ] = None,
    details: options.Details = False,
) -> None:
    """Run the whole job on a small invented cohort."""
    from earlyrisk.cli.demo_cohort import run_demo
    from earlyrisk.cli.printing import print_evaluation

    log.info("This cohort is invented. Its figures say nothing about real people.")
    with tempfile.TemporaryDirectory() as scratch:
        result, new_run = run_demo(out or Path(scratch))
    # The errors by gender are there to show that part of the report.
    groups = result.groups if details else {}
    description = f"Invented cohort. {result.description}"
    print_evaluation(replace(result, description=description, groups=groups), details=details)
    alerted = (new_run.alert_k > 0).sum()
    echo(
        f"\nA detector trained on the whole cohort, saved and loaded, alerted {alerted} of "
        f"{len(new_run.subjects)} new subjects."
    )
    log.info(f"Wrote {out}; open report.html there." if out else "Add --out DIR to keep the files.")
