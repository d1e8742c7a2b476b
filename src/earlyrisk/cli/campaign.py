"""The commands `campaign run` and `campaign rehearse`."""

import json
import logging
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer, echo

from earlyrisk._utils import output_kinds
from earlyrisk._utils.errors import InputError, counted
from earlyrisk.cli import options
from earlyrisk.cli.detectors import OwnModel
from earlyrisk.cli.options import with_groups

if TYPE_CHECKING:
    from earlyrisk.campaign.rehearsal import Rehearsal
    from earlyrisk.campaign.slots import Slot
    from earlyrisk.metrics.readings import Readings

log = logging.getLogger(__name__)

app = Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    help="Answer an eRisk or MentalRiskES server, or rehearse against a local one.",
)

_Tasks = Annotated[
    list[str],
    Option("--task", metavar="NAME|FILE", help="The task. Repeat it for those that share rounds."),
]
_Runs = Annotated[
    int | None, Option(metavar="N", help="How many runs the server awaits for each task.", min=1)
]
_Trial = Annotated[bool, Option("--trial", help="The practice stage, and not the test.")]
_Out = Annotated[Path | None, Option(metavar="DIR", help="At the end, write each run here as CSV.")]


@app.command()
def run(
    systems: Annotated[
        list[str],
        Argument(
            metavar="SYSTEM...",
            help="One for each run: DETECTOR, DETECTOR+SECOND or FILE.py:function. With several "
            "tasks, write TASK=SYSTEM.",
        ),
    ],
    *,
    tasks: _Tasks,
    url: Annotated[str, Option("--url", metavar="URL", help="The server's base, without a token.")],
    journal: Annotated[Path, Option(metavar="FILE", help="Keeps every round and answer.")],
    trial: _Trial = False,
    runs: _Runs = None,
    country: Annotated[
        str | None, Option(metavar="CODE", help="Where this machine is, as ESP, for emissions.")
    ] = None,
    out: _Out = None,
    encoder: options.Encoder = None,
    model: OwnModel = None,
    timezone: options.Timezone = None,
    timeout: Annotated[
        float, Option(metavar="SECONDS", help="The longest wait for a reply.", min=0.01, max=1e6)
    ] = 300,
    patience: Annotated[
        float, Option(metavar="SECONDS", help="How long to keep trying before it stops.", min=0)
    ] = 3600,
    despite_gaps: Annotated[
        bool, Option("--despite-gaps", help="Go on though the server is ahead of the journal.")
    ] = False,
    moved: Annotated[
        bool, Option("--moved", help="The organisers changed the URL or the token: take the new.")
    ] = False,
) -> None:
    """Answer every round. After any stop, the same command goes on from the journal.

    The team's token is read from the variable EARLYRISK_CAMPAIGN_TOKEN.
    """
    from earlyrisk.campaign.client import run_campaign
    from earlyrisk.campaign.systems import systems_by_task
    from earlyrisk.campaign.token import Token

    Token().keep_out_of(systems, tasks)
    run_campaign(
        systems_by_task(systems, tasks),
        url=url,
        journal=journal,
        trial=trial,
        runs=runs,
        country=country,
        out=out,
        encoder=encoder,
        model=model,
        timezone=timezone,
        timeout=timeout,
        patience=patience,
        despite_gaps=despite_gaps,
        moved=moved,
    )


