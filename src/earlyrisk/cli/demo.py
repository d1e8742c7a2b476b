"""The command `demo`."""

import logging
import tempfile
from pathlib import Path
from typing import Annotated

from typer import Option, echo

log = logging.getLogger(__name__)


def demo(
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Keep the cohort, report, detector and run here.")
    ] = None,
) -> None:
    """Run the whole job on a small invented cohort."""
    from earlyrisk.cli.demo_cohort import run_demo
    from earlyrisk.cli.printing import print_summary

    log.info("This cohort is invented. Its figures say nothing about real people.")
    with tempfile.TemporaryDirectory() as scratch:
        result, new_run = run_demo(out or Path(scratch))
    print_summary(result.summary, f"Invented cohort. {result.description}")
    alerted = (new_run.alert_k > 0).sum()
    echo(
        f"\nA detector trained on the whole cohort, saved and loaded, alerted {alerted} of "
        f"{len(new_run.subjects)} new invented subjects."
    )
    log.info(f"Wrote {out}; open report.html there." if out else "Add --out DIR to keep the files.")
