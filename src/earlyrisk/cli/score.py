"""The command `score`."""

import json
import logging
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, echo

import earlyrisk as er
from earlyrisk._utils import output_kinds
from earlyrisk._utils.errors import InputError
from earlyrisk.cli import options
from earlyrisk.cli.options import with_groups

if TYPE_CHECKING:
    from earlyrisk.metrics.readings import Readings
    from earlyrisk.readers.options import ReadOptions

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
    from earlyrisk.cli.outputs import check_tables
    from earlyrisk.data.columns.formulas import write_table
    from earlyrisk.metrics.efficiency import efficiency
    from earlyrisk.metrics.matching import marked, trained_on
    from earlyrisk.metrics.rounds import by_round
    from earlyrisk.metrics.tasks.catalogue import find_task
    from earlyrisk.readers.runs.loading import read_emissions, run_files, runs_in

    chosen = find_task(task)
    runs = [run for path in runs for run in runs_in(path, chosen)]
    inputs = [file for run in runs for file in run_files(run)]
    check_tables(tables, rounds, *inputs, labels, totals, contexts, emissions)
    if len(runs) > 1 and (contexts or emissions):
        raise InputError("--contexts and --emissions belong to one run. Score it alone.")
    if contexts and not chosen.contexts:
        raise InputError("--contexts needs a --task that has them, as mentalriskes-2024-2 does.")
    near = [labels if labels.is_dir() else labels.parent]
    found = [er.read_run(run, task=chosen, totals=totals or near) for run in runs]
    if contexts:
        second = er.read_run(contexts)
        found = [marked(found[0].with_contexts(second), trained_on(found[0], second))]
    scored = _readings(found, labels, labelling, files.options(chosen))
    readings = dict(zip(_names(runs, chosen.name), scored, strict=True))
    by_name = {name: [one] for name, one in readings.items()}
    energy = efficiency(read_emissions(emissions), chosen.shortest_reading) if emissions else {}
    if emissions and not energy:
        log.warning("%s: %s skips every reading, as too short.", emissions, chosen.name)

    if rounds:
        frame = by_round(by_name)
        write_table(rounds, output_kinds.ROUNDS, frame if len(runs) > 1 else frame.drop("model"))
    if tables or not as_json:
        from earlyrisk.cli.printing import print_summary
        from earlyrisk.metrics.summary import summarise
        from earlyrisk.report.tables import write_tables

        summary = replace(summarise(by_name, seed), energy={"run": energy} if energy else {})
        for file in tables or []:
            write_tables(file, summary)
    if as_json:
        log.info(chosen.conventions)
        metrics = {name: one.metrics() | energy for name, one in readings.items()}
        echo(json.dumps(metrics if len(runs) > 1 else metrics["run"], indent=2))
    else:
        counts = f"{summary.counted}, {summary.at_risk:,} at risk"
        print_summary(
            summary,
            f"{', '.join(map(str, runs))}: {counts}.",
            corpora=scored[0].corpora,
            details=details,
        )


def _names(runs: list[Path], task: str) -> list[str]:
    """Return the shortest names that tell the runs apart."""
    stems = [run.stem.replace(f"{task}-run-", "run-") for run in runs]
    for names in (["run"] * len(runs), stems, list(map(str, runs))):
        if len(set(names)) == len(runs) and all(names):
            return names
    raise InputError("A run is named twice. Name each once.")


def _readings(
    runs: list["er.Run"], labels: Path, labelling: options.Target, reading: "ReadOptions"
) -> list["Readings"]:
    from earlyrisk.data.columns.labels import check_match
    from earlyrisk.metrics.corpora import Corpora
    from earlyrisk.metrics.matching import marked, trained_on
    from earlyrisk.metrics.readings import Readings
    from earlyrisk.metrics.tasks.catalogue import find_task
    from earlyrisk.readers.reading import read_label_file

    subjects, task = runs[0].subjects, find_task(reading.task)
    classes = [name for run in runs for name in run.classes]
    known = (*task.labels.known, *classes) if labelling.target is None else tuple(classes)
    truth = read_label_file(labels, labelling.options(known), subjects, reading)
    for run in runs[1:]:
        check_match(str(labels), truth, run.subjects)
    contexts = None
    if task.contexts and labelling.target is None:
        if all(run.contexts is not None for run in runs):
            contexts = read_label_file(labels, task.context_labels, subjects, reading)
        else:
            log.warning("A run has no contexts, so only classes are scored. See --contexts.")
    seen, readings, corpora = trained_on(*runs), [], Corpora.by_prefix(truth.subjects)
    for run in runs:
        absent = seen - set(run.subjects)  # a run cannot mark whom it omits
        own = truth.of([subject for subject in truth if subject not in absent])
        readings.append(
            Readings.of(marked(run, seen), own, task, contexts=contexts, corpora=corpora)
        )
    return readings