@app.command()
@with_groups
def rehearse(
    data: options.Data,
    *,
    tasks: _Tasks,
    port: Annotated[
        int, Option(metavar="N", help="On 127.0.0.1. 0 takes a free one.", min=0, max=65535)
    ] = 8765,
    trial: _Trial = False,
    runs: _Runs = None,
    faults: Annotated[
        float, Option(metavar="SHARE", help="The share of requests that meet a fault.")
    ] = 0,
    fault_kinds: Annotated[
        str, Option(metavar="A,B", help="Which faults, if not all.")
    ] = "errors,lost,cut,repeats,slow",
    delay: Annotated[
        float, Option(metavar="SECONDS", help="How late a slow reply is.", min=0, max=1e6)
    ] = 2,
    linger: Annotated[
        float, Option(metavar="SECONDS", help="At the end, how long to await a last GET.", min=0)
    ] = 15,
    out: _Out = None,
    files: options.Files,
    labels: options.Labels = None,
    labelling: options.Target,
    as_json: options.Json = False,
    seed: Annotated[int, Option(metavar="N", help="Seeds the faults and resamples.", min=0)] = 0,
) -> None:
    """Serve a cohort as the organisers would, and score what any client sends.

    It takes the token that is in the variable EARLYRISK_CAMPAIGN_TOKEN.
    """
    from earlyrisk.campaign.rehearsal import Faults, Rehearsal, match_labels
    from earlyrisk.campaign.slots import find_tasks
    from earlyrisk.campaign.token import Token
    from earlyrisk.campaign.transcript import run_file, write_runs
    from earlyrisk.cli.outputs import check_output
    from earlyrisk.data.columns.table import or_ignored
    from earlyrisk.readers.reading import read_cohort

    Token()  # Report a missing token before a large release is read.
    injected = Faults(faults, fault_kinds.replace(",", " ").split(), seed=seed, delay=delay)
    found = find_tasks(tasks)
    cohorts = {
        task: read_cohort(data, labels, labelling.options(), files.options(task)) for task in found
    }
    truths = {task: cohort.labels for task, cohort in cohorts.items() if cohort.labels}
    if not truths:
        log.warning("%s has no labels, so nothing will be scored. Name them with --labels.", data)
    contexts = {}
    for task in (task for task in truths if task.contexts):
        with or_ignored():
            contexts[task] = read_cohort(
                data, labels, task.context_labels, files.options(task)
            ).labels
    rehearsal = Rehearsal(
        cohorts[found[0]], found, runs=runs, trial=trial, faults=injected, port=port
    )
    for slot in rehearsal.slots:
        check_output(out and run_file(out, slot), output_kinds.RUN, data, labels)
    with rehearsal:
        _serve(rehearsal)
        try:
            if out:
                write_runs(out, rehearsal.received())
            _print_scores(rehearsal, match_labels(rehearsal, truths, contexts), as_json, seed)
        finally:
            if rehearsal.complete.is_set():
                rehearsal.linger(linger)
    if not rehearsal.complete.is_set():
        raise InputError("The rehearsal was stopped before its last round was answered.")


def _serve(rehearsal: "Rehearsal") -> None:
    """Wait for the last answer or for Ctrl-C, and then report how the rehearsal went."""
    rules = rehearsal.rules
    with suppress(KeyboardInterrupt):
        rounds, runs = counted(rules.rounds, "round"), counted(len(rehearsal.slots), "run")
        log.info("Serving %s at %s, for %s. Ctrl-C stops early.", rounds, rehearsal.url, runs)
        # On Windows, Ctrl-C does not interrupt a wait that has no timeout.
        while not rehearsal.complete.wait(0.5):
            pass
    served = counted(min(rules.k, rules.rounds), "round")
    log.info("Served %s, with %s.", served, counted(rehearsal.faults.injected.total(), "fault"))
    for remark, count in list(rules.remarks.items()):
        log.warning("%s %s.", counted(count, "submission"), remark)


def _print_scores(
    rehearsal: "Rehearsal", readings: "dict[Slot, Readings]", as_json: bool, seed: int
) -> None:
    from earlyrisk.cli.printing import print_summary
    from earlyrisk.metrics.efficiency import efficiency
    from earlyrisk.metrics.summary import summarise

    energy = {
        slot: efficiency(rehearsal.rules.emissions[slot], slot.task.shortest_reading)
        for slot in readings
    }
    if as_json:
        metrics = {str(slot): readings[slot].metrics() | energy[slot] for slot in readings}
        echo(json.dumps(metrics, indent=2))
        return
    for task in dict.fromkeys(slot.task for slot in readings):
        slots = {f"run {slot.run}": slot for slot in readings if slot.task == task}
        summary = replace(
            summarise({name: [readings[slot]] for name, slot in slots.items()}, seed),
            energy={name: energy[slot] for name, slot in slots.items() if energy[slot]},
        )
        subjects = counted(summary.subjects, "subject")
        description = f"{task.name}: {subjects}, {summary.at_risk:,} at risk."
        print_summary(summary, description, details=True)
