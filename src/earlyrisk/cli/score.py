"""The command `score`."""

import json
import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

import earlyrisk as er
from earlyrisk.cli import options
from earlyrisk.cli.options import with_groups
from earlyrisk.cli.outputs import check_output

log = logging.getLogger(__name__)


@with_groups
def score(
    run: Annotated[Path, Argument(metavar="RUN", help="A table of subject, k, score and alert.")],
    *,
    labels: Annotated[Path, Option(metavar="FILE", help="A table of subject and label.")],
    labelling: options.Target,
    task: Annotated[str, Option(metavar="NAME", help="Whose conventions to score by.")] = "erisk",
    rounds: options.Rounds = None,
    as_json: options.Json = False,
    seed: options.Seed = 0,
) -> None:
    """Score a run, from earlyrisk or any other system."""
    from earlyrisk.cli.printing import print_summary
    from earlyrisk.columns.table import write_table
    from earlyrisk.readers import read_label_file
    from earlyrisk.readers.options import ReadOptions
    from earlyrisk.scoring.readings import Readings
    from earlyrisk.scoring.summary import summarise
    from earlyrisk.scoring.tasks import find_task

    check_output(rounds, run, labels)
    rows = er.read_run(run)
    truth = read_label_file(
        labels, labelling.options(known=rows.classes), rows.subjects, ReadOptions()
    )
    readings = Readings.of(rows, truth, find_task(task))
    if rounds:
        write_table(rounds, readings.by_round())
    if as_json:
        log.info(readings.task.conventions)
        echo(json.dumps(readings.metrics(), indent=2))
    else:
        summary = summarise({"run": [readings]}, seed)
        print_summary(
            summary, f"{run}: {summary.subjects:,} subjects, {summary.at_risk:,} at risk."
        )
