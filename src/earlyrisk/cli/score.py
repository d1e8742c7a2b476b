"""The command `score`."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from earlyrisk._utils import output_kinds
from earlyrisk.cli import options
from earlyrisk.cli.options import with_groups
from earlyrisk.cli.outputs import check_tables

log = logging.getLogger(__name__)

_RUNS = (
    "A table of subject, k, score and alert, a campaign's files, or a folder that --out wrote. "
    "Several go side by side."
)


@with_groups
def score(
    runs: Annotated[list[Path], Argument(metavar="RUN...", help=_RUNS)],
    *,
    labels: Annotated[
        Path, Option(metavar="FILE", help="A table of labels, a gold file, or their folder.")
    ],
    labelling: options.Target,
    task: options.TaskName = None,
    files: options.LabelFile,
    totals: Annotated[
        Path | None, Option(metavar="FILE", help="Writings a subject, if not beside the labels.")
    ] = None,
    contexts: Annotated[
        Path | None, Option(metavar="RUN", help="A second detector's run, of the task's contexts.")
    ] = None,
    emissions: Annotated[
        Path | None, Option(metavar="FILE", help="Cumulative readings of energy, one a round.")
    ] = None,
    tables: options.Tables = None,
    rounds: options.Rounds = None,
    details: options.Details = False,
    as_json: options.Json = False,
    seed: options.Seed = 0,
) -> None:
    """Score runs, from earlyrisk or any other system."""
    from earlyrisk.cli.printing import print_summary
    from earlyrisk.data.columns.formulas import write_table
    from earlyrisk.evaluation.scoring import score_files
    from earlyrisk.metrics.tasks.catalogue import find_task
    from earlyrisk.readers.runs.loading import run_files, runs_in
    from earlyrisk.report.tables import write_tables

    chosen_task = find_task(task)
    runs = [run for path in runs for run in runs_in(path, chosen_task)]
    inputs = [file for run in runs for file in run_files(run)]
    check_tables(tables, rounds, *inputs, labels, totals, contexts, emissions)

    scored = score_files(
        runs,
        labels,
        labelling.options(),
        files.options(chosen_task),
        totals=totals,
        contexts=contexts,
        emissions=emissions,
        seed=seed,
    )

    if rounds:
        write_table(rounds, output_kinds.ROUNDS, scored.by_round())
    for file in tables or []:
        write_tables(file, scored.summary)
    if as_json:
        log.info(chosen_task.conventions)
        echo(scored.to_json())
    else:
        summary, names = scored.summary, ", ".join(map(str, runs))
        description = f"{names}: {summary.counted}, {summary.at_risk:,} at risk."
        print_summary(summary, description, corpora=scored.corpora, details=details)
